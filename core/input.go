package core

import (
	"cmp"
	"iter"

	"github.com/gust-stream/gust/core/internal/graph"
)

// An InputSpec is what a bolt expects of one of its inputs. It is for bolts whose
// inputs play different roles, as the two sides of a join do.
type InputSpec struct {
	Source string
	// Stream is the default stream unless it is set.
	Stream string
	// Reads are fields that this input must carry.
	Reads []Field
	// Await keeps the bolt's watermark from passing that of this input, even while
	// the input is idle. The tasks upstream are told so by [Task.Awaited].
	Await bool
}

func internalRoles(inputs []InputSpec) (roles []graph.Role) {
	for _, in := range inputs {
		roles = append(roles, graph.Role{
			Source: in.Source, Stream: cmp.Or(in.Stream, DefaultStream), Reads: internalFields(in.Reads), Await: in.Await,
		})
	}
	return roles
}

// Key yields the values of the fields that the tuple is grouped by. Unlike
// [Task.Key] it allocates nothing.
func (t *Tuple) Key() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for _, at := range t.in.Edge.Keys {
			if !yield(t.in.Values[at]) {
				return
			}
		}
	}
}
