package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/worker"
)

// These take 37 minutes, so they run only by name.
var _ = register(
	benchmark{name: "soak-steady", byName: true, run: benchSteady},
	benchmark{name: "soak-overload", byName: true, run: benchOverload},
)

// soakTopology counts at least once, with acks and synced checkpoints. Half of its
// tuples have one of 10,000 keys. The rest share new keys, a thousand to each, and a
// key expires after a minute. With no rate, the spout goes as fast as it can.
func soakTopology(perSecond float64, work time.Duration) *core.Topology {
	keys := make([]string, distinctWords)
	for i := range keys {
		keys[i] = "key" + strconv.Itoa(i)
	}
	t := core.NewTopology("soak")
	t.Spout("words", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[word](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, began, fresh := core.Output[word](t, core.DefaultStream), time.Now(), ""
		var sent, due int64
		return core.Spout{Next: func() error {
			if perSecond > 0 && sent >= due {
				due = int64(time.Since(began).Seconds() * perSecond)
				if sent >= due {
					time.AfterFunc(time.Millisecond, t.Wake)
					return core.ErrIdle
				}
			}
			if sent%2000 == 0 {
				fresh = strconv.FormatInt(sent, 10)
			}
			sent++
			if sent%2 == 0 {
				out.Emit(word{fresh})
			} else {
				out.Emit(word{keys[sent/2%distinctWords]})
			}
			return nil
		}}, nil
	}})
	t.Bolt("count", core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		counts := core.OpenState(t, core.StateSpec[int64]{Name: "n", TTL: time.Minute})
		return core.Bolt{Execute: func(*core.Tuple) error {
			if work > 0 {
				time.Sleep(work)
			}
			n, _ := counts.Get()
			counts.Set(n + 1)
			return nil
		}}, nil
	}}).From("words", core.Fields("word")).Parallelism(2)
	return t
}

// A soakResult holds what a run did. Its memory and disk are sampled every second.
type soakResult struct {
	memory, disk        []float64 // in MB
	perSecond, timeOuts float64
}

func soak(topology *core.Topology, length time.Duration) (s soakResult, err error) {
	dir, err := os.MkdirTemp("", "gust-bench-")
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	run, err := worker.Start(context.Background(), topology, worker.Options{DataDir: dir})
	if err != nil {
		return s, err
	}
	for ticks, end := time.Tick(time.Second), time.Now().Add(length); (<-ticks).Before(end); {
		held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		metrics.Read(held)
		s.memory = append(s.memory, float64(held[0].Value.Uint64()-held[1].Value.Uint64())/1e6)
		s.disk = append(s.disk, folderSize(dir)/1e6)
	}
	seen := run.Figures()
	spout := seen.Tasks[slices.IndexFunc(seen.Tasks, func(t figures.Task) bool { return t.Spout })].Total
	s.perSecond, s.timeOuts = spout.PerSecond(spout.Acked), float64(spout.TimedOut)
	if seen.Rollbacks > 0 {
		err = fmt.Errorf("it rolled back: %s", seen.Failure.Text)
	}
	return s, errors.Join(err, run.Close())
}

func folderSize(dir string) (bytes float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil { // The file may have been deleted meanwhile.
				bytes += float64(info.Size())
			}
		}
		return nil
	})
	return bytes
}

// report compares the last third with the middle one; the first is for warming up.
func (s soakResult) report(r *report) {
	peaks := func(samples []float64) (last, middle float64) {
		third := len(samples) / 3
		return slices.Max(samples[2*third:]), slices.Max(samples[third : 2*third])
	}
	last, middle := peaks(s.memory)
	r.atMost("  peak memory, last third against the middle", "MB", last, middle, 1.2)
	last, middle = peaks(s.disk)
	r.atMost("  peak disk, the same", "MB", last, middle, 1.5)
	r.notOver("  time-outs", "tuples", s.timeOuts, 0)
}

func benchSteady(r *report) error {
	// The run is longer than the state's TTL, so the top rate includes the cost of expiry.
	top, err := soak(soakTopology(0, 0), 90*time.Second)
	if err != nil {
		return err
	}
	s, err := soak(soakTopology(0.7*top.perSecond, 0), 30*time.Minute)
	if err == nil {
		r.atLeast("30 minutes at 70% of the top rate", "M tuples/s", s.perSecond/1e6, top.perSecond/1e6, 0.69)
		s.report(r)
	}
	return err
}

// Each of the two tasks takes at most 500 tuples a second.
func benchOverload(r *report) error {
	const offered = 10_000
	s, err := soak(soakTopology(offered, 2*time.Millisecond), 5*time.Minute)
	if err == nil {
		r.atMost("5 minutes of overload: taken, against offered", "tuples/s", s.perSecond, offered, 0.1)
		s.report(r)
	}
	return err
}
