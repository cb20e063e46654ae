package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// Every chart is drawn in a square of 100 by 100, which the page stretches. Labels are
// HTML, placed in per cent, so they keep their size at any width.

// An axis lays the spans of some curves side by side, with a break between them.
type axis struct {
	parts       []part
	busyPeriods []band // busyPeriods has a band for each curve.
}

// A part is a span of an axis that has one scale.
type part struct {
	tally.Span
	band
	quiet bool
}

// A band is a range on an axis, in per cent.
type band struct{ Left, Width float64 }

// newAxis returns the axis for some curves. It gives each quiet period little of the width, however long it is.
func newAxis(curves []Curve, quietPeriods []tally.Span) (a axis) {
	// quietShare is a share of all busy time, and leastShare is a share of one curve's equal part of that.
	const gap, quietShare, leastShare = 1.6, 0.14, 0.25
	var firsts []int
	for _, c := range curves {
		rest := c.span()
		firsts = append(firsts, len(a.parts))
		for _, quiet := range quietPeriods {
			quiet = overlap(quiet, rest)
			if quiet.Len() > 0 {
				if quiet.From > rest.From {
					a.parts = append(a.parts, part{Span: tally.Span{From: rest.From, To: quiet.From}})
				}
				a.parts = append(a.parts, part{Span: quiet, quiet: true})
				rest.From = quiet.To
			}
		}
		if rest.Len() > 0 {
			a.parts = append(a.parts, part{Span: rest})
		}
	}
	busy, sum := float64(a.busy()), 0.0
	for i := range a.parts {
		p := &a.parts[i]
		p.Width = float64(p.Len())
		if p.quiet {
			p.Width = min(p.Width, quietShare*busy)
		} else if len(quietPeriods) == 0 {
			p.Width = max(p.Width, leastShare*busy/float64(len(curves)))
		}
		sum += p.Width
	}
	left := -gap
	for i := range a.parts {
		if slices.Contains(firsts, i) {
			left += gap
			a.busyPeriods = append(a.busyPeriods, band{Left: left})
		}
		p := &a.parts[i]
		p.band = band{left, p.Width * (100 - gap*float64(len(curves)-1)) / sum}
		a.busyPeriods[len(a.busyPeriods)-1].Width += p.Width
		left += p.Width
	}
	return a
}

// busy returns the minutes that are in no quiet period, and at least one.
func (a axis) busy() (minutes int64) {
	for _, p := range a.parts {
		if !p.quiet {
			minutes += p.Len()
		}
	}
	return max(1, minutes)
}

// x returns a minute's position on the axis. A minute that is in a break goes to the end of the span before
// it.
func (a axis) x(minute float64) float64 {
	i := 0
	for i+1 < len(a.parts) && minute >= float64(a.parts[i+1].From) {
		i++
	}
	p := a.parts[i]
	return p.Left + p.Width*min(1, max(0, minute-float64(p.From))/float64(p.Len()))
}

func (a axis) at(t time.Time) float64 { return a.x(float64(minuteOf(t))) }

// stepX returns where the middle of a curve's step is.
func (a axis) stepX(c Curve, step int) float64 {
	return a.x(float64(minuteOf(c.From)) + (float64(step)+0.5)*float64(c.Step/60))
}

func highest(curves ...Curve) (posts int64) {
	for _, c := range curves {
		posts = max(posts, slices.Max(c.Posts))
	}
	return posts
}

func height(posts, top int64) float64 { return 100 - 100*float64(posts)/float64(max(1, top)) }

// columns returns the outline of some curves as steps.
func (a axis) columns(curves []Curve, top int64) string {
	var path strings.Builder
	for _, c := range curves {
		from := minuteOf(c.From)
		fmt.Fprintf(&path, "M%.2f 100", a.x(float64(from)))
		for i, posts := range c.Posts {
			fmt.Fprintf(&path, "V%.1fH%.2f", height(posts, top), a.x(float64(from+int64(i+1)*c.Step/60)))
		}
		path.WriteString("V100Z")
	}
	return path.String()
}

// blurred returns curves in which each step is mixed with its neighbours. Only their shape has a meaning.
func blurred(curves []Curve) (blurred []Curve) {
	for _, c := range curves {
		posts := c.Posts
		c.Posts = make([]int64, len(posts))
		for i := range posts {
			c.Posts[i] = posts[max(0, i-1)] + 2*posts[i] + posts[min(i+1, len(posts)-1)]
		}
		blurred = append(blurred, c)
	}
	return blurred
}

// A shape is a line, and the area under it.
type shape struct{ Line, Area string }

// smooth returns a line through every point of some curves. It never overshoots.
func (a axis) smooth(curves ...Curve) (s shape) {
	top := highest(curves...)
	for _, c := range curves {
		var line strings.Builder
		left, right := a.at(c.From), a.x(float64(c.span().To))
		x, y := left, height(c.Posts[0], top)
		fmt.Fprintf(&line, "M%.2f %.1f", x, y)
		for i, posts := range c.Posts {
			nextX, nextY := a.stepX(c, i), height(posts, top)
			third := (nextX - x) / 3
			slope, nextSlope := slopeAt(c.Posts, i-1, top), slopeAt(c.Posts, i, top)
			fmt.Fprintf(&line, "C%.2f %.1f %.2f %.1f %.2f %.1f", x+third, y+slope/3, nextX-third, nextY-nextSlope/3, nextX, nextY)
			x, y = nextX, nextY
		}
		fmt.Fprintf(&line, "H%.2f", right)
		s.Line, s.Area = s.Line+line.String(), s.Area+fmt.Sprintf("%sV100H%.2fZ", &line, left)
	}
	return s
}

// slopeAt returns a line's slope at a point, per step. It is the harmonic mean of the
// slopes on both sides, and level at a turn, which keeps a cubic curve monotone.
func slopeAt(posts []int64, i int, top int64) float64 {
	if i <= 0 || i >= len(posts)-1 {
		return 0
	}
	before, after := height(posts[i], top)-height(posts[i-1], top), height(posts[i+1], top)-height(posts[i], top)
	if before*after <= 0 {
		return 0
	}
	return 2 * before * after / (before + after)
}

// listed returns the times in which an entry was on a list that has a step.
func (a axis) listed(e *Entry, step int64) (bands []band) {
	var spans []tally.Span
	for _, rank := range e.Ranks {
		end := minuteOf(rank.Time)
		if last := len(spans) - 1; last >= 0 && spans[last].To >= end-step {
			spans[last].To = end
		} else {
			spans = append(spans, tally.Span{From: end - step, To: end})
		}
	}
	for _, span := range spans {
		left := a.x(float64(span.From))
		bands = append(bands, band{left, a.x(float64(span.To)) - left})
	}
	return bands
}

// A tick is a label on an axis. A minor one is left out on a narrow screen.
type tick struct {
	X          float64
	Text, Date string
	Minor      bool
}

// ticks labels round times of a zone. Each day's first label also has the date.
func (a axis) ticks(zone *time.Location, w wording) (ticks []tick) {
	const wanted, nearest, nearestOnPhone = 12, 6.5, 19.0
	unit := tickUnit(a.busy() / wanted)
	lastMajor, lastDay := -nearestOnPhone, time.Time{}
	add := func(t time.Time) {
		x := a.at(t)
		if n := len(ticks); n > 0 && x-ticks[n-1].X < nearest || x > 100-nearest/2 {
			return
		}
		label := tick{X: x, Text: t.Format("15:04"), Minor: x-lastMajor < nearestOnPhone || x > 100-nearestOnPhone/2}
		switch {
		case unit >= month:
			label.Text = t.Format(w.Say("Jan 2006", "2006年1月"))
		case unit >= tally.Day:
			label.Text = w.Date(t)
		case !sameDay(t, lastDay):
			label.Date, lastDay = w.Date(t), t
		}
		if !label.Minor {
			lastMajor = x
		}
		ticks = append(ticks, label)
	}
	local := func(minute int64) time.Time { return time.Unix(60*minute, 0).In(zone) }
	scan := min(unit, 15) // Every zone's offset is a multiple of 15 minutes.
	for _, p := range a.parts {
		before := len(ticks)
		for minute := tally.Ceil(p.From, scan); minute < p.To && !p.quiet; minute += scan {
			if t := local(minute); startsUnit(t, unit) && p.Left+p.Width-a.at(t) >= nearest/2 {
				add(t)
			}
		}
		if len(ticks) == before && !p.quiet {
			add(local(p.From))
		}
	}
	return ticks
}

// month stands for a calendar month among the units of ticks.
const month = 30 * tally.Day

func tickUnit(least int64) int64 {
	for _, unit := range [...]int64{1, 5, 15, 30, 60, 120, 180, 360, 720, tally.Day, 2 * tally.Day, tally.Week, 2 * tally.Week, month, 3 * month, 6 * month} {
		if unit >= least {
			return unit
		}
	}
	return tally.Ceil(least, 12*month)
}

// startsUnit reports whether a minute is the first of a unit. An hour that the clocks repeat starts twice.
func startsUnit(t time.Time, unit int64) bool {
	return period(t, unit) != period(t.Add(-time.Minute), unit) || unit <= tally.Hour && t.Minute() == 0
}

// period numbers the units of a zone's own clock and calendar.
func period(t time.Time, unit int64) int64 {
	if unit >= month {
		return (int64(t.Year())*12 + int64(t.Month()) - 1) / (unit / month)
	}
	_, offset := t.Zone()
	return tally.Floor(tally.MinuteOf(t.Unix()+int64(offset)), unit)
}

// spread moves sorted positions apart, as little as it can, until they are at least distance apart.
func spread(positions []float64, distance float64) []float64 {
	type group struct{ size, sum float64 }
	var groups []group
	left := func(g group) float64 {
		half := (g.size - 1) * distance / 2
		return max(distance/2, min(g.sum/g.size-half, 100-distance/2-2*half))
	}
	for _, x := range positions {
		g := group{1, x}
		for n := len(groups); n > 0 && left(groups[n-1])+groups[n-1].size*distance > left(g); n-- {
			g, groups = group{groups[n-1].size + g.size, groups[n-1].sum + g.sum}, groups[:n-1]
		}
		groups = append(groups, g)
	}
	moved := make([]float64, 0, len(positions))
	for _, g := range groups {
		for i := range int(g.size) {
			moved = append(moved, left(g)+float64(i)*distance)
		}
	}
	return moved
}
