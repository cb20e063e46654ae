// Package jsonvalue reads the parts of a JSON text as the Go values that tuples can hold.
package jsonvalue

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxNesting leaves room within the engine's limit of 64 levels.
	maxNesting = 60
	// maxDigits bounds big integers, whose parsing takes more than linear time.
	maxDigits = 1000
)

// Parse validates a JSON text before gjson reads it, since gjson itself does not.
func Parse(text string) (gjson.Result, error) {
	if !json.Valid([]byte(text)) {
		return gjson.Result{}, fmt.Errorf("not JSON: %w", json.Unmarshal([]byte(text), new(json.RawMessage)))
	}
	return gjson.Parse(text), nil
}

// At returns the value at a key, or at a path such as user.name or tags.0. It is nil if there is none.
func At(object gjson.Result, path string) (any, error) { return fromJSON(member(object, path), 0) }

// Whole returns all of a text as one value.
func Whole(r gjson.Result) (any, error) { return fromJSON(r, 0) }

// Integer reads decimal digits as an int64, or as a *big.Int if they need one.
func Integer(text string) (any, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	if errors.Is(err, strconv.ErrRange) && len(text) <= maxDigits {
		return new(big.Int).SetString(text, 10)
	}
	return n, err == nil
}

// member first tries the whole path as one key, since keys such as "log.level"
// are common. Only dots are special in a path, so "@timestamp" is a plain key.
func member(object gjson.Result, path string) gjson.Result {
	found := object.Get(gjson.Escape(path))
	if first, rest, nested := strings.Cut(path, "."); nested && !found.Exists() {
		if inner := object.Get(gjson.Escape(first)); inner.Type == gjson.JSON {
			return member(inner, rest)
		}
	}
	return found
}

// fromJSON keeps integers exact. The conversion in gjson would turn them into floats.
func fromJSON(r gjson.Result, depth int) (any, error) {
	switch {
	case depth > maxNesting:
		return nil, fmt.Errorf("it has over %d levels", maxNesting)
	case r.Type == gjson.Number && !strings.ContainsAny(r.Raw, ".eE"):
		if n, fits := Integer(r.Raw); fits {
			return n, nil
		}
		return nil, fmt.Errorf("it has over %d digits", maxDigits)
	case r.Type != gjson.JSON:
		return r.Value(), nil
	}
	list, object := []any{}, map[string]any{}
	for key, member := range r.ForEach {
		item, err := fromJSON(member, depth+1)
		if err != nil {
			return nil, err
		}
		if key.Type == gjson.String {
			object[key.Str] = item
		} else {
			list = append(list, item)
		}
	}
	if r.IsArray() {
		return list, nil
	}
	return object, nil
}
