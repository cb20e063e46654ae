package engine

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/deadletter"
)

func TestADeadLetterThatCannotBeSentStays(t *testing.T) {
	topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
	topology.Spout("in", core.FromSlice([]string{}))
	topology.Bolt("out", core.Sink(func(string) error { return nil })).From("in", core.Shuffle())
	plan, err := (*graph.Topology)(topology).Compile(nil)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(text string) []byte {
		return tuple.Append(nil, tuple.List([]tuple.Value{tuple.String("value"), tuple.String(text)}))
	}
	for want, change := range map[string]func(*deadletter.Letter){
		"":                        func(*deadletter.Letter) {},
		"over 128 MiB":            func(l *deadletter.Letter) { l.Tuple = encode(strings.Repeat("x", 128<<20)) },
		"tuples are damaged":      func(l *deadletter.Letter) { l.Tuple = l.Tuple[:5] },
		"has version 3":           func(l *deadletter.Letter) { l.Version = 3 },
		"no longer reads":         func(l *deadletter.Letter) { l.Stream = "other" },
		"bolts may have counted":  func(l *deadletter.Letter) { l.Component = "in" },
		"grouping is or was all,": func(l *deadletter.Letter) { l.Grouping = "all" },
	} {
		letter := deadletter.Letter{Version: deadletter.Version, Component: "out", Source: "in", Stream: core.DefaultStream, Tuple: encode("a")}
		change(&letter)
		_, err := newLetterRouter(plan, nil, 1).route(deadletter.Entry{Letter: letter})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
