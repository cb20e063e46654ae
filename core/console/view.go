package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/diagnosis"
)

// A topologyView is what the page receives about a topology. Durations are in seconds.
type topologyView struct {
	protocol.Summary
	Revision   int                   `json:"revision"`
	Rejection  string                `json:"rejection,omitempty"`
	Rollbacks  int                   `json:"rollbacks"`
	Restarts   int                   `json:"restarts"`
	Verdict    diagnosis.Verdict     `json:"verdict"`
	Checkpoint *checkpointView       `json:"checkpoint,omitempty"`
	Whole      row                   `json:"whole"`
	Components []componentView       `json:"components,omitempty"`
	Findings   []figures.Finding     `json:"findings,omitempty"`
	Unseen     string                `json:"unseen,omitempty"`
	Processes  []protocol.WorkerInfo `json:"workers,omitempty"`
	// Answered has the ids of the workers whose metrics are in this view.
	Answered []string `json:"answered,omitempty"`
	// Stale is set if Nimbus does not answer. Everything except the metrics then comes from an earlier poll.
	Stale    bool                 `json:"stale"`
	Errors   []protocol.TaskError `json:"errors,omitempty"`
	Events   []protocol.Event     `json:"events,omitempty"`
	Warnings []string             `json:"warnings,omitempty"`
	Settings []field              `json:"settings,omitempty"`
}

type checkpointView struct {
	Age   float64 `json:"age"`
	Took  float64 `json:"took"`
	Bytes int64   `json:"bytes"`
}

type componentView struct {
	ID          string      `json:"id"`
	Spout       bool        `json:"spout"`
	Parallelism int         `json:"parallelism"`
	Head        string      `json:"head"` // Head is the component in whose tasks this one runs.
	Streams     []string    `json:"streams,omitempty"`
	Inputs      []inputView `json:"inputs,omitempty"`
	Metrics     row         `json:"metrics"`
	// Tasks and UserMetrics are set only for the component that the page has selected.
	Tasks       []taskView   `json:"tasks,omitempty"`
	UserMetrics []metricView `json:"user_metrics,omitempty"`
}

type inputView struct {
	spec.Input
	Rate float64 `json:"rate"`
}

type taskView struct {
	ID      int    `json:"id"`
	Worker  string `json:"worker"`
	Metrics row    `json:"metrics"`
}

type metricView struct {
	Task int `json:"task"`
	figures.Metric
}

// byComponent returns each component's tasks, in order. The tasks of a worker that has not answered are missing.
func (s *snapshot) byComponent() map[string][]figures.Task {
	all := map[string][]figures.Task{}
	for _, w := range s.workers {
		for _, t := range w.Tasks {
			all[t.Component] = append(all[t.Component], t)
		}
	}
	for _, tasks := range all {
		slices.SortFunc(tasks, func(a, b figures.Task) int { return a.ID - b.ID })
	}
	return all
}

// answered returns the ids of the workers that have sent the metrics of their tasks.
func (s *snapshot) answered() (ids []string) {
	seen := map[int]bool{}
	for _, w := range s.workers {
		for _, t := range w.Tasks {
			seen[t.ID] = true
		}
	}
	for _, w := range s.Workers {
		if slices.ContainsFunc(w.Tasks, func(task int) bool { return seen[task] }) {
			ids = append(ids, w.ID)
		}
	}
	return ids
}

// whole returns the topology's row: the counts and latency of the spouts, and the other metrics of all tasks.
func (s *snapshot) whole() row {
	var all, spouts []figures.Task
	for _, w := range s.workers {
		for _, t := range w.Tasks {
			all = append(all, t)
			if t.Spout {
				spouts = append(spouts, t)
			}
		}
	}
	r := rowOf(all...)
	r.flow = rowOf(spouts...).flow
	return r
}

// checkpoint returns the latest checkpoint. Its age is measured by its own worker's clock, because clocks may differ.
func (s *snapshot) checkpoint() (last *checkpointView) {
	for _, w := range s.workers {
		if c := w.Checkpoint; !c.At.IsZero() && (last == nil || w.At.Sub(c.At).Seconds() < last.Age) {
			last = &checkpointView{w.At.Sub(c.At).Seconds(), c.Took.Seconds(), c.Bytes}
		}
	}
	return last
}

func (s *snapshot) view(open string) topologyView {
	result := s.diagnoseWith(s.Summary, false)
	v := topologyView{
		Summary: s.Summary, Revision: s.Revision, Rollbacks: max(s.Rollbacks, s.rollbacks), Checkpoint: s.checkpoint(), Whole: s.whole(),
		Verdict: result.Verdict, Findings: result.Findings, Unseen: textOf(s.unseen), Processes: s.Workers, Errors: s.Errors, Events: s.events(), Warnings: s.Warnings,
		Restarts: s.Restarts, Settings: fieldsOf(s.graph.Config),
	}
	if s.Rejected > s.Revision {
		v.Rejection = s.Rejection
	}
	v.Answered, v.Stale = s.answered(), s.stale
	tasks := s.byComponent()
	for _, info := range s.Components {
		own := tasks[info.ID]
		c := componentView{ID: info.ID, Spout: info.Spout, Parallelism: info.Parallelism, Head: info.ID, Metrics: rowOf(own...)}
		if len(own) > 0 {
			c.Head = own[0].Head
		}
		declared := cmp.Or(s.graph.Component(info.ID), &spec.Component{})
		for _, stream := range declared.Streams {
			c.Streams = append(c.Streams, stream.Name)
		}
		for _, in := range declared.Inputs {
			c.Inputs = append(c.Inputs, inputView{in, rateOf(in, own)})
		}
		if info.ID == open {
			c.Tasks, c.UserMetrics = s.tasksOf(info, own), userMetricsOf(own)
		}
		v.Components = append(v.Components, c)
	}
	return v
}

func rateOf(in spec.Input, tasks []figures.Task) (rate float64) {
	for _, t := range tasks {
		at := slices.IndexFunc(t.Inputs, func(own figures.Input) bool { return own.Source == in.Source && own.Stream == in.Stream })
		if at >= 0 && at < len(t.Recent.Received) {
			rate += t.Recent.PerSecond(t.Recent.Received[at])
		}
	}
	return rate
}

func (s *snapshot) tasksOf(c protocol.ComponentInfo, seen []figures.Task) []taskView {
	tasks := make([]taskView, c.Parallelism)
	own := func(id int) *taskView {
		if at := id - c.FirstTask; 0 <= at && at < len(tasks) {
			return &tasks[at]
		}
		return &taskView{} // During a rebalance, Nimbus and a worker can disagree.
	}
	for i := range tasks {
		tasks[i].ID = c.FirstTask + i
	}
	for _, w := range s.Workers {
		for _, id := range w.Tasks {
			own(id).Worker = addrOf(w)
		}
	}
	for _, t := range seen {
		own(t.ID).Metrics = rowOf(t)
	}
	return tasks
}

func userMetricsOf(tasks []figures.Task) (all []metricView) {
	for _, t := range tasks {
		for _, m := range t.Metrics {
			all = append(all, metricView{t.ID, m})
		}
	}
	return all
}

// A row holds the combined metrics of some tasks.
type row struct {
	// Tasks counts the tasks that have answered.
	Tasks int `json:"tasks"`
	flow
	// Each of these four is the maximum over the tasks.
	Load    float64 `json:"load"`
	Blocked float64 `json:"blocked"`
	Fill    float64 `json:"fill"`
	HeldFor float64 `json:"held_for"`

	Queued     int      `json:"queued"`
	Pending    int      `json:"pending"`
	Held       int      `json:"held"`
	StateBytes int64    `json:"state_bytes"`
	KafkaLag   *float64 `json:"kafka_lag,omitempty"`
	// Watermark is the earliest of the tasks' watermarks. Partition is the slowest partition.
	// HotKey comes from the busiest task.
	Watermark time.Time      `json:"watermark,omitzero"`
	Partition string         `json:"partition,omitempty"`
	HotKey    figures.HotKey `json:"hot_key,omitzero"`
}

// A flow has counts since the tasks opened, and recent rates and latencies.
type flow struct {
	Emitted     int64   `json:"emitted"`
	Executed    int64   `json:"executed"`
	Acked       int64   `json:"acked"`
	Failed      int64   `json:"failed"`
	TimedOut    int64   `json:"timed_out"`
	Rejected    int64   `json:"rejected"`
	EmitRate    float64 `json:"emit_rate"`
	ExecuteRate float64 `json:"execute_rate"`
	FailRate    float64 `json:"fail_rate"`
	// The percentiles are absent if nothing was timed.
	P50 *float64 `json:"p50,omitempty"`
	P90 *float64 `json:"p90,omitempty"`
	P99 *float64 `json:"p99,omitempty"`
}

func rowOf(tasks ...figures.Task) row {
	r := row{Tasks: len(tasks)}
	var total, recent figures.Totals
	var slowest time.Time
	for _, t := range tasks {
		total, recent = total.Plus(t.Total), recent.Plus(t.Recent)
		r.EmitRate += t.Recent.PerSecond(t.Recent.Emitted)
		r.ExecuteRate += t.Recent.PerSecond(t.Recent.Executed)
		r.FailRate += t.Recent.PerSecond(t.Recent.Failed)
		if load := t.Recent.Load(); load >= r.Load {
			r.Load, r.HotKey = load, t.HotKey
		}
		r.Blocked = max(r.Blocked, min(1, t.Recent.PerSecond(int64(t.Recent.Blocked))/float64(time.Second)))
		r.Fill, r.HeldFor = max(r.Fill, t.Fill), max(r.HeldFor, t.HeldFor.Seconds())
		r.Queued += t.Queued
		r.Pending += t.Pending
		r.Held += t.Held
		r.StateBytes += t.StateBytes
		if !t.Watermark.IsZero() && (r.Watermark.IsZero() || t.Watermark.Before(r.Watermark)) {
			r.Watermark = t.Watermark
		}
		if p := t.Partition; p.Name != "" && (r.Partition == "" || p.Newest.Before(slowest)) {
			r.Partition, slowest = p.Name, p.Newest
		}
		for _, m := range t.Metrics {
			if m.Name == figures.KafkaLag {
				r.KafkaLag = cmp.Or(r.KafkaLag, new(0.0))
				*r.KafkaLag += m.Value
			}
		}
	}
	r.Emitted, r.Executed, r.Acked, r.Failed, r.TimedOut, r.Rejected = total.Emitted, total.Executed, total.Acked, total.Failed, total.TimedOut, total.Rejected
	if h := recent.Latency; h.Count() > 0 {
		r.P50, r.P90, r.P99 = new(h.Quantile(0.5).Seconds()), new(h.Quantile(0.9).Seconds()), new(h.Quantile(0.99).Seconds())
	}
	return r
}
