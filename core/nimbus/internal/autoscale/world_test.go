package autoscale_test

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/autoscale"
)

const window = 60.0 // seconds

// A part is a model of a component. The first of a world's is its spout.
type part struct {
	id, from string
	tasks    int
	cost     float64 // busy seconds for each tuple
	emits    float64 // tuples for each that it gets; 0 means 1
	chained  bool
	fixed    bool    // autoscaling may not change it
	global   bool    // the first task gets everything
	hot      float64 // the share of one key
	child    bool
	// hidden makes it look a tenth as busy as it is, until it is overloaded.
	hidden bool
	// cores, unless 0, is how many of its tasks can work at once.
	cores      int
	partitions int
}

// A world models a topology as a fluid: the slowest task sets the rate, and the rest waits in the source.
type world struct {
	*testing.T
	random        *rand.Rand
	policy        *autoscale.Policy
	memory        autoscale.Memory
	parts         []*part
	workers, room int

	arrival, backlog float64
	blind            bool    // the source reports no backlog
	limit            float64 // on the source's own rate, unless 0
	noise            float64

	steps  []string
	limits []string
	peak   float64
}

func newWorld(t *testing.T, seed uint64, arrival float64, parts ...*part) *world {
	w := &world{T: t, random: rand.New(rand.NewPCG(seed, 0)), parts: parts, workers: 1, room: 100, arrival: arrival, policy: &autoscale.Policy{
		Window: window * time.Second, Workers: autoscale.Range{Min: 1, Max: 100}, PerWorker: 4,
		Tasks: map[string]autoscale.Range{}, IfPartitioned: map[string]autoscale.Range{parts[0].id: {Min: 1, Max: 512}},
	}}
	for _, p := range parts {
		p.tasks = max(p.tasks, 1)
		if p.from != "" && !p.chained && !p.fixed {
			w.policy.Tasks[p.id] = autoscale.Range{Min: 1, Max: 512}
		}
	}
	return w
}

func (w *world) part(id string) *part {
	return w.parts[slices.IndexFunc(w.parts, func(p *part) bool { return p.id == id })]
}

func (w *world) head(p *part) *part {
	for p.chained {
		p = w.part(p.from)
	}
	return p
}

// input returns the tuples that a task gets for each of the source's.
func (w *world) input(p *part, task int) float64 {
	share := 1.0
	for up := p; up.from != ""; {
		up = w.part(up.from)
		share *= cmp.Or(up.emits, 1)
	}
	h := w.head(p)
	first := 0.0
	if task == 0 {
		first = 1
	}
	switch {
	case h.global:
		return share * first
	case h.partitions > 0:
		return share * float64(h.partitionsOf(task)) / float64(h.partitions)
	}
	return share * (h.hot*first + (1-h.hot)/float64(h.tasks))
}

func (p *part) partitionsOf(task int) int { return (p.partitions + p.tasks - 1 - task) / p.tasks }

func (w *world) jitter() float64 { return 1 + w.noise*(2*w.random.Float64()-1) }

// flow runs for some seconds, and returns what would be measured.
func (w *world) flow(seconds float64) autoscale.Reading {
	costs, chains, slowest := map[*part][]float64{}, map[*part][]float64{}, 0.0
	for _, p := range w.parts {
		h, cost := w.head(p), p.cost*w.jitter()
		if p.cores > 0 {
			cost *= max(1, float64(p.tasks)/float64(p.cores))
		}
		if p == h {
			chains[h] = make([]float64, h.tasks)
		}
		for i := range h.tasks {
			costs[p] = append(costs[p], cost*w.input(p, i)*(1+(w.jitter()-1)/4))
			chains[h][i] += costs[p][i]
			slowest = max(slowest, chains[h][i])
		}
	}
	arrival := w.arrival * w.jitter()
	offered := arrival + w.backlog/seconds
	rate := min(offered, 1/slowest, cmp.Or(w.limit, offered))
	w.backlog, w.peak = max(0, w.backlog+(arrival-rate)*seconds), rate*slowest
	r := autoscale.Reading{Workers: w.workers, Room: w.room}
	for _, p := range w.parts {
		c := autoscale.Component{ID: p.id, Head: w.head(p).id, Spout: p.from == "", Child: p.child}
		for i, cost := range costs[p] {
			in := rate * w.input(p, i)
			t := autoscale.Task{Busy: rate * cost, Emitted: in * cmp.Or(p.emits, 1)}
			if (p.child && t.Busy < 0.999) || (p.hidden && w.peak < 0.999) {
				t.Busy /= 10
			}
			if key := p.hot / (p.hot + (1-p.hot)/float64(p.tasks)); i == 0 && key > 0.5 {
				t.HotShare = key
			}
			switch {
			case !c.Spout:
				t.Received = map[string]float64{p.from: in}
			case w.blind && w.peak > 0.999:
				t.Blocked = 1 - t.Busy
			case !w.blind:
				t.HasBacklog, t.Partitions = true, p.partitionsOf(i)
				t.Backlog, t.Growth = w.backlog*w.input(p, i), (arrival-rate)*w.input(p, i)
			}
			c.Tasks = append(c.Tasks, t)
		}
		r.Components = append(r.Components, c)
	}
	return r
}

// run lets windows pass, and returns the number of steps in them. Each step stops the
// topology for five seconds, and passes the memory through JSON as a restart would.
func (w *world) run(windows int) int {
	before := len(w.steps)
	for range windows {
		var d autoscale.Decision
		d, w.memory = autoscale.Decide(w.policy, w.memory, w.flow(window))
		w.limits = d.Limits
		if d.Reason == "" {
			continue
		}
		if len(d.Tasks) == 0 && d.Workers == 0 {
			w.Fatalf("a step changes nothing: %s", d.Reason)
		}
		for id, n := range d.Tasks {
			w.part(id).tasks = n
		}
		w.steps, w.workers = append(w.steps, d.Reason), cmp.Or(d.Workers, w.workers)
		w.backlog += 5 * w.arrival
		w.flow(window / 4)
		stored, err := json.Marshal(w.memory)
		w.memory = autoscale.Memory{}
		if err := cmp.Or(err, json.Unmarshal(stored, &w.memory)); err != nil {
			w.Fatal(err)
		}
	}
	return len(w.steps) - before
}

func (w *world) check(holds bool, what string) {
	w.Helper()
	if !holds {
		w.Fatalf("not so: %s\nload %.2f, backlog %.0f, limits %q, steps:\n%s", what, w.peak, w.backlog, w.limits, strings.Join(w.steps, "\n"))
	}
}

// settle checks for at most three steps, and then a long period without steps in which the topology keeps up.
func (w *world) settle() (steps int) {
	w.Helper()
	steps = w.run(20)
	late := w.run(40)
	steps += late
	w.check(steps <= 3, "it settles within three steps")
	// Noise may at any time push a load that is near the edge of the band over it.
	w.check(late == 0 || late == 1 && w.noise > 0, "it stays as it is")
	w.check(w.backlog < w.arrival*window/2, "it keeps up")
	return steps
}

func (w *world) wantLimit(text string) {
	w.Helper()
	w.check(len(w.limits) == 1 && strings.Contains(w.limits[0], text), "the one limit has "+text)
}
