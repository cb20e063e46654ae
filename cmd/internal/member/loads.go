package member

import (
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// maxBacklog keeps the sum of any gauges within an int64.
const maxBacklog = 1e15

// loads picks what autoscaling needs from a worker's metrics. It leaves out the
// text of a hot key, so that Nimbus never stores a part of a tuple.
func loads(w figures.Worker) (all []protocol.TaskLoad) {
	for _, t := range w.Tasks {
		load := protocol.TaskLoad{
			Task: t.ID, Over: t.Total.Over, Busy: t.Total.Busy, Blocked: t.Total.Blocked, Emitted: t.Total.Emitted,
			Received: map[string]int64{}, HotPercent: int(100 * t.HotKey.Share), Backlog: -1,
		}
		for i, count := range t.Total.Received {
			load.Received[t.Inputs[i].Source] += count
		}
		for _, m := range t.Metrics {
			isBacklog := t.Spout && !m.Counter && (m.Name == figures.KafkaLag || m.Name == figures.Backlog)
			if isBacklog && m.Value >= 0 {
				load.Backlog = max(load.Backlog, 0) + int64(min(m.Value, maxBacklog))
			}
			if isBacklog && m.Name == figures.KafkaLag {
				load.Partitions++
			}
		}
		all = append(all, load)
	}
	return all
}
