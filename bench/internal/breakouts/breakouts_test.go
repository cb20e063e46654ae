package breakouts

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

var midnight = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

// sample has 1,200 everyday posts in ten hours, a campaign of 60, and five
// events of ten posts. Event e starts at 4+e o'clock, with a post each minute.
func sample() *Feed {
	d := draft{}
	add := func(after time.Duration, event, text string) {
		d.posts = append(d.posts, draftPost{Post{midnight.Add(after), "a", text}, event})
	}
	for i := range 1200 {
		add(time.Duration(i)*30*time.Second, "", fmt.Sprint("everyday w", i))
	}
	for i := range 60 {
		add(5*time.Hour+time.Duration(i)*time.Second, "", fmt.Sprint("buy now ", i))
	}
	for e := range 5 {
		name, start := fmt.Sprint("e", e), time.Duration(4+e)*time.Hour
		d.events = append(d.events, Event{Name: name, Start: midnight.Add(start), Minutes: 90})
		for i := range 10 {
			add(start+time.Duration(i)*time.Minute, name, fmt.Sprintf("%s &amp; p%d", name, i))
		}
	}
	return d.feed()
}

func listing(samples string) Listing { return Listing{Samples: strings.Split(samples, ",")} }

func TestScore(t *testing.T) {
	answers := map[string][]Listing{
		"04:10": {
			listing("e0 p0,e0 p0,e0 p1"), // only two posts
			listing("e0 & p0,x,e0 p1!,y,e0 p2"),
			listing("e0 p3,e0 p4,e0 p5"), // the same event again
		},
		"04:15": {listing("e0 p0,e0 p1,e0 p2")},
		"05:20": {listing("x,y,z,e1 p0,e1 p1,e1 p2")},                         // the third is too far down
		"06:30": {listing("e1 p0,e1 p1,e1 p2"), listing("e2 p0,e2 p1,e2 p2")}, // the first is too late
		"07:30": {{}, {}, {}, {}, {}, listing("e3 p0,e3 p1,e3 p2")},
	}
	scorer := NewScorer(sample())
	detect := func(at time.Time) ([]Listing, error) { return answers[at.Format("15:04")], nil }
	got, err := scorer.Score(detect)
	if want := (Result{Listed: 12, Right: 4, Events: 5, Found: 2, Waited: 40 * time.Minute}); err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	answers["04:05"] = []Listing{listing("e0 p6")}
	if _, err := scorer.Score(detect); err == nil {
		t.Error("a later post was accepted")
	}
}

func TestRearrange(t *testing.T) {
	for perHour, want := range map[int]struct{ feeds, everyday int }{20: {1, 440}, 200: {2, 1200}} {
		feeds, err := sample().Rearrange(perHour, 1)
		if err != nil || len(feeds) != want.feeds {
			t.Fatalf("%d an hour: %d feeds, %v", perHour, len(feeds), err)
		}
		events, campaigns := 0, 0
		for _, f := range feeds {
			everyday, e, c := f.split()
			events, campaigns = events+len(e), campaigns+len(c)
			if len(everyday) != want.everyday {
				t.Errorf("%d an hour: %d everyday posts, want %d", perHour, len(everyday), want.everyday)
			}
			checkPlanting(t, f)
		}
		if events != 5 || campaigns != 1 {
			t.Errorf("%d an hour: %d events and %d campaigns", perHour, events, campaigns)
		}
		if again, _ := sample().Rearrange(perHour, 1); !reflect.DeepEqual(feeds, again) {
			t.Error("one seed gave two arrangements")
		}
	}
	if _, err := sample().Rearrange(300, 1); err == nil {
		t.Error("a feed with no room for events was accepted")
	}
}

func checkPlanting(t *testing.T, f *Feed) {
	t.Helper()
	seen := map[string]bool{}
	for _, p := range f.Posts {
		if seen[p.Text] {
			t.Errorf("%q is repeated", p.Text)
		}
		seen[p.Text] = true
	}
	for _, e := range f.Events {
		for i, place := range e.Posts {
			want := Post{e.Start.Add(time.Duration(i) * time.Minute), "a", fmt.Sprintf("%s &amp; p%d", e.Name, i)}
			if f.Posts[place] != want || e.Start.Sub(midnight) < WarmUp {
				t.Errorf("%s starts at %v and has %v, want %v", e.Name, e.Start, f.Posts[place], want)
			}
		}
	}
}

func TestWriteAndRead(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "feed.jsonl.gz"), sample()
	if err := want.Write(path); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the feed changed, with the error %v", err)
	}
}
