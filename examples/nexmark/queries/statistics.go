package queries

import (
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nexmark"
)

const secondsPerDay = 24 * 60 * 60

// A sighting counts the bids of one bidder, or on one auction, at each level of price.
type sighting struct{ Day, ID, Low, Middle, High int64 }

// An increase is what some bids add to a day's numbers. IDs counts the ids that are new on that day,
// and LowIDs those that are new among its low bids.
type increase struct {
	Day                             int64
	OfBidders                       bool
	Low, Middle, High               int64
	IDs, LowIDs, MiddleIDs, HighIDs int64
}

// biddingStatistics is query 15. It keeps each day's numbers of bids, distinct bidders and distinct auctions, by
// level of price. A day is a single key, so the distinct ids are first found under their own keys.
func biddingStatistics(b builder) {
	type offer struct {
		Auction, Bidder, Price int64
		Time                   time.Time
	}
	branch := func(name string, ofBidders bool, id func(offer) int64) {
		key := func(o offer) [2]int64 { return [2]int64{o.Time.Unix() / secondsPerDay, id(o)} }
		b.onEach(nexmark.Bids, name+"-seen", core.Combine(key, func(s *sighting, o offer) {
			s.Day, s.ID = o.Time.Unix()/secondsPerDay, id(o)
			s.Low += count(o.Price < 10_000)
			s.Middle += count(o.Price >= 10_000) - count(o.Price >= 1_000_000)
			s.High += count(o.Price >= 1_000_000)
		}))
		b.parallel(name+"-new", distinct(ofBidders)).From(name+"-seen", core.Fields("day", "id"))
		b.Bolt(name, core.Combine(func(in increase) int64 { return in.Day }, addIncrease)).From(name+"-new", core.None())
	}
	branch("bidders", true, func(o offer) int64 { return o.Bidder })
	branch("items", false, func(o offer) int64 { return o.Auction })
	b.Bolt(results, core.Keyed("report", updateReport)).From("bidders", core.Fields("day")).From("items", core.Fields("day"))
}

func count(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// distinct keeps the levels at which each id has been seen.
func distinct(ofBidders bool) core.BoltSpec {
	type levels struct{ Low, Middle, High bool }
	return core.Keyed("seen", func(s sighting, seen *levels, out *core.Out[increase]) error {
		out.Emit(increase{
			Day: s.Day, OfBidders: ofBidders, Low: s.Low, Middle: s.Middle, High: s.High, IDs: count(*seen == levels{}),
			LowIDs: count(s.Low > 0 && !seen.Low), MiddleIDs: count(s.Middle > 0 && !seen.Middle), HighIDs: count(s.High > 0 && !seen.High),
		})
		*seen = levels{seen.Low || s.Low > 0, seen.Middle || s.Middle > 0, seen.High || s.High > 0}
		return nil
	})
}

func addIncrease(sum *increase, in increase) {
	*sum = increase{
		in.Day, in.OfBidders, sum.Low + in.Low, sum.Middle + in.Middle, sum.High + in.High,
		sum.IDs + in.IDs, sum.LowIDs + in.LowIDs, sum.MiddleIDs + in.MiddleIDs, sum.HighIDs + in.HighIDs,
	}
}

func updateReport(in increase, r *nexmark.Report, out *core.Out[nexmark.Report]) error {
	if r.Day != "" {
		r.Change = withdrawn
		out.Emit(*r)
	}
	r.Day, r.Change = time.Unix(in.Day*secondsPerDay, 0).UTC().Format(time.DateOnly), added
	if in.OfBidders {
		r.Bids += in.Low + in.Middle + in.High
		r.LowBids += in.Low
		r.MiddleBids += in.Middle
		r.HighBids += in.High
		r.Bidders += in.IDs
		r.LowBidders += in.LowIDs
		r.MiddleBidders += in.MiddleIDs
		r.HighBidders += in.HighIDs
	} else {
		r.Items += in.IDs
		r.LowItems += in.LowIDs
		r.MiddleItems += in.MiddleIDs
		r.HighItems += in.HighIDs
	}
	out.Emit(*r)
	return nil
}
