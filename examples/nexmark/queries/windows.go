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

// startOf returns the start of the window of some length that holds a time, in seconds.
func startOf(at time.Time, length time.Duration) int64 {
	seconds := int64(length / time.Second)
	return at.Unix() / seconds * seconds
}

// hotItems is query 5. Every two seconds, it gives the auctions with the most bids in the last ten.
func hotItems(b builder) {
	const slide = 2 * time.Second
	type offer struct {
		Auction int64
		Time    time.Time
	}
	// A tally counts an auction's bids in the slide or the window that holds Time.
	type tally struct {
		Auction, Bids int64
		Time          time.Time
	}
	tallyTime := func(t tally) time.Time { return t.Time }
	b.onEach(nexmark.Bids, "offers", core.Combine(
		func(o offer) [2]int64 { return [2]int64{o.Auction, startOf(o.Time, slide)} },
		func(sum *tally, o offer) { sum.Auction, sum.Bids, sum.Time = o.Auction, sum.Bids+1, o.Time },
	))
	b.parallel("tallies", window.Bolt(window.Spec[tally, nexmark.HotItem, tally]{
		Shape: window.Sliding(period, slide),
		Time:  tallyTime,
		Add: func(sum nexmark.HotItem, t tally) nexmark.HotItem {
			return nexmark.HotItem{Auction: t.Auction, Bids: sum.Bids + t.Bids}
		},
		Merge: func(sum, later nexmark.HotItem) nexmark.HotItem {
			return nexmark.HotItem{Auction: later.Auction, Bids: sum.Bids + later.Bids}
		},
		Emit: func(w window.Window, sum nexmark.HotItem, out *core.Out[tally]) {
			out.Emit(tally{sum.Auction, sum.Bids, w.End.Add(-time.Millisecond)})
		},
	})).From("offers", core.Fields("auction"))

	b.parallel(results, window.Bolt(window.Spec[tally, []tally, nexmark.HotItem]{
		Shape: window.Tumbling(slide),
		Time:  tallyTime,
		Add: func(best []tally, t tally) []tally {
			switch {
			case len(best) == 0 || t.Bids > best[0].Bids:
				return []tally{t}
			case t.Bids == best[0].Bids:
				return append(best, t)
			}
			return best
		},
		Emit: func(_ window.Window, best []tally, out *core.Out[nexmark.HotItem]) {
			for _, t := range best {
				out.Emit(nexmark.HotItem{Auction: t.Auction, Bids: t.Bids})
			}
		},
	})).From("tallies", core.Fields("time"))
}

// highestBids is query 7. It gives the highest bid of each ten seconds. Of equal bids, the earliest wins.
func highestBids(b builder) {
	type offer = nexmark.Highest
	keepHigher := func(best *offer, o offer) {
		if o.Price > best.Price || o.Price == best.Price && o.Time.Before(best.Time) {
			*best = o
		}
	}
	b.onEach(nexmark.Bids, "offers", core.Combine(func(o offer) int64 { return startOf(o.Time, period) }, keepHigher))
	b.Bolt(results, window.Bolt(window.Spec[offer, offer, offer]{
		Shape: window.Tumbling(period),
		Time:  func(o offer) time.Time { return o.Time },
		Add: func(best, o offer) offer {
			keepHigher(&best, o)
			return best
		},
		Emit: func(_ window.Window, best offer, out *core.Out[offer]) { out.Emit(best) },
	})).From("offers", core.Global())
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
