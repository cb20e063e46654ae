package feed

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	minutesPerDay = 24 * 60
	population    = 200_000
)

// rhythm is the feed's volume relative to its daily mean: a trough at 04:00
// UTC, a shoulder at noon and a peak in the evening.
func rhythm(minute int64) float64 {
	day := 2 * math.Pi * float64(minute%minutesPerDay-4*60) / minutesPerDay
	return 1 - 0.55*math.Cos(day) - 0.2*math.Cos(2*day) - 0.1*math.Sin(day)
}

// writer collects the posts of one minute.
type writer struct {
	rand *rand.Rand
	// wording is a separate source for choices of words, so that they do not shift the times and authors.
	wording *rand.Rand
	// stories is [Config.Stories].
	stories bool
	minute  int64
	// volume is the expected number of ordinary posts.
	volume float64
	posts  []Post
}

func (w *writer) post(author, text string, repost bool) {
	at := timeOf(w.minute).Add(time.Duration(w.rand.IntN(60_000)) * time.Millisecond)
	w.posts = append(w.posts, Post{Time: at, Author: author, Text: text, Repost: repost})
}

// count draws a number of posts with the given mean, as arrivals at random.
func (w *writer) count(mean float64) int {
	n := 0
	for sum := w.rand.ExpFloat64(); sum < mean; sum += w.rand.ExpFloat64() {
		n++
	}
	return n
}

// skewed draws from [0, n). The chance of k is proportional to 1/(k+head).
func skewed(r *rand.Rand, n int, head float64) int {
	return min(n-1, int(head*math.Pow(float64(n)/head+1, r.Float64())-head))
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// person draws an account; a few post much and most post little.
func (w *writer) person() string {
	n := skewed(w.rand, population, 200)
	return moods[n%len(moods)] + "_" + animals[n/len(moods)%len(animals)] + strconv.Itoa(n/len(moods)/len(animals))
}

// say writes a post with a remark and the tags, or a repost of such a post. If there
// is an event, the post describes the event instead.
func (w *writer) say(lang *language, remarks []string, event *script, tags ...string) {
	var text strings.Builder
	text.Grow(192)
	repost := w.rand.IntN(8) == 0
	if repost {
		text.WriteString("RT @" + w.person() + ": ")
	}
	// These are drawn even if they are not used, since the times of later posts depend on it.
	opener, remark, closer := pick(w.rand, lang.openers), pick(w.rand, remarks), pick(w.rand, lang.closers)
	if event != nil {
		event.tell(&text, w.wording, lang.book.mentions)
	} else {
		text.WriteString(opener)
		text.WriteString(remark)
		w.finish(&text, lang.book, closer)
	}
	for _, tag := range tags {
		if w.rand.IntN(6) == 0 {
			tag = strings.ToLower(tag)
		}
		text.WriteString(" #" + tag)
	}
	w.post(w.person(), text.String(), repost)
}

// finish ends an ordinary post. Among stories, some end in the sentences that
// all stories share, which makes those words common.
func (w *writer) finish(text *strings.Builder, book *phrasebook, closer string) {
	if !w.stories || w.wording.IntN(3) > 0 {
		text.WriteString(closer)
		return
	}
	text.WriteString(book.stop)
	text.WriteString(book.space)
	templates := book.asides
	if w.wording.IntN(2) == 0 {
		templates = book.doings
	}
	(&script{book: book}).sentence(text, w.wording, pick(w.wording, templates))
}

func languageOf(r *rand.Rand) *language {
	if r.IntN(5) == 0 {
		return &chinese
	}
	return &english
}

// everyday writes the ordinary posts: untagged, on a perennial topic, or on
// one of the many small ones.
func (w *writer) everyday() {
	for range w.count(w.volume) {
		lang := languageOf(w.rand)
		interest := lang.interests[skewed(w.rand, len(lang.interests), 2)]
		switch kind := w.rand.IntN(10); {
		case kind < 4:
			w.say(lang, interest.remarks, nil)
		case kind < 7:
			w.say(lang, interest.remarks, nil, interest.tag)
		case kind < 9:
			w.say(lang, interest.remarks, nil, w.niche(lang, interest))
		default:
			w.say(lang, interest.remarks, nil, interest.tag, w.niche(lang, interest))
		}
	}
}

// niche draws a small topic: an interest in one town.
func (w *writer) niche(lang *language, in interest) string {
	return lang.towns[skewed(w.rand, len(lang.towns), 2)] + in.tag
}

// regulars writes what the same few accounts post every hour.
func (w *writer) regulars() {
	for _, r := range regulars {
		for i, town := range english.towns[:r.accounts] {
			minute := r.minute
			if w.stories { // The accounts take turns, so that their words do not come in bursts.
				minute = (minute + int64(i*60/r.accounts)) % 60
			}
			if w.minute%60 == minute {
				w.post(strings.ToLower(town+"_"+r.tag), town+": "+pick(w.rand, r.reports)+" #"+r.tag, false)
			}
		}
	}
}
