package drpc

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
)

// JSON adapts a typed function for [Handle]: its arguments and its result are
// JSON. Empty arguments are the zero In. Malformed ones, and keys that In lacks,
// fail the call with [ErrBadArgs] and a message that names the fault.
func JSON[In, Out any](answer func(*Call, In) (Out, error)) func(*Call, string) (string, error) {
	return func(c *Call, args string) (string, error) {
		var in In
		if err := decodeArgs(args, &in); err != nil {
			return "", err
		}
		out, err := answer(c, in)
		if err != nil {
			return "", err
		}
		result, err := json.Marshal(out)
		return string(result), err
	}
}

func decodeArgs(args string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(args))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return BadArgs("the arguments are not JSON: %v, at byte %d", err, syntax.Offset)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return BadArgs("the arguments must be %s, not a JSON %s", jsonName(wrong.Type), wrong.Value)
		}
		return BadArgs("argument %q must be %s, not a JSON %s", wrong.Field, jsonName(wrong.Type), wrong.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return BadArgs("the arguments are not JSON: they end too soon")
	case err != nil:
		return BadArgs("arguments: %s", strings.TrimPrefix(err.Error(), "json: "))
	case strings.TrimSpace(args[decoder.InputOffset():]) != "":
		return BadArgs("the arguments are not JSON: more follows the value, after byte %d", decoder.InputOffset())
	}
	return nil
}

// jsonName describes the JSON that a Go type accepts, for a caller who may not know Go.
func jsonName(t reflect.Type) string {
	switch v := reflect.Zero(t); {
	case v.CanInt() || v.CanUint():
		return "a whole number that fits " + t.Kind().String()
	case v.CanFloat():
		return "a number"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	}
	return "a string"
}
