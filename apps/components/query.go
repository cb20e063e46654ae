package components

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/nearest"
)

// maxLookups limits the keys that one call's values could stand for. With more keys, the call scans the table.
const maxLookups = 64

type queryOptions struct {
	Function string `doc:"the function's name; by default, the component's id"`
	Of       string `required:"true" doc:"the id of a table, a top, or a shell bolt with state"`
	Query    string `doc:"the query or state of that shell bolt; by default, the function's name"`
}

func drpcQuery(o queryOptions, at *registry.Site) (core.SpoutSpec, error) {
	var tables []string
	for _, c := range at.Spec.Components {
		if c.Class == tableClass || c.Class == topClass || c.Shell != nil && len(c.Shell.State) > 0 {
			tables = append(tables, c.ID)
		}
	}
	if !slices.Contains(tables, o.Of) {
		return core.SpoutSpec{}, &registry.Error{Option: "of", Err: nearest.Unknown("table, top or shell bolt with state", o.Of, tables)}
	}
	q := querier{table: o.Of}
	if inputs := at.Spec.Component(o.Of).Inputs; len(inputs) > 0 {
		q.key = inputs[0].Grouping.Fields
	}
	function, err := functionName(o.Function, at)
	if of := at.Spec.Component(o.Of); of.Shell != nil {
		return drpc.Handler(at.Topology, function, newShellQuerier(of, cmp.Or(o.Query, function)).answer), err
	}
	if o.Query != "" {
		return core.SpoutSpec{}, &registry.Error{Option: "query", Err: errors.New("only a shell bolt has named queries")}
	}
	return drpc.Handler(at.Topology, function, q.answer), err
}

type querier struct {
	table string
	key   []string
}

func (q querier) answer(c *drpc.Call, args string) (string, error) {
	where, err := q.parse(args)
	if err != nil {
		return "", err
	}
	rows, err := q.gather(c, where)
	if err != nil {
		return "", err
	}
	slices.SortStableFunc(rows, func(a, b foundRow) int { return slices.CompareFunc(a.Key, b.Key, compare) })
	length := len("[]")
	for _, row := range rows {
		length += len(row.JSON) + len(",")
	}
	var list strings.Builder
	list.Grow(length)
	list.WriteByte('[')
	for i, row := range rows {
		if i > 0 {
			list.WriteByte(',')
		}
		list.WriteString(row.JSON)
	}
	list.WriteByte(']')
	return list.String(), nil
}

// gather asks the tasks for the rows that match. A small answer takes one round. For a larger one the tasks
// only count at first, so that an answer over the limit is refused before it is built. A third round is needed
// only if the table has grown past a task's allowance between two rounds.
func (q querier) gather(c *drpc.Call, where map[string][]core.Value) ([]foundRow, error) {
	keys, spare := q.keys(where), smallAnswer
	s := selection{Where: where, Keyed: keys != nil, Spare: &spare}
	for {
		answers, err := core.Ask[taskAnswer](c, c, core.Query{Component: q.table, Name: rowsQuery, Keys: keys, Args: s})
		if err != nil {
			return nil, err
		}
		var rows []foundRow
		var total volume
		complete := true
		s.Counted = map[int]volume{}
		for _, part := range answers {
			if part.Refusal != "" {
				return nil, drpc.BadArgs("%s", part.Refusal)
			}
			part.Found.Rows = max(part.Found.Rows, len(part.Rows)) // A worker of an older release sends no count.
			s.Counted[part.Task] = s.Counted[part.Task].plus(part.Found)
			rows = append(rows, part.Rows...)
			total = total.plus(part.Found)
			complete = complete && !part.Withheld
		}
		const advice = "give a key, or a JSON object of fields to match"
		switch {
		case total.Rows > maxAnswer.Rows:
			return nil, drpc.BadArgs("over %d rows match: %s", maxAnswer.Rows, advice)
		case total.Bytes > maxAnswer.Bytes:
			return nil, drpc.BadArgs("the rows that match hold over %d MiB: %s", maxAnswer.Bytes>>20, advice)
		case complete:
			return rows, nil
		}
		spare = maxAnswer.minus(total)
	}
}

// parse reads a call's arguments: nothing, a JSON object, or the value of a key of one field.
func (q querier) parse(args string) (map[string][]core.Value, error) {
	where := map[string][]core.Value{}
	switch trimmed := strings.TrimSpace(args); {
	case trimmed == "":
	case trimmed[0] == '{':
		if err := json.Unmarshal([]byte(args), new(json.RawMessage)); err != nil {
			return nil, drpc.BadArgs("the arguments begin with { but are not JSON: %v", err)
		}
		for field, value := range gjson.Parse(args).ForEach {
			if value.Type == gjson.JSON {
				return nil, drpc.BadArgs("field %q: want one value to match", field.Str)
			}
			where[field.Str] = interpretations(cmp.Or(value.Str, value.Raw))
			if value.Raw == `""` || value.Type == gjson.Null {
				where[field.Str] = []core.Value{valueOf(value.Value())}
			}
		}
	case len(q.key) == 1:
		where[q.key[0]] = interpretations(args)
	default:
		return nil, drpc.BadArgs("want nothing, or a JSON object of fields to match; the key is %q", q.key)
	}
	return where, nil
}

// interpretations returns the values that a caller's text may stand for.
func interpretations(text string) []core.Value {
	values := []core.Value{valueOf(text)}
	if n, ok := parseInt(text); ok {
		return append(values, valueOf(n))
	}
	if f, ok := parseFloat(text); ok {
		return append(values, valueOf(f))
	}
	if at, ok := parseISO(text, time.UTC); ok {
		return append(values, valueOf(at))
	}
	if text == "true" || text == "false" {
		return append(values, valueOf(text == "true"))
	}
	return values
}

// keys returns every key that could match, or nil if the table must be scanned.
func (q querier) keys(where map[string][]core.Value) []any {
	keys := []any{core.Values{}}
	for _, field := range q.key {
		var longer []any
		for _, key := range keys {
			for _, value := range where[field] {
				longer = append(longer, append(slices.Clone(key.(core.Values)), value))
			}
		}
		keys = longer
		if len(keys) > maxLookups {
			return nil
		}
	}
	return keys
}
