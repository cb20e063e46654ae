package stormui

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/web"
)

// A view is a topology as one request sees it.
type view struct {
	protocol.Description
	graph  spec.Topology
	window window // window is the one that the request asks for.
	tasks  map[window]map[int]work
	unseen error
	scheme string // scheme is the same for every web port in the cluster.
}

func (a *api) view(r *http.Request) (v view, err error) {
	asked := cmp.Or(r.URL.Query().Get("window"), allTime.String())
	at := slices.IndexFunc(windows, func(w window) bool { return w.String() == asked })
	if at < 0 {
		return v, web.Errorf(http.StatusBadRequest, "window: want one of %v, not %.40q", windows, asked)
	}
	if v.Description, err = a.describe(r); err != nil {
		return v, err
	}
	if v.graph, err = a.cluster.Topology(r.Context(), v.Name); err != nil {
		return v, err
	}
	v.scheme = schemeOf(r)
	now, unseen := a.sample(r.Context(), v.Description)
	v.window, v.tasks, v.unseen = windows[at], map[window]map[int]work{}, unseen
	for _, w := range windows {
		v.tasks[w] = a.history.within(v.ID, w, now)
	}
	return v, nil
}

func schemeOf(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

// about returns the keys that say what the metrics cover.
func (v view) about() object {
	about := object{"window": v.window.String(), "windowHint": v.window.pretty()}
	if v.unseen != nil {
		about["unseen"] = v.unseen.Error()
	}
	return about
}

// spec returns a component's declaration. It is empty if a replacement has just removed the component.
func (v view) spec(id string) *spec.Component {
	return cmp.Or(v.graph.Component(id), new(spec.Component))
}

func (v view) sum(c protocol.ComponentInfo, w window) (sum work) {
	for i := range c.Parallelism {
		sum = sum.add(v.tasks[w][c.FirstTask+i], 1)
	}
	return sum
}

// transferred counts the copies of a component's tuples that have arrived on one
// stream, or on all streams if stream is "".
func (v view) transferred(source, stream string, w window) (copies int64) {
	for _, c := range v.Components {
		for i, in := range v.spec(c.ID).Inputs {
			if in.Source == source && (stream == "" || stream == in.Stream) {
				copies += v.sum(c, w).input(i)
			}
		}
	}
	return copies
}

func (w work) input(i int) int64 {
	if i < len(w.received) {
		return w.received[i]
	}
	return 0
}

// stats returns a component's counts and latencies.
func (v view) stats(c protocol.ComponentInfo, w window) object {
	return markPartial(v.sum(c, w).stats(c.Spout, v.transferred(c.ID, "", w)), "partial", v.partial(c))
}

// answered reports whether a task is in this request's counts.
func (v view) answered(task int) bool {
	_, found := v.tasks[allTime][task]
	return found
}

// partial reports whether a component's counts lack any task: one of its own, or one that counts what it transfers.
func (v view) partial(c protocol.ComponentInfo) bool {
	for _, other := range v.Components {
		receives := slices.ContainsFunc(v.spec(other.ID).Inputs, func(in spec.Input) bool { return in.Source == c.ID })
		if other.ID != c.ID && !receives {
			continue
		}
		for i := range other.Parallelism {
			if !v.answered(other.FirstTask + i) {
				return true
			}
		}
	}
	return false
}

// markPartial marks a row whose counts are too low. Storm does not have the key, so other rows do not get it.
func markPartial(row object, key string, partial bool) object {
	if partial {
		row[key] = true
	}
	return row
}

func (w work) stats(spout bool, transferred int64) object {
	stats := object{"emitted": w.emitted, "transferred": transferred, "acked": w.acked, "failed": w.failed}
	latency := decimal(w.milliseconds())
	if spout {
		return join(stats, object{"completeLatency": latency})
	}
	return join(stats, object{"executed": w.executed, "executeLatency": latency, "processLatency": latency})
}

func (w work) milliseconds() float64 { return 1000 * w.seconds / float64(max(w.timed, 1)) }

// capacity is the share of the last ten minutes in which a task was busy.
func (v view) capacity(task int) float64 {
	w := v.tasks[tenMinutes][task]
	return float64(w.busy) / float64(max(w.over, 1))
}

// busiest is the greatest capacity among a component's tasks.
func (v view) busiest(c protocol.ComponentInfo) (capacity float64) {
	for i := range c.Parallelism {
		capacity = max(capacity, v.capacity(c.FirstTask+i))
	}
	return capacity
}

func (v view) workerOf(task int) (_ protocol.WorkerInfo, placed bool) {
	for _, w := range v.Workers {
		if slices.Contains(w.Tasks, task) {
			return w, true
		}
	}
	return protocol.WorkerInfo{}, false
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', 3, 64) }

func (v view) errorsOf(component string) []protocol.TaskError {
	return slices.DeleteFunc(slices.Clone(v.Errors), func(e protocol.TaskError) bool { return e.Component != component })
}

func errorPlace(e protocol.TaskError) object {
	return object{"errorTime": e.Time.Unix(), "errorHost": e.Host, "errorPort": e.Port}
}

func windowKeys(w window) object { return object{"window": w.String(), "windowPretty": w.pretty()} }
