package core_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/residue"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

var inStore = []string{".delta", ".manifest"}

// scrubIsDue reports whether the newest manifest in a store says so.
func scrubIsDue(t *testing.T, store string) bool {
	t.Helper()
	manifests, err := filepath.Glob(filepath.Join(store, "checkpoints", "*.manifest"))
	must(t, err)
	newest, err := os.ReadFile(manifests[len(manifests)-1])
	must(t, err)
	return bytes.Contains(newest, []byte(`"scrub":true`))
}

func TestAScrubEndsOnAnIdleTopology(t *testing.T) {
	for _, spilled := range []bool{false, true} {
		t.Run(fmt.Sprint("spilled=", spilled), func(t *testing.T) {
			t.Parallel()
			e, dir := newErasure(spilled), t.TempDir()
			held, release := e.holdAt(erasingPhase)
			w := start(t, e.topology(), dir)
			<-held
			expectSecretIn(t, dir, inStore...)
			close(release)
			residue.AwaitGone(t, secret, dir)
			e.expectState(t, w)
			must(t, w.Close())
			e.expectState(t, start(t, e.topology(), dir))
		})
	}
}

// Each worker has one of the bolt's tasks, and only one task asks.
func TestAScrubReachesEveryWorkerBeforeTheRunEnds(t *testing.T) {
	for asker := range 2 {
		t.Run(fmt.Sprint("task ", asker, " asks"), func(t *testing.T) {
			t.Parallel()
			e := newErasure(true)
			e.ends, e.asker = true, asker
			held, release := e.holdAt(erasingPhase - 1)
			c := workertest.Start(t, 2, e.topology)
			<-held
			all := filepath.Dir(c.Store) // the data folders are beside the store
			folders, _ := filepath.Glob(filepath.Join(all, "*", "*", "gust-files"))
			equal(t, "data folders", len(folders), 2)
			for _, folder := range folders {
				residue.AwaitStored(t, secret, folder)
			}
			close(release)
			must(t, c.Wait())
			expectSecretIn(t, all)
			equal(t, "a scrub is due", scrubIsDue(t, c.Store), false)
			e.expectState(t, c.Workers[1])
		})
	}
}

func TestAScrubOutlastsARollbackAndARebalance(t *testing.T) {
	for name, fault := range map[string]func(*workertest.Cluster, *erasure){
		"rollback": func(c *workertest.Cluster, _ *erasure) { c.Restart(1) },
		"rebalance": func(c *workertest.Cluster, e *erasure) {
			c.Preload(3, e.topology)
			c.Replace(3, e.topology)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newErasure(false)
			held, _ := e.holdAt(erasingPhase)
			c := workertest.Start(t, 2, e.topology)
			<-held
			expectSecretIn(t, c.Store, inStore...)
			fault(c, e)
			residue.AwaitGone(t, secret, filepath.Dir(c.Store))
			e.expectState(t, c.Workers[0])
		})
	}
}

func TestAScrubReachesStateThatWaitsForARebalance(t *testing.T) {
	t.Parallel()
	e := newErasure(false)
	held, release := e.holdAt(erasingPhase - 1)
	c := workertest.Start(t, 1, e.topology)
	<-held
	equal(t, "workers that loaded ahead", c.Preload(2, e.topology), 2)
	ahead, _ := filepath.Glob(filepath.Join(filepath.Dir(c.Store), "*", "*", "gust-preload-*"))
	equal(t, "folders that were loaded ahead", len(ahead), 2)
	residue.AwaitStored(t, secret, ahead...)
	close(release)
	residue.AwaitGone(t, secret, filepath.Dir(c.Store))
	c.Replace(2, e.topology)
	e.expectState(t, c.Workers[0])
}

func TestAScrubOutlastsAKill(t *testing.T) {
	const folderVariable = "GUST_TEST_SCRUB_FOLDER"
	e := newErasure(true)
	if dir := os.Getenv(folderVariable); dir != "" {
		held, _ := e.holdAt(erasingPhase)
		start(t, e.topology(), dir)
		<-held
		self, err := os.FindProcess(os.Getpid())
		must(t, err)
		must(t, self.Kill())
		select {}
	}
	t.Parallel()
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), folderVariable+"="+dir)
	says(t, child.Run(), "killed")
	// A kill during an upload leaves such a file too.
	must(t, os.WriteFile(filepath.Join(dir, "store", ".partial", "checkpoints%2F0000000001-000000000099.delta#1"), []byte(secret), 0o600))
	expectSecretIn(t, dir, inStore...)
	equal(t, "a scrub is due", scrubIsDue(t, filepath.Join(dir, "store")), true)

	e.ends = true
	w := start(t, e.topology(), dir)
	must(t, w.Wait())
	expectSecretIn(t, dir)
	e.expectState(t, w)
}

// A logCounter counts the log's lines that hold a text.
type logCounter struct {
	text  string
	lines atomic.Int64
}

func (c *logCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.text) {
		c.lines.Add(1)
	}
	return len(line), nil
}

// On the simulated clock a scrub takes no time, so each rests for the least, two seconds.
func TestScrubsThatAreAskedForAllTheTimeArePaced(t *testing.T) {
	const interval, rest, steps = 500 * time.Millisecond, 2 * time.Second, 20
	text := func(step int) string { return fmt.Sprintf("new text %d.", step) }
	for name, lasting := range map[string]bool{"data folder": true, "no lasting store": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				topology := exactlyOnce().Set(core.CheckpointInterval, interval)
				var emit func(edit)
				topology.Spout("edits", spout(func(t *core.Task, out *core.Out[edit]) core.Spout {
					emit = func(e edit) { t.Post(func() error { out.Emit(e); return nil }) }
					return core.Spout{Next: func() error { return core.ErrIdle }}
				}))
				topology.Bolt("keep", keyed(bolt(new(erasure).openKeep))).From("edits", core.Fields("key"))
				scrubs := &logCounter{text: "scrubbed"}
				options := worker.Options{Logger: slog.New(slog.NewTextHandler(scrubs, &slog.HandlerOptions{Level: slog.LevelDebug}))}
				if lasting {
					options.DataDir = t.TempDir()
				}
				w, err := worker.Start(t.Context(), topology, options)
				must(t, err)
				defer func() { must(t, w.Close()) }()
				time.Sleep(interval / 2)
				for step := range steps {
					emit(edit{"key", "set", text(step)})
					time.Sleep(interval)
					// That text was replaced one interval and one rest ago.
					if old := step - 1 - int(rest/interval); lasting && old >= 0 {
						equal(t, "files with an old text", residue.Find(t, text(old), options.DataDir), nil)
						equal(t, "the newest text is stored", residue.Find(t, text(step), options.DataDir) != nil, true)
					}
				}
				if !lasting {
					equal(t, "scrubs", scrubs.lines.Load(), 0)
					return
				}
				equal(t, "scrubs", scrubs.lines.Load(), int64(steps*interval/rest))

				// Ctrl-C cuts the rest short.
				equal(t, "an old text is stored", residue.Find(t, text(steps-2), options.DataDir) != nil, true)
				w.Drain()
				must(t, w.Wait())
				equal(t, "files with an old text", residue.Find(t, text(steps-2), options.DataDir), nil)
			})
		})
	}
}
