//go:build integration

package guest_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/jvm"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

var startedPID = regexp.MustCompile(`the JVM has started".* pid=(\d+)`)

func sinceStart(w figures.Worker) figures.Worker {
	for i := range w.Tasks {
		w.Tasks[i].Recent = w.Tasks[i].Total
	}
	return w
}

// The engine never sees the values of a tuple between two Java tasks, so the JVM must describe it.
func TestAJavaFailureShowsItsTuple(t *testing.T) {
	t.Parallel()
	topology := newTopology(t).Set(core.MaxRetries, 0)
	topology.Spout("in", core.FromSlice([]string{"13"}))
	jvm.Bolt(topology, "echo", part("Echo"), fields("value")).From("in", core.Shuffle())
	jvm.Bolt(topology, "refuse", part("Refuse")).From("echo", core.Shuffle())
	const shown = `tuple {value: \"13\"} from \"echo\"`
	start(t, topology, "").await("while executing the "+shown, "refuse: "+shown+": java.lang.IllegalArgumentException: refused")
}

func TestAJVMRestartsAlone(t *testing.T) {
	for fault, cause := range map[string]string{
		"throw": "IllegalStateException: planted", "thread": "IllegalStateException: planted", "halt": "ended (exit status 3)",
		"heap": "OutOfMemoryError", "KILL": "ended (signal: killed)", "STOP": "no sign of life for 4s", "hang": "Parts$Faulty.step(",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			topology := newTopology(t).Set("worker.heap.memory.mb", 64)
			if fault == "STOP" || fault == "hang" {
				topology.Set("topology.subprocess.timeout.secs", 4)
			}
			if fault == "hang" { // a call may last for a message time-out, which no tree may reach here
				topology.Set(core.MessageTimeout, 4).Set("topology.enable.message.timeouts", false)
			}
			var got tally
			topology.Spout("numbers", core.FromSlice(upTo(3000)))
			jvm.Bolt(topology, "echo", part("Echo"), fields("value")).From("numbers", core.Shuffle())
			jvm.Bolt(topology, "faulty", part("Faulty", fault, filepath.Join(t.TempDir(), "marker")), fields("value")).
				Parallelism(2).From("echo", core.Shuffle())
			topology.Bolt("sink", got.sink()).From("faulty", core.Shuffle())
			r := start(t, topology, t.TempDir())
			must(t, r.Wait())
			r.await(cause)
			if fault == "throw" {
				r.await(`tuple="{value: 50} from \"echo\""`)
			}
			if status := r.Status(); got.distinct() != 3000 || status.Rollbacks != 0 || status.Components["numbers"].Acked != 3000 {
				t.Errorf("%d numbers arrived; %+v", got.distinct(), status)
			}
			findings := figures.Diagnose("guests", []figures.Worker{sinceStart(r.Figures())})
			if !slices.ContainsFunc(findings, func(f figures.Finding) bool {
				return f.Kind == figures.Failing && strings.Contains(f.Text, "in faulty") && (fault == "hang" || strings.Contains(f.Text, cause))
			}) {
				t.Errorf("the diagnosis is %+v", findings)
			}
			must(t, r.Close())
			pids := startedPID.FindAllStringSubmatch(r.logged(), -1)
			for _, match := range pids {
				if pid, _ := strconv.Atoi(match[1]); syscall.Kill(pid, 0) == nil {
					t.Errorf("the JVM %d has outlived its worker", pid)
				}
			}
			if len(pids) != 2 {
				t.Errorf("%d JVMs were started, want 2", len(pids))
			}
		})
	}
}

func TestTreesOfOtherWorkersReplayAtOnce(t *testing.T) {
	t.Parallel()
	var got tally
	marker := filepath.Join(t.TempDir(), "marker")
	c := workertest.Start(t, 2, func() *core.Topology {
		topology := newTopology(t).Set(core.MaxSpoutPending, 20)
		jvm.Bolt(topology, "faulty", part("Faulty", "halt", marker), fields("value")).From("numbers", core.Shuffle())
		jvm.Spout(topology, "numbers", part("Numbers", int64(500), false), fields("value"))
		topology.Bolt("sink", got.sink()).From("faulty", core.Shuffle())
		return topology
	})
	eventually(t, "every number", func() bool { return got.distinct() == 500 })
	eventually(t, "every ack", func() bool { return c.Workers[1].Status().Components["numbers"].Acked == 500 })
	if spout := c.Workers[1].Status(); spout.Components["numbers"].Failed == 0 || spout.Rollbacks != 0 {
		t.Errorf("the spout's worker: %+v", spout)
	}
}

func TestWhatCannotStartSaysWhy(t *testing.T) {
	for want, change := range map[string]func(*core.Topology){
		`bolt: java.lang.RuntimeException: cannot connect, caused by java.io.IOException: no database`: func(topology *core.Topology) {
			jvm.Bolt(topology, "bolt", part("Broken")).From("numbers", core.Shuffle())
		},
		"ClassNotFoundException: Parts$Absent (put its library in the jar": func(topology *core.Topology) {
			jvm.Bolt(topology, "bolt", part("Absent")).From("numbers", core.Shuffle())
		},
		"Unrecognized option: -Xnonsense": func(topology *core.Topology) { topology.Set("topology.worker.childopts", "-Xnonsense") },
		"cannot run exactly once":         func(topology *core.Topology) { topology.Set(core.Guarantee, core.ExactlyOnce) },
		"both must be Java or neither": func(topology *core.Topology) {
			topology.Bolt("bolt", new(tally).sink()).From("echo", core.Custom(func(int) func([]core.Value) []int { return nil }))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			topology := newTopology(t)
			topology.Spout("numbers", core.FromSlice(upTo(1)))
			jvm.Bolt(topology, "echo", part("Echo"), fields("value")).From("numbers", core.Shuffle())
			change(topology)
			if _, err := tryStart(t, topology, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "echo: bolt") {
				t.Errorf("got %v", err)
			}
		})
	}
}
