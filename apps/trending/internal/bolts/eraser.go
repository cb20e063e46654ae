package bolts

import (
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

const (
	// Each step reads about stepBytes of one shard and then pauses, so that posts and queries are not blocked.
	stepBytes = 1 << 20
	stepPause = 20 * time.Millisecond
)

// An erasable is a log's table, and how to take erased posts out of one of its entries.
type erasable struct {
	table *core.Table[[]byte]
	keep  func(shard int, minute int64, entry []byte) ([]byte, error)
}

// byDay returns the erasable for the blocks that the same log stores by day.
func (e erasable) byDay(days *dayTable) erasable {
	return erasable{days.table, func(shard int, day int64, entry []byte) ([]byte, error) {
		return filterDay(day, entry, AllTime, func(minute int64, block []byte) ([]byte, error) { return e.keep(shard, minute, block) })
	}}
}

// An eraser rewrites a task's logs without the erased posts, in the background.
// Answers already leave those posts out, so the eraser changes no answer. Its position and its timers are
// stored as state, so it resumes after a crash.
type eraser struct {
	task   *core.Task
	logs   []erasable
	passes *core.State[pass]
}

// A pass is how far the eraser has come in one shard.
type pass struct {
	Shard, Log int
	Next       string // Next is the subkey at which the pass continues.
	Again      bool   // Again says that more was erased after the pass began.
}

func newEraser(t *core.Task, logs ...erasable) *eraser {
	return &eraser{t, logs, core.OpenState(t, core.StateSpec[pass]{Name: "erasing"})}
}

// start begins a pass through each of the task's shards. If a pass is running, another one will follow it.
func (e *eraser) start() {
	for _, shard := range ownedShards(e.task) {
		e.task.SetKey(shard)
		if p, running := e.passes.Get(); running {
			p.Again = true
			e.passes.Set(p)
		} else {
			e.scheduleStep(pass{Shard: shard})
		}
	}
}

func (e *eraser) scheduleStep(p pass) {
	e.passes.Set(p)
	e.task.SetTimer(core.Timer{At: time.Now().Add(stepPause)})
}

// step is the Timer hook. It continues the pass through the current shard.
func (e *eraser) step(core.Timer) error {
	p, _ := e.passes.Get()
	for left := stepBytes; p.Log < len(e.logs); p.Log, p.Next = p.Log+1, "" {
		log := e.logs[p.Log]
		for subkey, block := range log.table.Scan(p.Next, "") {
			if left <= 0 {
				p.Next = subkey
				e.scheduleStep(p)
				return nil
			}
			left -= len(block) + blockCost
			kept, err := log.keep(p.Shard, keyMinute(subkey), block)
			if err != nil {
				return err
			}
			replace(log.table, subkey, block, kept)
		}
	}
	e.task.Scrub()
	if p.Again {
		e.scheduleStep(pass{Shard: p.Shard})
	} else {
		e.passes.Delete()
	}
	return nil
}

// ownedShards returns the shards that the task owns. It changes the task's current key.
func ownedShards(t *core.Task) (shards []int) {
	for shard := range tally.Shards {
		if t.SetKey(shard) {
			shards = append(shards, shard)
		}
	}
	return shards
}
