package bolts

import (
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// Volume is how many posts a span holds.
type Volume struct {
	Posts, Tagged, Authored, Archived int64
	// Retracted counts the posts that edits and deletions took out. With Posts, it shows whether a span has changed.
	Retracted int64
}

func (v Volume) plus(w Volume) Volume {
	return Volume{v.Posts + w.Posts, v.Tagged + w.Tagged, v.Authored + w.Authored, v.Archived + w.Archived, v.Retracted + w.Retracted}
}

// A Ledger is what is known of the feed as a whole.
type Ledger struct {
	// Posts is all posts, whether or not they are retained. As stored, it includes
	// the removed posts that can still be restored.
	Posts   int64
	LeftOut LeftOut
	Newest  int64     // the minute of the newest post that is not removed
	Arrived time.Time // when a post last came
	// Advanced is when one of the newest minute did. An older post must not turn
	// the clock of a silent feed back.
	Advanced time.Time
	// Answers leave out the minutes before Horizon, which follows Newest and
	// never moves back. Their state is deleted later, in larger steps, and is gone
	// before Swept. So when a post arrived has no bearing on any answer.
	Horizon, Swept int64
}

// A totaller is the one task of the totals bolt.
type totaller struct {
	config     *Config
	task       *core.Task
	ledger     *core.State[Ledger]
	volumes    *core.Table[Volume]
	posters    *core.Table[[]byte]
	moderation *moderation // of which only the removal is kept
	crowd      *tally.Crowd
	removed    removedPosts
	expiries   *core.Out[expiry]
	syntax     topics.Syntax
	meter      meter
}

// everything is the key of the global grouping.
var everything = core.Values{}

func (c *Config) totalsBolt(in Inputs) core.BoltSpec {
	return core.BoltSpec{
		Streams: []core.Stream{core.StreamOf[expiry](expiryStream)},
		Keyed:   true,
		Open: func(t *core.Task) (core.Bolt, error) {
			moderation, err := c.openModeration(t)
			syntax, save := c.syntax(t, moderation.save)
			b := &totaller{
				config: c, task: t, syntax: syntax, moderation: moderation,
				ledger:   core.OpenState(t, core.StateSpec[Ledger]{Name: "ledger"}),
				volumes:  core.OpenTable(t, core.StateSpec[Volume]{Name: "volumes", Merge: Volume.plus}),
				posters:  openBlocks(t, "posters"),
				expiries: core.Output[expiry](t, expiryStream),
			}
			b.resetDerived()
			core.Serve(t, windowQuery, b.window)
			core.Serve(t, volumesQuery, b.timeline)
			core.Serve(t, crowdQuery, func(q CurveQuery) ([]int64, error) { return b.crowd.Curve(q.Span, q.Step) })
			core.Serve(t, feedQuery, b.feed)
			add, leaveOut, change := core.Each(t, b.add), core.Each(t, b.leaveOut), core.Each(t, b.change)
			return core.Bolt{Save: save, Execute: func(tuple *core.Tuple) error {
				switch {
				case tuple.Stream() == leftOutStream:
					return leaveOut(tuple)
				case tuple.Source() == in.Changes:
					return change(tuple)
				}
				return add(tuple)
			}}, err
		},
	}
}

func (b *totaller) read() Ledger {
	if l, found := b.ledger.Get(); found {
		return l
	}
	return Ledger{Newest: never, Horizon: never, Swept: never}
}

func (b *totaller) add(v volume) error {
	l := b.read()
	remaining := v.Posts
	if removal := b.moderation.removal; !removal.Empty() {
		remaining -= removal.Count(v.Crowd, v.Tagged).Posts
	}
	if remaining > 0 {
		l.Newest, l.Arrived = max(l.Newest, v.Minute), time.Now()
		if v.Minute == l.Newest {
			l.Advanced = l.Arrived
		}
		b.meter.add(l.Arrived, remaining)
		b.expire(&l)
	}
	if v.Minute < l.Swept {
		l.Posts += remaining
	} else {
		l.Posts += v.Posts
		b.volumes.Merge(minuteKey(v.Minute), Volume{v.Posts, v.Tagged, v.Authored, v.Archived, 0})
		b.posters.Merge(minuteKey(v.Minute), v.Crowd)
		b.crowd.Appended(v.Minute)
		b.removed.appended(v.Minute, remaining < v.Posts)
	}
	b.ledger.Set(l)
	return nil
}

// expire moves the horizon after the newest post, and sweeps when that is due.
func (b *totaller) expire(l *Ledger) {
	retention := b.config.Retention
	if retention == 0 {
		return
	}
	l.Horizon = max(l.Horizon, l.Newest+1-retention)
	if l.Horizon > l.Swept+retention/32 {
		l.Swept = l.Horizon
		l.Posts -= b.expireRemoved(l.Swept)
		b.sweep(l.Swept)
	}
}

func (b *totaller) sweep(before int64) {
	deleteBefore(b.volumes, before)
	deleteBefore(b.posters, before)
	b.crowd.Expired(before)
	for shard := range int64(tally.Shards) {
		b.expiries.Emit(expiry{shard, before})
	}
}

func (b *totaller) leaveOut(more LeftOut) error {
	l := b.read()
	if room := keptFaults - len(l.LeftOut.Faults); b.config.Serving {
		for _, fault := range more.Faults[:min(room, len(more.Faults))] {
			b.task.Logger().Warn("skipped a row", "cause", fault.Message)
		}
	}
	if b.config.Serving && l.LeftOut.Doubted == 0 && more.Doubted > 0 {
		b.task.Logger().Warn("a time has more than one reading", "cause", more.Doubts[0].Message)
	}
	l.LeftOut.add(more)
	b.ledger.Set(l)
	return nil
}

// each visits the minutes of a span that have posts that are not removed, until
// visit returns false.
func (b *totaller) each(span tally.Span, visit func(minute int64, v Volume) bool) {
	removed := b.removedByMinute()
	for subkey, stored := range b.volumes.Scan(minuteKey(span.From), minuteKey(span.To)) {
		minute := keyMinute(subkey)
		if v := stored.minus(removed[minute]); v.Posts > 0 && !visit(minute, v) {
			return
		}
	}
}

func (b *totaller) sum(span tally.Span) (sum Volume) {
	b.each(span, func(_ int64, v Volume) bool {
		sum = sum.plus(v)
		return true
	})
	return sum
}

// history returns the span from the oldest retained post to the newest.
func (b *totaller) history(l Ledger, now time.Time) tally.Span {
	if l.Posts == 0 {
		end := tally.MinuteOf(now.Unix()) + 1
		return tally.Span{From: end, To: end}
	}
	span := tally.Span{From: l.Horizon, To: l.Newest + 1}
	b.each(span, func(minute int64, _ Volume) bool {
		span.From = minute
		return false
	})
	return span
}

func (b *totaller) window(q WindowQuery) (Window, error) {
	l, now := b.remaining(), time.Now()
	w := Window{Syntax: b.syntax, Skipped: l.LeftOut.Skipped, Repeats: l.LeftOut.Repeats, History: b.history(l, now)}
	end := b.clock(l, w.History, now)
	w.History.To = min(w.History.To, end)
	switch {
	case q.At != nil && b.config.Replay.Speed > 0:
		end = min(end, *q.At)
	case q.At != nil:
		end = *q.At
	case q.Length == 0:
		end = w.History.To
	}
	w.Span = tally.Span{From: end - q.Length, To: end}.Since(l.Horizon)
	if q.Length == 0 {
		w.Span.From = min(w.History.From, end)
	}
	w.Volume, w.UnsureTagged = b.sum(w.Span), b.removedIn(w.Span).Unsure
	if q.Stories {
		w.Archived = b.archived(stories.Reach(w.Span).Since(l.Horizon))
	}
	if !q.Rising {
		return w, nil
	}
	w.Baseline = w.Before(w.Span.From)
	var err error
	w.Growth, err = b.crowd.Growth(w.Span, w.Baseline, q.Length)
	return w, err
}

func (b *totaller) archived(span tally.Span) (totals []stories.Total) {
	var posts int64
	b.each(span, func(minute int64, v Volume) bool {
		if v.Archived > 0 {
			posts += v.Archived
			totals = append(totals, stories.Total{Minute: minute, Posts: posts})
		}
		return true
	})
	return totals
}

func (b *totaller) timeline(q CurveQuery) (Timeline, error) {
	first := tally.Floor(q.Span.From, q.Step)
	line := Timeline{Volumes: make([]Volume, (tally.Ceil(q.Span.To, q.Step)-first)/q.Step)}
	var hour, posts, most int64
	b.each(q.Span, func(minute int64, v Volume) bool {
		at := &line.Volumes[(minute-first)/q.Step]
		*at = at.plus(v)
		if h := tally.Floor(minute, tally.Hour); h != hour {
			hour, posts = h, 0
		}
		if posts += v.Posts; posts > most {
			line.Busiest, most = new(hour), posts
		}
		return true
	})
	return line, nil
}

func (b *totaller) feed(struct{}) (Feed, error) {
	l, now := b.remaining(), time.Now()
	history := b.history(l, now)
	f := Feed{Syntax: b.syntax, Ledger: l, Now: b.clock(l, history, now), Rate: b.meter.rate(now)}
	if speed := b.config.Replay.Speed; speed > 0 && l.Posts > 0 {
		// Show the feed as far as it has been played.
		f.Ledger.Posts = b.sum(tally.Span{From: history.From, To: f.Now}).Posts
		f.Ledger.Newest, f.Rate = f.Now-1, 0
		if f.Now < history.To {
			f.Ledger.Arrived = now
			f.Rate = float64(b.sum(tally.Span{From: f.Now - 1, To: f.Now}).Posts) / 60 * speed
		}
	}
	return f, nil
}
