package alerts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/internal/retry"
)

const (
	// liveTime is the age up to which a post counts as live.
	liveTime = 15 * time.Minute
	// readTimeout ends a check or a read that gets no answer.
	readTimeout = 5 * time.Minute
	// longestPause bounds the pause between two checks, as a multiple of [Config.Pace].
	longestPause = 30
	// trialSpan is how far back the generated feed is searched for its first alert, in steps of trialStep.
	trialSpan = 12 * time.Hour
	trialStep = 30 * time.Minute
)

// These are the reasons why alerts are paused.
const (
	pausedStarting = "starting"
	pausedFinite   = "the sources are finished files or a replay"
	pausedBehind   = "old posts are being read"
	pausedSilent   = "no post is dated in the last 15 minutes"
	pausedFull     = "too many breakouts are going on; use stricter rules"
)

// A watcher finds the breakouts. It alone changes the task's memory.
//
// Old history must not alert, and no source says where its backlog ends. So the watcher compares the dates of
// the arriving posts with the clock. While most are old, it is behind, and decides nothing. Once it has caught
// up, it remembers the lists of the moment at which the live posts begin, without alerting. Only what is not
// in those lists can alert afterwards.
type watcher struct {
	*task
	last *postCounts
}

// A postCounts is how many posts are dated before a boundary, and how many since.
type postCounts struct {
	boundary  time.Time
	old, live int64
}

func (w *watcher) run(ctx context.Context) {
	for {
		began := time.Now()
		w.expire(began)
		var paused string
		err := recoverPanic(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, readTimeout)
			defer cancel()
			paused, err = w.check(bolts.Reader{Context: ctx, Querier: w.querier}, began)
			return err
		})
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			paused = fmt.Sprint("the lists cannot be read: ", err)
		}
		changed := w.setChecked(began, paused)
		if changed && (err != nil || paused == pausedFull) {
			w.log.Warn("alerts are paused", "cause", paused)
		}
		// On a large feed, checks then take at most a fifth of the time.
		if !retry.Sleep(ctx, max(w.config.Pace, min(4*time.Since(began), longestPause*w.config.Pace))) {
			return
		}
	}
}

// check reads the lists once. If nothing can alert, it returns the reason.
func (w *watcher) check(r bolts.Reader, now time.Time) (paused string, err error) {
	if !w.service.Config.Endless {
		return pausedFinite, nil
	}
	if paused, err = w.checkArrivals(r, now); paused != "" || err != nil {
		return paused, err
	}
	before := w.currentMemory()
	var at time.Time // The zero time means the feed's clock.
	trial := before.Looked.IsZero() && w.service.About.Generated
	switch {
	case trial && w.last.live == 0:
		return pausedBehind, nil // Some of the feed's history has not arrived yet.
	case !trial && isBehind(before, now):
		at = w.last.boundary
	}
	if isBehind(before, now) {
		// The totals say that the backlog has ended. After a commit, the other bolts have all of it too.
		if err := w.commits.await(r.Context); err != nil {
			return "", err
		}
	}
	var all []*sighting
	if w.last.live > 0 || isBehind(before, now) {
		if all, err = w.readAll(r, at, before, now); err != nil {
			return "", err
		}
	}
	after, fresh := before.observe(now, all, w.rules)
	switch {
	case trial:
		fresh, err = w.trialAlert(r, fresh, now)
	case isBehind(before, now):
		fresh = nil
	default:
		fresh, err = w.stillGoing(r, fresh, now)
	}
	if err != nil {
		return "", err
	}
	if len(fresh) > 0 || isBehind(before, now) {
		// A decision may be stored only with the posts that it is based on.
		if err := w.commits.await(r.Context); err != nil {
			return "", err
		}
		// A backlog may have begun to arrive while the lists were read.
		if paused, err = w.checkArrivals(r, now); paused != "" || err != nil {
			return paused, err
		}
	}
	w.decide(after, fresh, time.Now())
	switch {
	case len(after.Breakouts) >= maxBreakouts:
		return pausedFull, nil
	case w.last.live == 0:
		return pausedSilent, nil
	}
	return "", nil
}

// isBehind reports whether the watcher has yet to catch up. That is also true at the first start, and after a
// long stop.
func isBehind(m memory, now time.Time) bool { return m.Behind || now.Sub(m.Looked) > liveTime }

// checkArrivals returns a reason to pause, unless most posts that came since its last call were live.
func (w *watcher) checkArrivals(r bolts.Reader, now time.Time) (paused string, err error) {
	if w.last == nil {
		paused = pausedStarting
	} else {
		c, err := countPosts(r, w.last.boundary, now)
		if err != nil {
			return "", err
		}
		if c.old-w.last.old > max(0, c.live-w.last.live) {
			w.fallBehind()
			paused = pausedBehind
		}
		w.last = c
	}
	boundary := now.Add(-liveTime).Truncate(time.Minute)
	if m := w.currentMemory(); isBehind(m, now) && m.Began.After(boundary) {
		boundary = m.Began // A backlog's last minutes count as old too, if they are before the first start.
	}
	if w.last == nil || !w.last.boundary.Equal(boundary) {
		w.last, err = countPosts(r, boundary, now)
	}
	return paused, err
}

func countPosts(r bolts.Reader, boundary, now time.Time) (*postCounts, error) {
	first, end := tally.MinuteOf(boundary.Unix()), tally.MinuteOf(now.Unix())+1
	// No older post affects a list.
	old, err := r.Window(bolts.WindowQuery{At: &first, Length: tally.Week + tally.Hour})
	if err != nil {
		return nil, err
	}
	live, err := r.Window(bolts.WindowQuery{At: &end, Length: max(1, end-first)})
	if err != nil {
		return nil, err
	}
	return &postCounts{boundary, old.Volume.Posts, live.Volume.Posts}, nil
}

// readAll returns the stories and the tags. A story and its own tags alert as the story, so
// before a tag alerts, the stories must have all posts that the tags were read with.
func (w *watcher) readAll(r bolts.Reader, at time.Time, m memory, now time.Time) ([]*sighting, error) {
	tags, err := w.readLists(r, kindTag, at)
	if err != nil {
		return nil, err
	}
	if _, fresh := m.observe(now, tags, w.rules); len(fresh) > 0 {
		// Tags and stories are in different bolts. After a commit, both have those posts.
		if err := w.commits.await(r.Context); err != nil {
			return nil, err
		}
	}
	stories, err := w.readLists(r, kindStory, at)
	return append(stories, tags...), err
}

func (w *watcher) readLists(r bolts.Reader, kind string, at time.Time) (all []*sighting, err error) {
	for _, l := range w.rules.lists(w.service.Config.Stories) {
		if l.kind != kind {
			continue
		}
		found, err := l.read(w.service, r, at)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// trialAlert returns the generated feed's latest breakout, so that someone who tries alerts
// gets one at once. The feed has quiet hours, so it looks back if there is no new breakout.
func (w *watcher) trialAlert(r bolts.Reader, fresh []*sighting, now time.Time) ([]*sighting, error) {
	for back := trialStep; len(fresh) == 0 && back <= trialSpan; back += trialStep {
		all, err := w.readAll(r, now.Add(-back), memory{}, now)
		if err != nil {
			return nil, err
		}
		_, fresh = memory{}.observe(now, all, w.rules)
	}
	return fresh[:min(1, len(fresh))], nil
}

// stillGoing returns the sightings that have a tenth of their posts within liveTime.
// The others have ended. They stay in the hour's list, and may pass a threshold only because the hour moves.
func (w *watcher) stillGoing(r bolts.Reader, fresh []*sighting, now time.Time) (going []*sighting, err error) {
	for _, s := range fresh {
		live, err := w.livePosts(r, s, now)
		if err != nil {
			return nil, err
		}
		if 10*live >= s.posts {
			going = append(going, s)
		}
	}
	return going, nil
}

func (w *watcher) livePosts(r bolts.Reader, s *sighting, now time.Time) (posts int64, err error) {
	if s.kind == kindTag {
		end := now.UTC().Add(time.Minute).Format(time.RFC3339)
		topic, err := w.service.Topic(r, api.TopicRequest{Topic: s.name, Window: (liveTime + time.Minute).String(), At: end, Segment: s.segment})
		return topic.Posts, err
	}
	stepEnd := s.to
	for _, n := range slices.Backward(s.spark) {
		if now.Sub(stepEnd) < liveTime {
			posts += n
		}
		stepEnd = stepEnd.Add(-s.to.Sub(s.from) / time.Duration(len(s.spark)))
	}
	return posts, nil
}
