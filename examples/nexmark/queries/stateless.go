package queries

import (
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nexmark"
)

// passThrough is query 0. It gives every bid, without its channel.
func passThrough(b builder) {
	b.onEach(nexmark.Bids, results, core.Func(func(in nexmark.Passed, out *core.Out[nexmark.Passed]) error {
		out.Emit(in)
		return nil
	}))
}

// currencyConversion is query 1. It gives every bid with its price in thousandths of a euro.
func currencyConversion(b builder) {
	b.onEach(nexmark.Bids, results, core.Func(func(in nexmark.Converted, out *core.Out[nexmark.Converted]) error {
		in.Price *= 908
		out.Emit(in)
		return nil
	}))
}

// selection is query 2. It gives the prices that are bid for a few auctions.
func selection(b builder) {
	b.onEach(nexmark.Bids, results, core.Func(func(in nexmark.Selected, out *core.Out[nexmark.Selected]) error {
		if in.Auction%123 == 0 {
			out.Emit(in)
		}
		return nil
	}))
}
