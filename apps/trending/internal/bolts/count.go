package bolts

import (
	"errors"
	"math"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// An expiry tells a shard to delete everything before the minute Before.
type expiry struct{ Shard, Before int64 }

// A counter is a task of the count bolt. It owns some of the shards.
type counter struct {
	config            *Config
	task              *core.Task
	moderator         *moderator
	mentions, samples *blockLog
	horizons          *core.State[int64] // horizons holds the Before of each shard's last expiry.
	owned             []int
	views             views[map[int]*tally.Shard]
	eraser            *eraser
	extractor         *topics.Extractor
	marker            marker
}

func (c *Config) countBolt(in Inputs) core.BoltSpec {
	return core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		moderator, err := c.openModerator(t)
		b := &counter{
			config: c, task: t, moderator: moderator, owned: ownedShards(t), extractor: topics.New(c.Syntax, c.Keywords),
			mentions: c.openSplitLog(t, "mentions"), samples: c.openSplitLog(t, "samples"),
			horizons: core.OpenState(t, core.StateSpec[int64]{Name: "horizon"}),
		}
		b.views.derive = b.newShards
		b.views.reset(moderator.removed)
		samples := erasable{b.samples.table, func(_ int, minute int64, block []byte) ([]byte, error) {
			return b.keepSamples(minute, block, &moderator.unerased), nil
		}}
		mentions := erasable{b.mentions.table, func(_ int, _ int64, block []byte) ([]byte, error) { return tally.Keep(block, &moderator.unerased), nil }}
		// The eraser rewrites the samples first, since they hold the names and the texts.
		b.eraser = newEraser(t, samples, samples.byDay(b.samples.days), mentions, mentions.byDay(b.mentions.days))
		b.serve()
		add, expire, change := core.Each(t, b.add), core.Each(t, b.expire), core.Each(t, b.change)
		execute := func(tuple *core.Tuple) error {
			switch tuple.Source() {
			case Totals:
				return expire(tuple)
			case in.Changes:
				return change(tuple)
			}
			return add(tuple)
		}
		return core.Bolt{Execute: execute, Timer: b.eraser.step, Save: moderator.save}, err
	}}
}

// newShards returns the task's shards, with empty caches.
func (b *counter) newShards(filter *marks.Filter) map[int]*tally.Shard {
	shards := map[int]*tally.Shard{}
	for _, shard := range b.owned {
		shards[shard] = tally.NewShard(b.mentions.of(shard).Filtered(filter))
	}
	return shards
}

func (b *counter) change(c moderation.Change) error {
	if b.moderator.apply(c) {
		b.views.reset(b.moderator.removed)
	}
	if !c.Erase.IsEmpty() {
		b.eraser.start()
	}
	return nil
}

func (b *counter) add(d delta) error {
	if horizon, found := b.horizons.Get(); found && d.Minute < horizon {
		return nil
	}
	if err := b.append(d); err != nil || len(d.Retract) == 0 {
		return err
	}
	return b.retract(int(d.Shard), d.Minute, without(d.Retract))
}

// append stores a delta, without its erased posts. The delta may have been packed before the erasure.
func (b *counter) append(d delta) error {
	mentions := tally.Keep(d.Mentions, &b.moderator.unerased)
	if len(mentions) == 0 {
		return nil
	}
	b.mentions.append(d.Minute, mentions)
	if samples := b.keepSamples(d.Minute, d.Samples, &b.moderator.unerased); len(samples) > 0 {
		b.samples.append(d.Minute, samples)
	}
	counted := false
	for view := range b.views.each() {
		if kept := tally.Keep(mentions, view.filter); len(kept) > 0 {
			view.derived[int(d.Shard)].Appended(d.Minute, kept)
			counted = true
		}
	}
	if counted && b.config.Serving && b.config.Replay.Speed == 0 && d.Minute <= minuteOf(time.Now()) {
		return b.views.all.derived[int(d.Shard)].Follow(d.Minute)
	}
	return nil
}

// retract permanently deletes from a minute the posts that a filter does not keep.
func (b *counter) retract(shard int, minute int64, keep *marks.Filter) error {
	var gone []byte
	for block := range b.mentions.minute(minute) {
		_, others := tally.Split(block, keep)
		gone = append(gone, others...)
	}
	tellViews := func(event func(*tally.Shard, int64, []byte) error) error {
		for view := range b.views.each() {
			if err := event(view.derived[shard], minute, tally.Keep(gone, view.filter)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := tellViews((*tally.Shard).Retracting); err != nil {
		return err
	}
	return errors.Join(
		b.samples.rewrite(minute, func(block []byte) ([]byte, error) { return b.keepSamples(minute, block, keep), nil }),
		b.mentions.rewrite(minute, func(block []byte) ([]byte, error) { return tally.Keep(block, keep), nil }),
		tellViews((*tally.Shard).Retracted),
	)
}

func (b *counter) keepSamples(minute int64, block []byte, filter *marks.Filter) (kept []byte) {
	if filter.KeepsAll() {
		return block
	}
	tally.EachSample(minute, block, func(_ string, s *tally.Sample, record []byte) {
		if filter.Keeps(marks.OfAuthor(s.Author), b.marker.ofSample(s)) {
			kept = append(kept, record...)
		}
	})
	return kept
}

func (b *counter) expire(e expiry) error {
	for view := range b.views.each() {
		if err := view.derived[int(e.Shard)].Expired(e.Before); err != nil {
			return err
		}
	}
	b.horizons.Set(e.Before)
	b.mentions.deleteBefore(e.Before)
	b.samples.deleteBefore(e.Before)
	return nil
}

// never is a minute that is earlier than any real one.
const never = math.MinInt64 / 2

// AllTime holds every minute.
var AllTime = tally.Span{From: never, To: math.MaxInt64 / 2}
