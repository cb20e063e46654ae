package feed

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
)

func postsBetween(f *Feed, from, to time.Time) (posts []Post) {
	for r := f.Read(f.Seek(from)); r.Peek().Before(to); {
		posts = append(posts, r.Next())
	}
	return posts
}

func containing(posts []Post, part string) (found []Post) {
	for _, p := range posts {
		if strings.Contains(p.Text, part) {
			found = append(found, p)
		}
	}
	return found
}

var wordOrRun = regexp.MustCompile(`[a-z0-9]+|\p{Han}+`)

// termsOf returns a text's distinct words and pairs of Chinese characters.
func termsOf(text string) (terms []string) {
	for _, word := range wordOrRun.FindAllString(strings.ToLower(text), -1) {
		letters := []rune(word)
		if !unicode.Is(unicode.Han, letters[0]) {
			terms = append(terms, word)
			continue
		}
		for i := 1; i < len(letters); i++ {
			terms = append(terms, string(letters[i-1:i+1]))
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// voices counts the posts that are no repost, and share under 70% of the longer
// one's terms with each earlier voice.
func voices(posts []Post) int {
	var heard [][]string
	for _, p := range posts {
		terms := termsOf(p.Text)
		copied := slices.ContainsFunc(heard, func(other []string) bool {
			shared := 0
			for _, term := range terms {
				if _, found := slices.BinarySearch(other, term); found {
					shared++
				}
			}
			return 10*shared >= 7*max(len(terms), len(other))
		})
		if !p.Repost && !copied {
			heard = append(heard, terms)
		}
	}
	return len(heard)
}

// Stored positions and published figures depend on all of this but the wording.
func TestThePlainFeedKeepsItsPosts(t *testing.T) {
	posts, sum := postsBetween(New(Config{Seed: 1, Start: start}), start, start.Add(6*time.Hour)), crc32.NewIEEE()
	for _, p := range posts {
		_, _ = fmt.Fprintln(sum, p.ID, p.Time.UnixMilli(), p.Author, p.Repost, tagsOf(p))
	}
	if len(posts) != 25321 || sum.Sum32() != 3638587614 {
		t.Errorf("%d posts with the checksum %d", len(posts), sum.Sum32())
	}
}

func TestAPositionFromBeforeStoriesResumes(t *testing.T) {
	var pos Position
	if err := json.Unmarshal([]byte(`{"Minute":720,"Index":50}`), &pos); err != nil {
		t.Fatal(err)
	}
	plain, f := New(Config{Seed: 1, Start: start}), New(Config{Seed: 1, Start: start, Stories: true})
	noon := start.Add(720 * time.Minute)
	want := postsBetween(plain, noon, noon.Add(time.Minute))[50:]
	want = append(want, postsBetween(f, noon.Add(time.Minute), noon.Add(2*time.Minute))...)
	for i, post := range want {
		r := f.Read(pos)
		if got := r.Next(); got != post {
			t.Fatalf("post %d: got %v, want %v", i, got, post)
		}
		pos = r.Position()
	}
}

func TestEveryHourHasNewStoriesOfDifferentKinds(t *testing.T) {
	f := New(Config{Seed: 5, Start: start, Stories: true})
	for from := start; from.Before(start.AddDate(0, 0, 14)); from = from.Add(17 * time.Minute) {
		kinds, chinese := map[string]bool{}, 0
		for _, s := range f.Stories(from, from.Add(time.Hour)) {
			if s.Campaign {
				continue
			}
			if kinds[s.plot.tag] {
				t.Fatalf("the hour from %v has %s twice", from, s.plot.tag)
			}
			kinds[s.plot.tag] = true
			if s.Chinese {
				chinese++
			}
		}
		if len(kinds) < 8 || chinese < 1 || chinese > 3 {
			t.Fatalf("the hour from %v has %d stories, %d of them Chinese", from, len(kinds), chinese)
		}
	}
}

func TestNamesWereSilentForTwoDays(t *testing.T) {
	f, end := New(Config{Seed: 6, Start: start, Stories: true}), start.AddDate(0, 1, 0)
	ended := map[string]time.Time{}
	use := func(name string, from, to time.Time, silence time.Duration) {
		if from.Sub(ended[name]) < silence {
			t.Fatalf("%s returns at %v", name, from)
		}
		ended[name] = to
	}
	for _, s := range f.Stories(start, end) {
		use(s.name, s.Start, s.End, 49*time.Hour)
		if !s.Campaign {
			use(s.town, s.Start, s.End, 49*time.Hour)
		}
	}
	for _, b := range f.Bursts(start, end) {
		if !b.Known {
			use(b.Topic, b.Start, b.End, 7*24*time.Hour)
		}
	}
}

func TestStoriesAndBurstsHaveManyVoicesAndCampaignsOne(t *testing.T) {
	// These hours are the quietest of the day.
	f, from, to := New(Config{Seed: 1, Start: start, Stories: true}), start.Add(time.Hour), start.Add(6*time.Hour)
	posts, campaigns := postsBetween(f, start, to.Add(3*time.Hour)), 0
	for _, s := range f.Stories(from, to) {
		told := containing(posts, s.Name)
		if told[0].Time.Before(s.Start) || !told[len(told)-1].Time.Before(s.End) {
			t.Errorf("%s has posts outside %v to %v", s.Name, s.Start, s.End)
		}
		if s.Campaign {
			campaigns++
		}
		if n := voices(told); len(told) < 30 || s.Campaign && n != 1 || !s.Campaign && 2*n < len(told) {
			t.Errorf("%s has %d voices in %d posts", s.Headline, n, len(told))
		}
	}
	bursts := f.Bursts(from, to)
	if !slices.ContainsFunc(bursts, func(b Burst) bool { return !b.Copied && !b.Known }) {
		t.Error("no burst has voices to check")
	}
	for _, b := range bursts {
		told := containing(posts, "#"+b.Label)
		if n := voices(told); !b.Copied && !b.Known && n < min(50, len(told)/3) {
			t.Errorf("%s has %d voices in %d posts", b.Label, n, len(told))
		}
	}
	if campaigns == 0 {
		t.Error("no campaign")
	}
}

func TestEveryTemplateExpands(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, book := range []*phrasebook{&englishPhrases, &chinesePhrases} {
		templates := slices.Concat(book.asides, book.doings, book.mentions, book.campaigns)
		for _, p := range book.plots {
			templates = slices.Concat(templates, p.headlines, p.accounts, p.details)
			for _, lead := range slices.Concat(p.headlines, p.accounts) {
				if !strings.Contains(lead, "{town}") {
					t.Errorf("%q does not name the town", lead)
				}
			}
		}
		s := script{book: book, town: "T", name: "N", thing: "X"}
		for _, template := range slices.Repeat(templates, 10) {
			if text := string(s.expand(nil, r, template)); strings.ContainsAny(text, `{}[]|"\`) || strings.Contains(text, "  ") {
				t.Errorf("%q gives %q", template, text)
			}
		}
	}
}
