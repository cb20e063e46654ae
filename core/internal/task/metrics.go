package task

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gust-stream/gust/core/figures"
)

const (
	maxMetrics   = 1000
	maxLabelText = 200
)

var (
	metricName     = regexp.MustCompile(`^[a-z][a-z0-9_]{0,99}$`)
	reservedLabels = []string{"topology", "component", "task", "le", "quantile"}
)

// Gauges are the parts of a task that other goroutines read or set.
type Gauges struct {
	Busy, Blocked Account // Busy and Blocked are counted by the inbox's stopwatch.
	Metrics       Metrics
	Outages       Outages
	LoggedError   atomic.Pointer[figures.Failure] // LoggedError is the last error that a spout has logged.
	badMetric     sync.Once
	watcher       atomic.Pointer[Tap]
	onWatch       atomic.Pointer[func()]
}

// OpenMetric opens one of the task's metrics. It logs a warning for the first metric that is refused.
// Any goroutine may call it.
func (t *Task) OpenMetric(name string, counter bool, labels []string) *Metric {
	m, err := t.Metrics.Open(name, counter, labels)
	if err != nil {
		t.badMetric.Do(func() { t.Logger.Warn("a metric is left out", "name", name, "error", err) })
	}
	return m
}

// A Metric is a number that any goroutine may change.
type Metric struct {
	about figures.Metric
	bits  atomic.Uint64
}

// Set replaces the value. It ignores a value that is not finite.
func (m *Metric) Set(value float64) {
	if value-value == 0 {
		m.bits.Store(math.Float64bits(value))
	}
}

// Add adds to the value, unless the sum would not be finite.
func (m *Metric) Add(delta float64) {
	for {
		old := m.bits.Load()
		if sum := math.Float64frombits(old) + delta; sum-sum != 0 || m.bits.CompareAndSwap(old, math.Float64bits(sum)) {
			return
		}
	}
}

// Metrics are the custom metrics of one task. Any goroutine may use them.
type Metrics struct {
	mu     sync.Mutex
	byText map[string]*Metric
}

// Open returns the metric with this name and these labels, given as names and
// values in turn. On an error it still returns a metric, which is never reported.
func (all *Metrics) Open(name string, counter bool, labels []string) (*Metric, error) {
	m := &Metric{about: figures.Metric{Name: name, Counter: counter, Labels: map[string]string{}}}
	if !metricName.MatchString(name) {
		return m, errors.New("want a name of up to 100 lowercase letters, digits and _")
	}
	for pair := range slices.Chunk(labels, 2) {
		if len(pair) < 2 || !metricName.MatchString(pair[0]) || slices.Contains(reservedLabels, pair[0]) || len(pair[1]) > maxLabelText {
			return m, fmt.Errorf("the label %.100q needs a name like a metric's, other than %q, and a value of up to %d bytes", pair[0], reservedLabels, maxLabelText)
		}
		if pair[1] != "" { // Prometheus treats an empty label as absent.
			m.about.Labels[pair[0]] = strings.Clone(strings.ToValidUTF8(pair[1], "\uFFFD"))
		}
	}
	text := fmt.Sprintf("%s %t %q", name, counter, m.about.Labels)
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case all.byText[text] != nil:
		return all.byText[text], nil
	case len(all.byText) == maxMetrics:
		return m, fmt.Errorf("a task can have %d, counting each set of labels", maxMetrics)
	case all.byText == nil:
		all.byText = map[string]*Metric{}
	}
	all.byText[text] = m
	return m, nil
}

// Read returns the values, by name.
func (all *Metrics) Read() (values []figures.Metric) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, text := range slices.Sorted(maps.Keys(all.byText)) {
		value := all.byText[text].about
		value.Value = math.Float64frombits(all.byText[text].bits.Load())
		values = append(values, value)
	}
	return values
}
