package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
)

// paceTicks is half a time-out, over which a bolt's pace is measured.
const paceTicks = ticksPerTimeout / 2

// A pace is what the watchdog has seen of one bolt's progress.
type pace struct {
	executed [paceTicks]int64 // executed has the bolt's total at each of the last ticks, oldest first.
	wasSlow  bool             // wasSlow says that at the last tick the bolt was working, but too slowly for its queue.
}

// sample returns how many tuples were executed in half a time-out, and since the last tick.
func (p *pace) sample(executed int64) (recent, last int64) {
	recent = executed - p.executed[0]
	last = executed - p.executed[paceTicks-1]
	copy(p.executed[:], p.executed[1:])
	p.executed[paceTicks-1] = executed
	return recent, last
}

// A backlog is the queue of a bolt that is behind.
type backlog struct {
	slow   int // slow is the id of the task that causes the delay.
	tuples int64
	work   time.Duration
	window int // window is the credit window that would suit the bolt's pace.
	had    int // had is the window that let the tuples in.
}

// checkQueues logs a warning for each bolt that is behind, and may roll back. The next attempt then gets
// the smallest window that any of those bolts needs, since a larger window would fail again.
func (w *watchdog) checkQueues(waited time.Duration) {
	var worst backlog
	// The last bolt is checked first, because the bolts before it may only be waiting for it.
	for _, x := range slices.Backward(w.executors) {
		for _, b := range slices.Backward(x.bolts) {
			queue, behind := w.backlogOf(b)
			if !behind {
				continue
			}
			w.warn(w.name(queue.slow), w.run.logger, "a task is too slow for the tuples that wait for it",
				"component", w.run.plan.NodeOf(queue.slow).ID, "task", queue.slow, "tuples", queue.tuples, "work", queue.work)
			if queue.had > 2*queue.window && (worst.window == 0 || queue.window < worst.window) {
				worst = queue
			}
		}
	}
	if worst.window > 0 && w.mayRollBackQueues(waited) {
		w.limitWindows(int64(worst.window))
		w.stop(&task.Failure{Component: w.run.plan.NodeOf(worst.slow).ID, Task: worst.slow, Err: fmt.Errorf(
			"a checkpoint timed out: task %d has slowed down, and %d tuples, about %v of work, wait for it; it goes on with shorter queues",
			worst.slow, worst.tuples, worst.work)})
	}
}

// backlogOf samples a bolt's pace, so it must be called once in each tick.
func (w *watchdog) backlogOf(b *bolt) (queue backlog, behind bool) {
	p, pace := b.progress(), w.paces[b]
	recent, last := pace.sample(p.executed)
	wasSlow := pace.wasSlow
	pace.wasSlow = recent > 0 && p.queued > 2*recent
	// One tick is not enough: a fast bolt may have ended a pause just before it.
	if !wasSlow || !pace.wasSlow || w.now-p.arrived < w.part.timeout {
		return backlog{}, false
	}
	slow, perTick := w.slowest(b.runner), recent/paceTicks
	// The count recent may still include tuples from before the slowdown, and last does not.
	// But a bolt that waits for credit moves in bursts, so its last tick says little.
	if slow == b.ID {
		perTick = min(perTick, last)
	}
	return backlog{
		slow: slow, tuples: p.queued, had: p.window,
		work: (time.Duration(p.queued/recent) * w.part.timeout / 2).Round(time.Second),
		// A tick of work in each queue leaves room for several in a row.
		window: task.WindowOf(perTick / int64(len(b.links))),
	}, true
}
