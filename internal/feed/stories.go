package feed

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// Time is also cut into turns, each of which begins one story.
const (
	turnMinutes    = 10
	longestStory   = 50 // longestStory is in minutes from the start of the story's turn.
	chineseEvery   = 4  // One story in this many is in Chinese.
	campaignsEvery = 7  // One turn in this many also begins a campaign.
)

func turnOf(minute int64) int64 { return int64(math.Floor(float64(minute) / turnMinutes)) }

// A plot is a kind of event, and the ways in which people tell it.
type plot struct {
	// tag follows the town in a story's tag.
	tag string
	// things are the choices for a story's {thing}.
	things    []string
	headlines []string
	// accounts are the wordings of witnesses, and of people who ask.
	accounts []string
	details  []string
}

// Story is a planted event that many people tell in their own words, or a
// campaign that only looks like one.
type Story struct {
	// Name is a word in nearly all of the story's posts. No other post has it within two days.
	Name string
	// Headline is the text that is reposted and pasted.
	Headline string
	// Tag is on a quarter of the story's posts. Most stories have no tag.
	Tag string
	// The story's posts fall in [Start, End), and most of them come early.
	Start, End time.Time
	Chinese    bool
	// Campaign says that all posts are copies of the Headline, so this is not a real story.
	Campaign bool

	script
	plot plot
	// source is the account that posted the Headline.
	source string
	// share is the ratio of the story's posts to ordinary posts, at its peak.
	share float64
}

// Stories returns the stories and campaigns that overlap [from, to). There are
// none without [Config.Stories].
func (f *Feed) Stories(from, to time.Time) []Story {
	if !f.stories {
		return nil
	}
	var stories []Story
	first := max(minuteOf(from), f.start)
	for turn := turnOf(first - longestStory); turn <= turnOf(minuteOf(to)); turn++ {
		for _, s := range f.turn(turn) {
			if s.End.After(timeOf(first)) && s.Start.Before(to) {
				stories = append(stories, s)
			}
		}
	}
	return stories
}

// turn returns the story that begins in a turn, and any campaign. Plots and names are taken in
// order, and not at random, so that each repeats as late as possible.
func (f *Feed) turn(turn int64) []Story {
	r, n := f.random(forStories, turn), uint64(turn)+f.seed%1_000_003
	stories := []Story{newStory(r, turn, n)}
	if n%campaignsEvery == 0 {
		stories = append(stories, newCampaign(r, turn, n/campaignsEvery))
	}
	return stories
}

// planted returns the nth story or campaign with its time, size and language,
// and its number among those of that language.
func planted(r *rand.Rand, turn int64, n uint64) (Story, uint64) {
	const latestStart, shortest = 5, 30
	start := turn*turnMinutes + r.Int64N(latestStart)
	s := Story{
		Start:   timeOf(start),
		End:     timeOf(start + shortest + r.Int64N(longestStory-latestStart-shortest)),
		Chinese: n%chineseEvery == chineseEvery-1,
		share:   0.06 + 0.08*r.Float64(),
	}
	if s.Chinese {
		s.book = &chinesePhrases
		return s, n / chineseEvery
	}
	s.book = &englishPhrases
	return s, n - n/chineseEvery
}

func newStory(r *rand.Rand, turn int64, n uint64) Story {
	s, n := planted(r, turn, n)
	s.plot = nth(s.book.plots, n)
	s.town, s.name, s.details = s.book.towns.name(n), s.book.names.name(n), s.plot.details
	s.thing = nth(s.plot.things, n/uint64(len(s.book.plots)))
	s.Name, s.source = s.town, pick(r, moods)+"_gazette"
	var headline strings.Builder
	s.sentence(&headline, r, s.plot.headlines[0])
	s.Headline = headline.String()
	if r.IntN(5) == 0 {
		s.Tag = s.town + s.plot.tag
	}
	return s
}

func newCampaign(r *rand.Rand, turn int64, n uint64) Story {
	s, n := planted(r, turn, n)
	s.name = s.book.brands.name(n)
	s.Name, s.Campaign = s.name, true
	s.Headline = string(s.expand(nil, r, nth(s.book.campaigns, n)))
	return s
}

// story writes this minute of s.
func (w *writer) story(s *Story, dailyMean float64) {
	// Stories shrink less than the feed does at night, so that they show at any hour.
	volume := math.Sqrt(w.volume * dailyMean)
	breaking := w.minute == minuteOf(s.Start)
	if breaking && !s.Campaign {
		w.post(s.source, s.Headline, false)
	}
	for range w.count(volume * s.share * level(w.minute, s.Start, s.End)) {
		switch kind := w.rand.IntN(20); {
		case s.Campaign:
			w.post(w.person(), s.Headline+pick(w.rand, s.book.signatures), false)
		case kind < 2 && !breaking:
			w.post(w.person(), "RT @"+s.source+": "+s.Headline, true)
		case kind < 3 && !breaking:
			w.post(w.person(), s.Headline, false)
		case kind < 9:
			w.voice(s, s.plot.headlines)
		default:
			w.voice(s, s.plot.accounts)
		}
	}
}

// voice posts a story in one person's own words.
func (w *writer) voice(s *Story, leads []string) {
	var text strings.Builder
	text.Grow(200)
	s.tell(&text, w.rand, leads)
	if s.Tag != "" && w.rand.IntN(4) == 0 {
		text.WriteString(" #" + s.Tag)
	}
	w.post(w.person(), text.String(), false)
}
