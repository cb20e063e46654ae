package codec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nearest"
)

// MaxDepth is how deep a value may nest. It leaves room within the engine's 64 levels.
const MaxDepth = 60

// These are errors about a value in any format.
var (
	ErrTooDeep = fmt.Errorf("it has over %d levels", MaxDepth)
	ErrNotUTF8 = errors.New("the text is not UTF-8")
)

// As converts a value that is not null to a T. A number must fit exactly.
func As[T any](value any) (converted T, err error) {
	if exact, ok := value.(T); ok {
		return exact, nil
	}
	if value == nil {
		return converted, errors.New("it is missing or null")
	}
	v, err := core.ValueOf(value)
	if err == nil {
		err = v.Decode(&converted)
	}
	return converted, err
}

// Text converts a value to UTF-8 text.
func Text(value any) (string, error) {
	text, err := As[string](value)
	if err == nil && !utf8.ValidString(text) {
		err = ErrNotUTF8
	}
	return text, err
}

// Widen returns the shortest decimal number that stands for f, so that 0.1 stays 0.1.
func Widen(f float32) float64 {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64) // It reads all that FormatFloat writes.
	return wide
}

// InField names the field in which an error is. It returns nil for nil.
func InField(name string, err error) error {
	if err == nil || errors.Is(err, ErrTooDeep) {
		return err
	}
	return fmt.Errorf("field %q: %w", name, err)
}

// UnknownField returns the error for the first of an object's names that is not among a type's fields, or nil.
func UnknownField(object map[string]any, typeName string, fields []string) error {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(fields, name) {
			return fmt.Errorf("%s: %w", typeName, nearest.Unknown("field", name, fields))
		}
	}
	return nil
}

// Narrow converts a number to the nearest float32, and is the reverse of [Widen].
func Narrow(value any) (float32, error) {
	wide, err := As[float64](value)
	if err != nil {
		return 0, err
	}
	narrow, err := strconv.ParseFloat(strconv.FormatFloat(wide, 'g', -1, 64), 32)
	if err != nil {
		return 0, fmt.Errorf("%v does not fit a float", wide)
	}
	return float32(narrow), nil
}
