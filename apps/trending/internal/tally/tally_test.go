package tally

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

type dated struct {
	Mention
	minute int64
}

// A world holds the same mentions in shards and in a plain list.
type world struct {
	shards map[int]*Shard
	logs   [Shards]map[int64][]byte
	all    []dated
}

func newWorld() *world {
	w := &world{shards: map[int]*Shard{}}
	for i := range Shards {
		w.logs[i] = map[int64][]byte{}
		w.shards[i] = NewShard(func(span Span, visit func(int64, []byte)) error {
			for _, minute := range slices.Sorted(maps.Keys(w.logs[i])) {
				if span.Holds(minute) {
					visit(minute, w.logs[i][minute])
				}
			}
			return nil
		})
	}
	return w
}

func (w *world) add(t *testing.T, m dated) {
	i, block := ShardOf(m.Topic), m.Append(nil)
	w.all = append(w.all, m)
	w.logs[i][m.minute] = append(w.logs[i][m.minute], block...)
	w.shards[i].Appended(m.minute, block)
	w.shards[i].unseen += followBytes / 8 // as if the feed were large
	if err := w.shards[i].Follow(m.minute); err != nil {
		t.Fatal(err)
	}
}

// retract takes out the mentions that have the minute, the shard and the first mark of one.
func (w *world) retract(t *testing.T, one dated) {
	i := ShardOf(one.Topic)
	w.all = slices.DeleteFunc(w.all, func(m dated) bool {
		return m.minute == one.minute && ShardOf(m.Topic) == i && m.Marks.Post() == one.Marks.Post()
	})
	kept, gone := Split(w.logs[i][one.minute], &marks.Filter{Removed: marks.NewSet(one.Marks.Post())})
	err := w.shards[i].Retracting(one.minute, gone)
	w.logs[i][one.minute] = kept
	if err := errors.Join(err, w.shards[i].Retracted(one.minute, gone)); err != nil {
		t.Fatal(err)
	}
}

func (w *world) expire(t *testing.T, before int64) {
	w.all = slices.DeleteFunc(w.all, func(m dated) bool { return m.minute < before })
	for i, s := range w.shards {
		if err := s.Expired(before); err != nil {
			t.Fatal(err)
		}
		maps.DeleteFunc(w.logs[i], func(minute int64, _ []byte) bool { return minute < before })
	}
}

func plainCounts(mentions []dated) Counts {
	authors := map[uint64]bool{}
	for _, m := range mentions {
		if m.Author != 0 {
			authors[m.Author] = true
		}
	}
	return Counts{Posts: int64(len(mentions)), Authors: int64(len(authors)), Voices: plainVoices(mentions)}
}

func plainLabel(mentions []dated) string {
	uses := map[string]int{}
	for _, m := range mentions {
		uses[m.Label]++
	}
	labels := slices.Sorted(maps.Keys(uses))
	sort.SliceStable(labels, func(i, j int) bool { return uses[labels[i]] > uses[labels[j]] })
	return labels[0]
}

// fullSort is a naive version of Top.
func (w *world) fullSort(q Query, hidden string) []Entry {
	inSpan, before := map[string][]dated{}, map[string]map[int64][]dated{}
	for _, m := range w.all {
		if q.Span.Holds(m.minute) && m.Topic != hidden {
			inSpan[m.Topic] = append(inSpan[m.Topic], m)
		}
		if q.Baseline.Holds(m.minute) {
			if before[m.Topic] == nil {
				before[m.Topic] = map[int64][]dated{}
			}
			piece := Floor(m.minute, q.Length)
			before[m.Topic][piece] = append(before[m.Topic][piece], m)
		}
	}
	var entries []Entry
	for _, topic := range slices.Sorted(maps.Keys(inSpan)) {
		e := Entry{Topic: topic, Label: plainLabel(inSpan[topic]), Counts: plainCounts(inSpan[topic])}
		switch q.By {
		case ByPosts:
			e.Score, e.Voices = float64(e.Posts), 0
		case ByAuthors:
			e.Score, e.Voices = float64(e.Authors), 0
		case ByRising:
			for _, piece := range before[topic] {
				e.Usual += plainCounts(piece).Voices
			}
			scale := q.Growth.Scale(e.Voices)
			e.Expected = scale * float64(e.Usual)
			e.Score = Score(e.Voices, e.Expected, scale)
			if e.Score < MinScore || e.Voices < q.MinVoices {
				continue
			}
		}
		entries = append(entries, e)
	}
	sort.SliceStable(entries, func(i, j int) bool { return entries[i].Score > entries[j].Score })
	return entries[:min(q.N, len(entries))]
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomMention(r *rand.Rand, now int64) dated {
	topic := fmt.Sprint("topic", r.IntN(1+r.IntN(1+r.IntN(400))))
	m := dated{Mention{Topic: topic, Author: r.Uint64N(40) << 41, Stuffed: r.IntN(10) == 0}, now - r.Int64N(20)}
	m.Origin, m.Marks = randomOrigin(r), marks.List(marks.Append(nil, marks.Mark(1+r.Uint64N(9))))
	m.Label = pick(r, topic, topic, strings.ToUpper(topic), "T"+topic[1:])
	if r.IntN(300) == 0 {
		m.minute -= r.Int64N(2 * Day)
	}
	return m
}

func randomQuery(r *rand.Rand, now int64) Query {
	q := Query{N: pick(r, 1, 3, 10, 1000), By: pick(r, ByPosts, ByAuthors, ByRising), Latest: r.IntN(3) > 0}
	q.Length = pick[int64](r, 5, 7, Hour, Hour, 200, Day, Week)
	if !q.Latest {
		now -= r.Int64N(300)
	}
	q.Span = Span{now + 1 - q.Length, now + 1}
	if q.By == ByRising {
		q.Baseline = Span{q.Span.From - Day, q.Span.From}
		q.MinVoices = pick[int64](r, 1, 3)
		// Some of these are surges, in which the scale differs from topic to topic.
		q.Growth = Growth{Crowd: pick[int64](r, 10, 40), UsualCrowd: pick[int64](r, 20, 500, 5000), Pieces: pick(r, 1.0, 24, 500)}
	}
	return q
}

// Queries come between appends, retractions and expiries, so that they meet every state of
// the caches. Time starts before the epoch and passes it.
func TestTopEqualsAFullSort(t *testing.T) {
	for seed := range uint64(2) {
		r := rand.New(rand.NewPCG(seed, 0))
		w, now, listed := newWorld(), int64(-Day), 0
		for step := range 300 {
			now += pick[int64](r, 0, 1, 2, 5, 15, 45)
			for range r.IntN(60) {
				w.add(t, randomMention(r, now))
			}
			for i := r.IntN(8); i > 0 && len(w.all) > 0; i-- {
				w.retract(t, pick(r, w.all[len(w.all)*r.IntN(2)*9/10:]...))
			}
			if r.IntN(40) == 0 {
				w.expire(t, now-r.Int64N(2*Day))
			}
			q, hidden := randomQuery(r, now), pick(r, "", "topic0")
			got, err := Top(w.shards, q, func(topic []byte) bool { return string(topic) != hidden })
			if want := w.fullSort(q, hidden); err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d, %+v: %v\n got %v\nwant %v", seed, step, q, err, got, want)
			}
			listed += len(got)
		}
		if listed < 1000 {
			t.Errorf("seed %d compared only %d entries", seed, listed)
		}
	}
}

// Here authors are estimates, and still the order of arrival must not show.
func TestShuffledInputGivesTheSameRanking(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 0))
	var mentions []dated
	for range 30_000 {
		topic := fmt.Sprint("topic", r.IntN(1+r.IntN(20)))
		mentions = append(mentions, dated{Mention{Topic: topic, Label: topic, Author: 1 + r.Uint64N(1<<48-1)}, r.Int64N(150)})
	}
	var first []Entry
	for round := range 3 {
		r.Shuffle(len(mentions), func(i, j int) { mentions[i], mentions[j] = mentions[j], mentions[i] })
		w := newWorld()
		for _, m := range mentions {
			w.add(t, m)
		}
		got, err := Top(w.shards, Query{N: 10, By: ByAuthors, Span: Span{7, 150}, Latest: round > 0}, func([]byte) bool { return true })
		if err != nil || len(got) != 10 {
			t.Fatal(got, err)
		}
		if round == 0 {
			first = got
		} else if !slices.Equal(got, first) {
			t.Fatalf("got %v\nfirst %v", got, first)
		}
	}
}

func TestCurvesCountAuthorsPerStep(t *testing.T) {
	w := newWorld()
	for _, minute := range []int64{3, 4, 9, 10, 31, 40} {
		w.add(t, dated{Mention{Topic: "a", Label: "a", Author: 1}, minute})
	}
	got, err := w.shards[ShardOf("a")].Log.Curves([]string{"absent", "a"}, Span{4, 40}, 10)
	want := [][]Point{nil, {{0, Counts{2, 1, 1}}, {10, Counts{1, 1, 1}}, {30, Counts{1, 1, 1}}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestSparksAreTheSameFromTopicCachesAndFromTheLog(t *testing.T) {
	w := newWorld()
	for _, minute := range []int64{2, 3, 4, 9, 10, 11} {
		w.add(t, dated{Mention{Topic: "a", Label: "a"}, minute})
	}
	for _, latest := range []bool{false, true} {
		got, err := w.shards[ShardOf("a")].Sparks([]string{"a"}, Span{3, 11}, latest, 3)
		if want := [][]int64{{2, 0, 2}}; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("latest %v: got %v, %v; want %v", latest, got, err, want)
		}
	}
}

func TestCrowdCurveFollowsItsLog(t *testing.T) {
	r, w := rand.New(rand.NewPCG(3, 0)), newWorld()
	crowd := NewCrowd(w.shards[ShardOf("")].Log)
	for range 500 {
		m := dated{Mention{Author: r.Uint64N(5), Origin: randomOrigin(r)}, r.Int64N(200) - 100}
		w.add(t, m)
		crowd.Changed(m.minute)
		if r.IntN(100) == 0 {
			w.expire(t, m.minute)
			crowd.Expired(m.minute)
		}
		span, step := Span{-r.Int64N(120), 1 + r.Int64N(120)}, 5+r.Int64N(crowdSteps+1)
		var want []int64
		for start := Floor(span.From, step); start < span.To; start += step {
			piece := slices.DeleteFunc(slices.Clone(w.all), func(m dated) bool { return !span.Holds(m.minute) || Floor(m.minute, step) != start })
			want = append(want, plainCounts(piece).Voices)
		}
		if got, err := crowd.Curve(span, step); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v by %d: got %v, %v; want %v", span, step, got, err, want)
		}
	}
}

func TestScoreIsMonotonic(t *testing.T) {
	for _, expected := range []float64{0, 0.3, 5, 80, 1e4} {
		for observed := int64(expected) + 2; observed < 50_000; observed += 1 + observed/50 {
			score := Score(observed, expected, 0)
			if score <= Score(observed-1, expected, 0) || score <= Score(observed, expected+0.25, 0) {
				t.Fatalf("Score(%d, %g) = %g is out of order", observed, expected, score)
			}
		}
	}
}

func TestNewTopicOutranksAPerennialsSwing(t *testing.T) {
	if fresh, perennial := Score(8, 0, 0.1), Score(13_000, 10_000, 0.1); fresh <= perennial {
		t.Errorf("new topic scores %g, perennial %g", fresh, perennial)
	}
}
