package bolts

import (
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// Replay plays a finite feed as if it were live. The posts are counted at once,
// in whatever order they come. Answers include only the posts before a moving clock.
type Replay struct {
	Speed float64 // Speed is zero if there is no replay.
	// Began is when the replay started. The task's own start would not do, because a rollback or a move
	// changes it.
	Began time.Time
	From  *int64 // From is the minute at which the replay starts, or nil for the default.
}

func minuteOf(t time.Time) int64 { return tally.MinuteOf(t.Unix()) }

// advance records that a post of the given minute has arrived. A post that is dated after the current minute
// moves neither the windows nor the horizon, because anybody can send such a post.
func (b *totaller) advance(l *Ledger, minute int64, now time.Time) {
	const skew = 5 // A post may be dated this many minutes ahead without a warning.
	current := minuteOf(now)
	if minute > current {
		if b.config.Serving && minute > current+skew && l.Ahead <= current+skew {
			b.task.Logger().Warn("a post is dated ahead of the clock, and waits for its time", "time", time.Unix(60*minute, 0).UTC())
		}
		l.Ahead = max(l.Ahead, minute)
		return
	}
	// This can happen with old-format state, or if the clock was set back.
	if l.Newest > current {
		l.Ahead = max(l.Ahead, l.Newest)
		l.Newest = b.newest(*l, now)
	}
	if minute >= l.Newest {
		l.Newest, l.Advanced = minute, now
	}
	b.expire(l)
}

// newest returns the minute of the newest post that counts and is not dated in the future.
func (b *totaller) newest(l Ledger, now time.Time) int64 {
	return b.all().newest(tally.Span{From: l.Horizon, To: minuteOf(now) + 1})
}

// ahead counts the posts that are dated after the current minute.
func ahead(totals *filteredTotals, now time.Time) int64 {
	return totals.sumMinutes(AllTime.Since(minuteOf(now) + 1)).Posts
}

// clock returns the minute at which windows end by default. It is never
// after the end of the current minute.
func (b *totaller) clock(l Ledger, history tally.Span, now time.Time) int64 {
	switch replay := b.config.Replay; {
	case l.isEmpty():
		return history.To
	case replay.Speed > 0:
		played := min(max(0, now.Sub(replay.Began)).Minutes()*replay.Speed, 1<<40)
		return min(b.replayStart(history)+int64(played), history.To)
	case b.config.Endless && !b.config.StillClock:
		// The clock also runs while a feed is silent, so that its topics go stale. It runs from the newest
		// post's time, since that post may be dated long ago.
		return min(history.To+max(0, int64(now.Sub(l.Advanced)/time.Minute)), minuteOf(now)+1)
	}
	return history.To
}

// replayStart returns the minute at which a replay starts. By default it skips the first hundredth of the
// posts, because an export often starts with a few posts that are months older than the rest.
func (b *totaller) replayStart(history tally.Span) (start int64) {
	if from := b.config.Replay.From; from != nil {
		return *from
	}
	left := b.all().sum(history).Posts / 100
	b.all().each(history, func(minute int64, v Volume) bool {
		start, left = minute+1, left-v.Posts
		return left >= 0
	})
	return start
}

// A meter measures the rate of posts over the last few whole seconds.
type meter [6]struct{ second, posts int64 }

func (m *meter) add(now time.Time, posts int64) {
	slot := &m[now.Unix()%int64(len(m))]
	if slot.second != now.Unix() {
		slot.second, slot.posts = now.Unix(), 0
	}
	slot.posts += posts
}

func (m *meter) rate(now time.Time) float64 {
	var posts int64
	for _, slot := range m {
		if age := now.Unix() - slot.second; 0 < age && age < int64(len(m)) {
			posts += slot.posts
		}
	}
	return float64(posts) / float64(len(m)-1)
}
