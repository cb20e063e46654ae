package history

import (
	"context"
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

const (
	// queryPieces bounds the reply to one query for volumes.
	queryPieces = 4096
	noLimit     = math.MaxInt
)

// A Piece is the number of posts in a period that begins at Start. The period's length depends on where it is
// used.
type Piece struct{ Start, Posts int64 }

// Minutes returns the minutes of a span that have posts, in order.
func Minutes(ctx context.Context, source Source, span tally.Span) (minutes []Piece, err error) {
	c, err := (&Plan{source: source}).curve(ctx, span, 1, noLimit)
	var before int64
	for i, total := range c.totals {
		if total.Posts > before {
			minutes = append(minutes, Piece{c.starts[i], total.Posts - before})
		}
		before = total.Posts
	}
	return minutes, err
}

// A curve is the pieces of a span that are not empty.
type curve struct {
	span   tally.Span
	step   int64
	starts []int64
	totals []Volume // totals holds the running total at the end of each piece.
	full   int      // full counts the pieces that have at least MinPosts.
}

// sum returns the volume of the pieces that have a minute of a span.
func (c *curve) sum(span tally.Span) Volume {
	before := func(minute int64) Volume {
		if n, _ := slices.BinarySearch(c.starts, minute); n > 0 {
			return c.totals[n-1]
		}
		return Volume{}
	}
	return before(span.To).minus(before(tally.Floor(span.From, c.step)))
}

// curve reads a span's curve. It may stop early, when curve.full exceeds the argument most.
func (p *Plan) curve(ctx context.Context, span tally.Span, step int64, most int) (curve, error) {
	c := curve{span: span, step: step}
	err := p.extend(ctx, &c, span, most)
	return c, err
}

// extend appends a span to a curve. A long span is read in longer pieces first, so
// that its empty parts cost nothing.
func (p *Plan) extend(ctx context.Context, c *curve, span tally.Span, most int) error {
	if span.Len() == 0 {
		return nil
	}
	step := c.step
	for span.Len() > step*queryPieces {
		step *= queryPieces
	}
	volumes, err := p.source.Volumes(ctx, span, step)
	for i := 0; i < len(volumes) && err == nil && c.full <= most; i++ {
		start, v := tally.Floor(span.From, step)+int64(i)*step, volumes[i]
		switch {
		case v == Volume{}:
		case step > c.step:
			err = p.extend(ctx, c, tally.Span{From: max(start, span.From), To: min(start+step, span.To)}, most)
		default:
			if v.Posts >= p.MinPosts {
				c.full++
			}
			if len(c.totals) > 0 {
				v = v.plus(c.totals[len(c.totals)-1])
			}
			c.starts = append(c.starts, start)
			c.totals = append(c.totals, v)
		}
	}
	return err
}
