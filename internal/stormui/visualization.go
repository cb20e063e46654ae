package stormui

import (
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

// visualization returns an object whose keys are the components' ids, so it cannot have any other key.
func (a *api) visualization(r *http.Request) (object, error) {
	v, err := a.view(r)
	if err != nil {
		return nil, err
	}
	return v.nodes(), nil
}

func (v view) nodes() object {
	nodes := object{}
	for _, c := range v.Components {
		kind, capacity, inputs := "spout", 0.0, []object{}
		if !c.Spout {
			kind, capacity = "bolt", v.busiest(c)
		}
		for _, in := range v.spec(c.ID).Inputs {
			inputs = append(inputs, object{
				":component": in.Source, ":stream": in.Stream, ":sani-stream": sanitize(in.Stream), ":grouping": groupingName(in.Grouping.Kind),
			})
		}
		node := object{
			":type": kind, ":capacity": capacity, ":latency": v.sum(c, v.window).milliseconds(), ":transferred": v.transferred(c.ID, "", v.window),
			":stats": v.traffic(c), ":inputs": inputs, ":link": "/component.html?id=" + url.QueryEscape(c.ID) + "&topology_id=" + url.QueryEscape(v.ID),
		}
		nodes[c.ID] = markPartial(node, ":partial", v.partial(c))
	}
	return nodes
}

// traffic returns what each task of a component has transferred, by window and stream.
// Receivers do not count by sending task, so each sender gets a share in proportion to what it has emitted.
func (v view) traffic(c protocol.ComponentInfo) []object {
	copiesEach := map[window]map[string]float64{}
	for _, w := range windows {
		copiesEach[w] = map[string]float64{}
		emitted := float64(max(v.sum(c, w).emitted, 1))
		for _, stream := range v.spec(c.ID).Streams {
			copiesEach[w][sanitize(stream.Name)] += float64(v.transferred(c.ID, stream.Name, w)) / emitted
		}
	}
	rows := []object{}
	for task := c.FirstTask; task < c.FirstTask+c.Parallelism; task++ {
		worker, placed := v.workerOf(task)
		if !placed {
			continue
		}
		transferred := object{}
		for w, streams := range copiesEach {
			copies := object{}
			for stream, each := range streams {
				copies[stream] = int64(math.Round(each * float64(v.tasks[w][task].emitted)))
			}
			transferred[w.String()] = copies
		}
		rows = append(rows, object{":host": worker.Host, ":port": worker.Port, ":uptime_secs": worker.UptimeSecs, ":transferred": transferred})
	}
	return rows
}

// streamTable lists the streams that are read, in rows of four, for the check boxes of Storm's page.
func (a *api) streamTable(r *http.Request) (object, error) {
	v, err := a.view(r)
	if err != nil {
		return nil, err
	}
	var streams []string
	for _, c := range v.graph.Components {
		for _, in := range c.Inputs {
			streams = append(streams, in.Stream)
		}
	}
	slices.Sort(streams)
	rows := []object{}
	for row := range slices.Chunk(slices.Compact(streams), 4) {
		var boxes []object
		for _, stream := range row {
			boxes = append(boxes, object{":stream": stream, ":sani-stream": sanitize(stream), ":checked": true})
		}
		rows = append(rows, object{":row": boxes})
	}
	return object{"visualizationTable": rows}, nil
}

var startsWithLetter, unsafeInID = regexp.MustCompile(`^[A-Za-z]`), regexp.MustCompile(`[^A-Za-z_:.-]`)

// sanitize returns the name that Storm gives a stream where it must be the id of an HTML element.
func sanitize(stream string) string {
	if !startsWithLetter.MatchString(stream) {
		stream = "_s" + stream
	}
	return unsafeInID.ReplaceAllString(stream, "_")
}

// groupingName returns the field of Thrift's union that Storm would keep a grouping in.
func groupingName(kind spec.Kind) string {
	switch kind {
	case spec.Global:
		return "fields"
	case spec.PartialKey, spec.Custom:
		return "custom_serialized"
	default:
		return string(kind)
	}
}
