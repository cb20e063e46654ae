package components

import (
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/jsonvalue"
)

// A shellQuerier answers a call by asking a keyed shell bolt about one key.
type shellQuerier struct {
	querier
	name   string // name is the name of the query or the state.
	states []string
}

func newShellQuerier(bolt *spec.Component, name string) shellQuerier {
	q := shellQuerier{querier{table: bolt.ID}, name, bolt.Shell.State}
	for _, in := range bolt.Inputs {
		if in.Grouping.Kind == spec.Fields {
			q.key = in.Grouping.Fields
			break
		}
	}
	return q
}

func (q shellQuerier) answer(c *drpc.Call, text string) (string, error) {
	where, args, err := q.parse(text)
	if err != nil {
		return "", err
	}
	key, err := q.choose(c, q.keys(where))
	if err != nil {
		return "", err
	}
	answers, err := c.Query(c, core.Query{Component: q.table, Name: q.name, Keys: []any{key}, Args: args})
	if err != nil {
		return "", err
	}
	result, err := answers[0].Value.MarshalJSON()
	return string(result), err
}

// parse reads a call's arguments: a JSON object that has the key's fields, or the value of a key
// of one field. It returns what each field of the key may be, and the object's other members.
func (q shellQuerier) parse(text string) (where map[string][]core.Value, args map[string]any, err error) {
	where, args = map[string][]core.Value{}, map[string]any{}
	switch trimmed := strings.TrimSpace(text); {
	case strings.HasPrefix(trimmed, "{"):
		parsed, err := jsonvalue.Parse(text)
		if err != nil {
			return nil, nil, drpc.BadArgs("the arguments begin with { but are not JSON: %v", err)
		}
		object, err := jsonvalue.Whole(parsed)
		if err != nil {
			return nil, nil, drpc.BadArgs("the arguments cannot be read: %v", err)
		}
		args = object.(map[string]any)
	case len(q.key) == 1 && text != "":
		where[q.key[0]] = interpretations(text)
		return where, args, nil
	case len(q.key) == 0 && trimmed != "":
		return nil, nil, drpc.BadArgs("want nothing, or a JSON object")
	}
	for _, field := range q.key {
		value, found := args[field]
		if !found {
			return nil, nil, drpc.BadArgs("want a key, as a JSON object with the fields %q", q.key)
		}
		where[field] = jsonInterpretations(value)
		delete(args, field)
	}
	return where, args, nil
}

// jsonInterpretations returns the values that a JSON value may stand for. JSON can only write a time as text.
func jsonInterpretations(value any) []core.Value {
	values := []core.Value{valueOf(value)}
	text, _ := value.(string)
	if at, ok := parseISO(text, time.UTC); ok {
		values = append(values, valueOf(at))
	}
	return values
}

// choose returns the first of keys that has any state, or keys[0] if none has.
func (q shellQuerier) choose(c *drpc.Call, keys []any) (any, error) {
	switch len(keys) {
	case 0:
		return nil, drpc.BadArgs("the arguments could mean over %d keys", maxLookups)
	case 1:
		return keys[0], nil
	}
	for _, state := range q.states {
		values, err := core.Ask[core.Value](c, c, core.Query{Component: q.table, Name: state, Keys: keys})
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(values, func(v core.Value) bool { return !v.IsNull() }); at >= 0 {
			return keys[at], nil
		}
	}
	return keys[0], nil
}
