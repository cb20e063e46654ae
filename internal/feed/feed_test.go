package feed

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"strings"
	"testing"
	"time"
)

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func tagsOf(p Post) []string { return strings.Split(strings.ToLower(p.Text), " #")[1:] }

func TestJSONReadsBack(t *testing.T) {
	for r := New(Config{Seed: 1, Start: start, Rate: 0.2, Stories: true}).Read(Position{}); r.Peek().Before(start.Add(24 * time.Hour)); {
		var got Post
		if post := r.Next(); json.Unmarshal(post.AppendJSON(nil), &got) != nil || got != post {
			t.Fatalf("got %v, want %v", got, post)
		}
	}
}

func TestReadingResumesAnywhere(t *testing.T) {
	cfg := Config{Seed: 1, Start: start, Rate: 0.1, Stories: true}
	whole, ids, last := New(cfg).Read(Position{}), map[string]bool{}, start
	for range 300 {
		saved, err := json.Marshal(whole.Position())
		var pos Position
		if err != nil || json.Unmarshal(saved, &pos) != nil {
			t.Fatalf("position %v does not survive saving", whole.Position())
		}
		post := whole.Next()
		if got := New(cfg).Read(pos).Next(); got != post {
			t.Fatalf("resumed at %v: got %v, want %v", pos, got, post)
		}
		if got := New(cfg).Read(New(cfg).Seek(post.Time)).Peek(); !got.Equal(post.Time) {
			t.Fatalf("sought %v, found %v", post.Time, got)
		}
		if post.Time.Before(last) || ids[post.ID] {
			t.Fatalf("%v is out of order or repeats an id", post)
		}
		last, ids[post.ID] = post.Time, true
	}
	if New(cfg).Read(Position{}).Next() == New(Config{Seed: 2, Start: start, Rate: 0.1, Stories: true}).Read(Position{}).Next() {
		t.Error("the seed changes nothing")
	}
}

func TestADayHasItsRhythmBurstsAndSpam(t *testing.T) {
	f, end := New(Config{Seed: 3, Start: start}), start.Add(24*time.Hour)
	var hours [24]int
	byTopic, stuffed := map[string][]Post{}, 0
	for r := f.Read(Position{}); r.Peek().Before(end); {
		post := r.Next()
		hours[post.Time.Hour()]++
		for _, tag := range tagsOf(post) {
			byTopic[tag] = append(byTopic[tag], post)
		}
		if len(tagsOf(post)) > 10 {
			stuffed++
		}
	}
	if hours[19] < 3*hours[4] || stuffed == 0 || len(byTopic["hourlyweather"]) != 24*24 {
		t.Errorf("posts by hour %v, %d stuffed, %d regular", hours, stuffed, len(byTopic["hourlyweather"]))
	}
	planted := map[string]bool{}
	for _, b := range f.Bursts(start, end) {
		planted[b.Topic] = true
		authors := map[string]bool{}
		for _, post := range byTopic[b.Topic] {
			if !post.Time.Before(b.Start) && post.Time.Before(b.End) {
				authors[post.Author] = true
			} else if !b.Known {
				t.Fatalf("%v lies outside its burst, %v to %v", post, b.Start, b.End)
			}
		}
		if whole := b.Start.After(start) && b.End.Before(end); whole && b.Share >= 0.05 && len(authors) < 20 {
			t.Errorf("%s has only %d authors", b.Label, len(authors))
		}
	}
	for _, town := range english.towns {
		for _, event := range english.events {
			if topic := strings.ToLower(town + event.tag); len(byTopic[topic]) > 0 && !planted[topic] {
				t.Errorf("%s burst, but the ground truth omits it", topic)
			}
		}
	}
}

func TestNewTopicsWereSilentForAWeek(t *testing.T) {
	ended := map[string]time.Time{}
	for _, b := range New(Config{Seed: 4, Start: start}).Bursts(start, start.AddDate(0, 1, 0)) {
		if !b.Known && b.Start.Sub(ended[b.Topic]) < 7*24*time.Hour {
			t.Errorf("%s returns at %v", b.Topic, b.Start)
		}
		ended[b.Topic] = b.End
	}
	if len(ended) < 500 {
		t.Errorf("only %d topics burst in a month", len(ended))
	}
}

func TestWriteZipf(t *testing.T) {
	const posts, topics = 50_000, 100
	var out bytes.Buffer
	if err := WriteZipf(&out, Zipf{Posts: posts, Topics: topics, Start: start, Span: time.Hour}); err != nil {
		t.Fatal(err)
	}
	counts, lines := map[string]float64{}, 0
	var post Post
	for line := range bytes.Lines(out.Bytes()) {
		if err := json.Unmarshal(line, &post); err != nil {
			t.Fatal(err)
		}
		counts[tagsOf(post)[0]]++
		lines++
	}
	if lines != posts || len(counts) != topics || !post.Time.Equal(start.Add(time.Hour-time.Second)) {
		t.Errorf("%d posts on %d topics, the last at %v", lines, len(counts), post.Time)
	}
	for topic, rank := range map[string]float64{"topic1": 2, "topic9": 10} {
		if ratio := counts["topic0"] / counts[topic]; math.Abs(ratio/rank-1) > 0.1 {
			t.Errorf("topic0 is %.1f times as common as %s, want about %v", ratio, topic, rank)
		}
	}
}

func BenchmarkFeed(b *testing.B) {
	for name, stories := range map[string]bool{"plain": false, "stories": true} {
		b.Run(name, func(b *testing.B) {
			r := New(Config{Start: start, Stories: stories}).Read(Position{})
			for b.Loop() {
				r.Next()
			}
		})
	}
}

func BenchmarkWriteZipf(b *testing.B) {
	if err := WriteZipf(io.Discard, Zipf{Posts: b.N, Topics: 1_000_000}); err != nil {
		b.Fatal(err)
	}
}
