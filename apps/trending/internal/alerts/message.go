package alerts

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	messageVersion = 1

	// These are in bytes. A text must fit Discord's 2,000 characters and WeCom's 2,048 bytes.
	maxText     = 1900
	maxTitle    = 300
	maxName     = 100 // maxName limits an author's name and a segment.
	maxSample   = 840
	maxLink     = 1000
	maxLinkBase = 300
)

// A message is an alert as it is sent. All text from posts has passed through sanitize.
type message struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Kind      string    `json:"kind"`
	Story     string    `json:"story,omitempty"`
	Topic     string    `json:"topic,omitempty"`
	Title     string    `json:"title"`
	Segment   string    `json:"segment,omitempty"`
	Time      time.Time `json:"time"`
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Posts     int64     `json:"posts"`
	Authors   int64     `json:"authors"`
	Estimated bool      `json:"estimated"`
	Score     float64   `json:"score"`
	Sample    sample    `json:"sample,omitzero"`
	Link      string    `json:"link"`
	Generated bool      `json:"generated,omitempty"`
}

type sample struct {
	Time   time.Time `json:"time"`
	Author string    `json:"author,omitempty"`
	Text   string    `json:"text"`
}

func newMessage(p pending, s *sighting, dashboard string) *message {
	m := &message{
		Version: messageVersion, ID: p.ID, Kind: s.kind, Title: sanitize(s.title, maxTitle), Segment: sanitize(s.segment, maxName),
		Time: p.Raised.UTC().Truncate(time.Second), From: s.from, To: s.to,
		Posts: s.posts, Authors: s.authors, Estimated: s.estimated, Score: s.score, Link: linkTo(dashboard, s),
	}
	if s.kind == kindStory {
		m.Story = s.name
	} else {
		m.Topic = sanitize(s.name, maxTitle)
	}
	if post := s.sample; post != nil {
		m.Sample = sample{post.Time, sanitize(cmp.Or(post.Name, post.Author), maxName), sanitize(post.Text, maxSample)}
	}
	return m
}

// linkTo returns the dashboard's view of a sighting, or its list if that URL would be too long.
func linkTo(dashboard string, s *sighting) string {
	u, _ := url.Parse(dashboard) // The URL was checked at the start.
	view := u.Query()
	view.Set("at", s.to.Format(time.RFC3339))
	view.Set("by", map[string]string{kindStory: "stories", kindTag: "rising"}[s.kind])
	u.RawQuery = view.Encode()
	link := u.String()
	for _, p := range [][2]string{{"segment", s.segment}, {map[string]string{kindStory: "story", kindTag: "topic"}[s.kind], s.name}} {
		if longer := link + "&" + p[0] + "=" + url.QueryEscape(p[1]); p[1] != "" && len(longer) <= maxLink {
			link = longer
		}
	}
	return link
}

// text returns the whole alert for a chat, in at most maxText bytes.
func (m *message) text() string {
	head := "Gust: a " + m.Kind + " is breaking out"
	if m.Segment != "" {
		head += " in " + m.Segment
	}
	if m.Generated {
		head += " (generated posts)"
	}
	about := ""
	if m.Estimated {
		about = "about "
	}
	head += fmt.Sprintf(": %s\nIn the last hour: posts %d, authors %s%d, score %.1f\n", m.Title, m.Posts, about, m.Authors, m.Score)
	if m.Sample.Text == "" {
		return head + m.Link
	}
	room := maxText - len(head) - len("“”\n") - len(m.Link)
	return head + "“" + truncate(m.Sample.Text, room) + "”\n" + m.Link
}

// values returns what a template's placeholders stand for.
func (m *message) values() map[string]any {
	return map[string]any{
		"text": m.text(), "alert": m, "id": m.ID, "kind": m.Kind, "title": m.Title, "segment": m.Segment, "time": m.Time,
		"posts": m.Posts, "authors": m.Authors, "estimated": m.Estimated, "score": m.Score,
		"sample": m.Sample.Text, "author": m.Sample.Author, "link": m.Link,
	}
}

var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[!-~]*|&#?\w+;|[<>@\[\]\\]`)
})

// sanitize makes a post's text harmless in any chat, and truncates it to limit bytes.
//
// A user's template may be for any service, so all get the same treatment. Each sign
// that starts a mention or a link becomes its full-width form, which no service reads
// as markup. A URL is left out. The text becomes one line, so that it cannot imitate
// the alert's own lines.
func sanitize(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text)
	text = markup().ReplaceAllStringFunc(text, func(found string) string {
		if strings.Contains(found, "://") {
			return "(link)"
		}
		return string(rune(found[0])-'!'+'！') + found[1:]
	})
	return truncate(strings.Join(strings.Fields(text), " "), limit)
}

// truncate shortens a text to at most limit bytes, without splitting a character.
func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(0, limit-len("…"))
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
