package bolts

import (
	"bytes"
	"math"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

// An expiry tells a shard to forget the minutes before one.
type expiry struct{ Shard, Before int64 }

// A counter is a task of the count bolt. It owns some of the shards.
type counter struct {
	config            *Config
	task              *core.Task
	moderation        *moderation
	mentions, samples *core.Table[[]byte]
	horizons          *core.State[int64] // the last expiry's Before
	shards            map[int]*tally.Shard
}

func (c *Config) countBolt(in Inputs) core.BoltSpec {
	return core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		moderation, err := c.openModeration(t)
		b := &counter{
			config: c, task: t, moderation: moderation,
			mentions: openBlocks(t, "mentions"), samples: openBlocks(t, "samples"),
			horizons: core.OpenState(t, core.StateSpec[int64]{Name: "horizon"}),
			shards:   map[int]*tally.Shard{},
		}
		b.resetShards()
		core.Serve(t, topQuery, b.top)
		core.Serve(t, sketchQuery, b.sketches)
		core.Serve(t, topicQuery, b.topic)
		core.Serve(t, hiddenQuery, b.hiddenAmong)
		core.Serve(t, decisionsQuery, moderation.decisions)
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
		return core.Bolt{Execute: execute, Save: moderation.save}, err
	}}
}

// resetShards gives the task its shards, with nothing derived from their logs.
func (b *counter) resetShards() {
	for shard := range tally.Shards {
		if b.task.SetKey(shard) {
			b.shards[shard] = tally.NewShard(logOf(b.task, b.mentions, shard).Without(b.moderation.removal))
		}
	}
}

func (b *counter) change(c Change) error {
	if b.moderation.applyRemoval(c) {
		b.resetShards()
	}
	return b.moderation.apply(c)
}

func (b *counter) add(d delta) error {
	if horizon, found := b.horizons.Get(); found && d.Minute < horizon {
		return nil
	}
	key, shard := minuteKey(d.Minute), b.shards[int(d.Shard)]
	b.mentions.Merge(key, d.Mentions)
	if len(d.Samples) > 0 {
		b.samples.Merge(key, d.Samples)
	}
	remaining := b.moderation.removal.Filter(d.Mentions)
	if len(remaining) == 0 {
		return nil
	}
	shard.Appended(d.Minute, remaining)
	if b.config.Serving && b.config.Replay.Speed == 0 {
		return shard.Follow()
	}
	return nil
}

func (b *counter) expire(e expiry) error {
	if err := b.shards[int(e.Shard)].Expired(e.Before); err != nil {
		return err
	}
	b.horizons.Set(e.Before)
	deleteBefore(b.mentions, e.Before)
	deleteBefore(b.samples, e.Before)
	return nil
}

func (b *counter) top(q TopQuery) ([]tally.Entry, error) {
	search := []byte(q.Search)
	return tally.Top(b.shards, q.Query, func(topic []byte) bool {
		text := topic
		if len(search) > 0 && q.Lower {
			text = bytes.ToLower(topic)
		}
		return bytes.Contains(text, search) && !b.moderation.hidden(string(topic))
	})
}

func (b *counter) sketches(q SketchQuery) (map[string]Sketch, error) {
	byShard := map[int][]string{}
	for _, topic := range q.Topics {
		if shard := tally.ShardOf(topic); b.shards[shard] != nil {
			byShard[shard] = append(byShard[shard], topic)
		}
	}
	sketches := map[string]Sketch{}
	for shard, topics := range byShard {
		sparks, err := b.shards[shard].Sparks(topics, q.Span, q.Latest, q.Steps)
		if err != nil {
			return nil, err
		}
		for i, topic := range topics {
			recent, err := b.recent(topic, q.Span, q.Samples)
			if err != nil {
				return nil, err
			}
			sketches[topic] = Sketch{sparks[i], recent}
		}
	}
	return sketches, nil
}

func (b *counter) recent(topic string, span tally.Span, n int) ([]tally.Sample, error) {
	leftOut := func(author string) bool {
		return b.moderation.muted(author) || b.moderation.removal.HasSampleAuthor(author)
	}
	return logOf(b.task, b.samples, tally.ShardOf(topic)).Recent(topic, span, n, leftOut)
}

func (b *counter) topic(q TopicQuery) (TopicState, error) {
	if b.moderation.hidden(q.Topic) {
		return TopicState{Entry: tally.Entry{Topic: q.Topic, Label: q.Topic}, Hidden: true}, nil
	}
	shard, topics := b.shards[tally.ShardOf(q.Topic)], []string{q.Topic}
	entries, err := shard.Count(topics, &tally.Query{Span: q.Span})
	if err != nil {
		return TopicState{}, err
	}
	state := TopicState{Entry: entries[0]}
	for _, span := range []tally.Span{q.Before, q.Span} {
		curves, err := shard.Log.Curves(topics, span, q.Step)
		if err != nil {
			return TopicState{}, err
		}
		state.Before, state.Curve = state.Curve, curves[0]
	}
	state.Recent, err = b.recent(q.Topic, q.Span, q.Samples)
	return state, err
}

func (b *counter) hiddenAmong(topics []string) (map[string]bool, error) {
	hidden := map[string]bool{}
	for _, topic := range topics {
		if b.moderation.hidden(topic) {
			hidden[topic] = true
		}
	}
	return hidden, nil
}

// never is before every minute.
const never = math.MinInt64 / 2

// allTime holds every minute.
var allTime = tally.Span{From: never, To: math.MaxInt64 / 2}
