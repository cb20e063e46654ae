package report

import (
	"cmp"
	_ "embed" // The template and the style are embedded.
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

const (
	// The page has the largest entries only: mainCards of its main list, and tagCards of
	// the tags beside stories. The timeline names the largest of those.
	mainCards    = 200
	tagCards     = 24
	namedEntries = 12
	// shownRunes is how much of a post is shown.
	shownRunes = 280
)

// A page is a report as the template needs it.
type page struct {
	*Report
	wording
	Language, Title, Place string
	Style                  template.CSS

	Main, Beside *section // Beside holds the tags, if Main holds the stories.
	Overview     *overview
}

// A section is one list.
type section struct {
	*List
	Count, Omitted int64
	Cards          []*card
	Days           []day
}

type day struct {
	Name  string
	Cards []*card
}

// A card is one entry.
type card struct {
	*Entry
	wording
	Anchor, Name string
	Letter       string // Letter is set if the timeline names the entry.
	Quotes       []api.Post
	Shape        shape
	Top          int64
	From, To     time.Time // From and To are the span of the entry's curve.
	Listed       []band

	// The remaining fields are on the timeline's axis.
	Ridge      shape
	X, Y       float64 // X is where the entry began, and Y is the timeline's height there.
	Wide, Slim float64 // Wide and Slim are the letter's position on a wide and on a narrow screen.
}

// An overview is the timeline, with the entries marked on it.
type overview struct {
	Columns       string
	Top, Step     int64
	Busiest       time.Time
	BusyPeriods   []band
	QuietBands    []quietBand
	Ticks         []tick
	Named, Others []*card
}

// A quietBand is a quiet period, which the timeline draws compressed.
type quietBand struct {
	band
	Seconds int64
}

// WriteHTML writes the report as one page that needs no other file and runs no script.
// Its own words are in the language "en" or "zh", or in that of the posts.
func (r *Report) WriteHTML(w io.Writer, language string) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"iso":     func(t time.Time) string { return t.Format(time.RFC3339) },
		"percent": func(x float64) string { return fmt.Sprintf("%.2f%%", x) },
		"round":   func(x float64) string { return fmt.Sprintf("%.2f", x) },
		"plain":   plain,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, r.page(language == "zh" || language == "" && r.isChinese()))
}

func (r *Report) page(chinese bool) *page {
	from, to := r.From, r.To
	if n := len(r.Timeline); n > 0 {
		from = r.timeOf(max(minuteOf(from), r.Timeline[0].span().From))
		to = r.timeOf(min(minuteOf(to), r.Timeline[n-1].span().To) - 1)
	}
	w := wording{chinese: chinese, years: from.Year() != to.Year()}
	p := &page{Report: r, wording: w, Language: w.Say("en", "zh-Hans"), Title: w.days(from, to), Place: r.Zone}
	p.Style = template.CSS(pageStyle) //nolint:gosec // It is our own file.
	if offset := from.Format("-07:00"); strings.Contains(r.Zone, "/") && offset == to.Format("-07:00") {
		p.Place += " (UTC" + offset + ")"
	}
	p.Main = p.section(r.main(), mainCards)
	if r.Stories != nil {
		p.Beside = p.section(r.Tags, tagCards)
	}
	if len(r.Timeline) > 0 {
		p.Overview = p.overview()
	}
	return p
}

// largest returns the n cards with the most authors, in their own order.
func largest(cards []*card, n int) []*card {
	sorted := slices.Clone(cards)
	slices.SortStableFunc(sorted, func(a, b *card) int { return cmp.Or(cmp.Compare(b.Authors, a.Authors), cmp.Compare(b.Posts, a.Posts)) })
	sorted = sorted[:min(n, len(sorted))]
	return slices.DeleteFunc(slices.Clone(cards), func(c *card) bool { return !slices.Contains(sorted, c) })
}

func (p *page) section(list *List, most int) *section {
	s := &section{List: list, Count: int64(len(list.Entries))}
	for i := range list.Entries {
		s.Cards = append(s.Cards, &card{Entry: &list.Entries[i], wording: p.wording, Anchor: fmt.Sprint(list.By, "-", i+1)})
	}
	s.Cards = largest(s.Cards, most)
	s.Omitted = s.Count - int64(len(s.Cards))
	for _, c := range s.Cards {
		const quotes = 3
		a := newAxis([]Curve{c.Curve}, nil)
		c.Name, c.Quotes = plain(c.Title), c.Samples[:min(len(c.Samples), quotes)]
		if c.Topic != "" && !strings.HasPrefix(c.Name, "$") {
			c.Name = "#" + c.Name
		}
		c.Shape, c.Top, c.Listed = a.smooth(c.Curve), highest(c.Curve), a.listed(c.Entry, list.Step/60)
		c.From, c.To = c.Curve.From, p.timeOf(c.Curve.span().To)
		if name := p.day(c.Began); len(s.Days) == 0 || s.Days[len(s.Days)-1].Name != name {
			s.Days = append(s.Days, day{Name: name})
		}
		last := &s.Days[len(s.Days)-1]
		last.Cards = append(last.Cards, c)
	}
	return s
}

func (p *page) overview() *overview {
	a := newAxis(p.Timeline, p.quietPeriods)
	o := &overview{Top: highest(p.Timeline...), Step: p.Timeline[0].Step, BusyPeriods: a.busyPeriods, Ticks: a.ticks(p.zone, p.wording)}
	o.Columns = a.columns(p.Timeline, o.Top)
	for _, part := range a.parts {
		if part.quiet {
			o.QuietBands = append(o.QuietBands, quietBand{part.band, 60 * part.Len()})
		}
	}
	o.Busiest = p.timeOf(busiestMinute(p.Timeline))
	traced := slices.DeleteFunc(slices.Clone(p.Main.Cards), func(c *card) bool { return highest(c.trace...) == 0 })
	for _, c := range traced {
		// An entry that began in a break is marked where the axis continues.
		minute := minuteOf(c.Began)
		if i := slices.IndexFunc(c.trace, func(c Curve) bool { return c.span().To > minute }); i >= 0 {
			minute = max(minute, c.trace[i].span().From)
		}
		c.X, c.Y = a.x(float64(minute)+0.5), height(postsAt(p.Timeline, minute), o.Top)
	}
	o.Named = largest(traced, namedEntries)
	for i, c := range o.Named {
		c.Letter, c.Ridge = string(rune('A'+i)), a.smooth(blurred(c.trace)...)
	}
	o.Others = slices.DeleteFunc(traced, func(c *card) bool { return c.Letter != "" })

	positions := make([]float64, len(o.Named))
	for i, c := range o.Named {
		positions[i] = c.X
	}
	wide, slim := spread(positions, 3.6), spread(positions, 7.6)
	for i, c := range o.Named {
		c.Wide, c.Slim = wide[i], slim[i]
	}
	return o
}

// busiestMinute returns where the first step with the most posts starts.
func busiestMinute(curves []Curve) int64 {
	top := highest(curves...)
	for _, c := range curves {
		if i := slices.Index(c.Posts, top); i >= 0 {
			return minuteOf(c.From) + int64(i)*c.Step/60
		}
	}
	return 0
}

func postsAt(curves []Curve, minute int64) int64 {
	for _, c := range curves {
		if span := c.span(); span.Holds(minute) {
			return c.Posts[(minute-span.From)/(c.Step/60)]
		}
	}
	return 0
}

// plain shortens a user's text, and takes out the characters that would reorder or break the line.
func plain(text string) string {
	runes := []rune(strings.Map(func(c rune) rune {
		if unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return c
	}, text))
	if len(runes) > shownRunes {
		return string(runes[:shownRunes]) + "…"
	}
	return string(runes)
}
