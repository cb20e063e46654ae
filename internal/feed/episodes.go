package feed

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Time is cut into slots. Each slot may begin one burst and one period of spam.
const (
	slotMinutes    = 15
	longestEpisode = 150 // in minutes
)

func slotOf(minute int64) int64 { return int64(math.Floor(float64(minute) / slotMinutes)) }

// Burst is a planted surge of many people posting on one topic. Bursts and
// stories are all that truly rises: regulars, spam and the daily rhythm do not.
type Burst struct {
	// Topic is the topic's normalized key.
	Topic string
	// Label is the topic's usual spelling.
	Label string
	// The burst's posts fall in [Start, End), and most of them come early.
	Start, End time.Time
	// Share is the ratio of the burst's posts to ordinary posts, at its peak.
	Share float64
	// Known says that the topic also has ordinary posts. Otherwise it had none for a week.
	Known bool
	// Copied says that most of the burst's posts repeat one text.
	Copied bool

	lang   *language
	script script
}

// burstShares are the sizes, from barely above the noise to the top of the list.
var burstShares = []float64{0.005, 0.01, 0.02, 0.05, 0.12, 0.3}

// Bursts returns the bursts that overlap [from, to), by start.
func (f *Feed) Bursts(from, to time.Time) []Burst {
	var bursts []Burst
	first := max(minuteOf(from), f.start)
	for slot := slotOf(first - longestEpisode); slot <= slotOf(minuteOf(to)); slot++ {
		if b, ok := f.burst(slot); ok && b.End.After(timeOf(first)) && b.Start.Before(to) {
			bursts = append(bursts, b)
		}
	}
	return bursts
}

func (f *Feed) burst(slot int64) (Burst, bool) {
	r := f.random(forBursts, slot)
	// Every other slot has one, so that something is always rising.
	if slot%2 != 0 && r.IntN(2) == 0 {
		return Burst{}, false
	}
	start := slot*slotMinutes + r.Int64N(slotMinutes)
	b := Burst{
		Start:  timeOf(start),
		End:    timeOf(start + 45 + r.Int64N(longestEpisode-45-slotMinutes)),
		Share:  pick(r, burstShares),
		Known:  r.IntN(5) == 0,
		Copied: r.IntN(12) == 0,
		lang:   languageOf(r),
	}
	town, subject := f.subject(b.lang, slot)
	event := subject
	if b.Known {
		i := r.Uint64N(uint64(len(b.lang.interests)))
		if f.stories {
			i = uint64(slot) // This makes overlapping bursts differ.
		}
		subject, event = nth(b.lang.interests, i), nth(b.lang.occasions, i)
	}
	b.script = script{book: b.lang.book, town: town, thing: inWords(event.tag), details: event.remarks}
	b.Label = town + subject.tag
	b.Topic = strings.ToLower(b.Label)
	return b, true
}

// subject returns a slot's pair of town and event. No pair returns within a week.
func (f *Feed) subject(lang *language, slot int64) (string, interest) {
	towns, events := uint64(len(lang.towns)), uint64(len(lang.events))
	pairs := towns * events
	if f.stories {
		// Bursts that overlap differ in both town and event, so that each is one story.
		pair := (uint64(slot)%pairs + f.seed%pairs) % pairs
		return nth(lang.towns, pair/events+pair%events*7), nth(lang.events, pair)
	}
	pair := (uint64(slot)%pairs*7919 + f.seed%pairs) % pairs
	return nth(lang.towns, pair), lang.events[pair/towns]
}

// inWords turns a tag such as KiteDay into "kite day".
func inWords(tag string) string {
	var words strings.Builder
	for i, letter := range tag {
		if i > 0 && unicode.IsUpper(letter) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(letter))
	}
	return words.String()
}

// level returns a minute's volume as a fraction of the peak. A surge climbs for a fifth of
// its time, and then fades.
func level(minute int64, start, end time.Time) float64 {
	const peak = 0.2
	age := (float64(minute-minuteOf(start)) + 0.5) / end.Sub(start).Minutes()
	if age < 0 || age > 1 {
		return 0
	}
	return min(age/peak, math.Exp(-3*(age-peak)))
}

// burst writes this minute of b.
func (w *writer) burst(b Burst) {
	height, remarks := level(w.minute, b.Start, b.End), b.script.details
	if height == 0 {
		return
	}
	for range w.count(w.volume * b.Share * height) {
		switch {
		case b.Copied && w.rand.IntN(5) > 0:
			w.post(w.person(), remarks[0]+b.lang.appeal+" #"+b.Label, false)
		case w.rand.IntN(8) == 0:
			// The post also gets a permanent topic, which is too big for these few posts to lift.
			w.say(b.lang, remarks, &b.script, b.Label, pick(w.rand, b.lang.interests[:4]).tag)
		default:
			w.say(b.lang, remarks, &b.script, b.Label)
		}
	}
}

// spam is a period of posts that should lift no topic: one or two accounts
// that flood a tag, or a group of accounts that put a dozen tags in each post.
type spam struct {
	start, end int64
	share      float64
	name       string
	accounts   int
	text       string
}

func (f *Feed) spam(slot int64) (spam, bool) {
	r := f.random(forSpam, slot)
	if r.IntN(5) > 0 {
		return spam{}, false
	}
	start := slot*slotMinutes + r.Int64N(slotMinutes)
	s := spam{
		start:    start,
		end:      start + 20 + r.Int64N(60),
		share:    0.05 + 0.2*r.Float64(),
		name:     "deals" + strconv.Itoa(r.IntN(10_000)) + "_",
		accounts: 1 + r.IntN(2),
		text:     pick(r, pitches),
	}
	tags := 1
	if r.IntN(3) == 0 {
		tags, s.accounts, s.share = 12, 30, s.share/4
	}
	offer := pick(r, offers)
	for _, i := range r.Perm(len(wares))[:tags] {
		s.text += " #" + offer + wares[i]
	}
	return s, true
}

func (w *writer) spam(s spam) {
	if w.minute < s.start || w.minute >= s.end {
		return
	}
	for range w.count(w.volume * s.share) {
		w.post(s.name+strconv.Itoa(w.rand.IntN(s.accounts)), s.text, false)
	}
}
