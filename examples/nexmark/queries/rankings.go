package queries

import (
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nexmark"
)

// lastBids is query 18. It keeps each person's last bid on each auction.
func lastBids(b builder) {
	b.parallel(results, core.Keyed("last", func(in bid, last *bid, out *core.Out[nexmark.Latest]) error {
		if in.Time.Before(last.Time) {
			return nil
		}
		if !last.Time.IsZero() {
			out.Emit(nexmark.Latest{Bid: *last, Change: withdrawn})
		}
		out.Emit(nexmark.Latest{Bid: in, Change: added})
		*last = in
		return nil
	})).FromStream(events, nexmark.Bids, core.Fields("bidder", "auction"))
}

// topTenBids is query 19. It keeps each auction's ten highest bids, with their ranks.
func topTenBids(b builder) {
	b.parallel(results, conditional("top", func(in bid, state *core.State[[]bid], out *core.Out[nexmark.Ranked]) {
		top, _ := state.Get()
		place := len(top)
		for place > 0 && top[place-1].Price < in.Price {
			place--
		}
		if place == 10 {
			return
		}
		emitMoved := func(change int64) {
			for i := place; i < len(top); i++ {
				out.Emit(nexmark.Ranked{Bid: top[i], Rank: int64(i + 1), Change: change})
			}
		}
		emitMoved(withdrawn)
		top = slices.Insert(top[:min(len(top), 9)], place, in)
		emitMoved(added)
		state.Set(top)
	})).FromStream(events, nexmark.Bids, core.Fields("auction"))
}
