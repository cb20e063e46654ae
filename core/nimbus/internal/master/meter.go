package master

import (
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/autoscale"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// A meter divides an uninterrupted run of a topology into windows. It is only in memory, so a
// restart of Nimbus begins a new run.
type meter struct {
	run   run
	due   time.Time           // due is when the next sample is to be taken.
	start []protocol.TaskLoad // start has each task's totals at the start of the window. It is nil during warm-up.
}

// A run identifies a period in which the tasks' totals only grow.
type run struct {
	epoch           int64
	rollbacks, pids int
}

func (m *Master) runOf(d *deployment) run {
	r := run{epoch: d.Epoch}
	for _, s := range d.Seats {
		report := &m.workers[s.Worker].report
		r.rollbacks += report.Rollbacks
		r.pids += report.PID
	}
	return r
}

// sample returns the latest totals of every task, or nil if any is missing.
func (m *Master) sample(d *deployment) []protocol.TaskLoad {
	loads, found := make([]protocol.TaskLoad, d.Version.Layout.Count()), 0
	for _, s := range d.Seats {
		for _, load := range m.workers[s.Worker].report.Loads {
			if 1 <= load.Task && load.Task <= len(loads) && loads[load.Task-1].Task == 0 {
				loads[load.Task-1] = load
				found++
			}
		}
	}
	if found < len(loads) {
		return nil
	}
	return loads
}

// progress compares two samples. They are advanced if every task has reported in between. They
// are broken if a task has opened again, or has begun or ceased to report a backlog.
func progress(start, end []protocol.TaskLoad) (advanced, broken bool) {
	advanced = true
	for i, a := range start {
		b := end[i]
		advanced = advanced && b.Over > a.Over
		broken = broken || b.Over < a.Over || b.Emitted < a.Emitted || b.Partitions != a.Partitions || (b.Backlog < 0) != (a.Backlog < 0)
	}
	return advanced, broken
}

// measured returns what each component did between two samples. Every rate is by the task's own
// clock, so a late heartbeat changes none.
func measured(v *Version, start, end []protocol.TaskLoad) (all []autoscale.Component) {
	for _, placed := range v.Layout.Components {
		c := autoscale.Component{ID: placed.ID, Head: placed.Head, Spout: placed.Spout}
		c.Child = v.Topology.Component(c.ID).Shell != nil
		for i := placed.First - 1; i < placed.First-1+placed.Count; i++ {
			c.Tasks = append(c.Tasks, taskBetween(start[i], end[i]))
		}
		all = append(all, c)
	}
	return all
}

func taskBetween(a, b protocol.TaskLoad) autoscale.Task {
	over := (b.Over - a.Over).Seconds()
	t := autoscale.Task{
		Busy: (b.Busy - a.Busy).Seconds() / over, Blocked: (b.Blocked - a.Blocked).Seconds() / over,
		Emitted: float64(b.Emitted-a.Emitted) / over, Received: map[string]float64{},
		HotShare: float64(b.HotPercent) / 100, Partitions: b.Partitions,
	}
	for sender, count := range b.Received {
		t.Received[sender] = float64(count-a.Received[sender]) / over
	}
	if b.Backlog >= 0 {
		t.HasBacklog = true
		t.Backlog = float64(b.Backlog)
		t.Growth = float64(b.Backlog-a.Backlog) / over
	}
	return t
}
