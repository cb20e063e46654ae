package bolts

import (
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

const (
	// A shard's turn reads about turnBytes, and then it rests, so that posts and queries go on.
	turnBytes = 1 << 20
	turnRest  = 20 * time.Millisecond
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
// Answers have left those out since the erasure, so it changes none. Its place and
// its timers are state, so it goes on after a crash.
type eraser struct {
	task   *core.Task
	logs   []erasable
	passes *core.State[pass]
}

// A pass is how far the eraser has come in one shard.
type pass struct {
	Shard, Log int
	Next       string // a subkey
	Again      bool   // more was erased after it began
}

func newEraser(t *core.Task, logs ...erasable) *eraser {
	return &eraser{t, logs, core.OpenState(t, core.StateSpec[pass]{Name: "erasing"})}
}

// start begins a pass over each of the task's shards, or has one follow the pass under way.
func (e *eraser) start() {
	for _, shard := range ownedShards(e.task) {
		e.task.SetKey(shard)
		if p, running := e.passes.Get(); running {
			p.Again = true
			e.passes.Set(p)
		} else {
			e.goOn(pass{Shard: shard})
		}
	}
}

func (e *eraser) goOn(p pass) {
	e.passes.Set(p)
	e.task.SetTimer(core.Timer{At: time.Now().Add(turnRest)})
}

// turn is the Timer hook.
func (e *eraser) turn(core.Timer) error {
	p, _ := e.passes.Get()
	for left := turnBytes; p.Log < len(e.logs); p.Log, p.Next = p.Log+1, "" {
		log := e.logs[p.Log]
		for subkey, block := range log.table.Scan(p.Next, "") {
			if left <= 0 {
				p.Next = subkey
				e.goOn(p)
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
		e.goOn(pass{Shard: p.Shard})
	} else {
		e.passes.Delete()
	}
	return nil
}

// ownedShards changes the key in scope.
func ownedShards(t *core.Task) (shards []int) {
	for shard := range tally.Shards {
		if t.SetKey(shard) {
			shards = append(shards, shard)
		}
	}
	return shards
}
