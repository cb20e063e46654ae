package window

import (
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/eventtime"
)

// WatermarkField names the field in which a tuple may carry the watermark of its own partition, as a time. A
// [Bolt] then uses that watermark to decide whether the tuple is late. So lateness depends only on each
// partition's order, and not on batching, parallelism or restarts. [Assign] adds the field, and any bolt
// between Assign and the windows should pass it on.
const WatermarkField = "event_watermark"

const defaultIdle = time.Minute

// Watermarks sets a task's watermark from the event times of its partitions. A partition is a file, a Kafka
// partition or a device that delivers tuples roughly in time order. Use a Watermarks only from the task's
// hooks.
type Watermarks struct {
	task       *core.Task
	delay      int64
	idle       time.Duration
	partitions partitions
	promised   int64
	sweeping   bool
	namedByKey bool // The partitions' names come from nameOf.
}

// NewWatermarks returns the watermarks of a task. Call it in Open. A partition's watermark is its newest time
// minus delay. The task's watermark is the lowest of these. It ignores partitions that have been silent for
// idle, or for a minute if idle is zero. No partition is ignored if a join waits for the task: see
// [core.Task.Awaited]. A task with no partition holds no watermark back.
//
// newest lists the task's partitions, so that the watermark waits for the first tuple of each. It maps each
// partition to the newest time that was saved for it, or to the zero time.
func NewWatermarks(t *core.Task, delay, idle time.Duration, newest map[string]time.Time) *Watermarks {
	if idle <= 0 {
		idle = defaultIdle
	}
	w := &Watermarks{task: t, delay: int64(min(max(delay, 0), eventtime.Longest)), idle: idle, partitions: newPartitions(t.Awaited()), promised: noTime}
	for partition, at := range newest {
		w.partitions.observe(partition, eventtime.Nanos(at))
	}
	w.publish()
	return w
}

// Observe records the time of a tuple that is about to be emitted, and returns the value for its [WatermarkField].
func (w *Watermarks) Observe(partition string, at time.Time) (watermark time.Time) {
	newest := w.partitions.observe(partition, eventtime.Nanos(at))
	w.publish()
	return eventtime.At(max(w.promised, w.behind(newest)))
}

// Remove forgets a partition that has ended.
func (w *Watermarks) Remove(partition string) {
	w.partitions.remove(partition)
	w.publish()
}

func (w *Watermarks) behind(newest int64) int64 { return max(newest, noTime+w.delay) - w.delay }

// publish gives the watermark to the engine, and schedules a sweep while any partition is active.
func (w *Watermarks) publish() {
	at, idle := w.partitions.progress()
	w.promised = max(w.promised, w.behind(at))
	w.task.SetWatermark(eventtime.At(w.promised))
	if idle {
		w.task.SetIdle()
		w.task.SetSlowest("", time.Time{}, time.Time{})
		return
	}
	slowest := w.partitions.slowest()
	if w.namedByKey {
		slowest.name = labelOf(slowest.name)
	}
	w.task.SetSlowest(slowest.name, eventtime.At(slowest.newest), eventtime.At(w.partitions.newest))
	if !w.sweeping && w.partitions.needSweeps() {
		w.sweeping = true
		time.AfterFunc(w.idle/idleSweeps, func() { w.task.Post(w.sweep) })
	}
}

func (w *Watermarks) sweep() error {
	w.sweeping = false
	w.partitions.sweep()
	w.publish()
	return nil
}
