package render

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/internal/jsonvalue"
)

// WholeAnswer is the path of a [lookup.Field] that takes all of an answer.
const WholeAnswer = "."

// Text returns text and bytes unchanged, a number with no exponent, a time as in RFC 3339, and any other value
// as JSON. For null it returns [ErrNull].
func Text(v core.Value) (string, error) {
	switch x := v.Any().(type) {
	case nil:
		return "", ErrNull
	case string:
		return x, nil
	case []byte:
		return string(x), nil
	case float64:
		return strconv.FormatFloat(x, 'f', -1, 64), nil
	case time.Time:
		return x.Format(time.RFC3339Nano), nil
	}
	text, err := v.MarshalJSON()
	return string(text), err
}

// Body returns the text of the field named value. If value is "", it returns a JSON object of the fields, in
// their order.
func Body(in *core.Tuple, value string, fields []string) (string, error) {
	if value != "" {
		return Template{Texts: []string{"", ""}, Fields: []string{value}}.Fill(in, nil)
	}
	members := make([]string, len(fields))
	for i, name := range fields {
		key, _ := core.ValueOf(name) // Any string is a value.
		quoted, keyErr := key.MarshalJSON()
		text, err := in.Get(name).MarshalJSON()
		if err := cmp.Or(keyErr, err); err != nil {
			return "", fmt.Errorf("field %q: %w", name, err)
		}
		members[i] = string(quoted) + ":" + string(text)
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

// KeyError turns an error in making a lookup's key into what [lookup.Client] should return. A null matches
// nothing, as in SQL, and any other error rejects the tuple.
func KeyError(err error) error {
	if errors.Is(err, ErrNull) {
		return lookup.ErrNotFound
	}
	return core.Reject(err)
}

// Path returns the path of a field in an answer.
func Path(f lookup.Field) string { return cmp.Or(f.Path, f.Name) }

// Parts returns the fields' parts of a JSON answer. Its error is a rejection, or
// [lookup.ErrNotFound] for the answer null.
func Parts(answer string, fields []lookup.Field) ([]any, error) {
	answer = strings.TrimPrefix(answer, "\ufeff") // Some servers begin with a byte order mark.
	document, err := jsonvalue.Parse(answer)
	if err != nil {
		return nil, core.Reject(fmt.Errorf("the answer is %w", err))
	}
	if strings.TrimSpace(answer) == "null" {
		return nil, lookup.ErrNotFound
	}
	parts := make([]any, len(fields))
	for i, f := range fields {
		path := Path(f)
		switch {
		case path == WholeAnswer:
			parts[i], err = jsonvalue.Whole(document)
		case document.IsObject() || document.IsArray() && strings.IndexAny(path, "0123456789") == 0:
			parts[i], err = jsonvalue.At(document, path)
		default:
			err = errors.New("the answer is not a JSON object")
		}
		if err != nil {
			return nil, core.Reject(fmt.Errorf("field %q: %w", f.Name, err))
		}
		parts[i] = detached(parts[i])
	}
	return parts, nil
}

// detached copies the strings in a part, so that a cached part does not keep its whole answer alive.
func detached(part any) any {
	switch part := part.(type) {
	case string:
		return strings.Clone(part)
	case []any:
		for i, item := range part {
			part[i] = detached(item)
		}
	case map[string]any:
		copied := make(map[string]any, len(part))
		for key, item := range part {
			copied[strings.Clone(key)] = detached(item)
		}
		return copied
	}
	return part
}
