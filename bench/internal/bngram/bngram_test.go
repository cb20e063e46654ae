package bngram

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/bench/internal/breakouts"
)

func TestList(t *testing.T) {
	// The warm-up's commonest term is "the". The last hour is the slot, and the two before it the history.
	hours := [][]string{
		{strings.Repeat("the ", 9)}, {"rain"}, {"rain", "rain"}, {"rain", "rain", "rain", "rain"},
		{"the Clutha fire", "a Clutha fire", "poor Clutha", "the rain", "more rain"},
		{"later fire"},
	}
	start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	var posts []breakouts.Post
	for hour, texts := range hours {
		for _, text := range texts {
			posts = append(posts, breakouts.Post{Time: start.Add(time.Duration(hour) * time.Hour), Text: text})
		}
	}
	s := Settings{Slot: time.Hour, History: 2, Shortest: 1, Longest: 2, StopWords: 1, Boost: 1.5, Grams: 10, Similarity: 0.5}
	got := newIndex(posts, false).list(s, start.Add(5*time.Hour))
	want := []breakouts.Listing{
		{Title: "clutha", Score: 1.5 * 4, Samples: []string{"a Clutha fire", "the Clutha fire", "poor Clutha"}},
		{Title: "rain", Score: 3 / (math.Log(3+1) + 1), Samples: []string{"more rain", "the rain"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSearchFindsAFloor(t *testing.T) {
	// Two posts of each hour share a word by chance. An event has ten posts in its first five minutes.
	start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	event := breakouts.Event{Name: "fire", Start: start.Add(5 * time.Hour), Minutes: 90}
	f := &breakouts.Feed{}
	for hour := range 7 {
		for i := range 12 {
			p := breakouts.Post{Time: start.Add(time.Duration(hour)*time.Hour + time.Duration(i)*time.Second)}
			if i < 2 {
				p.Text = fmt.Sprintf("chance%d, own%dx%d", hour, hour, i)
			} else if hour == 5 {
				p.Text = fmt.Sprintf("fire, own%d", i)
				event.Posts = append(event.Posts, len(f.Posts))
			}
			f.Posts = append(f.Posts, p)
		}
	}
	f.Events = append(f.Events, event)
	for extended, precision := range map[bool]float64{false: 100.0 / 3, true: 100} {
		best, err := Search(f, extended)
		if r := best.Result; err != nil || r.Precision() != precision || r.Recall() != 100 || r.Delay() != 5 {
			t.Errorf("got %+v, %v; want a precision of %g", best, err, precision)
		}
	}
}

func TestClusterByGroupAverage(t *testing.T) {
	// The third is half like the second and not like the first, so a quarter like both.
	bursts := []burst{{gram: 0, posts: []int{1, 2}}, {gram: 1, posts: []int{1, 2, 3}}, {gram: 2, posts: []int{3, 4}}}
	for least, want := range map[float64][][]burst{0.25: {bursts}, 0.3: {bursts[:2], bursts[2:]}} {
		if got := cluster(bursts, least); !reflect.DeepEqual(got, want) {
			t.Errorf("from %g: got %v, want %v", least, got, want)
		}
	}
}
