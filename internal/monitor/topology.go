package monitor

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/internal/diagnosis"
)

// Topology adds all the metrics of one topology.
func (s *Scrape) Topology(e diagnosis.Evidence) {
	d, workers := e.Description, e.Metrics
	of := []string{"topology", d.Name}
	s.Gauge("gust_topology_info", "Always 1, with the topology's id and status.", 1, "topology", d.Name, "id", d.ID, "status", string(d.Status))
	s.Flag("gust_topology_running", "Whether every worker runs as told, and no change is under way.", d.Running, of...)
	s.Gauge("gust_topology_workers", "Workers that the topology has.", float64(len(d.Workers)), of...)
	s.Gauge("gust_topology_workers_unseen", "Workers that gave no metrics for this scrape.", float64(max(0, len(d.Workers)-len(workers))), of...)

	rollbacks, seen := d.Rollbacks, map[int]bool{}
	var coordinator figures.Worker
	for _, w := range workers {
		rollbacks = max(rollbacks, w.Rollbacks)
		if w.Checkpoint.At.After(coordinator.Checkpoint.At) {
			coordinator = w
		}
		for _, t := range w.Tasks {
			if !seen[t.ID] { // Two workers can report a task while it moves.
				seen[t.ID] = true
				s.task(t, []string{"topology", d.Name, "component", t.Component, "task", strconv.Itoa(t.ID)})
			}
		}
	}
	s.Counter("gust_topology_rollbacks_total", "Returns to the last checkpoint.", float64(rollbacks), of...)
	s.Counter("gust_topology_restarts_total", "Workers that ended unexpectedly, or were lost with their machines.", float64(d.Restarts), of...)
	if c := coordinator.Checkpoint; !c.At.IsZero() {
		s.Gauge("gust_checkpoint_age_seconds", "Time since the last checkpoint was committed.", coordinator.At.Sub(c.At).Seconds(), of...)
		s.Gauge("gust_checkpoint_duration_seconds", "How long the last checkpoint took.", c.Took.Seconds(), of...)
		s.Gauge("gust_checkpoint_size_bytes", "All state in the last checkpoint, as stored.", float64(c.Bytes), of...)
	}
	s.diagnosis(d.Name, diagnosis.Diagnose(e))
}

// diagnosis adds a series for every state and kind, so that an alert can tell "none" from "not scraped".
func (s *Scrape) diagnosis(topology string, result diagnosis.Result) {
	for _, state := range diagnosis.States {
		s.Flag("gust_topology_verdict", "1 for the state that the diagnosis gives the topology.", state == result.Verdict.State, "topology", topology, "state", string(state))
	}
	found, counts := map[[2]string]bool{}, map[figures.Kind]int{}
	for _, f := range result.Findings {
		found[[2]string{f.Component, string(f.Kind)}] = true
		counts[f.Kind]++
	}
	for _, kind := range diagnosis.Kinds {
		s.Gauge("gust_topology_findings", "The diagnosis's findings, by kind.", float64(counts[kind]), "topology", topology, "kind", string(kind))
	}
	for f := range found {
		s.Gauge("gust_finding", "1 while the diagnosis has this finding.", 1, "topology", topology, "component", f[0], "kind", f[1])
	}
}

func (s *Scrape) task(t figures.Task, of []string) {
	total := t.Total
	s.Counter("gust_task_emitted_total", "Tuples emitted, replays included.", float64(total.Emitted), of...)
	s.Counter("gust_task_failed_total", "A spout's trees or a bolt's tuples that failed.", float64(total.Failed), of...)
	s.Counter("gust_task_rejected_total", "Tuples that became dead letters.", float64(total.Rejected), of...)
	s.Counter("gust_task_busy_seconds_total", "Time in the task's own code.", total.Busy.Seconds(), of...)
	s.Counter("gust_task_blocked_seconds_total", "Time spent waiting for room downstream.", total.Blocked.Seconds(), of...)
	s.Time("gust_task_watermark_timestamp_seconds", "The task's watermark, in event time.", t.Watermark, of...)
	if t.Spout {
		s.Counter("gust_spout_acked_total", "Trees that were acked.", float64(total.Acked), of...)
		s.Counter("gust_spout_timed_out_total", "Trees that failed by a time-out.", float64(total.TimedOut), of...)
		s.Gauge("gust_spout_pending_tuples", "Tuples that are not yet acked.", float64(t.Pending), of...)
		s.Histogram("gust_spout_complete_seconds", "Time from emit to ack, of at most a thousand trees a second.", total.Latency, of...)
	} else {
		s.Counter("gust_bolt_executed_total", "Tuples executed.", float64(total.Executed), of...)
		s.Gauge("gust_bolt_queued_tuples", "Tuples that wait for the task.", float64(t.Queued), of...)
		s.Gauge("gust_bolt_queue_fill_ratio", "Fill of the task's fullest queue, from 0 to 1.", t.Fill, of...)
		s.Gauge("gust_bolt_held_tuples", "Tuples that the task has yet to ack or fail.", float64(t.Held), of...)
		s.Gauge("gust_bolt_held_age_seconds", "Age of the oldest held tuple.", t.HeldFor.Seconds(), of...)
		s.Gauge("gust_bolt_state_memory_bytes", "Keyed state that is in memory.", float64(t.StateBytes), of...)
		s.Histogram("gust_bolt_execute_seconds", "Time for each tuple; those of a batch share their mean.", total.Latency, of...)
	}
	for _, m := range t.Metrics {
		s.userMetric(m, t.Spout, of)
	}
}

// likeACounter matches the names of gauges that get the suffix "_value". A name that already has
// the suffix gets it again, so that two names never become the same.
var likeACounter = regexp.MustCompile(`(^|_)total(_value)*$`)

// userMetric adds a component's own metric. The task has checked its name and labels.
func (s *Scrape) userMetric(m figures.Metric, spout bool, of []string) {
	const prefix, help = "gust_user_", "A component's own metric."
	names, labels := slices.Sorted(maps.Keys(m.Labels)), slices.Clone(of)
	for _, name := range names {
		labels = append(labels, name, m.Labels[name])
	}
	switch {
	case m.Counter:
		s.Counter(prefix+m.Name+"_total", help, m.Value, labels...)
	case m.Name == figures.KafkaLag && spout && slices.Equal(names, []string{"partition", "topic"}):
		s.Gauge("gust_kafka_lag_records", "Committed records that the spout has yet to emit.", m.Value, labels...)
	case likeACounter.MatchString(m.Name):
		s.Gauge(prefix+m.Name+"_value", help, m.Value, labels...)
	default:
		s.Gauge(prefix+m.Name, help, m.Value, labels...)
	}
}
