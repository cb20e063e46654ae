package master

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

func seconds(d time.Duration) int { return int(max(d, 0) / time.Second) }

// List returns the live Supervisors and the topologies.
func (m *Master) List(now time.Time) protocol.Cluster {
	c := protocol.Cluster{UptimeSecs: seconds(now.Sub(m.started))}
	for _, machine := range m.live(now) {
		r := &machine.report
		info := protocol.SupervisorInfo{
			ID: r.ID, Host: r.Host, Addr: r.Addr, Platform: r.Platform, UptimeSecs: r.UptimeSecs,
			Slots: len(r.Ports), Used: len(m.ordersOf(r.ID).workers), Problem: m.closed(machine), Drained: m.isDrained(r.ID),
			Java: r.Java, JavaProblem: machine.noJava(),
		}
		if r.StoreError != "" {
			info.Problem += ": " + r.StoreError
		}
		c.Supervisors = append(c.Supervisors, info)
	}
	for _, t := range m.sorted() {
		c.Topologies = append(c.Topologies, m.summary(now, t))
	}
	return c
}

func (m *Master) summary(now time.Time, t *topology) protocol.Summary {
	d := t.Current
	s := protocol.Summary{
		ID: t.ID, Name: t.Name, Status: t.status(), UptimeSecs: seconds(now.Sub(t.Submitted)),
		Workers: len(d.Seats), Tasks: d.Version.Layout.Count(), Failure: m.failure(now, t),
		Running: t.Stage == steady && m.running(now, d) &&
			!slices.ContainsFunc(d.Seats, func(s seat) bool { return m.workers[s.Worker].report.Active != t.Active }),
	}
	if len(d.Seats) < d.Version.Workers || m.allSilent(now, d) || m.onDrained(d) {
		s.Scheduling = d.Reason
	}
	s.Scheduling = cmp.Or(m.splitNote(now, d), s.Scheduling)
	if s.Failure != "" && t.Strikes.Moves >= maxMoves {
		s.Scheduling = "its workers fail wherever they run, so they are moved no more"
	}
	return s
}

// A Report is a description, plus the data that only Storm's calls ask for.
type Report struct {
	protocol.Description
	Topology spec.Topology // Topology has the settings of all layers.
	Counts   []protocol.TaskCounts
}

// NameOf returns the name of the topology with this id.
func (m *Master) NameOf(id string) (string, error) {
	for name, t := range m.topologies {
		if t.ID == id {
			return name, nil
		}
	}
	return "", protocol.NotAlive.Errorf("no topology has the id %.300q", id)
}

// Job returns a topology with its settings in their layers.
func (m *Master) Job(name string) (protocol.Job, error) {
	t, err := m.find(name)
	if err != nil {
		return protocol.Job{}, err
	}
	v := t.Current.Version
	job := t.job(v)
	if v.Workers != config.Values(v.Config()).Reader().Int("topology.workers", 1, 1, maxInt) { // A rebalance has changed the number.
		job.Overrides["topology.workers"] = v.Workers
	}
	return job, nil
}

// Describe returns all that is known of a topology. Counts are by task, from task 1.
func (m *Master) Describe(now time.Time, name string) (Report, error) {
	t, err := m.find(name)
	if err != nil {
		return Report{}, err
	}
	v := t.Current.Version
	r := Report{Topology: v.Topology, Counts: make([]protocol.TaskCounts, v.Layout.Count()), Description: protocol.Description{
		Summary: m.summary(now, t), Revision: v.Revision, Rejected: t.Rejected, Rejection: t.Rejection,
		Epoch: t.Current.Epoch, Launch: v.Launch, Events: slices.Clone(t.Events), Warnings: v.Warnings, Autoscaling: t.scalingNotes(),
		Rollbacks: t.Tally.Rollbacks, Restarts: t.Tally.Restarts, Exits: t.exits(), At: now,
	}}
	r.Topology.Config = spec.Merge(v.Config(), t.overrides(v))
	m.describeWorkers(now, t.Current, &r)
	limits := v.maxParallelism()
	for _, c := range v.Layout.Components {
		info := protocol.ComponentInfo{ID: c.ID, Spout: c.Spout, FirstTask: c.First, Parallelism: c.Count, MaxParallelism: limits[c.ID]}
		for _, task := range r.Counts[c.First-1:][:c.Count] {
			add(&info.Counts, task.Counts)
		}
		r.Components = append(r.Components, info)
	}
	for _, component := range slices.Sorted(maps.Keys(t.errors)) {
		r.Errors = append(r.Errors, t.errors[component]...)
	}
	slices.SortStableFunc(r.Errors, func(a, b protocol.TaskError) int { return b.Time.Compare(a.Time) })
	return r, nil
}

func (m *Master) describeWorkers(now time.Time, d *deployment, r *Report) {
	for i, tasks := range d.placementOf(0).Tasks() {
		w := m.workers[d.Seats[i].Worker]
		info := protocol.WorkerInfo{
			ID: w.Worker, Supervisor: w.Slot.Machine, Host: w.Host, Port: w.Slot.Port, PID: cmp.Or(w.report.PID, w.process.PID),
			Phase: m.phase(now, w, d.Epoch), UptimeSecs: w.report.UptimeSecs, Crashes: w.process.Crashes,
			Error: cmp.Or(w.failure, clip(w.process.Error)), Tasks: tasks,
		}
		if machine := m.machines[w.Slot.Machine]; machine != nil {
			info.SupervisorAddr = machine.report.Addr
		}
		r.Workers = append(r.Workers, info)
		if w.report.Epoch != d.Epoch {
			continue
		}
		r.Checkpoint = max(r.Checkpoint, w.report.Checkpoint)
		for _, task := range w.report.Tasks {
			if 1 <= task.Task && task.Task <= len(r.Counts) {
				add(&r.Counts[task.Task-1].Counts, task.Counts)
				r.Counts[task.Task-1].Latency = task.Latency
			}
		}
	}
}

func add(sum *protocol.Counts, c protocol.Counts) {
	sum.Emitted += c.Emitted
	sum.Executed += c.Executed
	sum.Acked += c.Acked
	sum.Failed += c.Failed
	sum.Rejected += c.Rejected
}
