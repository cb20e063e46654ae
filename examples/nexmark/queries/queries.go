// Package queries has the queries of the Nexmark benchmark, written on Gust's public operators.
// The example runs them, and the benchmark measures this same code.
package queries

import (
	"fmt"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nexmark"
)

// Add adds the bolts of a query, such as "q5", to a topology. They read the three streams of
// a spout with the id "events". The results come from the bolt with the id "results".
func Add(top *core.Topology, name string, tasks int) error {
	add, found := all[name]
	if !found {
		return fmt.Errorf("there is no query %q", name)
	}
	add(builder{top, tasks})
	return nil
}

var all = map[string]func(builder){
	"q0": passThrough, "q1": currencyConversion, "q2": selection,
	"q3": localItems, "q4": averagePrices, "q9": winningBids, "q20": expandedBids,
	"q5": hotItems, "q7": highestBids, "q8": newSellers, "q11": userSessions,
	"q15": biddingStatistics, "q18": lastBids, "q19": topTenBids,
}

const events, results = "events", "results"

type (
	auction = nexmark.Auction
	bid     = nexmark.Bid
)

// A row that replaces an earlier result comes after a row that withdraws that result.
const added, withdrawn = 1, -1

type builder struct {
	*core.Topology
	tasks int
}

// onEach adds a bolt that runs in the spout's own goroutine. Such a bolt drops the events and
// the fields that a query does not need, so that they are not sent to another worker.
func (b builder) onEach(stream, id string, spec core.BoltSpec) {
	b.Bolt(id, spec).FromStream(events, stream, core.None())
}

// parallel adds a bolt with the query's number of tasks.
func (b builder) parallel(id string, spec core.BoltSpec) *core.Component {
	return b.Bolt(id, spec).Parallelism(b.tasks)
}

// conditional is like [core.Keyed], but f decides whether to write the state. That is
// quicker if most tuples change nothing.
func conditional[I, S, O any](name string, f func(in I, state *core.State[S], out *core.Out[O])) core.BoltSpec {
	return core.BoltSpec{
		Keyed: true, Reads: core.FieldsOf[I](), Streams: []core.Stream{core.StreamOf[O](core.DefaultStream)},
		Open: func(t *core.Task) (core.Bolt, error) {
			state, out := core.OpenState(t, core.StateSpec[S]{Name: name}), core.Output[O](t, core.DefaultStream)
			return core.Bolt{Execute: core.Each(t, func(in I) error {
				f(in, state, out)
				return nil
			})}, nil
		},
	}
}
