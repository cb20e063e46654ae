package bolts

import (
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

func (b *totaller) serve() {
	t := b.task
	core.Serve(t, windowQuery, b.window)
	core.Serve(t, volumesQuery, b.timeline)
	core.Serve(t, crowdQuery, func(q CurveQuery) ([]int64, error) { return b.views.of(q.Segment).derived.crowd.Curve(q.Span, q.Step) })
	core.Serve(t, feedQuery, b.feed)
	core.Serve(t, olderQuery, b.older)
	core.Serve(t, repeatsQuery, b.repeatsOf)
	core.Serve(t, segmentsQuery, b.segments.list)
	core.Serve(t, auditQuery, b.audit.page)
	core.Serve(t, progressQuery, b.progress.read)
	core.Serve(t, revisionQuery, b.revision)
}

// current returns the ledger as answers see it: without the removed posts, and
// with the posts that were dated in the future and whose time has now come.
func (b *totaller) current(now time.Time) Ledger {
	l := b.read()
	l.Posts -= b.all().leftOutOf(AllTime).Posts
	if l.Ahead > l.Newest || l.Newest > minuteOf(now) {
		l.Newest = b.newest(l, now)
	}
	return l
}

// history returns the span from the oldest retained post to the newest.
func (b *totaller) history(l Ledger, now time.Time) tally.Span {
	if l.isEmpty() {
		return tally.Span{From: minuteOf(now) + 1, To: minuteOf(now) + 1}
	}
	return tally.Span{From: b.all().oldest(tally.Span{From: l.Horizon, To: l.Newest + 1}), To: l.Newest + 1}
}

func (l *Ledger) isEmpty() bool { return l.Posts == 0 || l.Newest == never }

func (b *totaller) window(q WindowQuery) (Window, error) {
	now := time.Now()
	l, totals := b.current(now), b.views.of(q.Segment).derived
	w := Window{Segment: q.Segment, Syntax: b.syntax, Skipped: l.LeftOut.Skipped, Repeats: l.LeftOut.Repeats, History: b.history(l, now)}
	// All segments share the feed's clock, and each has its own history.
	end := b.clock(l, w.History, now)
	if q.Segment != "" {
		w.History.From, w.UnknownSegment = totals.oldest(w.History), b.segments.lacks(q.Segment)
	}
	w.History.To = min(w.History.To, end)
	switch {
	case q.At != nil && b.config.Replay.Speed > 0:
		end = min(end, *q.At)
	case q.At != nil:
		end = *q.At
	case q.Length == 0:
		end = w.History.To
	}
	if q.At == nil {
		w.Ahead = ahead(totals, now)
	}
	w.Span = tally.Span{From: end - q.Length, To: end}.Since(l.Horizon)
	if q.Length == 0 {
		w.Span.From = min(w.History.From, end)
	}
	w.Volume, w.UnsureTagged = totals.sum(w.Span), totals.leftOutOf(w.Span).Unsure
	if q.Stories {
		w.Archived = archived(totals, stories.Reach(w.Span).Since(l.Horizon))
	}
	if !q.Rising {
		return w, nil
	}
	w.Baseline = w.Before(w.Span.From)
	var err error
	w.Growth, err = totals.crowd.Growth(w.Span, w.Baseline, q.Length)
	return w, err
}

func archived(totals *filteredTotals, span tally.Span) (list []stories.Total) {
	var sum Volume
	totals.each(span, func(minute int64, v Volume) bool {
		sum = sum.plus(v)
		if v.Archived > 0 {
			list = append(list, stories.Total{Minute: minute, Posts: sum.Archived, Retracted: sum.Retracted})
		}
		return true
	})
	return list
}

func (b *totaller) timeline(q CurveQuery) (Timeline, error) {
	first := tally.Floor(q.Span.From, q.Step)
	line := Timeline{Volumes: make([]Volume, (tally.Ceil(q.Span.To, q.Step)-first)/q.Step)}
	busiest := peak{length: q.Busiest}
	b.views.of(q.Segment).derived.each(q.Span, func(minute int64, v Volume) bool {
		at := &line.Volumes[(minute-first)/q.Step]
		*at = at.plus(v)
		busiest.add(minute, v.Posts)
		return true
	})
	line.Busiest = busiest.end
	return line, nil
}

// A peak finds the window with the most posts. Of equal windows, it keeps the first.
type peak struct {
	length      int64      // length is the length of a window, or zero for clock hours.
	window      [][2]int64 // window holds the minutes of the latest window, each with its number of posts.
	posts, most int64
	end         *int64
}

// add adds a minute's posts. Minutes must be added in order.
func (p *peak) add(minute, posts int64) {
	from, end := minute+1-p.length, minute+1
	if p.length == 0 {
		from = tally.Floor(minute, tally.Hour)
		end = from + tally.Hour
	}
	for len(p.window) > 0 && p.window[0][0] < from {
		p.posts, p.window = p.posts-p.window[0][1], p.window[1:]
	}
	p.posts += posts
	p.window = append(p.window, [2]int64{minute, posts})
	if p.posts > p.most {
		p.most, p.end = p.posts, new(end)
	}
}

func (b *totaller) feed(struct{}) (Feed, error) {
	now := time.Now()
	l := b.current(now)
	history := b.history(l, now)
	f := Feed{
		Syntax: b.syntax, Ledger: l, Now: b.clock(l, history, now), Rate: b.meter.rate(now),
		HasNewest: !l.isEmpty(), Ahead: ahead(b.all(), now), FullFields: b.segments.fullFields(),
	}
	if speed := b.config.Replay.Speed; speed > 0 && f.HasNewest {
		// Show the feed as far as it has been played.
		f.Ledger.Posts = b.all().sum(tally.Span{From: history.From, To: f.Now}).Posts
		f.Ledger.Newest, f.Rate = f.Now-1, 0
		if f.Now < history.To {
			f.Ledger.Arrived = now
			f.Rate = float64(b.all().sum(tally.Span{From: f.Now - 1, To: f.Now}).Posts) / 60 * speed
		}
	}
	return f, nil
}

func (b *totaller) older(struct{}) (older Older, _ error) {
	b.all().each(AllTime.Since(b.read().Horizon), func(minute int64, v Volume) bool {
		if v.Marked < v.Posts {
			older = Older{Posts: older.Posts + v.Posts - v.Marked, Newest: minute}
		}
		return true
	})
	return older, nil
}
