package core_test

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/residue"
)

const secret = "a secret that must go"

// An edit changes one entry of the bolt "keep".
type edit struct{ Key, Op, Text string }

// An erasure is a topology that stores the secret in every way, and then erases it.
// Its spout emits phases of edits, and waits for a commit after each.
type erasure struct {
	phases  [][]edit
	spilled bool
	asker   int  // the index of the task that asks for a scrub, whenever it stores a text that starts with "new"
	ends    bool // the spout ends after the last phase, instead of idling
	// committed runs after each phase's commit. No scrub can start until it returns.
	committed func(t *core.Task, phase int)
}

const erasingPhase = 2

func newErasure(spilled bool) *erasure {
	e := &erasure{phases: make([][]edit, erasingPhase+1), spilled: spilled, committed: func(*core.Task, int) {}}
	add := func(phase int, key, op, text string) { e.phases[phase] = append(e.phases[phase], edit{key, op, text}) }
	for i := range 24 {
		text := secret + strings.Repeat(".", i%2*2000)
		key := func(kind string) string { return fmt.Sprint(kind, i) }
		add(0, key("replaced"), "set", text)
		add(2, key("replaced"), "set", "new")
		add(0, key(secret), "set", text)
		add(2, key(secret), "delete", "")
		for phase := range 2 {
			add(phase, key("reset"), "merge", text)
			add(phase, key("dropped"), "merge", text)
			add(phase, key("merged"), "merge", "kept")
		}
		add(2, key("reset"), "reset", "new")
		add(2, key("reset"), "merge", "er")
		add(2, key("dropped"), "drop", "")
	}
	// These push the entries above out of the cache, and out of the memtable.
	for i := 0; spilled && i < 14_000; i++ {
		add(i%2, fmt.Sprint("filler", i), "set", fmt.Sprintf("%900d", i))
	}
	return e
}

func (e *erasure) topology() *core.Topology {
	topology := exactlyOnce().Set(core.CheckpointInterval, 3_600_000)
	if e.spilled {
		topology.Set(core.StateCacheMB, 1)
	}
	topology.Spout("edits", spout(e.openSpout))
	topology.Bolt("keep", keyed(bolt(e.openKeep))).From("edits", core.Fields("key")).Parallelism(2)
	return topology
}

func (e *erasure) openSpout(t *core.Task, out *core.Out[edit]) core.Spout {
	emitted, _ := strconv.Atoi(string(t.Restored()["phases"]))
	saved, committed, next := emitted, emitted, 0
	return core.Spout{
		Next: func() error {
			switch {
			case emitted == len(e.phases) && e.ends:
				return io.EOF
			case emitted == len(e.phases) || committed < emitted:
				return core.ErrIdle
			}
			out.Emit(e.phases[emitted][next])
			next++
			if next == len(e.phases[emitted]) {
				emitted, next = emitted+1, 0
				t.RequestCheckpoint()
			}
			return nil
		},
		Save: func(uint64) (map[string][]byte, error) {
			saved = emitted
			positions := map[string][]byte{"phases": fmt.Append(nil, saved)}
			if saved <= erasingPhase {
				positions["note"] = []byte(secret)
			}
			return positions, nil
		},
		Committed: func(uint64) error {
			if committed < saved {
				committed = saved
				e.committed(t, committed-1)
			}
			return nil
		},
	}
}

func (e *erasure) openKeep(t *core.Task, _ *core.Out[nothing]) core.Bolt {
	plain := core.OpenState(t, core.StateSpec[string]{Name: "plain"})
	merged := core.OpenTable(t, core.StateSpec[string]{Name: "merged", Merge: func(sum, delta string) string { return sum + delta }})
	core.Serve(t, "all", func(nothing) (map[string]string, error) {
		all := map[string]string{}
		for key, text := range plain.All() {
			all[key[0].String()] = text
		}
		for key := range merged.Keys() {
			all[key[0].String()], _ = merged.Get("")
		}
		return all, nil
	})
	return core.Bolt{Execute: core.Each(t, func(in edit) error {
		switch in.Op {
		case "set":
			plain.Set(in.Text)
		case "delete":
			plain.Delete()
		case "merge":
			merged.Merge("", in.Text)
		case "reset":
			merged.Set("", in.Text)
		case "drop":
			merged.Delete("")
		}
		if index, _ := t.Index(); index == e.asker && strings.HasPrefix(in.Text, "new") {
			t.Scrub()
		}
		return nil
	})}
}

// expectState compares the topology's state with the edits applied to a map.
func (e *erasure) expectState(t *testing.T, w *worker.Worker) {
	t.Helper()
	got, want := map[string]string{}, map[string]string{}
	for _, in := range slices.Concat(e.phases...) {
		switch in.Op {
		case "set", "reset":
			want[in.Key] = in.Text
		case "merge":
			want[in.Key] += in.Text
		case "delete", "drop":
			delete(want, in.Key)
		}
	}
	shares, err := core.Ask[map[string]string](t.Context(), w, core.Query{Component: "keep", Name: "all"})
	must(t, err)
	for _, share := range shares {
		maps.Copy(got, share)
	}
	if !maps.Equal(got, want) {
		t.Fatalf("the state has %d entries, want %d, or a value differs", len(got), len(want))
	}
}

// holdAt stops the topology after a phase's commit. The first result says that it has
// stopped, and closing the second lets it go on.
func (e *erasure) holdAt(phase int) (held, release chan struct{}) {
	held, release = make(chan struct{}), make(chan struct{})
	e.committed = func(t *core.Task, committed int) {
		if committed == phase {
			close(held)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
	}
	return held, release
}

// expectSecretIn checks the kinds of file that hold the secret.
func expectSecretIn(t *testing.T, folder string, want ...string) {
	t.Helper()
	var kinds []string
	for _, file := range residue.Find(t, secret, folder) {
		// A compaction can be writing a partial file at any time. Its name ends with "#" and a number.
		kind, _, _ := strings.Cut(filepath.Ext(file), "#")
		if kind == "" {
			kind = filepath.Base(filepath.Dir(file))
		}
		kinds = append(kinds, kind)
	}
	slices.Sort(kinds)
	equal(t, "the kinds of file with the secret", slices.Compact(kinds), want)
}
