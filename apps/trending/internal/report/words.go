package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A wording writes the page's own words, in English or in Chinese.
type wording struct {
	chinese bool
	years   bool // years says that dates are written with their year.
}

// Say returns the one of two texts that is in the page's language, with any values filled in.
func (w wording) Say(english, chinese string, values ...any) string {
	if w.chinese {
		english = chinese
	}
	return fmt.Sprintf(english, values...)
}

// Number writes a count with commas.
func (wording) Number(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Noun returns what follows a count.
func (w wording) Noun(n int64, one, many, chinese string) string {
	if n == 1 {
		many = one
	}
	return w.Say(many, chinese)
}

// Length writes a length of time, in its two largest units.
func (w wording) Length(seconds int64) string {
	var parts []string
	minutes := seconds / 60
	for _, unit := range [...]struct {
		minutes          int64
		english, chinese string
	}{{tally.Day, "d", "天"}, {tally.Hour, "h", "小时"}, {1, "min", "分钟"}} {
		if n := minutes / unit.minutes; n > 0 && len(parts) < 2 {
			parts = append(parts, w.Number(n)+"\u00a0"+w.Say(unit.english, unit.chinese))
		}
		minutes %= unit.minutes
	}
	return strings.Join(parts, " ")
}

// Clock writes a time of day. In the hour that a change of the clocks repeats, it adds the offset.
func (wording) Clock(t time.Time) string {
	const layout = "15:04"
	for _, shift := range [...]time.Duration{-time.Hour, -30 * time.Minute, 30 * time.Minute, time.Hour} {
		if t.Add(shift).Format(layout) == t.Format(layout) {
			return t.Format(layout + "\u00a0(-07:00)")
		}
	}
	return t.Format(layout)
}

// Date writes a day, with its year only if the report has more than one.
func (w wording) Date(t time.Time) string {
	if w.years {
		return w.fullDate(t)
	}
	return t.Format(w.Say("2\u00a0Jan", "1月2日"))
}

func (w wording) fullDate(t time.Time) string {
	return t.Format(w.Say("2\u00a0Jan\u00a02006", "2006年1月2日"))
}

// Moment writes a time, with its date and its year unless they are the same as those of known.
func (w wording) Moment(t, known time.Time) string {
	if sameDay(t, known) {
		return w.Clock(t)
	}
	w.years = w.years || t.Year() != known.Year()
	return w.Date(t) + " " + w.Clock(t)
}

func sameDay(a, b time.Time) bool { return a.Year() == b.Year() && a.YearDay() == b.YearDay() }

func (w wording) day(t time.Time) string {
	if w.chinese {
		return w.fullDate(t) + " 星期" + string([]rune("日一二三四五六")[t.Weekday()])
	}
	return t.Format("Monday 2 January 2006")
}

// days writes a range of dates, and does not repeat what its ends share.
func (w wording) days(from, to time.Time) string {
	full := w.Say("2 January 2006", "2006年1月2日")
	first, last := full, full
	switch {
	case sameDay(from, to):
		return from.Format(full)
	case from.Year() != to.Year():
	case from.Month() == to.Month():
		return from.Format(w.Say("2–", full+"至")) + to.Format(w.Say(full, "2日"))
	default:
		first, last = w.Say("2 January", full), w.Say(full, "1月2日")
	}
	return from.Format(first) + w.Say(" – ", "至") + to.Format(last)
}

// Heading names a list.
func (w wording) Heading(by string) string {
	switch tally.Order(by) {
	case tally.ByRising:
		return w.Say("Rising tags", "上升的话题")
	case tally.ByAuthors:
		return w.Say("Tags with the most authors", "作者最多的话题")
	case tally.ByPosts:
		return w.Say("Tags with the most posts", "帖子最多的话题")
	}
	return w.Say("Stories", "热点")
}

// Note writes a note as a sentence.
func (w wording) Note(note api.Note) string {
	chinese, found := map[string]string{
		api.NoteNoAuthors:   "有些帖子没有作者，每条按一位作者计算。",
		api.NoteMissingText: "有些帖子是在热点功能关闭时计入的，不属于任何热点。",
		api.NoteLongStep:    "榜单的间隔比窗口长，因此有些帖子不在任何榜单中。",
	}[note.Code]
	if w.chinese && found {
		return chinese
	}
	return strings.ToUpper(note.Text[:1]) + note.Text[1:] + "."
}

// Summary says in English how much a report holds.
func (r *Report) Summary() string {
	var w wording
	count := func(n int64, one, many string) string { return w.Number(n) + " " + w.Noun(n, one, many, "") }
	text := count(int64(len(r.Tags.Entries)), "tag", "tags")
	if r.Stories != nil {
		text = count(int64(len(r.Stories.Entries)), "story", "stories") + " and " + text
	}
	return fmt.Sprintf("%s in %s, with a window of %s", text, count(r.Posts, "post", "posts"), strings.ReplaceAll(w.Length(r.Window), "\u00a0", " "))
}

// isChinese reports whether most of a report's sample posts are in Chinese.
func (r *Report) isChinese() bool {
	var lead int
	for _, list := range [...]*List{r.main(), r.Tags} {
		for _, e := range list.Entries {
			for _, post := range e.Samples {
				has := func(scripts ...*unicode.RangeTable) bool {
					return strings.ContainsFunc(post.Text, func(c rune) bool { return unicode.In(c, scripts...) })
				}
				if has(unicode.Han) && !has(unicode.Hiragana, unicode.Hangul) {
					lead++
				} else {
					lead--
				}
			}
		}
	}
	return lead > 0
}
