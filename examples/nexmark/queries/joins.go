package queries

import (
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/internal/nexmark"
)

// horizon is how far apart the two tuples of a pair may be. The benchmark's joins have no such limit, and
// keep every row. With a day, Gust does the same in every run. A real job would choose minutes, and keep far less.
const horizon = 24 * time.Hour

// keep passes on the tuples that satisfy a condition, with only the fields of T.
func keep[T any](wanted func(T) bool) core.BoltSpec {
	return core.Func(func(in T, out *core.Out[T]) error {
		if wanted(in) {
			out.Emit(in)
		}
		return nil
	})
}

// project passes on every tuple, with only the fields of T.
func project[T any]() core.BoltSpec { return keep(func(T) bool { return true }) }

// localItems is query 3. It finds who sells an item of category 10 in Oregon, Idaho or California.
func localItems(b builder) {
	type seller struct {
		ID                int64
		Name, City, State string
		Time              time.Time
	}
	type item struct {
		ID, Seller, Category int64
		Time                 time.Time
	}
	b.onEach(nexmark.Persons, "sellers", keep(func(s seller) bool { return s.State == "OR" || s.State == "ID" || s.State == "CA" }))
	b.onEach(nexmark.Auctions, "items", keep(func(i item) bool { return i.Category == 10 }))
	inputs := join.Spec[seller, item]{
		Left:  join.Input[seller]{From: "sellers", Time: func(s seller) time.Time { return s.Time }},
		Right: join.Input[item]{From: "items", Time: func(i item) time.Time { return i.Time }},
	}
	b.parallel(results, join.Interval(inputs, -horizon, horizon, func(s *seller, i *item, out *core.Out[nexmark.Suggestion]) {
		out.Emit(nexmark.Suggestion{Name: s.Name, City: s.City, State: s.State, Auction: i.ID})
	})).From("sellers", core.Fields("id")).From("items", core.Fields("seller"))
}

func between(at, from, to time.Time) bool { return !at.Before(from) && !at.After(to) }

// averagePrices is query 4. It keeps the average of the winning prices in each category.
func averagePrices(b builder) {
	type item struct {
		ID, Category  int64
		Time, Expires time.Time
	}
	type offer struct {
		Auction, Price int64
		Time           time.Time
	}
	type valid struct{ Auction, Category, Price int64 }
	type raise struct{ Category, From, To int64 }
	type total struct{ Prices, Auctions int64 }

	b.onEach(nexmark.Auctions, "items", project[item]())
	b.onEach(nexmark.Bids, "offers", project[offer]())
	inputs := join.Spec[item, offer]{
		Left:  join.Input[item]{From: "items", Time: func(i item) time.Time { return i.Time }},
		Right: join.Input[offer]{From: "offers", Time: func(o offer) time.Time { return o.Time }},
	}
	b.parallel("valid", join.Interval(inputs, -horizon, horizon, func(i *item, o *offer, out *core.Out[valid]) {
		if between(o.Time, i.Time, i.Expires) {
			out.Emit(valid{i.ID, i.Category, o.Price})
		}
	})).From("items", core.Fields("id")).From("offers", core.Fields("auction"))

	b.parallel("raises", core.Keyed("best", func(in valid, best *int64, out *core.Out[raise]) error {
		if in.Price > *best {
			out.Emit(raise{in.Category, *best, in.Price})
			*best = in.Price
		}
		return nil
	})).From("valid", core.Fields("auction"))

	b.parallel(results, core.Keyed("total", func(in raise, t *total, out *core.Out[nexmark.Average]) error {
		if t.Auctions > 0 {
			out.Emit(nexmark.Average{Category: in.Category, Price: t.Prices / t.Auctions, Change: withdrawn})
		}
		if in.From == 0 {
			t.Auctions++
		}
		t.Prices += in.To - in.From
		out.Emit(nexmark.Average{Category: in.Category, Price: t.Prices / t.Auctions, Change: added})
		return nil
	})).From("raises", core.Fields("category"))
}

// winningBids is query 9. It keeps each auction's highest valid bid. Of equal bids, the earliest wins.
func winningBids(b builder) {
	type offer nexmark.Passed
	b.onEach(nexmark.Bids, "offers", project[offer]())
	inputs := join.Spec[auction, offer]{
		Left:  join.Input[auction]{From: events, Stream: nexmark.Auctions, Time: func(a auction) time.Time { return a.Time }},
		Right: join.Input[offer]{From: "offers", Time: func(o offer) time.Time { return o.Time }},
	}
	b.parallel("valid", join.Interval(inputs, -horizon, horizon, func(a *auction, o *offer, out *core.Out[nexmark.Winner]) {
		if between(o.Time, a.Time, a.Expires) {
			out.Emit(nexmark.Winner{Auction: *a, Bidder: o.Bidder, Price: o.Price, BidTime: o.Time, BidExtra: o.Extra, Change: added})
		}
	})).FromStream(events, nexmark.Auctions, core.Fields("id")).From("offers", core.Fields("auction"))

	b.parallel(results, conditional("winner", func(in nexmark.Winner, state *core.State[nexmark.Winner], out *core.Out[nexmark.Winner]) {
		best, found := state.Get()
		if in.Price < best.Price || in.Price == best.Price && !in.BidTime.Before(best.BidTime) {
			return
		}
		if found {
			best.Change = withdrawn
			out.Emit(best)
		}
		out.Emit(in)
		state.Set(in)
	})).From("valid", core.Fields("id"))
}

// expandedBids is query 20. It gives each bid in category 10 together with its auction.
func expandedBids(b builder) {
	b.onEach(nexmark.Auctions, "items", keep(func(a auction) bool { return a.Category == 10 }))
	inputs := join.Spec[auction, bid]{
		Left:  join.Input[auction]{From: "items", Time: func(a auction) time.Time { return a.Time }},
		Right: join.Input[bid]{From: events, Stream: nexmark.Bids, Time: func(b bid) time.Time { return b.Time }},
	}
	b.parallel(results, join.Interval(inputs, -horizon, horizon, func(a *auction, in *bid, out *core.Out[nexmark.Expanded]) {
		out.Emit(nexmark.Expanded{
			Bid: *in, ItemName: a.ItemName, Description: a.Description, InitialBid: a.InitialBid, Reserve: a.Reserve,
			Opened: a.Time, Expires: a.Expires, Seller: a.Seller, Category: a.Category, AuctionExtra: a.Extra,
		})
	})).From("items", core.Fields("id")).FromStream(events, nexmark.Bids, core.Fields("auction"))
}
