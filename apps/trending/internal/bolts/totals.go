package bolts

import (
	"slices"
	"strconv"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// A Ledger is what is known of the feed as a whole.
type Ledger struct {
	// Posts counts all posts, including the expired ones. The stored value also includes the removed and the
	// erased posts that have not expired.
	Posts   int64
	LeftOut LeftOut
	// Newest is the minute of the newest post that is not removed, and was not ahead
	// of the clock when it came. Ahead is the latest minute of the posts that were ahead.
	Newest, Ahead int64
	Arrived       time.Time // Arrived is when a post last came.
	// Advanced is when a post of the newest minute last arrived. It is separate from Arrived, because an older
	// post must not turn the clock of a silent feed back.
	Advanced time.Time
	// Answers leave out the minutes before Horizon, which follows Newest and
	// never moves back. Their state is deleted later, in larger steps: everything before Swept is deleted. So
	// no answer depends on when a post arrived.
	Horizon, Swept int64
}

// A totaller is the one task of the totals bolt.
type totaller struct {
	config  *Config
	task    *core.Task
	ledger  *core.State[Ledger]
	volumes volumeTable
	daily   dailyTotals
	// posters has a record for each post. It holds only hashes, so an erasure need not rewrite it.
	posters   *blockLog
	receipts  *core.Table[int] // receipts holds the number of repeats in each recent call.
	moderator *moderator
	views     views[*filteredTotals]
	segments  *segmentList
	audit     *auditLog
	expiries  *core.Out[expiry]
	syntax    topics.Syntax
	meter     meter
	progress  progressCounter
}

// everything is the key of the global grouping.
var everything = core.Values{}

// receiptTTL is longer than any call lasts.
const receiptTTL = time.Hour

func (c *Config) totalsBolt(in Inputs) core.BoltSpec {
	return core.BoltSpec{
		Streams: []core.Stream{core.StreamOf[expiry](expiryStream)},
		Keyed:   true,
		Open: func(t *core.Task) (core.Bolt, error) {
			moderator, err := c.openModerator(t)
			syntax, save := c.syntax(t, moderator.save)
			b := &totaller{
				config: c, task: t, syntax: syntax, moderator: moderator, segments: c.openSegmentList(t), audit: openAuditLog(t),
				ledger:   core.OpenState(t, core.StateSpec[Ledger]{Name: "ledger"}),
				volumes:  openVolumeTable(t),
				posters:  c.openSplitLog(t, "posters"),
				receipts: core.OpenTable(t, core.StateSpec[int]{Name: "receipts", TTL: receiptTTL}),
				expiries: core.Output[expiry](t, expiryStream),
				progress: progressCounter{task: t, opened: time.Now()},
			}
			b.daily.volumes = b.volumes
			b.views.derive = b.newFiltered
			b.views.reset(moderator.removed)
			b.serve()
			change := core.Each(t, b.change)
			byStream := map[string]func(*core.Tuple) error{
				volumeStream: core.Each(t, b.add), leftOutStream: core.Each(t, b.leaveOut),
				segmentStream: core.Each(t, b.segments.add), repeatStream: core.Each(t, b.repeated),
			}
			passBarrier := func(checkpoint uint64) (map[string][]byte, error) {
				b.progress.saves++
				return save(checkpoint)
			}
			return core.Bolt{Save: passBarrier, Execute: func(tuple *core.Tuple) error {
				if tuple.Source() == in.Changes {
					return change(tuple)
				}
				return byStream[tuple.Stream()](tuple)
			}}, err
		},
	}
}

// all returns the totals of the posts that are not removed.
func (b *totaller) all() *filteredTotals { return b.views.all.derived }

func (b *totaller) read() Ledger {
	if l, found := b.ledger.Get(); found {
		return l
	}
	b.daily.startEmpty() // No volume is stored yet, since the ledger is written with the first one.
	return Ledger{Newest: never, Ahead: never, Horizon: never, Swept: never}
}

func (b *totaller) add(v volume) (err error) {
	b.progress.changed()
	l, now := b.read(), time.Now()
	if v.Posts > 0 {
		b.append(&l, v, now)
	}
	if len(v.Retract) > 0 && v.Minute >= l.Swept {
		err = b.retract(&l, v, now)
	}
	b.ledger.Set(l)
	return err
}

func (b *totaller) append(l *Ledger, v volume, now time.Time) {
	remaining := v.Posts
	if filter := b.views.all.filter; !filter.KeepsAll() {
		remaining -= tally.CountLeftOut(slices.Values([][]byte{v.Crowd}), v.Tagged, filter).Posts
	}
	if remaining > 0 {
		l.Arrived = now
		b.meter.add(now, remaining)
		b.advance(l, v.Minute, now)
	}
	if v.Minute < l.Swept {
		l.Posts += remaining
		return
	}
	l.Posts += v.Posts
	added := Volume{Posts: v.Posts, Tagged: v.Tagged, Authored: v.Authored, Archived: v.Archived}
	if b.config.KeepSamples {
		added.Marked = v.Posts
	}
	byDay := b.posters.append(v.Minute, v.Crowd)
	b.volumes.add(v.Minute, added, byDay)
	b.daily.added(v.Minute, added)
	b.changed(v.Minute)
}

// retract takes the posts of edits and deletions out of a minute.
func (b *totaller) retract(l *Ledger, v volume, now time.Time) error {
	stored, keep := b.volumes.get(v.Minute), without(v.Retract)
	gone := tally.CountLeftOut(b.posters.minute(v.Minute), stored.Tagged, keep)
	if gone.Posts == 0 {
		return nil
	}
	stored.Retracted += gone.Posts
	b.volumes.set(v.Minute, stored.minus(gone))
	b.daily.replaced(v.Minute)
	err := b.posters.rewrite(v.Minute, func(block []byte) ([]byte, error) { return tally.Keep(block, keep), nil })
	b.changed(v.Minute)
	l.Posts -= gone.Posts
	if v.Minute == l.Newest {
		l.Newest = b.newest(*l, now)
	}
	return err
}

func (b *totaller) changed(minute int64) {
	for view := range b.views.each() {
		view.derived.changed(minute)
	}
}

// expire moves the horizon to follow the newest post, and deletes expired state when enough has built up.
func (b *totaller) expire(l *Ledger) {
	retention := b.config.Retention
	if retention == 0 {
		return
	}
	l.Horizon = max(l.Horizon, l.Newest+1-retention)
	if l.Horizon > l.Swept+retention/32 {
		l.Swept = l.Horizon
		l.Posts -= b.all().leftOutOf(tally.Span{From: never, To: l.Swept}).Posts
		b.sweep(l.Swept)
	}
}

func (b *totaller) sweep(before int64) {
	b.volumes.deleteBefore(before)
	b.daily.forget()
	b.posters.deleteBefore(before)
	b.segments.expire(before)
	for view := range b.views.each() {
		view.derived.expired(before)
	}
	for shard := range int64(tally.Shards) {
		b.expiries.Emit(expiry{shard, before})
	}
}

// change logs a change, and applies what it removes or restores. The newest post that
// counts may then be a different post, and the feed's clock starts again from it.
func (b *totaller) change(c moderation.Change) error {
	if c.IsEmpty() {
		return nil
	}
	b.progress.changed()
	recount := b.moderator.apply(c.OfPosts())
	if err := b.audit.add(c, b.moderator.lists.ErasedBy(c)); err != nil || !recount {
		return err
	}
	b.views.reset(b.moderator.removed)
	l, now := b.read(), time.Now()
	l.Ahead = b.all().newest(tally.Span{From: minuteOf(now) + 1, To: minuteOf(now) + 2*tally.Day})
	if l.Ahead <= minuteOf(now) {
		l.Ahead = never
	}
	if newest := b.newest(l, now); newest != l.Newest {
		l.Newest, l.Advanced = newest, now
		b.expire(&l)
	}
	b.ledger.Set(l)
	return nil
}

func (b *totaller) leaveOut(more LeftOut) error {
	l := b.read()
	if b.config.Serving {
		room := keptFaults - len(l.LeftOut.Faults)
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

func (b *totaller) repeated(r repeat) error {
	repeats, _ := b.repeatsOf(r.Call)
	b.receipts.Set(strconv.FormatInt(r.Call, 36), repeats+1)
	return nil
}

func (b *totaller) repeatsOf(call int64) (int, error) {
	repeats, _ := b.receipts.Get(strconv.FormatInt(call, 36))
	return repeats, nil
}
