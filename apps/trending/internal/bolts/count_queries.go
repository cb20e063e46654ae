package bolts

import (
	"bytes"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

func (b *counter) serve() {
	t := b.task
	core.Serve(t, topQuery, b.top)
	core.Serve(t, previewQuery, b.previews)
	core.Serve(t, topicQuery, b.topic)
	core.Serve(t, hiddenQuery, b.hiddenAmong)
	core.Serve(t, shownQuery, func(s tally.Sample) (bool, error) { return b.shows(&s), nil })
	core.Serve(t, lookupQuery, b.lookUp)
	core.Serve(t, decisionsQuery, b.moderator.decisions)
	core.Serve(t, revisionQuery, func(struct{}) (int64, error) { return b.moderator.lists.Revision, nil })
	core.Serve(t, listsQuery, func(struct{}) (moderation.Lists, error) { return *b.moderator.lists, nil })
}

func (b *counter) top(q TopQuery) (r Ranking, err error) {
	shards, search := b.views.of(q.Segment).derived, []byte(q.Search)
	listed := func(topic []byte) bool {
		text := topic
		if len(search) > 0 && q.Lower {
			text = bytes.ToLower(topic)
		}
		return bytes.Contains(text, search) && !b.moderator.hidden(string(topic))
	}
	if r.Entries, err = tally.Top(shards, q.Query, listed); err != nil || !q.CountMatches {
		return r, err
	}
	r.Matches, err = tally.Listed(shards, q.Query, listed)
	return r, err
}

func (b *counter) previews(q PreviewQuery) (map[string]Preview, error) {
	view, byShard := b.views.of(q.Segment), map[int][]string{}
	for _, topic := range q.Topics {
		if shard := tally.ShardOf(topic); view.derived[shard] != nil {
			byShard[shard] = append(byShard[shard], topic)
		}
	}
	previews := map[string]Preview{}
	for shard, topics := range byShard {
		sparks, err := view.derived[shard].Sparks(topics, q.Span, q.Latest, q.Steps)
		if err != nil {
			return nil, err
		}
		for i, topic := range topics {
			recent, err := b.recent(topic, q.Span, q.Samples, view.filter)
			if err != nil {
				return nil, err
			}
			previews[topic] = Preview{sparks[i], recent}
		}
	}
	return previews, nil
}

func (b *counter) recent(topic string, span tally.Span, n int, filter *marks.Filter) ([]tally.Sample, error) {
	return b.samples.of(tally.ShardOf(topic)).Recent(topic, span, n, func(s *tally.Sample) bool {
		return (filter.KeepsAll() || filter.Keeps(marks.OfAuthor(s.Author), b.marker.ofSample(s))) && b.shows(s)
	})
}

// shows reports whether a post may be shown: its author is not muted, and it has no hidden topic.
func (b *counter) shows(s *tally.Sample) bool {
	m := b.moderator
	if !m.muted.Empty() && m.muted.HasPost(marks.OfAuthor(s.Author), b.marker.ofSample(s)) {
		return false
	}
	isHidden := func(t topics.Topic) bool { return m.hidden(t.Key) }
	return !m.hidesAny() || !slices.ContainsFunc(b.extractor.ExtractPost(s.Text, topics.Syntax(s.Rules), s.Tags), isHidden)
}

func (b *counter) topic(q TopicQuery) (TopicState, error) {
	if b.moderator.hidden(q.Topic) {
		return TopicState{Entry: tally.Entry{Topic: q.Topic, Label: q.Topic}, Hidden: true}, nil
	}
	view := b.views.of(q.Segment)
	shard, topics := view.derived[tally.ShardOf(q.Topic)], []string{q.Topic}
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
	if q.Samples == 0 {
		return state, nil
	}
	// Many people post only the tag and nothing else. Such posts are not a flood.
	bare, _ := b.marker.texter.Of(state.Entry.Label)
	if state.Flood, err = shard.Log.Flood(q.Topic, q.Span, bare); err != nil {
		return TopicState{}, err
	}
	state.Recent, err = b.recent(q.Topic, q.Span, q.Samples, view.filter)
	return state, err
}

func (b *counter) hiddenAmong(topics []string) (map[string]bool, error) {
	hidden := map[string]bool{}
	for _, topic := range topics {
		if b.moderator.hidden(topic) {
			hidden[topic] = true
		}
	}
	return hidden, nil
}

func (b *counter) lookUp(q LookupQuery) (Examples, error) {
	return q.run(b.samples, b.owned, b.moderator, func(minute int64, block []byte, visit func(*tally.Sample)) error {
		tally.EachSample(minute, block, func(_ string, s *tally.Sample, _ []byte) {
			s.Marks = b.marker.ofSample(s)
			visit(s)
		})
		return nil
	})
}
