package console

import (
	"fmt"
	"maps"
	"math"
	"sync"
	"time"
)

const (
	historyStep   = 5 * time.Second
	historyLength = time.Hour
	maxPoints     = int(historyLength / historyStep)
	// maxSeries and maxPoints limit the memory to about 50 MB. Tasks get only half of the
	// series, so that one wide topology cannot leave none for the next topology.
	maxSeries = 1000
)

// measures has the names of a point's values.
var measures = [...]string{
	"emit_rate", "execute_rate", "fail_rate", "p50", "p99", "load", "blocked", "fill", "pending", "held",
	"state_bytes", "kafka_lag", "watermark_lag", "checkpoint_age", "checkpoint_took",
}

// A point holds the measures of one moment. A measure that does not apply is NaN.
type point struct {
	at     int64 // Unix seconds
	values [len(measures)]float32
}

func pointOf(now time.Time, r row, c *checkpointView) point {
	or := func(value *float64) float64 {
		if value == nil {
			return math.NaN()
		}
		return *value
	}
	lag, age, took := math.NaN(), math.NaN(), math.NaN()
	if !r.Watermark.IsZero() {
		lag = now.Sub(r.Watermark).Seconds()
	}
	if c != nil {
		age, took = c.Age, c.Took
	}
	p := point{at: now.Unix()}
	for i, value := range [len(measures)]float64{
		r.EmitRate, r.ExecuteRate, r.FailRate, or(r.P50), or(r.P99), r.Load, r.Blocked, r.Fill, float64(r.Pending), float64(r.Held),
		float64(r.StateBytes), or(r.KafkaLag), lag, age, took,
	} {
		p.values[i] = float32(value)
	}
	return p
}

// A seriesKey names a topology, one of its components, or one task of a component.
// Tasks count from 1 within their component, since a rebalance changes their ids.
type seriesKey struct {
	topology, component string
	task                int
}

func (k seriesKey) String() string { return fmt.Sprintf("%q %q %d", k.topology, k.component, k.task) }

// A history holds the last hour's metrics. Its zero value is ready to use.
type history struct {
	mu     sync.Mutex
	series map[seriesKey][]point // oldest first
	// tasks is the number of series that belong to single tasks.
	tasks int
}

func (h *history) record(now time.Time, s *snapshot) {
	tasks := s.byComponent()
	h.mu.Lock()
	defer h.mu.Unlock()
	// A sum over some of the tasks would look like a fall in the rate. It leaves a gap instead.
	if whole := s.whole(); whole.Tasks == s.Tasks {
		h.add(seriesKey{s.Name, "", 0}, pointOf(now, whole, s.checkpoint()))
	}
	for _, c := range s.Components {
		if len(tasks[c.ID]) == c.Parallelism {
			h.add(seriesKey{s.Name, c.ID, 0}, pointOf(now, rowOf(tasks[c.ID]...), nil))
		}
	}
	for _, c := range s.Components {
		for _, t := range tasks[c.ID] {
			if number := t.ID - c.FirstTask + 1; c.Parallelism > 1 && 1 <= number && number <= c.Parallelism {
				h.add(seriesKey{s.Name, c.ID, number}, pointOf(now, rowOf(t), nil))
			}
		}
	}
}

func (h *history) add(key seriesKey, p point) {
	points := h.series[key]
	switch {
	case len(points) == maxPoints:
		points = points[:copy(points, points[1:])]
	case points != nil:
	case len(h.series) == maxSeries || key.task > 0 && h.tasks == maxSeries/2:
		return
	default:
		points = make([]point, 0, maxPoints)
		if key.task > 0 {
			h.tasks++
		}
	}
	if h.series == nil {
		h.series = map[seriesKey][]point{}
	}
	h.series[key] = append(points, p)
}

// forget drops the series that have had no point for an hour.
func (h *history) forget(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.series, func(key seriesKey, points []point) bool {
		old := points[len(points)-1].at <= now.Add(-historyLength).Unix()
		if old && key.task > 0 {
			h.tasks--
		}
		return old
	})
}

// A historyView has a column for each measure that has any value, with null in the gaps.
type historyView struct {
	Times  []int64               `json:"times"`
	Values map[string][]*float32 `json:"values"`
}

func (h *history) read(key seriesKey) historyView {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := historyView{[]int64{}, map[string][]*float32{}}
	var columns [len(measures)][]*float32
	step, since := int64(historyStep/time.Second), time.Now().Add(-historyLength).Unix()
	for _, p := range h.series[key] {
		if p.at <= since {
			continue
		}
		if n := len(v.Times); n > 0 && p.at-v.Times[n-1] > 2*step-step/4 {
			v.Times = append(v.Times, v.Times[n-1]+step)
			for i := range columns {
				columns[i] = append(columns[i], nil)
			}
		}
		v.Times = append(v.Times, p.at)
		for i, value := range p.values {
			columns[i] = append(columns[i], nil)
			if !math.IsNaN(float64(value)) && !math.IsInf(float64(value), 0) {
				columns[i][len(columns[i])-1], v.Values[measures[i]] = &value, nil
			}
		}
	}
	for i, name := range measures {
		if _, used := v.Values[name]; used {
			v.Values[name] = columns[i]
		}
	}
	return v
}
