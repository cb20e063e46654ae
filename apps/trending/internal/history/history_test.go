package history

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A slowFeed has one topic, whose title says from which state each list was made.
type slowFeed struct {
	mu       sync.Mutex
	minutes  map[int64]Volume
	revision Revision
	title    string
	takes    time.Duration
	fault    func() error
	made     int
	// A barrier passes each second, unless a task is stalled. Posts never stop coming, unless the feed is quiet.
	stalled, quiet bool
}

func (f *slowFeed) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func (f *slowFeed) List(context.Context, int64) ([]Row, error) {
	var title string
	f.change(func() { title, f.made = f.title, f.made+1 })
	time.Sleep(f.takes)
	if f.fault != nil {
		return nil, f.fault()
	}
	return []Row{{Topic: title, Title: title, Sample: &api.Post{Text: title}}}, nil
}

func (f *slowFeed) Volumes(_ context.Context, span tally.Span, step int64) ([]Volume, error) {
	first := tally.Floor(span.From, step)
	volumes := make([]Volume, (tally.Ceil(span.To, step)-first)/step)
	f.change(func() {
		for minute, v := range f.minutes {
			if span.Holds(minute) {
				volumes[(minute-first)/step] = volumes[(minute-first)/step].plus(v)
			}
		}
	})
	return volumes, nil
}

func (f *slowFeed) Revision(context.Context) (revision Revision, _ error) {
	f.change(func() { revision = f.revision })
	return revision, nil
}

func (f *slowFeed) Progress(context.Context) (p Progress, _ error) {
	f.change(func() {
		if !f.stalled {
			p.Barriers = time.Now().Unix()
		}
		if !f.quiet {
			p.Due = p.Barriers + 2
		}
	})
	return p, nil
}

// A viewer asks for ten hourly lists of a feed, in a bubble's time.
type viewer struct {
	*slowFeed
	Cache
	t       *testing.T
	entries []api.HistoryEntry // of the latest answer
}

func watch(t *testing.T, postsAnHour int64, takes time.Duration, test func(*viewer)) {
	synctest.Test(t, func(t *testing.T) {
		v := &viewer{t: t, slowFeed: &slowFeed{minutes: map[int64]Volume{}, title: "old", takes: takes}}
		for hour := range int64(10) {
			v.minutes[60*hour] = Volume{Posts: postsAnHour}
		}
		test(v)
		time.Sleep(time.Hour) // the bubble fails if the worker has not ended by then
	})
}

func (v *viewer) ask() (titles string, pending int, err error) {
	span := tally.Span{From: 0, To: 600}
	p, err := NewPlan(v.t.Context(), v.slowFeed, Query{Kind: Kind{By: "rising", Window: 60, N: 1}, Span: span, Retained: span, Step: 60, MinPosts: 1, Live: true})
	if err != nil {
		return "", 0, err
	}
	entries, pending, err := v.Answer(v.t.Context(), p)
	v.entries = entries
	for _, e := range entries {
		titles += fmt.Sprint(e.Title, len(e.Ranks), " ")
	}
	return strings.TrimSpace(titles), pending, err
}

func (v *viewer) expect(what, titles string, pending int) {
	v.t.Helper()
	if got, gotPending, err := v.ask(); got != titles || gotPending != pending || err != nil {
		v.t.Errorf("%s: got %q, %d pending and %v; want %q and %d", what, got, gotPending, err, titles, pending)
	}
}

// settle asks until all lists are cached and complete.
func (v *viewer) settle() {
	for range 10 {
		_, _, _ = v.ask()
		time.Sleep(10 * time.Second)
	}
}

func TestSlowListsArePendingAndThenCached(t *testing.T) {
	watch(t, 10, 400*time.Millisecond, func(v *viewer) {
		v.expect("at first", "old2", 8)
		v.settle()
		before := v.made
		v.expect("later", "old10", 0)
		if v.made != before {
			t.Errorf("%d lists were computed again", v.made-before)
		}
		v.change(func() { v.title, v.minutes[530] = "new", Volume{Retracted: 1} })
		v.expect("after an edit in the last two hours", "old8 new2", 0)
		v.change(func() { v.title, v.minutes[1] = "newer", Volume{Posts: 1} })
		if _, pending, _ := v.ask(); pending != 8 {
			t.Errorf("after a late post, %d are pending", pending)
		}
	})
}

func TestALargeLiveFeedLagsPostsButNotModerators(t *testing.T) {
	watch(t, smallListPosts, 1500*time.Millisecond, func(v *viewer) {
		v.settle()
		v.change(func() { v.title, v.minutes[1] = "new", Volume{Posts: 1} })
		v.expect("after a late post", "old10", 0)
		time.Sleep(baseMaxAge)
		v.expect("past the stated time", "", 10)
		v.settle()
		v.expect("refreshed", "new10", 0)
		v.change(func() { v.revision.Decisions++ })
		v.expect("after a decision", "", 10)
	})
}

func TestADeletedPostIsNoSample(t *testing.T) {
	watch(t, smallListPosts, 1500*time.Millisecond, func(v *viewer) {
		v.settle()
		// The entry's peak, and so its sample, is in the first list.
		for _, c := range []struct {
			minute int64
			shown  bool
		}{{61, true}, {1, false}} {
			v.change(func() { v.minutes[c.minute] = Volume{Retracted: 1} })
			v.expect("after a deletion", "old10", 0)
			if shown := v.entries[0].Sample != nil; shown != c.shown {
				t.Errorf("after a deletion in minute %d, the sample is shown: %v", c.minute, shown)
			}
		}
	})
}

func TestSteadyDeletionsLeaveNoListPending(t *testing.T) {
	// One round of the lists takes 20 minutes, with the pauses.
	watch(t, smallListPosts, time.Minute, func(v *viewer) {
		start := time.Now()
		for deleted := int64(1); time.Since(start) < 3*time.Hour; deleted++ {
			v.change(func() { v.minutes[1] = Volume{Retracted: deleted} })
			_, pending, _ := v.ask()
			if pending > 0 && time.Since(start) > 21*time.Minute {
				t.Errorf("%d lists are pending after %v", pending, time.Since(start))
				return
			}
			time.Sleep(10 * time.Second)
		}
	})
}

func TestPollingRepeatsOnlyTheFirstLists(t *testing.T) {
	watch(t, 10, 1500*time.Millisecond, func(v *viewer) {
		for range 100 {
			_, _, _ = v.ask()
			time.Sleep(300 * time.Millisecond)
		}
		v.expect("at the end", "old10", 0)
		// Two lists begin before the posts have settled.
		if v.made != 12 {
			t.Errorf("%d lists were computed", v.made)
		}
	})
}

func TestAListMadeWhilePostsTravelIsMadeAgain(t *testing.T) {
	for name, fault := range map[string]func(*viewer){
		"no fault": func(*viewer) {},
		"a task stalls": func(v *viewer) {
			v.change(func() { v.stalled = true })
			v.settle()
			v.change(func() { v.stalled = false })
		},
		"a rollback sends the posts again": func(v *viewer) {
			time.Sleep(time.Minute)
			v.change(func() { v.revision.Opened++ })
			v.expect("the totals are ahead again", "old10", 0)
		},
	} {
		watch(t, 10, time.Millisecond, func(v *viewer) {
			v.expect("the totals are ahead", "old10", 0)
			fault(v)
			v.change(func() { v.title = "new" })
			time.Sleep(2 * time.Second)
			v.expect(name+", and the other tasks have caught up", "new10", 0)
		})
	}
}

func TestListsOfAQuietFeedAreMadeOnce(t *testing.T) {
	watch(t, 10, time.Millisecond, func(v *viewer) {
		v.quiet = true
		v.settle()
		if v.made != 10 {
			t.Errorf("%d lists were computed", v.made)
		}
	})
}

func TestWorkStopsWhenNobodyAsks(t *testing.T) {
	watch(t, 10, 10*time.Second, func(v *viewer) {
		v.expect("at first", "", 10)
		time.Sleep(time.Hour)
		// Each list is followed by a pause of its own length.
		v.change(func() {
			if v.made != 2 {
				t.Errorf("%d lists were computed", v.made)
			}
		})
	})
}

func TestAFailedListFailsItsCall(t *testing.T) {
	for want, fault := range map[string]func() error{"broken": func() error { return errors.New("broken") }, "panic: lost": func() error { panic("lost") }} {
		watch(t, 10, 0, func(v *viewer) {
			v.fault = fault
			if _, _, err := v.ask(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
			v.fault = nil
			v.expect("the next call", "old10", 0)
		})
	}
}

func TestCacheIsBounded(t *testing.T) {
	var cache Cache
	cache.start(t.Context(), &Plan{})
	j := &job{plan: &Plan{}}
	for end := range int64(3 * keptRows / 100) {
		cache.keep(j, slot{end: end / 2}, &cachedList{rows: make([]Row, 100)}, nil)
	}
	if cache.rows != keptRows || cache.lists.Len() != keptRows/100 {
		t.Errorf("%d rows in %d lists", cache.rows, cache.lists.Len())
	}
}

func TestAPlanHasEveryWindowWithPosts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		f, scale := &slowFeed{minutes: map[int64]Volume{}}, []int64{200, 30_000}[random.IntN(2)]
		for range 20 {
			f.minutes[random.Int64N(scale)-scale/2] = Volume{Posts: 1 + random.Int64N(2), Retracted: random.Int64N(2)}
		}
		q := Query{Kind: Kind{By: ByStories, N: 1}, Step: 1 + random.Int64N(7), MinPosts: 1 + random.Int64N(2), Retained: tally.Span{From: -scale, To: scale}}
		q.Window, q.Span = q.Step*(1+random.Int64N(5)), tally.Span{From: -random.Int64N(scale), To: q.Step * random.Int64N(scale/q.Step)}
		var want, got []int64
		for end := tally.Floor(q.Span.From, q.Step) + q.Step; end <= q.Span.To; end += q.Step {
			var posts int64
			for minute := end - q.Window; minute < end; minute++ {
				posts += f.minutes[minute].Posts
			}
			if posts >= q.MinPosts {
				want = append(want, end)
			}
		}
		p, err := NewPlan(t.Context(), f, q)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range p.slots {
			if fresh, _ := p.version(t.Context(), s.end); fresh != s.version {
				t.Fatalf("%+v: the list at %d has the versions %v and %v", q, s.end, s.version, fresh)
			}
			got = append(got, s.end)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v:\n got %v\nwant %v", q, got, want)
		}
	}
}

func TestAStoryIsFollowedThroughItsIds(t *testing.T) {
	// A row is its id, and then a letter for each term. A digit is a sample post.
	for lists, want := range map[string]string{
		"A:ab | B:ba | A:ab":             "A:1,1,1",
		"A:abcd | B:aefg":                "A:1,1",
		"A:abcd1 | B:efgd1":              "A:1,1",
		"A:abcd | B:efgd":                "A:1 B:1",
		"A:ab1 | B:cd1":                  "A:1 B:1",
		"A:ab | B:ab A:ab":               "A:1,2 B:1",
		"A:ab | B:ab | A:ab B:ab | B:ab": "A:1,1,1 B:2,1",
		"A:ab | | | B:ab":                "A:1 B:1",
		"A:ab | | | A:cd":                "A:1,1",
		"A:abc B:ade | C:ade":            "A:1 C:2,1",
	} {
		p := &Plan{Query: Query{Kind: Kind{Window: 2}, Step: 1}}
		var all [][]Row
		for i, list := range strings.Split(lists, "|") {
			p.slots, all = append(p.slots, slot{end: int64(i + 1)}), append(all, nil)
			for _, text := range strings.Fields(list) {
				row := Row{Story: text[:1]}
				for _, c := range text[2:] {
					if c <= '9' {
						row.Samples = append(row.Samples, uint64(c))
					} else {
						row.Terms = append(row.Terms, uint64(c))
					}
				}
				all[i] = append(all[i], row)
			}
		}
		if got := brief(p.entries(all)); got != want {
			t.Errorf("%s: got %s, want %s", lists, got, want)
		}
	}
}

func brief(entries []api.HistoryEntry) string {
	var parts []string
	for _, e := range entries {
		var ranks []string
		for _, r := range e.Ranks {
			ranks = append(ranks, fmt.Sprint(r.Rank))
		}
		parts = append(parts, e.Story+":"+strings.Join(ranks, ","))
	}
	return strings.Join(parts, " ")
}
