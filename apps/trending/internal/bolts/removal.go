package bolts

import (
	"maps"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// removedPosts is what the removal takes from each minute's stored volume. It is
// memory derived from the posters, and is counted when it is next needed.
type removedPosts struct {
	minutes map[int64]tally.Removed // only those that lose posts; nil until counted
	stale   map[int64]bool          // the minutes that have grown since
}

// minus returns the volume that remains. Every removed post has an author.
func (v Volume) minus(r tally.Removed) Volume {
	return Volume{v.Posts - r.Posts, v.Tagged - r.Tagged, v.Authored - r.Posts, min(v.Archived, v.Posts-r.Posts), v.Retracted}
}

// resetDerived drops the memory that depends on who is removed.
func (b *totaller) resetDerived() {
	b.crowd = tally.NewCrowd(logOf(b.task, b.posters, everything).Without(b.moderation.removal))
	b.removed = removedPosts{stale: map[int64]bool{}}
}

// removedByMinute returns what the removal takes from each minute.
func (b *totaller) removedByMinute() map[int64]tally.Removed {
	if b.moderation.removal.Empty() {
		return nil
	}
	if b.removed.minutes == nil {
		b.removed.minutes = map[int64]tally.Removed{}
		for subkey, block := range b.posters.Scan("", "") {
			b.countRemoved(keyMinute(subkey), block)
		}
	}
	for minute := range b.removed.stale {
		block, _ := b.posters.Get(minuteKey(minute))
		b.countRemoved(minute, block)
	}
	clear(b.removed.stale)
	return b.removed.minutes
}

func (b *totaller) countRemoved(minute int64, posters []byte) {
	stored, _ := b.volumes.Get(minuteKey(minute))
	if removed := b.moderation.removal.Count(posters, stored.Tagged); removed.Posts > 0 {
		b.removed.minutes[minute] = removed
	}
}

// appended notes that a minute has grown, and whether by any removed post.
func (r *removedPosts) appended(minute int64, anyRemoved bool) {
	if _, known := r.minutes[minute]; r.minutes != nil && (known || anyRemoved) {
		r.stale[minute] = true
	}
}

// removedIn sums what the removal takes from a span.
func (b *totaller) removedIn(span tally.Span) (sum tally.Removed) {
	for minute, r := range b.removedByMinute() {
		if span.Holds(minute) {
			sum = tally.Removed{Posts: sum.Posts + r.Posts, Tagged: sum.Tagged + r.Tagged, Unsure: sum.Unsure + r.Unsure}
		}
	}
	return sum
}

// expireRemoved forgets the removed posts before a minute, and returns their number.
func (b *totaller) expireRemoved(before int64) int64 {
	posts := b.removedIn(tally.Span{From: never, To: before}).Posts
	maps.DeleteFunc(b.removed.minutes, func(minute int64, _ tally.Removed) bool { return minute < before })
	return posts
}

// remaining returns the ledger as answers see it, without the removed posts.
func (b *totaller) remaining() Ledger {
	l := b.read()
	l.Posts -= b.removedIn(allTime).Posts
	return l
}

// change applies a removal or a restore. The newest post that counts may then be
// another one, and the feed's clock starts again from it.
func (b *totaller) change(c Change) error {
	if !b.moderation.applyRemoval(c) {
		return nil
	}
	b.resetDerived()
	l := b.read()
	newest := max(never, l.Horizon-1)
	b.each(allTime.Since(l.Horizon), func(minute int64, _ Volume) bool {
		newest = minute
		return true
	})
	if newest != l.Newest {
		l.Newest, l.Advanced = newest, time.Now()
		b.expire(&l)
		b.ledger.Set(l)
	}
	return nil
}
