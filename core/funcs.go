package core

import (
	"io"
	"strconv"
	"unsafe"
)

// Func returns a bolt that calls f for each tuple, and emits O on its default
// stream. All of the bolt's tasks share f.
func Func[I, O any](f func(in I, out *Out[O]) error) BoltSpec {
	return BoltSpec{
		Reads:   FieldsOf[I](),
		Streams: []Stream{StreamOf[O](DefaultStream)},
		Open: func(t *Task) (Bolt, error) {
			r, out := newReader[I](t), Output[O](t, DefaultStream)
			return Bolt{Execute: func(in *Tuple) (err error) {
				var fields I
				if !r.flats[in.in.Number].Fill(unsafe.Pointer(&fields), in.in.Values) {
					if fields, err = r.read(in); err != nil {
						return err
					}
				}
				return f(fields, out)
			}}, nil
		},
	}
}

// Keyed is Func with a [State] of the given name. f gets the value of the tuple's
// key, or the zero S for a new key. If f returns nil, the value is stored. Otherwise f's changes
// are undone, in maps and slices too: see [State.Get].
func Keyed[I, S, O any](name string, f func(in I, state *S, out *Out[O]) error) BoltSpec {
	return BoltSpec{
		Reads:    FieldsOf[I](),
		Streams:  []Stream{StreamOf[O](DefaultStream)},
		Keyed:    true,
		needsKey: true,
		Open: func(t *Task) (Bolt, error) {
			r, out, states := newReader[I](t), Output[O](t, DefaultStream), OpenState(t, StateSpec[S]{Name: name}).m
			return Bolt{Execute: func(in *Tuple) (err error) {
				var fields I
				if !r.flats[in.in.Number].Fill(unsafe.Pointer(&fields), in.in.Values) {
					if fields, err = r.read(in); err != nil {
						return err
					}
				}
				value, edit := states.Begin()
				if value == nil {
					return nil // Begin has recorded a misuse, which fails the tuple.
				}
				if err := f(fields, value, out); err != nil {
					return err
				}
				states.Commit(edit)
				return nil
			}}, nil
		},
	}
}

// Sink returns a bolt that calls f for each tuple and emits nothing. All of the
// bolt's tasks share f.
func Sink[I any](f func(in I) error) BoltSpec {
	return BoltSpec{
		Reads: FieldsOf[I](),
		Open:  func(t *Task) (Bolt, error) { return Bolt{Execute: Each(t, f)}, nil },
	}
}

// FromSlice returns a finite spout that emits items in order, from its first
// task. It resumes by position.
func FromSlice[T any](items []T) SpoutSpec {
	return SpoutSpec{
		Streams: []Stream{StreamOf[T](DefaultStream)},
		Open: func(t *Task) (_ Spout, err error) {
			if index, _ := t.Index(); index > 0 {
				return Spout{Next: func() error { return io.EOF }}, nil
			}
			out, next := Output[T](t, DefaultStream), 0
			if saved, found := t.Restored()["next"]; found {
				next, err = strconv.Atoi(string(saved))
			}
			return Spout{
				Next: func() error {
					if next >= len(items) {
						return io.EOF
					}
					out.Emit(items[next])
					next++
					return nil
				},
				Save: func(uint64) (map[string][]byte, error) {
					return map[string][]byte{"next": []byte(strconv.Itoa(next))}, nil
				},
			}, err
		},
	}
}
