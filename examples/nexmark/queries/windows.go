package queries

import (
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/internal/nexmark"
)

// period is the length of every window, and the gap that ends a session.
const period = 10 * time.Second

// withBest adds a candidate to a list of those that share the highest score.
func withBest[T any](best []T, candidate T, score func(T) int64) []T {
	switch {
	case len(best) == 0 || score(candidate) > score(best[0]):
		return []T{candidate}
	case score(candidate) == score(best[0]):
		return append(best, candidate)
	}
	return best
}

// hotItems is query 5. Every two seconds, it gives the auctions with the most bids in the last ten.
func hotItems(b builder) {
	const slide = 2 * time.Second
	type offer struct {
		Auction int64
		Time    time.Time
	}
	type tally struct {
		Auction, Bids int64
		Last          time.Time // Last is the last moment of the tally's window.
	}
	b.onEach(nexmark.Bids, "offers", project[offer]())
	b.parallel("tallies", window.Bolt(window.Spec[offer, int64, tally]{
		Shape: window.Sliding(period, slide),
		Time:  func(o offer) time.Time { return o.Time },
		Add:   func(_ int64, o offer) int64 { return o.Auction },
		Merge: func(_, auction int64) int64 { return auction },
		Emit: func(w window.Window, auction int64, out *core.Out[tally]) {
			out.Emit(tally{auction, w.Count, w.End.Add(-time.Millisecond)})
		},
	})).From("offers", core.Fields("auction"))

	b.parallel(results, window.Bolt(window.Spec[tally, []tally, nexmark.HotItem]{
		Shape: window.Tumbling(slide),
		Time:  func(t tally) time.Time { return t.Last },
		Add:   func(best []tally, t tally) []tally { return withBest(best, t, func(t tally) int64 { return t.Bids }) },
		Emit: func(_ window.Window, best []tally, out *core.Out[nexmark.HotItem]) {
			for _, t := range best {
				out.Emit(nexmark.HotItem{Auction: t.Auction, Bids: t.Bids})
			}
		},
	})).From("tallies", core.Fields("last"))
}

// highestBids is query 7. It gives the bids with the highest price of each ten seconds.
func highestBids(b builder) {
	type offer = nexmark.Highest
	highest := window.Bolt(window.Spec[offer, []offer, offer]{
		Shape: window.Tumbling(period),
		Time:  func(o offer) time.Time { return o.Time },
		Add:   func(best []offer, o offer) []offer { return withBest(best, o, func(o offer) int64 { return o.Price }) },
		Emit: func(_ window.Window, best []offer, out *core.Out[offer]) {
			for _, o := range best {
				out.Emit(o)
			}
		},
	})
	// The first step spreads the work over 64 keys, and the second sees only their highest bids.
	type shard struct {
		Offer offer `gust:",inline"`
		Shard int64
	}
	b.onEach(nexmark.Bids, "offers", core.Func(func(o offer, out *core.Out[shard]) error {
		out.Emit(shard{o, o.Price % 64})
		return nil
	}))
	b.parallel("shards", highest).From("offers", core.Fields("shard"))
	b.Bolt(results, highest).From("shards", core.Global())
}

// newSellers is query 8. It finds the persons who open an auction in the same ten seconds in which they joined.
func newSellers(b builder) {
	type member struct {
		ID   int64
		Name string
		Time time.Time
	}
	type sale struct {
		Seller int64
		Time   time.Time
	}
	saleTime := func(s sale) time.Time { return s.Time }
	b.onEach(nexmark.Persons, "members", project[member]())
	b.onEach(nexmark.Auctions, "sales", project[sale]())
	b.parallel("sellers", window.Bolt(window.Spec[sale, int64, sale]{
		Shape: window.Tumbling(period),
		Time:  saleTime,
		Add:   func(_ int64, s sale) int64 { return s.Seller },
		Emit:  func(w window.Window, seller int64, out *core.Out[sale]) { out.Emit(sale{seller, w.Start}) },
	})).From("sales", core.Fields("seller"))

	inputs := join.Spec[member, sale]{
		Left:  join.Input[member]{From: "members", Time: func(m member) time.Time { return m.Time }},
		Right: join.Input[sale]{From: "sellers", Time: saleTime},
	}
	b.parallel(results, join.Window(inputs, window.Tumbling(period), func(start, _ time.Time, m *member, _ *sale, out *core.Out[nexmark.NewSeller]) {
		out.Emit(nexmark.NewSeller{ID: m.ID, Name: m.Name, Start: start})
	})).From("members", core.Fields("id")).From("sellers", core.Fields("seller"))
}

// userSessions is query 11. It counts the bids in each of a person's sessions.
func userSessions(b builder) {
	type offer struct {
		Bidder int64
		Time   time.Time
	}
	b.onEach(nexmark.Bids, "offers", project[offer]())
	b.parallel(results, window.Bolt(window.Spec[offer, int64, nexmark.Session]{
		Shape: window.Session(period),
		Time:  func(o offer) time.Time { return o.Time },
		Add:   func(_ int64, o offer) int64 { return o.Bidder },
		Merge: func(_, bidder int64) int64 { return bidder },
		Emit: func(w window.Window, bidder int64, out *core.Out[nexmark.Session]) {
			out.Emit(nexmark.Session{Bidder: bidder, Bids: w.Count, Start: w.Start, End: w.End})
		},
	})).From("offers", core.Fields("bidder"))
}
