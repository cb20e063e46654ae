package multilang

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// outputs are a task's streams, by name.
type outputs map[string]*output

type output struct {
	out       *core.Out[core.Values]
	fields    []string
	direct    bool
	receivers map[int]bool
}

func openOutputs(t *core.Task, layout core.Layout) outputs {
	all := outputs{}
	for _, s := range layout.Streams[t.Component()] {
		if s.Name != core.DeadLetters {
			all[s.Name] = &output{core.Output[core.Values](t, s.Name), fieldNames(s), s.Direct, map[int]bool{}}
		}
	}
	for _, sub := range layout.Subscriptions {
		if o := all[sub.Stream]; o != nil && sub.Source == t.Component() {
			for _, task := range t.TasksOf(sub.Bolt) {
				o.receivers[task] = true
			}
		}
	}
	return all
}

// emit sends a child's tuple, and returns the tasks that it reached. As on Storm, it is not
// an error if a stream has no subscriber, or if a direct emit names a task that does not subscribe.
func (all outputs) emit(m *wire.Message, d core.Delivery) ([]int, error) {
	o := all[m.Stream]
	switch {
	case o == nil:
		return nil, fmt.Errorf("emitted on the stream %.200q, but declares only %q", m.Stream, slices.Sorted(maps.Keys(all)))
	case len(m.Tuple) != len(o.fields):
		return nil, fmt.Errorf("emitted %d values on the stream %q, whose fields are %q", len(m.Tuple), m.Stream, o.fields)
	case o.direct == (m.Task != 0) && (!o.direct || o.receivers[m.Task]):
		d.Task = m.Task
		return o.out.Send(m.Tuple, d)
	case o.direct == (m.Task != 0) || len(o.receivers) == 0:
		return nil, nil
	case o.direct:
		return nil, fmt.Errorf("emitted on the direct stream %q without naming a task", m.Stream)
	}
	return nil, fmt.Errorf("emitted directly to task %d on the stream %q, whose subscribers do not use the direct grouping", m.Task, m.Stream)
}
