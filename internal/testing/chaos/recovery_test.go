//go:build heavy && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// There are two kinds of recovery. The relay runs at least once and has no keyed state, so
// a worker that it loses restarts alone. The other topologies roll back on every worker.

// survivorsWords are what a worker logs when it goes on without a peer.
const survivorsWords = "a worker is lost; the tasks here keep running"

// rollbackWords are what a worker logs when it rolls back.
const rollbackWords = "rolling back to the last checkpoint"

// aloneTries allows for a rollback that has another cause, such as a busy machine.
const aloneTries = 3

// showBothRecoveries kills workers of a cluster that nothing else harms. A random schedule
// might bring neither kind of recovery, and cannot tell which fault a rollback came from.
func (w *world) showBothRecoveries() error {
	trending := w.awaitCheckpoint("trending")
	// The description has only the most rollbacks of any worker, which may be the victim's.
	rollbacks := w.countInLog("trending", trending.Workers[0], rollbackWords)
	signalAll(syscall.SIGKILL, trending.Workers[1].PID)
	var failures error
	for _, victim := range []int{1, 0} {
		err := w.restartAlone(victim)
		for try := 1; err != nil && try < aloneTries; try++ {
			w.t.Log(err)
			err = w.restartAlone(victim)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("the relay's worker %d has never restarted alone: %w", victim, err))
		}
	}
	return errors.Join(failures, w.await("trending's rollback", func(context.Context) error {
		if w.countInLog("trending", trending.Workers[0], rollbackWords) <= rollbacks {
			return errors.New("it has lost a worker, and the other has not rolled back")
		}
		return nil
	}))
}

// restartAlone kills one of the relay's two workers, and wants the other to keep its tasks.
func (w *world) restartAlone(victim int) error {
	before := w.awaitCheckpoint("relay")
	survivor := before.Workers[1-victim]
	opened, said := w.relayOpens()[survivor.PID], w.countInLog("relay", survivor, survivorsWords)
	if opened == 0 {
		return errors.New("the other worker has no bolt whose memory it could keep")
	}
	signalAll(syscall.SIGKILL, before.Workers[victim].PID)
	after := w.awaitCheckpoint("relay", before.Workers[victim].PID)
	switch {
	case after.Workers[1-victim].PID != survivor.PID:
		return errors.New("the other worker's process has ended too")
	case w.relayOpens()[survivor.PID] != opened:
		return errors.New("the other worker's bolt was opened again, and so has lost its memory")
	case after.Rollbacks > before.Rollbacks:
		return fmt.Errorf("the rollbacks have grown from %d to %d", before.Rollbacks, after.Rollbacks)
	case w.countInLog("relay", survivor, survivorsWords) == said:
		return fmt.Errorf("the other worker has not logged %q", survivorsWords)
	}
	return nil
}

// awaitCheckpoint waits until a topology runs on two workers and has a checkpoint. If processes
// are gone, it waits for their replacements, and then for a new checkpoint.
func (w *world) awaitCheckpoint(name string, gone ...int) (d protocol.Description) {
	var since int64
	if len(gone) > 0 {
		since = -1 // until the replacements run
	}
	w.must(w.await("a checkpoint of "+name, func(ctx context.Context) (err error) {
		d, err = w.nimbus.Describe(ctx, name)
		stale := slices.ContainsFunc(d.Workers, func(w protocol.WorkerInfo) bool { return w.PID == 0 || slices.Contains(gone, w.PID) })
		if err != nil || stale || !d.Running || len(d.Workers) != 2 {
			return errors.Join(err, fmt.Errorf("%+v, on %+v", d.Summary, d.Workers))
		}
		if since < 0 {
			since = d.Checkpoint
		}
		if d.Checkpoint <= since {
			return fmt.Errorf("the last is still %d", since)
		}
		return nil
	}))
	return d
}

// relayOpens returns, by process id, how often the relay's bolt has been opened.
func (w *world) relayOpens() map[int]int {
	text, _ := os.ReadFile(filepath.Join(w.dir, "relayed.opens"))
	opens := map[int]int{}
	for field := range strings.FieldsSeq(string(text)) {
		pid, _ := strconv.Atoi(field)
		opens[pid]++
	}
	return opens
}

func (w *world) countInLog(topology string, worker protocol.WorkerInfo, words string) (count int) {
	paths, _ := filepath.Glob(filepath.Join(w.hostAt(worker.Host).disk, "supervisor/workers", topology+"*", fmt.Sprint(worker.Port, ".log*")))
	if len(paths) == 0 {
		w.t.Fatalf("the worker %+v has no log", worker)
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		count += strings.Count(string(text), words)
	}
	return count
}

// killRelayWorker kills one of the relay's workers, if any runs. It needs no Nimbus to find them.
func (w *world) killRelayWorker(n int) {
	var pids []int
	opens := w.relayOpens()
	for _, h := range w.hosts {
		pids = append(pids, slices.DeleteFunc(h.workers(), func(pid int) bool { return opens[pid] == 0 })...)
	}
	if len(pids) > 0 {
		w.t.Log("and kill a worker of the relay")
		signalAll(syscall.SIGKILL, pids[n%len(pids)])
	}
}
