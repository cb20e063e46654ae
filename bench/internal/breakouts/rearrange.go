package breakouts

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gust-stream/gust/bench/internal/terms"
)

const (
	longestSpan = 22 * time.Hour
	eventLength = 90 * time.Minute
	// A short feed still takes this many events. More would fill the top five.
	fewestEvents = 3

	// A campaign is at least this many posts of one wording, within an hour of the middle one.
	campaignPosts = 50
)

// Wording returns a text's terms without its numbers. The posts of a campaign share it.
func Wording(text string) string {
	var words []string
	for _, t := range terms.Append(nil, text) {
		if strings.ContainsFunc(t.Text, unicode.IsLetter) {
			words = append(words, t.Text)
		}
	}
	return strings.Join(words, " ")
}

// A group is the posts of an event or of a campaign.
type group struct {
	event Event // For a campaign, only event.Start is set.
	posts []Post
}

// split takes a feed apart. The truth does not list the campaigns, so they are found by their wording.
func (f *Feed) split() (everyday []Post, events, campaigns []group) {
	taken := map[int]bool{}
	take := func(e Event) group {
		g := group{event: e}
		for _, place := range e.Posts {
			taken[place] = true
			g.posts = append(g.posts, f.Posts[place])
		}
		return g
	}
	for _, e := range f.Events {
		events = append(events, take(e))
	}
	alike := map[string][]int{}
	for place, p := range f.Posts {
		if !taken[place] {
			wording := Wording(p.Text)
			alike[wording] = append(alike[wording], place)
		}
	}
	for _, places := range alike {
		middle := f.Posts[places[len(places)/2]].Time
		places = slices.DeleteFunc(places, func(place int) bool { return f.Posts[place].Time.Sub(middle).Abs() > time.Hour })
		if len(places) >= campaignPosts {
			campaigns = append(campaigns, take(Event{Start: f.Posts[places[0]].Time, Posts: places}))
		}
	}
	slices.SortFunc(campaigns, func(a, b group) int { return a.event.Posts[0] - b.event.Posts[0] })
	for place, p := range f.Posts {
		if !taken[place] {
			everyday = append(everyday, p)
		}
	}
	return everyday, events, campaigns
}

// Rearrange shuffles the everyday posts to come at another rate, and plants the
// events and campaigns again at other times. No feed repeats a post, so a fast
// one is short. The events are then divided among several feeds, and each feed is shuffled again.
func (f *Feed) Rearrange(perHour int, seed uint64) ([]*Feed, error) {
	everyday, events, campaigns := f.split()
	span := min(longestSpan, time.Duration(len(everyday))*time.Hour/time.Duration(perHour))
	room := span - WarmUp - eventLength // Events can start within this time.
	if room < time.Minute {
		return nil, fmt.Errorf("at %d an hour, %d everyday posts end too soon for an event", perHour, len(everyday))
	}
	random := rand.New(rand.NewPCG(seed, uint64(perHour)))
	shuffle(random, events)
	shuffle(random, campaigns)
	eventsEach := max(fewestEvents, int(room/time.Hour))
	feeds := make([]*Feed, (len(events)+eventsEach-1)/eventsEach)
	for i := range feeds {
		d := draft{random: random, start: f.Posts[0].Time.Truncate(time.Hour)}
		shuffle(random, everyday)
		d.scatter(everyday[:span*time.Duration(perHour)/time.Hour], span)
		d.plant(part(events, i, len(feeds)), room)
		d.plant(part(campaigns, i, len(feeds)), room)
		feeds[i] = d.feed()
	}
	return feeds, nil
}

func shuffle[T any](random *rand.Rand, list []T) {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

// part returns one of some nearly equal parts of a list.
func part[T any](list []T, i, parts int) []T {
	return list[i*len(list)/parts : (i+1)*len(list)/parts]
}

// A draft is a feed whose posts are not yet in order.
type draft struct {
	random *rand.Rand
	start  time.Time
	posts  []draftPost
	events []Event
}

type draftPost struct {
	Post
	event string
}

func (d *draft) scatter(posts []Post, span time.Duration) {
	for _, p := range posts {
		p.Time = d.start.Add(time.Duration(d.random.Int64N(int64(span)))).Truncate(time.Second)
		d.posts = append(d.posts, draftPost{Post: p})
	}
}

// plant starts each group at a random minute of its own share of the room. Its posts keep their pace.
func (d *draft) plant(groups []group, room time.Duration) {
	for i, g := range groups {
		offset := float64(room) * (float64(i) + d.random.Float64()) / float64(len(groups))
		start := d.start.Add(WarmUp + time.Duration(offset)).Truncate(time.Minute)
		for _, p := range g.posts {
			p.Time = start.Add(p.Time.Sub(g.event.Start))
			d.posts = append(d.posts, draftPost{p, g.event.Name})
		}
		if g.event.Name != "" {
			d.events = append(d.events, Event{Name: g.event.Name, Start: start, Minutes: g.event.Minutes})
		}
	}
}

func (d *draft) feed() *Feed {
	slices.SortStableFunc(d.posts, func(a, b draftPost) int { return a.Time.Compare(b.Time) })
	f, places := &Feed{Events: d.events}, map[string][]int{}
	for place, p := range d.posts {
		f.Posts = append(f.Posts, p.Post)
		places[p.event] = append(places[p.event], place)
	}
	for i := range f.Events {
		f.Events[i].Posts = places[f.Events[i].Name]
	}
	return f
}
