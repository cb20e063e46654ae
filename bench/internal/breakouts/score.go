package breakouts

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The trial: after a warm-up, a detector gives its top five every five minutes.
const (
	WarmUp = 4 * time.Hour
	Top    = 5
	every  = 5 * time.Minute

	// A listing is right if enough of its first samples are posts of one event.
	samplesRead  = 5
	samplesRight = 3
)

// A Listing is a line of a detector's answer.
type Listing struct {
	Title string
	Score float64
	// Samples are the texts of its posts, with the most relevant first.
	Samples []string
}

// A Detector lists the stories of the hour that ends at a time, best first.
type Detector func(at time.Time) ([]Listing, error)

// A Result counts how a detector did.
type Result struct {
	Listed, Right int
	// Events counts all events. Found counts those that were listed before they ended.
	Events, Found int
	// Waited is the sum of the times from each found event's start to its first listing.
	Waited time.Duration
}

// Plus returns the result of two trials together.
func (r Result) Plus(s Result) Result {
	return Result{r.Listed + s.Listed, r.Right + s.Right, r.Events + s.Events, r.Found + s.Found, r.Waited + s.Waited}
}

// Precision returns the percentage of listings that are right.
func (r Result) Precision() float64 { return 100 * float64(r.Right) / float64(max(r.Listed, 1)) }

// Recall returns the percentage of events that were found.
func (r Result) Recall() float64 { return 100 * float64(r.Found) / float64(max(r.Events, 1)) }

// Delay returns the mean minutes until a found event was listed. It is NaN if none was found.
func (r Result) Delay() float64 { return r.Waited.Minutes() / float64(r.Found) }

func (r Result) String() string {
	delay := "no event found"
	if r.Found > 0 {
		delay = fmt.Sprintf("delay %.1f min", r.Delay())
	}
	return fmt.Sprintf("precision %.1f%% of %d, recall %.1f%% of %d, %s", r.Precision(), r.Listed, r.Recall(), r.Events, delay)
}

// A Scorer judges detectors on one feed. It knows a post by its letters and
// digits, so a detector may change the spaces and the escapes of its samples.
type Scorer struct {
	feed *Feed
	// keys caches each text's plain form.
	keys map[string]string
	// eventOf maps a plain form to the name of its event.
	eventOf map[string]string
	// posted holds the time of the first post with each plain form.
	posted map[string]time.Time
}

// NewScorer returns a scorer for a feed.
func NewScorer(f *Feed) *Scorer {
	s := &Scorer{feed: f, keys: map[string]string{}, eventOf: map[string]string{}, posted: map[string]time.Time{}}
	for _, p := range slices.Backward(f.Posts) {
		s.posted[s.plain(p.Text)] = p.Time
	}
	for _, e := range f.Events {
		for _, place := range e.Posts {
			s.eventOf[s.plain(f.Posts[place].Text)] = e.Name
		}
	}
	return s
}

func (s *Scorer) plain(text string) string {
	if key, known := s.keys[text]; known {
		return key
	}
	key := text
	for _, entity := range []string{"&amp;", "&gt;", "&lt;"} {
		key = strings.ReplaceAll(key, entity, "")
	}
	key = strings.Join(strings.FieldsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }), "")
	s.keys[text] = key
	return key
}

// Score runs the trial. A second listing of an event in one answer is wrong, and
// a sample from after the answer's time is an error.
func (s *Scorer) Score(detect Detector) (Result, error) {
	posts, first := s.feed.Posts, map[string]time.Time{}
	r := Result{Events: len(s.feed.Events)}
	for at := posts[0].Time.Truncate(time.Hour).Add(WarmUp); at.Before(posts[len(posts)-1].Time); at = at.Add(every) {
		list, err := detect(at)
		if err != nil {
			return r, err
		}
		shown, err := s.eventsIn(list[:min(len(list), Top)], at)
		if err != nil {
			return r, err
		}
		r.Listed += min(len(list), Top)
		r.Right += len(shown)
		for event := range shown {
			if first[event].IsZero() {
				first[event] = at
			}
		}
	}
	for _, e := range s.feed.Events {
		if at, listed := first[e.Name]; listed && at.Sub(e.Start) < time.Duration(e.Minutes)*time.Minute {
			r.Found++
			r.Waited += at.Sub(e.Start)
		}
	}
	return r, nil
}

// eventsIn returns the events that an answer shows.
func (s *Scorer) eventsIn(list []Listing, at time.Time) (map[string]bool, error) {
	shown := map[string]bool{}
	for _, listing := range list {
		seen, votes := map[string]bool{}, map[string]int{}
		for _, text := range listing.Samples[:min(len(listing.Samples), samplesRead)] {
			key := s.plain(text)
			if s.posted[key].After(at) {
				return nil, fmt.Errorf("the answer for %s has a later post, in %q", at.Format(time.RFC3339), listing.Title)
			}
			if event, planted := s.eventOf[key]; planted && !seen[key] {
				votes[event]++
			}
			seen[key] = true
		}
		for event, n := range votes {
			if n >= samplesRight {
				shown[event] = true
			}
		}
	}
	return shown, nil
}
