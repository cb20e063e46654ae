package guest

import (
	"strings"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A described tuple is one that the JVM sends for the log, since the engine may never have seen its values.
// It travels as a source text, a stream text and a list.
type described struct {
	source, stream string
	values         []tuple.Value
}

func (f *frame) described() described {
	return described{strings.Clone(f.text()), strings.Clone(f.text()), f.list()}
}

// show returns the tuple in words, or "" if there is none or it is a tick.
func (d described) show(plan *graph.Plan) string {
	source := plan.Node(d.source)
	if source == nil || source.StreamIndex(d.stream) < 0 {
		return ""
	}
	return task.ShowTuple(d.source, &source.Streams[source.StreamIndex(d.stream)], d.values)
}
