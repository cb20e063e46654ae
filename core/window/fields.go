package window

import (
	"slices"

	"github.com/gust-stream/gust/core"
)

// fieldsOf returns the fields that a T is read from.
func fieldsOf[T any](named []core.Field) []core.Field {
	if _, untyped := any(*new(T)).(core.Values); untyped {
		return slices.Clone(named)
	}
	return core.FieldsOf[T]()
}

// each is like [core.Each], but it also fills a [core.Values] from the named fields.
func each[T any](t *core.Task, named []core.Field, f func(T) error) func(*core.Tuple) error {
	untyped, ok := any(f).(func(core.Values) error)
	if !ok {
		return core.Each(t, f)
	}
	row := make(core.Values, len(named))
	return func(in *core.Tuple) error {
		for i, field := range named {
			row[i] = in.Get(field.Name)
		}
		return untyped(row)
	}
}
