package stormui

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// maxLastError is Storm's limit, in characters.
const maxLastError = 200

func (a *api) topology(r *http.Request) (object, error) {
	v, err := a.view(r)
	if err != nil {
		return nil, err
	}
	spouts, bolts, workers, stats := []object{}, []object{}, []object{}, []object{}
	for _, c := range v.Components {
		row := join(v.stats(c, v.window), v.lastError(c.ID), object{"executors": c.Parallelism, "tasks": c.Parallelism})
		if c.Spout {
			spouts = append(spouts, join(row, object{"spoutId": c.ID, "encodedSpoutId": url.PathEscape(c.ID)}))
			continue
		}
		bolts = append(bolts, join(row, object{"boltId": c.ID, "encodedBoltId": url.PathEscape(c.ID), "capacity": decimal(v.busiest(c))}))
	}
	for _, w := range v.Workers {
		workers = append(workers, v.worker(w))
	}
	for _, w := range windows {
		stats = append(stats, join(v.totals(w), windowKeys(w)))
	}
	settings := config.Values(v.graph.Config).Over(config.Defaults().OfTopology())
	return join(topologySummary(v.Summary), v.about(), object{
		"msgTimeout": settings.Reader().Seconds(core.MessageTimeout, 0).Seconds(), "configuration": settings,
		"workers": workers, "topologyStats": stats, "spouts": spouts, "bolts": bolts,
	}), nil
}

// totals returns what all components have emitted, and the outcomes of the spouts' tuple trees.
func (v view) totals(w window) object {
	var spouts work
	var emitted, transferred int64
	for _, c := range v.Components {
		sum := v.sum(c, w)
		emitted, transferred = emitted+sum.emitted, transferred+v.transferred(c.ID, "", w)
		if c.Spout {
			spouts = spouts.add(sum, 1)
		}
	}
	spouts.emitted = emitted
	return markPartial(spouts.stats(true, transferred), "partial", slices.ContainsFunc(v.Components, v.partial))
}

func (v view) lastError(component string) object {
	all := v.errorsOf(component)
	if len(all) == 0 {
		return object{"lastError": "", "errorTime": nil, "errorHost": "", "errorPort": nil}
	}
	text := []rune(all[0].Text)
	return join(errorPlace(all[0]), object{"lastError": string(text[:min(len(text), maxLastError)])})
}

func (v view) worker(w protocol.WorkerInfo) object {
	tasks := map[string]int{}
	for _, c := range v.Components {
		for i := range c.Parallelism {
			if slices.Contains(w.Tasks, c.FirstTask+i) {
				tasks[c.ID]++
			}
		}
	}
	return join(uptime(w.UptimeSecs), object{
		"supervisorId": w.Supervisor, "host": w.Host, "port": w.Port, "topologyId": v.ID, "topologyName": v.Name,
		"executorsTotal": len(w.Tasks), "componentNumTasks": tasks, "workerLogLink": v.logLink(w),
		"assignedMemOnHeap": 0, "assignedMemOffHeap": 0, "assignedCpu": 0,
	})
}

func (v view) logLink(w protocol.WorkerInfo) string {
	if w.SupervisorAddr == "" {
		return ""
	}
	return v.scheme + "://" + w.SupervisorAddr + "/v1/logs?" + url.Values{"topology": {v.Name}, "lines": {"1000"}}.Encode()
}
