package upgrade

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A fitter checks values against one place in a schema, and renames and drops their fields.
// It is stricter than decoding, which skips unknown fields and rounds numbers.
type fitter struct {
	rules
	*tuple.Schema
	path      string
	key, item *fitter
	fields    map[string]*fitter
	names     []string // names has the names of the fields, sorted.
	same      *fitter  // same is set for a recursive schema. It is the fitter that describes the type.
}

func newFitter(r rules, path string, s *tuple.Schema, above []*fitter) *fitter {
	f := &fitter{rules: r, Schema: s, path: path, names: fieldNames(s), fields: map[string]*fitter{}}
	if s.Kind == tuple.SchemaRecursive {
		f.same = above[len(above)-s.Up]
	}
	above = append(above, f)
	if s.Key != nil {
		f.key = newFitter(r, path, s.Key, above)
	}
	if s.Item != nil {
		f.item = newFitter(r, path, s.Item, above)
	}
	for name, field := range s.Fields {
		f.fields[name] = newFitter(r, path+"/"+name, field, above)
	}
	return f
}

// fit returns the value to store in place of v. Its error is a [Refusal].
func (f *fitter) fit(v tuple.Value) (tuple.Value, error) {
	switch kind := tuple.KindOf(v); {
	case f.Kind == tuple.SchemaAny, kind == tuple.KindNull && f.Optional:
		return v, nil
	case f.same != nil:
		return f.same.fit(v)
	case kind == tuple.KindMap && f.Kind == tuple.SchemaStruct:
		return f.fitStruct(tuple.Items(v))
	case kind == tuple.KindMap && f.Kind == tuple.SchemaMap:
		items, err := fitEach(tuple.Items(v), f.key, f.item)
		return tuple.Map(items), err
	case kind == tuple.KindList && (f.Kind == tuple.SchemaList || f.Kind == tuple.SchemaArray && len(tuple.Items(v)) == f.Length):
		items, err := fitEach(tuple.Items(v), f.item)
		return tuple.List(items), err
	case kind != tuple.KindNull && f.readsExactly(v):
		return v, nil
	default:
		return v, Refusal{misfit(f.path, fmt.Sprintf("the stored %s %.60q does not fit %s", kind, v.String(), f.Schema))}
	}
}

// fitEach gives the items to the fitters in turn.
func fitEach(items []tuple.Value, fitters ...*fitter) (_ []tuple.Value, err error) {
	fitted := make([]tuple.Value, len(items))
	for i, item := range items {
		if fitted[i], err = fitters[i%len(fitters)].fit(item); err != nil {
			return nil, err
		}
	}
	return fitted, nil
}

func (f *fitter) readsExactly(v tuple.Value) bool {
	decoded := reflect.New(f.Type).Interface()
	if v.Decode(decoded) != nil {
		return false
	}
	if f.Kind != tuple.SchemaFloat {
		return true
	}
	again, _ := tuple.Of(decoded) // Converting a float cannot fail.
	return tuple.KeyOf([]tuple.Value{again}) == tuple.KeyOf([]tuple.Value{v})
}

func (f *fitter) fitStruct(items []tuple.Value) (tuple.Value, error) {
	var stored []string
	for i := 0; i < len(items); i += 2 {
		stored = append(stored, items[i].String())
	}
	values := map[string]tuple.Value{}
	for i, name := range stored {
		path, added := f.path+"/"+name, without(f.names, stored)
		renamed := f.renamedField(path, added)
		if f.fields[name] != nil && renamed != "" {
			return tuple.Value{}, Refusal{reused(path, renamed)}
		}
		if f.fields[name] == nil {
			name = renamed
			if name == "" && f.droppedField(path) {
				continue
			}
			if name == "" {
				return tuple.Value{}, Refusal{missing(path, "field", added)}
			}
			stored = append(slices.Clip(stored), name) // No second field may take this name.
		}
		field := f.fields[name]
		value, err := field.fit(items[2*i+1])
		if err == nil {
			values[name] = value
		} else if !f.droppedField(field.path) {
			return value, err
		}
	}
	fitted := make([]tuple.Value, 0, 2*len(values))
	for _, name := range f.names {
		if value, found := values[name]; found {
			fitted = append(fitted, tuple.String(name), value)
		}
	}
	return tuple.Map(fitted), nil
}
