package main

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/gust-stream/gust/core"
)

type word struct{ Word string }

// words sends every word as a tuple of its own: nothing is pre-aggregated.
func words(t *core.Topology, corpus string, tasks int) error {
	t.Spout("lines", lines(corpus)).Parallelism(tasks)
	t.Bolt("split", core.Func(func(line string, out *core.Out[word]) error {
		for text := range strings.SplitSeq(line, " ") {
			out.Emit(word{text})
		}
		return nil
	})).From("lines", core.None())
	t.Bolt("count", core.BoltSpec{Keyed: true, Reads: core.FieldsOf[word](), Open: func(t *core.Task) (core.Bolt, error) {
		r, err := joinAs("@counter")
		taken := 0
		counts := core.OpenState(t, core.StateSpec[int64]{Name: "n"})
		return core.Bolt{Execute: core.Each(t, func(w word) error {
			n, _ := counts.Get()
			counts.Set(n + 1)
			if n+1 >= r.at.Load() {
				r.say(w.Word, n+1)
			}
			taken++
			if taken%progressStep == 0 {
				r.say("@counted", progressStep)
			}
			return nil
		})}, err
	}}).From("split", core.Fields("word")).Parallelism(tasks)
	return nil
}

// lines emits a file's lines again and again, for as long as the referee releases lines.
func lines(corpus string) core.SpoutSpec {
	read := sync.OnceValues(func() ([]string, error) { // A process's tasks share one copy.
		text, err := os.ReadFile(corpus)
		return strings.Split(string(text), "\n"), err
	})
	return core.SpoutSpec{Streams: []core.Stream{core.StreamOf[string](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		lines, err := read()
		if err != nil {
			return core.Spout{}, err
		}
		out := core.Output[string](t, core.DefaultStream)
		index, tasks := t.Index()
		name, at := strconv.Itoa(index), new(struct {
			next int64
			_    [120]byte // The padding keeps tasks from sharing a cache line.
		})
		at.next = int64(index)
		if t.Restored()[name] != nil {
			if at.next, err = strconv.ParseInt(string(t.Restored()[name]), 10, 64); err != nil {
				return core.Spout{}, err
			}
		}
		r, err := joinAs("@source")
		if err != nil {
			return core.Spout{}, err
		}
		r.spouts.Store(t, nil)
		hasPaused := false
		return core.Spout{
			Next: func() error {
				until := r.until.Load()
				if until == paused && !hasPaused {
					hasPaused = true
					r.say("@paused", at.next)
				}
				at.next = max(at.next, r.from.Load()+int64(index))
				if at.next >= until {
					return core.ErrIdle
				}
				out.Emit(lines[at.next%int64(len(lines))])
				at.next += int64(tasks)
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) {
				return map[string][]byte{name: strconv.AppendInt(nil, at.next, 10)}, nil
			},
			Close: func() error { r.spouts.Delete(t); return nil },
		}, nil
	}}
}
