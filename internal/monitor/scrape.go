package monitor

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gust-stream/gust/core/figures"
)

// A Scrape collects the metrics of one answer, from any goroutine. Labels are given as
// name, value, name, value, and a value may be any text.
type Scrape struct{ out chan<- prometheus.Metric }

// A collector declares no metrics in advance, because user metrics come and go.
type collector func(*Scrape)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(&Scrape{out}) }

// Gauge adds a current value.
func (s *Scrape) Gauge(name, help string, value float64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

// Counter adds a total.
func (s *Scrape) Counter(name, help string, value float64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, value, labels)
}

// Flag adds a gauge that is 1 or 0.
func (s *Scrape) Flag(name, help string, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.Gauge(name, help, value, labels...)
}

// Time adds a gauge of Unix seconds, or nothing for the zero time.
func (s *Scrape) Time(name, help string, at time.Time, labels ...string) {
	if !at.IsZero() {
		s.Gauge(name, help, float64(at.UnixMilli())/1000, labels...)
	}
}

// bounds are powers of two of nanoseconds, from 4 µs to 34 s. Round numbers would cut
// through the buckets of a [figures.Histogram], and the counts would be guesses.
var bounds = []time.Duration{1 << 12, 1 << 16, 1 << 20, 1 << 23, 1 << 26, 1 << 29, 1 << 32, 1 << 35}

// Histogram adds durations, in seconds.
func (s *Scrape) Histogram(name, help string, h figures.Histogram, labels ...string) {
	buckets := map[float64]uint64{}
	for _, bound := range bounds {
		var below int64
		for bucket, count := range h {
			if figures.Bound(bucket) <= bound {
				below += count
			}
		}
		buckets[bound.Seconds()] = uint64(below)
	}
	desc := describe(name, help, labels)
	metric, err := prometheus.NewConstHistogram(desc, uint64(h.Count()), h.Seconds(), buckets)
	s.send(desc, metric, err)
}

func (s *Scrape) add(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	desc := describe(name, help, labels)
	metric, err := prometheus.NewConstMetric(desc, kind, value)
	s.send(desc, metric, err)
}

func (s *Scrape) send(desc *prometheus.Desc, metric prometheus.Metric, err error) {
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err) // The handler logs an invalid metric.
	}
	s.out <- metric
}

func describe(name, help string, labels []string) *prometheus.Desc {
	set := prometheus.Labels{}
	for pair := range slices.Chunk(labels, 2) {
		if pair[1] != "" { // Prometheus treats an empty label as absent.
			set[pair[0]] = strings.ToValidUTF8(pair[1], "\uFFFD")
		}
	}
	return prometheus.NewDesc(name, help, nil, set)
}
