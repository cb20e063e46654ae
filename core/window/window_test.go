package window_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/core/worker"
)

// origin is when a harness's clock starts.
var origin = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return origin.Add(time.Duration(seconds) * second) }

func on(partition, seconds int) event { return event{Partition: partition, Key: "k", At: at(seconds)} }

// counting emits "start-end:count", in seconds.
func counting(shape window.Shape, timeOf func(event) time.Time) window.Spec[event, int, string] {
	return window.Spec[event, int, string]{
		Shape: shape, Time: timeOf,
		Add:   func(n int, _ event) int { return n + 1 },
		Merge: func(n, later int) int { return n + later },
		Emit: func(w window.Window, n int, out *core.Out[string]) {
			out.Emit(fmt.Sprintf("%v-%v:%d", w.Start.Sub(origin).Seconds(), w.End.Sub(origin).Seconds(), n))
		},
	}
}

func direct(spec window.Spec[event, int, string], events ...event) *core.Topology {
	top := core.NewTopology("test")
	top.Spout("events", core.FromSlice(events))
	top.Bolt("windows", window.Bolt(spec)).From("events", core.Fields("key"))
	return top
}

func assigned(times window.EventTime[event], partition core.Grouping, tasks int) *core.Topology {
	times.Time = eventTime
	top := core.NewTopology("test")
	top.Spout("events", core.FromSlice[event](nil))
	top.Bolt("time", window.Assign(times)).From("events", partition).Parallelism(tasks)
	top.Bolt("windows", window.Bolt(counting(window.Tumbling(10*second), eventTime))).From("time", core.Fields("key"))
	return top
}

func expect(t *testing.T, h *coretest.Harness, want ...string) {
	t.Helper()
	got := coretest.Emitted[string](h, "windows", core.DefaultStream)
	for _, e := range coretest.Emitted[event](h, "windows", window.Late) {
		got = append(got, fmt.Sprint("late ", e.At.Sub(origin).Seconds()))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProcessingTime(t *testing.T) {
	for _, c := range []struct {
		shape       window.Shape
		by12, atEnd []string
	}{
		{window.Tumbling(10 * second), []string{"0-10:2"}, []string{"10-20:1"}},
		{window.Sliding(15*second, 5*second), []string{"-10-5:2", "-5-10:2"}, []string{"0-15:3", "5-20:1", "10-25:1"}},
		{window.Session(5 * second), []string{"0-9:2"}, []string{"12-17:1"}},
	} {
		coretest.Run(t, direct(counting(c.shape, nil)), func(t *testing.T, h *coretest.Harness) {
			h.Feed("events", on(0, 999))
			h.Advance(4 * second)
			h.Feed("events", on(0, 999))
			expect(t, h)
			h.Advance(8 * second)
			expect(t, h, c.by12...)
			h.Feed("events", on(0, 999))
			h.Finish()
			expect(t, h, c.atEnd...)
		})
	}
}

func TestClosedWindowsLeaveNoState(t *testing.T) {
	for _, shape := range []window.Shape{window.Tumbling(second), window.Sliding(10*second, 4*second)} {
		coretest.Run(t, direct(counting(shape, eventTime)), func(t *testing.T, h *coretest.Harness) {
			h.Feed("events", on(0, 1), on(0, 7), on(0, 50))
			if len(coretest.State[map[string]any](h, "windows", "panes", "k")) != 3 {
				t.Error("want a pane for each tuple")
			}
			h.SetWatermark("events", at(100))
			if panes := coretest.State[map[string]any](h, "windows", "panes", "k"); len(panes) > 0 || coretest.State[any](h, "windows", "next", "k") != nil {
				t.Errorf("%v: state is left: %v", shape, panes)
			}
		})
	}
}

func TestWithoutTheFieldTheTasksWatermarkDecides(t *testing.T) {
	coretest.Run(t, direct(counting(window.Tumbling(10*second), eventTime)), func(t *testing.T, h *coretest.Harness) {
		h.Feed("events", on(0, 3), on(0, 12))
		h.SetWatermark("events", at(15))
		h.Feed("events", on(0, 9), on(0, 11))
		expect(t, h, "0-10:1", "late 9")
		h.Finish()
		expect(t, h, "10-20:2")
	})
}

func TestAnIdlePartitionIsSkipped(t *testing.T) {
	for tasks := 1; tasks <= 4; tasks++ {
		top := assigned(window.EventTime[event]{Idle: 20 * second, Partitions: []any{0, 1}}, core.Fields("partition"), tasks)
		coretest.Run(t, top, func(t *testing.T, h *coretest.Harness) {
			h.Feed("events", on(0, 1), on(0, 25))
			expect(t, h) // Partition 1 has sent nothing yet.
			h.Feed("events", on(1, 2), on(1, 11))
			expect(t, h, "0-10:2")
			h.Advance(19 * second)
			h.Feed("events", on(0, 26))
			expect(t, h)
			h.Advance(7 * second)
			expect(t, h, "10-20:1")

			h.Feed("events", on(1, 12), on(1, 27))
			h.Feed("events", on(0, 45))
			expect(t, h, "late 12") // and it holds the watermark again
			h.Advance(time.Minute)
			expect(t, h, "20-30:3") // All are idle, so the newest time counts.
		})
	}
}

func TestUnlistedPartitionsGetTimeToAppear(t *testing.T) {
	coretest.Run(t, assigned(window.EventTime[event]{}, core.Fields("partition"), 1), func(t *testing.T, h *coretest.Harness) {
		h.Feed("events", on(0, 1), on(0, 25))
		h.Advance(50 * second)
		h.Feed("events", on(1, 2), on(1, 11), on(0, 26))
		expect(t, h)
		h.Advance(30 * second)
		expect(t, h, "0-10:2")
	})
}

func TestBadTimesAreRejectedAndMoveNoWatermark(t *testing.T) {
	coretest.Run(t, assigned(window.EventTime[event]{MaxAhead: time.Hour}, core.Global(), 1), func(t *testing.T, h *coretest.Harness) {
		h.Feed("events", on(0, 1), on(0, 7200), event{Key: "k"}, on(0, 2), on(0, 10))
		expect(t, h, "0-10:2")
		dead := coretest.Emitted[core.DeadLetter](h, "time", core.DeadLetters)
		if len(dead) != 2 || !strings.Contains(dead[0].Cause, "ahead of the clock") || !strings.Contains(dead[1].Cause, "not in the years") {
			t.Errorf("dead letters: %v", dead)
		}
	})
}

func TestWindowsOverWindows(t *testing.T) {
	top := core.NewTopology("test")
	top.Spout("events", core.FromSlice[event](nil))
	top.Bolt("seconds", window.Bolt(window.Spec[event, bool, event]{
		Shape: window.Tumbling(second), Time: eventTime,
		Add:  func(bool, event) bool { return true },
		Emit: func(w window.Window, _ bool, out *core.Out[event]) { out.Emit(event{Key: "k", At: w.Start}) },
	})).From("events", core.Fields("id")).Parallelism(3)
	top.Bolt("windows", window.Bolt(counting(window.Tumbling(10*second), eventTime))).From("seconds", core.Global())
	coretest.Run(t, top, func(t *testing.T, h *coretest.Harness) {
		var events []any
		for id := range 3000 {
			events = append(events, event{ID: id, At: at(id % 15)})
		}
		h.Feed("events", events...)
		h.SetWatermark("events", at(12))
		expect(t, h, "0-10:2000")
		h.Finish()
		expect(t, h, "10-20:1000")
	})
}

func TestFaultsAreNamed(t *testing.T) {
	unmerged := counting(window.Session(second), eventTime)
	unmerged.Merge = nil
	dir := t.TempDir()
	run := func(top *core.Topology) error {
		return worker.Run(t.Context(), top.Set(core.Guarantee, core.ExactlyOnce), worker.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler)})
	}
	if err := run(direct(counting(window.Tumbling(second), eventTime), on(0, 1))); err != nil {
		t.Fatal(err)
	}
	for want, spec := range map[string]window.Spec[event, int, string]{
		"no Shape":          counting(window.Shape{}, nil),
		"must be positive":  counting(window.Tumbling(0), nil),
		"leave tuples out":  counting(window.SlidingCount(2, 3), nil),
		"have an offset":    counting(window.Session(second).Offset(second), nil),
		"they take no Time": counting(window.TumblingCount(2), eventTime),
		"need Merge":        unmerged,
		"has tumbling windows of 1s by event time, not tumbling windows of 2s": counting(window.Tumbling(2*second), eventTime),
	} {
		if err := run(direct(spec, on(0, 1))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkEventTime(b *testing.B) {
	for _, shape := range []window.Shape{window.Tumbling(time.Minute), window.Sliding(time.Minute, 10*second), window.Session(second)} {
		b.Run(shape.String(), func(b *testing.B) {
			events := make([]event, b.N)
			for i := range events {
				events[i] = event{Key: fmt.Sprint(i % 100), At: origin.Add(time.Duration(i) * time.Millisecond)}
			}
			top := core.NewTopology("bench").Set(core.Guarantee, core.ExactlyOnce)
			top.Spout("events", core.FromSlice(events))
			top.Bolt("time", window.Assign(window.EventTime[event]{Time: eventTime})).From("events", core.Global())
			top.Bolt("windows", window.Bolt(counting(shape, eventTime))).From("time", core.Fields("key"))
			b.ReportAllocs()
			b.ResetTimer()
			if err := worker.Run(b.Context(), top, worker.Options{}); err != nil {
				b.Fatal(err)
			}
		})
	}
}
