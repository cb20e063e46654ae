package stormui

import (
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

func (a *api) component(r *http.Request) (object, error) {
	v, err := a.view(r)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(v.Components, func(c protocol.ComponentInfo) bool { return c.ID == r.PathValue("component") })
	if at < 0 {
		return nil, protocol.NotAlive.Errorf("topology %q has no component %.300q", v.Name, r.PathValue("component"))
	}
	c, errors, summary := v.Components[at], []object{}, []object{}
	for _, e := range v.errorsOf(c.ID) {
		errors = append(errors, join(errorPlace(e), object{"error": e.Text}))
	}
	for _, w := range windows {
		row := join(v.stats(c, w), windowKeys(w))
		summary = append(summary, row)
		if c.Spout { // Storm has a number here, and a string everywhere else.
			row["completeLatency"] = v.sum(c, w).milliseconds()
		}
	}
	page := join(v.about(), object{
		"id": c.ID, "encodedId": url.PathEscape(c.ID), "name": v.Name, "topologyId": v.ID, "encodedTopologyId": url.PathEscape(v.ID),
		"topologyStatus": v.Status, "executors": c.Parallelism, "tasks": c.Parallelism,
		"componentErrors": errors, "outputStats": v.outputs(c), "executorStats": v.executors(c),
	})
	if c.Spout {
		return join(page, object{"componentType": "spout", "spoutSummary": summary}), nil
	}
	return join(page, object{"componentType": "bolt", "boltStats": summary, "inputStats": v.inputs(c)}), nil
}

// outputs returns a row for each stream. Tasks do not count by stream, so with several streams some counts are null.
func (v view) outputs(c protocol.ComponentInfo) []object {
	rows, streams, whole := []object{}, v.spec(c.ID).Streams, v.stats(c, v.window)
	for _, stream := range streams {
		row := object{"stream": stream.Name, "transferred": v.transferred(c.ID, stream.Name, v.window)}
		share(row, whole, len(streams), "emitted")
		if c.Spout {
			share(row, whole, len(streams), "acked", "failed")
			row["completeLatency"] = whole["completeLatency"]
		}
		rows = append(rows, markPartial(row, "partial", v.partial(c)))
	}
	return rows
}

// inputs returns a row for each input, with nulls as in outputs.
func (v view) inputs(c protocol.ComponentInfo) []object {
	rows, inputs, whole := []object{}, v.spec(c.ID).Inputs, v.stats(c, v.window)
	for i, in := range inputs {
		row := object{
			"component": in.Source, "encodedComponentId": url.PathEscape(in.Source), "stream": in.Stream, "executed": v.sum(c, v.window).input(i),
			"executeLatency": whole["executeLatency"], "processLatency": whole["processLatency"],
		}
		share(row, whole, len(inputs), "acked", "failed")
		rows = append(rows, markPartial(row, "partial", v.partial(c)))
	}
	return rows
}

// share copies a component's counts to one of its rows, if the row's part is known: there is only one row,
// or the count is 0. Otherwise the row gets null.
func share(row, whole object, rows int, keys ...string) {
	for _, key := range keys {
		row[key] = nil
		if rows == 1 || whole[key] == int64(0) {
			row[key] = whole[key]
		}
	}
}

func (v view) executors(c protocol.ComponentInfo) []object {
	rows := []object{}
	// Receivers do not count by sending task, so each sender gets a share in proportion to what it has emitted.
	copiesEach := float64(v.transferred(c.ID, "", v.window)) / float64(max(v.sum(c, v.window).emitted, 1))
	for task := c.FirstTask; task < c.FirstTask+c.Parallelism; task++ {
		w, placed := v.workerOf(task)
		if !placed {
			continue
		}
		done := v.tasks[v.window][task]
		row := join(done.stats(c.Spout, int64(math.Round(copiesEach*float64(done.emitted)))), uptime(w.UptimeSecs), object{
			"id": fmt.Sprintf("[%d-%d]", task, task), "host": w.Host, "port": w.Port, "workerLogLink": v.logLink(w),
		})
		rows = append(rows, markPartial(row, "partial", !v.answered(task)))
		if !c.Spout {
			row["capacity"] = decimal(v.capacity(task))
		}
	}
	return rows
}
