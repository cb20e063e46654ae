package queries

import (
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nexmark"
)

// A price is low, middle or high.
const levels = 3

func levelOf(price int64) int {
	switch {
	case price < 10_000:
		return 0
	case price < 1_000_000:
		return 1
	}
	return 2
}

const secondsPerDay = 24 * 60 * 60

// A sighting is a bidder or an auction in one bid.
type sighting struct {
	Day, ID int64
	Level   int
}

// counts has a count for all prices, and then one for each level.
type counts [1 + levels]int64

// An increase is what some sightings add to a day's numbers.
type increase struct {
	Day                  int64
	Bids, Bidders, Items counts
}

// biddingStatistics is query 15. It keeps each day's numbers of bids, distinct bidders and distinct auctions, by
// level of price. A day is a single key, so the distinct ids are first found under their own keys.
func biddingStatistics(b builder) {
	type offer struct {
		Auction, Bidder, Price int64
		Time                   time.Time
	}
	b.onEach(nexmark.Bids, "sightings", core.BoltSpec{
		Reads:   core.FieldsOf[offer](),
		Streams: []core.Stream{core.StreamOf[sighting]("bidders"), core.StreamOf[sighting]("items")},
		Open: func(t *core.Task) (core.Bolt, error) {
			bidders, items := core.Output[sighting](t, "bidders"), core.Output[sighting](t, "items")
			return core.Bolt{Execute: core.Each(t, func(o offer) error {
				day, level := o.Time.Unix()/secondsPerDay, levelOf(o.Price)
				bidders.Emit(sighting{day, o.Bidder, level})
				items.Emit(sighting{day, o.Auction, level})
				return nil
			})}, nil
		},
	})
	b.parallel("bidders", distinct(func(day int64, all, first counts) increase { return increase{Day: day, Bids: all, Bidders: first} })).
		FromStream("sightings", "bidders", core.Fields("day", "id"))
	b.parallel("items", distinct(func(day int64, _, first counts) increase { return increase{Day: day, Items: first} })).
		FromStream("sightings", "items", core.Fields("day", "id"))

	b.Bolt(results, core.Keyed("total", func(in increase, total *increase, out *core.Out[nexmark.Report]) error {
		if *total != (increase{}) {
			out.Emit(total.report(withdrawn))
		}
		total.Day = in.Day
		for i := range in.Bids {
			total.Bids[i] += in.Bids[i]
			total.Bidders[i] += in.Bidders[i]
			total.Items[i] += in.Items[i]
		}
		out.Emit(total.report(added))
		return nil
	})).From("bidders", core.Fields("day")).From("items", core.Fields("day"))
}

// miniBatch is the most sightings that one increase covers.
const miniBatch = 5000

// distinct counts all sightings, and those that are the first of their id. It sends the counts in mini-batches.
// They need no state, since the engine calls Flush before each checkpoint.
func distinct(asIncrease func(day int64, all, first counts) increase) core.BoltSpec {
	return core.BoltSpec{
		Keyed: true, Reads: core.FieldsOf[sighting](), Streams: []core.Stream{core.StreamOf[increase](core.DefaultStream)},
		Open: func(t *core.Task) (core.Bolt, error) {
			seen, out := core.OpenState(t, core.StateSpec[[levels]bool]{Name: "seen"}), core.Output[increase](t, core.DefaultStream)
			var day int64
			var all, first counts
			flush := func() error {
				if all[0] > 0 {
					out.Emit(asIncrease(day, all, first))
				}
				all, first = counts{}, counts{}
				return nil
			}
			return core.Bolt{Flush: flush, Idle: flush, Execute: core.Each(t, func(s sighting) (err error) {
				if s.Day != day || all[0] == miniBatch {
					err = flush()
				}
				day = s.Day
				all[0]++
				all[1+s.Level]++
				at, found := seen.Get()
				if !found {
					first[0]++
				}
				if !at[s.Level] {
					first[1+s.Level]++
					at[s.Level] = true
					seen.Set(at)
				}
				return err
			})}, nil
		},
	}
}

func (t increase) report(change int64) nexmark.Report {
	return nexmark.Report{
		Day:  time.Unix(t.Day*secondsPerDay, 0).UTC().Format(time.DateOnly),
		Bids: t.Bids[0], LowBids: t.Bids[1], MiddleBids: t.Bids[2], HighBids: t.Bids[3],
		Bidders: t.Bidders[0], LowBidders: t.Bidders[1], MiddleBidders: t.Bidders[2], HighBidders: t.Bidders[3],
		Items: t.Items[0], LowItems: t.Items[1], MiddleItems: t.Items[2], HighItems: t.Items[3],
		Change: change,
	}
}
