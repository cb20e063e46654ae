package answers

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/drpc"
)

const (
	recentPosts   = 50
	relatedTopics = 12
)

// Topic describes one topic over time.
func (s *Service) Topic(r bolts.Reader, request api.TopicRequest) (api.TopicAnswer, error) {
	key := s.Key(request.Topic)
	if key == "" {
		return api.TopicAnswer{}, drpc.BadArgs(`topic: name one, as in {"topic": "news"}`)
	}
	w, step, err := s.windowAndStep(r, request.Window, request.At, request.Segment, request.Step, 120)
	if err != nil {
		return api.TopicAnswer{}, err
	}
	q := bolts.TopicQuery{Topic: key, Span: w.Span, Step: step, Segment: w.Segment}
	if request.Details {
		q.Before, q.Samples = w.Before(w.Span.From), recentPosts
	}
	state, err := s.findTopic(r, &q, request.Topic)
	if err != nil {
		return api.TopicAnswer{}, err
	}
	answer := api.TopicAnswer{
		Topic: q.Topic, Label: state.Entry.Label, From: timeOf(w.Span.From), To: timeOf(w.Span.To),
		Posts: state.Entry.Posts, Authors: state.Entry.Authors, Estimated: isEstimate(state.Entry.Authors),
		Hidden: state.Hidden, Step: 60 * step, Points: []api.TopicPoint{},
	}
	for _, p := range dense(state.Curve, w.Span, step) {
		answer.Points = append(answer.Points, api.TopicPoint{
			Time: timeOf(p.Start), Posts: p.Posts, Authors: p.Authors, Estimated: isEstimate(p.Authors), Observed: p.Voices,
		})
	}
	if !request.Details || state.Hidden {
		return answer, nil
	}
	if err := addExpected(r, w, q, state, answer.Points); err != nil {
		return api.TopicAnswer{}, err
	}
	for _, sample := range state.Recent {
		answer.Recent = append(answer.Recent, postOf(sample))
	}
	answer.Repeated = repeated(state.Recent)
	if answer.Flood, err = describeFlood(r, state.Flood); err != nil {
		return api.TopicAnswer{}, err
	}
	answer.Related, err = s.related(r, w.Syntax, key, state.Recent)
	return answer, err
}

// findTopic asks about a topic. Old-format state may have counted it under a former key. The former key is
// used if the caller typed exactly that key, as when it comes from a ranking, or if only that key has posts.
func (s *Service) findTopic(r bolts.Reader, q *bolts.TopicQuery, typed string) (bolts.TopicState, error) {
	state, err := r.Topic(*q)
	former := *q
	former.Topic = topics.New(s.Config.Syntax, s.Config.Keywords).FormerKey(typed)
	if err != nil || former.Topic == "" || state.Entry.Posts > 0 && typed != former.Topic {
		return state, err
	}
	formerState, err := r.Topic(former)
	if formerState.Entry.Posts > 0 {
		*q, state = former, formerState
	}
	return state, err
}

// dense gives a curve a point for every piece of its span.
func dense(curve []tally.Point, span tally.Span, step int64) (points []tally.Point) {
	for start := tally.Floor(span.From, step); start < span.To && span.Len() > 0; start += step {
		point := tally.Point{Start: start}
		if len(curve) > 0 && curve[0].Start == start {
			point, curve = curve[0], curve[1:]
		}
		points = append(points, point)
	}
	return points
}

// addExpected sets each point's Expected, as a ranking by rising would if that point were its window.
func addExpected(r bolts.Reader, w bolts.Window, q bolts.TopicQuery, state bolts.TopicState, points []api.TopicPoint) error {
	var crowd []int64
	for _, span := range []tally.Span{q.Before, q.Span} {
		part, err := r.Crowd(bolts.CurveQuery{Span: span, Step: q.Step, Segment: q.Segment})
		if err != nil {
			return err
		}
		crowd = append(crowd, part...)
	}
	pieces := append(dense(state.Before, q.Before, q.Step), dense(state.Curve, q.Span, q.Step)...)
	var usual, usualCrowd, activePieces int64
	add := func(i int, sign int64) {
		usual += sign * pieces[i].Voices
		usualCrowd += sign * crowd[i]
		activePieces += sign * min(1, crowd[i])
	}
	oldest := 0
	for i, piece := range pieces {
		for ; pieces[oldest].Start+q.Step <= piece.Start-tally.Week; oldest++ {
			add(oldest, -1)
		}
		if at := i - (len(pieces) - len(points)); at >= 0 && usualCrowd > 0 {
			baseline := w.Before(max(piece.Start, q.Span.From))
			growth := tally.NewGrowth(crowd[i], usualCrowd, activePieces, baseline, q.Step)
			points[at].Expected = new(round(growth.Scale(piece.Voices) * float64(usual)))
		}
		add(i, +1)
	}
	return nil
}

func (s *Service) related(r bolts.Reader, syntax topics.Syntax, key string, samples []tally.Sample) ([]api.Related, error) {
	// Old-format samples do not record their platform. Weibo's and Twitter's rules can be detected from a
	// post's text, but the rules of other platforms cannot.
	rules := topics.Syntax(s.About.Syntax)
	if rules == topics.Weibo || rules == topics.Hashtag {
		rules = ""
	}
	extractor, found := topics.New(syntax, s.Config.Keywords), map[string]api.Related{}
	for _, sample := range samples {
		for _, t := range extractor.ExtractPost(sample.Text, cmp.Or(topics.Syntax(sample.Rules), rules), sample.Tags) {
			found[t.Key] = api.Related{Topic: t.Key, Label: t.Label, Posts: found[t.Key].Posts + 1}
		}
	}
	hidden, err := r.Hidden(slices.Collect(maps.Keys(found)))
	maps.DeleteFunc(found, func(topic string, _ api.Related) bool { return topic == key || hidden[topic] })
	return commonest(found, relatedTopics), err
}

func commonest(found map[string]api.Related, n int) []api.Related {
	list := slices.SortedFunc(maps.Values(found), func(a, b api.Related) int {
		return cmp.Or(b.Posts-a.Posts, strings.Compare(a.Topic, b.Topic))
	})
	return list[:min(len(list), n)]
}

// postOf converts a sample to a post. It computes the marks if they were not stored, as in old-format state or
// in a run that nobody moderates.
func postOf(s tally.Sample) api.Post {
	own, text := cmp.Or(s.Marks.Post(), marks.OfPost(s.ID, s.Author, s.Text, s.Unix)), s.Marks.Text()
	if own != marks.OfID(s.ID) {
		s.ID = "" // The post has no id, or only the start of a long id is stored.
	}
	if text == 0 {
		text, _ = new(marks.Texter).Of(s.Text)
	}
	return api.Post{
		ID: own.Name(s.ID), Time: time.Unix(s.Unix, 0).UTC(), Author: marks.OfAuthor(s.Author).Name(s.Author), Name: s.Name,
		Text: s.Text, Repost: s.Repost, Copy: text.Name(""),
	}
}

// variation matches what tends to differ between copies of a text: links, mentions, spacing and punctuation.
var variation = regexp.MustCompile(`https?://\S+|@\w+|[^\pL\pN]`)

// largestGroup returns the samples that share the commonest text.
func largestGroup(samples []tally.Sample) (largest []tally.Sample) {
	groups := map[string][]tally.Sample{}
	for _, s := range samples {
		text := strings.ToLower(variation.ReplaceAllString(s.Text, ""))
		groups[text] = append(groups[text], s)
		if len(groups[text]) > len(largest) {
			largest = groups[text]
		}
	}
	return largest
}

func originals(samples []tally.Sample) []tally.Sample {
	return slices.DeleteFunc(slices.Clone(samples), func(s tally.Sample) bool { return s.Repost })
}

func repeated(samples []tally.Sample) *api.Repeated {
	group := largestGroup(originals(samples))
	if len(group) < 2 {
		return nil
	}
	authors := map[string]bool{}
	for _, s := range group {
		authors[s.Author] = true
	}
	delete(authors, "")
	return &api.Repeated{Text: group[0].Text, Posts: len(group), Authors: len(authors)}
}

// typical picks the post of median length, and an original if there is one.
func typical(samples []tally.Sample) *api.Post {
	if own := originals(samples); len(own) > 0 {
		samples = own
	}
	if len(samples) == 0 {
		return nil
	}
	slices.SortStableFunc(samples, func(a, b tally.Sample) int { return len(a.Text) - len(b.Text) })
	return new(postOf(samples[len(samples)/2]))
}
