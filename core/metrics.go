package core

import "github.com/gust-stream/gust/core/internal/task"

// A Counter is a metric that only grows. Any goroutine may use it.
type Counter struct{ m *task.Metric }

// Add adds to the counter. It ignores a negative amount.
func (c Counter) Add(amount float64) { c.m.Add(max(amount, 0)) }

// A Gauge is a metric that can go up and down. Any goroutine may use it.
type Gauge struct{ m *task.Metric }

// Set replaces the gauge's value.
func (g Gauge) Set(value float64) { g.m.Set(value) }

// Counter returns one of the task's own metrics, for the console and Prometheus.
// It starts at 0 with each Open. Labels are pairs of a name and a value. Names have
// lower-case letters, digits and underscores, and a task can have 1,000 metrics. If a call
// breaks these rules, Counter logs a warning and returns a counter that is not reported.
//
// Any goroutine may call it. Keep the result, rather than call it for each tuple.
func (t *Task) Counter(name string, labels ...string) Counter {
	return Counter{t.t.OpenMetric(name, true, labels)}
}

// Gauge returns one of the task's own gauges. The rules are those of [Task.Counter].
func (t *Task) Gauge(name string, labels ...string) Gauge {
	return Gauge{t.t.OpenMetric(name, false, labels)}
}

// SetOutage tells the diagnosis that the task cannot use a service, such as "PostgreSQL", and
// keeps trying. Call it with each error, and with nil when the service works again. An outage
// of two seconds or more is a finding, which quotes the latest error.
//
// Any goroutine may call it. Keep secrets out of the name and the error.
func (t *Task) SetOutage(service string, cause error) { t.t.Outages.Set(service, cause) }
