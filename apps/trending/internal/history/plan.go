package history

import (
	"context"
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/drpc"
)

const (
	// A history has at most maxLists lists, and maxRows rows in all of them.
	maxLists = 5000
	maxRows  = 50_000
	// A default step is made shorter while the lists hold no more than maxPosts.
	maxPosts = 25_000_000
	// The search for stories analyzes about analyzedInList posts of a window, and only samples
	// the rest. That is most of its cost, so all lists together may analyze maxAnalyzed.
	analyzedInList, maxAnalyzed = 10_000, 1_000_000
	// listsInWindow is how many lists end within one window, at the shortest default step.
	listsInWindow = 12
)

// A Query asks for a history.
type Query struct {
	Kind
	Span     tally.Span
	Retained tally.Span // Retained is the span from the oldest post to the newest.
	Step     int64      // Step is in minutes. Zero chooses the default.
	// Lists is how many lists a default step may give, unless it would then exceed the window's length.
	Lists int
	// MinPosts is the fewest posts that a window needs to list anything.
	MinPosts int64
	// Live says that posts are arriving.
	Live bool
}

// A Plan is the lists that a history needs.
type Plan struct {
	Query  // Query always has its Step filled in.
	source Source
	slots  []slot // slots has the oldest list first.
	large  bool   // large says that a list may depend on more than smallListPosts posts.
	made   time.Time
	// barriers is how many barriers the source had passed after the versions were read.
	barriers int64
	// maxAge is how long a list that is out of date may be shown. [Cache.start] sets it.
	maxAge time.Duration
}

// A slot is one list of a plan.
type slot struct {
	end     int64
	version version
	due     int64 // due is the number of barriers after which a list has all posts of the version.
}

// A version changes whenever a list may have changed.
type version struct {
	revision Revision
	from     int64  // from is the first minute that affects the list.
	volume   Volume // volume counts the posts between from and the list's end.
	samples  samplesVersion
}

// A samplesVersion changes whenever an edit or a deletion takes a post out of a list's window.
type samplesVersion struct {
	from      int64 // from is the multiple of the step at or before the window's start.
	retracted int64 // retracted counts the retracted posts between from and the list's end.
}

// Len returns the number of lists. Windows that are too empty to list anything have none.
func (p *Plan) Len() int { return len(p.slots) }

// NewPlan chooses the lists of a history.
func NewPlan(ctx context.Context, source Source, q Query) (*Plan, error) {
	p := &Plan{Query: q, source: source, made: time.Now()}
	revision, err := source.Revision(ctx)
	if err != nil {
		return nil, err
	}
	if q.Step == 0 {
		if p.Step, err = p.defaultStep(ctx); err != nil {
			return nil, err
		}
	}
	c, ends, err := p.ends(ctx, p.Step)
	if err != nil {
		return nil, err
	}
	if len(ends) > p.limit() {
		return nil, drpc.BadArgs("step: it gives over %d lists, which is the limit when n is %d: give a longer step or a shorter span", p.limit(), q.N)
	}
	if len(ends) == 0 {
		return p, nil
	}
	before, err := p.curve(ctx, tally.Span{From: p.reach(ends[0]).From, To: c.span.From}, p.Step, noLimit)
	if err != nil {
		return nil, err
	}
	progress, err := source.Progress(ctx)
	if err != nil {
		return nil, err
	}
	p.barriers = progress.Barriers
	for _, end := range ends {
		reach, window := p.reach(end), p.window(end)
		v := version{revision, reach.From, before.sum(reach).plus(c.sum(reach)), samplesVersion{window.From, c.sum(window).Retracted}}
		p.slots = append(p.slots, slot{end, v, progress.Due})
		p.large = p.large || v.volume.Posts > smallListPosts
	}
	return p, nil
}

func (p *Plan) limit() int { return min(maxLists, maxRows/p.N) }

// reach returns the minutes that affect a list, from a multiple of the step or the oldest post.
func (p *Plan) reach(end int64) tally.Span {
	span := tally.Span{From: end - p.Window, To: end}
	switch p.By {
	case ByStories:
		span = stories.Reach(span)
	case string(tally.ByRising):
		span.From = tally.Floor(span.From-tally.Week, tally.Day)
	}
	span.From = tally.Floor(span.From, p.Step)
	return span.Since(p.Retained.From)
}

// window returns the minutes of a list's samples, from a multiple of the step.
func (p *Plan) window(end int64) tally.Span {
	return tally.Span{From: tally.Floor(end-p.Window, p.Step), To: end}
}

// version reads a list's current version.
func (p *Plan) version(ctx context.Context, end int64) (v version, err error) {
	reach, window := p.reach(end), p.window(end)
	if v.revision, err = p.source.Revision(ctx); err != nil {
		return v, err
	}
	if v.volume, err = p.volume(ctx, reach); err != nil {
		return v, err
	}
	inWindow, err := p.volume(ctx, window.Since(p.Retained.From))
	v.from, v.samples = reach.From, samplesVersion{window.From, inWindow.Retracted}
	return v, err
}

func (p *Plan) volume(ctx context.Context, span tally.Span) (sum Volume, err error) {
	volumes, err := p.source.Volumes(ctx, span, max(1, span.Len()))
	for _, volume := range volumes {
		sum = sum.plus(volume)
	}
	return sum, err
}

// roundSteps divide a day, or are whole days.
var roundSteps = []int64{1, 2, 5, 10, 15, 30, tally.Hour, 2 * tally.Hour, 3 * tally.Hour, 6 * tally.Hour, 12 * tally.Hour, tally.Day}

// defaultStep starts from the longest round step that skips no post. It makes
// that shorter while the cost allows, or else longer until it is within the limit.
func (p *Plan) defaultStep(ctx context.Context) (int64, error) {
	steps := slices.Clone(roundSteps)
	for last := int64(tally.Day); last < 2*(p.Span.Len()+p.Window); last *= 2 {
		steps = append(steps, 2*last)
	}
	at := slices.IndexFunc(steps, func(step int64) bool { return step > p.Window }) - 1
	for ; at < len(steps)-1; at++ {
		_, ends, err := p.ends(ctx, steps[at])
		if err != nil {
			return 0, err
		}
		if len(ends) <= p.limit() {
			break
		}
	}
	for ; at > 0 && steps[at] <= p.Window && steps[at-1]*listsInWindow >= p.Window; at-- {
		c, ends, err := p.ends(ctx, steps[at-1])
		if err != nil {
			return 0, err
		}
		var posts, analyzed int64
		for _, end := range ends {
			n := c.sum(tally.Span{From: end - p.Window, To: end}).Posts
			posts, analyzed = posts+n, analyzed+min(n, analyzedInList)
		}
		if len(ends) > min(p.Lists, p.limit()) || posts > maxPosts || p.By == ByStories && analyzed > maxAnalyzed {
			break
		}
	}
	return steps[at], nil
}

// ends returns the end times of the lists whose windows may have enough posts: at the
// multiples of a step, and with the span. It stops when they pass the limit.
func (p *Plan) ends(ctx context.Context, step int64) (c curve, ends []int64, err error) {
	first := min(tally.Floor(p.Span.From, step)+step, p.Span.To)
	span := tally.Span{From: tally.Floor(first-p.Window, step), To: p.Span.To}.Since(p.Retained.From)
	// A piece with enough posts gives a list, unless it is before the span.
	c, err = p.curve(ctx, span, step, p.limit()+int(p.Window/step)+2)
	if err != nil || p.Span.Len() == 0 {
		return c, nil, err
	}
	next := first
	for _, start := range c.starts {
		next = max(next, start+step)
		// The last round is for the span's own end, which may be between two steps.
		for ; next < p.Span.To+step && len(ends) <= p.limit(); next += step {
			end := min(next, p.Span.To)
			if end-p.Window >= start+step {
				break
			}
			if c.sum(tally.Span{From: end - p.Window, To: end}).Posts >= p.MinPosts {
				ends = append(ends, end)
			}
			if end == p.Span.To {
				return c, ends, nil
			}
		}
	}
	return c, ends, nil
}
