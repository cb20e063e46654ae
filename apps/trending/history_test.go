package trending

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

// history asks until nothing is pending.
func (r *run) history(args string) (h api.History) {
	r.t.Helper()
	r.await("the history", func() bool {
		h = call[api.History](r, "history", args)
		return h.Pending == 0
	})
	return h
}

// eventfulTown has two events, and a tag that rises twice.
func eventfulTown() []post {
	w := newTown(5, 9, 100).event(245, 280, 40, crash...).event(260, 330, 30, bridge...)
	for _, minute := range []int{200, 420} {
		w.posts = append(w.posts, crowd(minute, 15, fmt.Sprint("fan", minute), "#Encore")...)
	}
	return w.posts
}

// plainHistory asks for every list of a history, one by one, and joins their lines by id.
func plainHistory(r *run, h api.History, n int) (entries []api.HistoryEntry) {
	step, window := time.Duration(h.Step)*time.Second, fmt.Sprint(h.Window, "s")
	places := map[string]int{}
	for before := h.From; before.Before(h.To); {
		end := epoch.Add(before.Sub(epoch.AddDate(0, 0, -700)).Truncate(step)+step).AddDate(0, 0, -700)
		if end.After(h.To) {
			end = h.To
		}
		var lines []api.HistoryEntry
		if h.By == "stories" {
			for _, s := range r.stories(StoriesRequest{N: &n, Window: window, At: end.Format(time.RFC3339), Segment: h.Segment}).Stories {
				lines = append(lines, api.HistoryEntry{Story: s.ID, Title: s.Title, Posts: s.Posts, Authors: s.Authors, Estimated: s.Estimated, Sample: &s.Samples[0]})
			}
		} else {
			for _, t := range r.rank(Request{N: &n, By: h.By, Window: window, At: end.Format(time.RFC3339), Segment: h.Segment, Details: true}).Topics {
				lines = append(lines, api.HistoryEntry{Topic: t.Topic, Title: t.Label, Posts: t.Posts, Authors: t.Authors, Estimated: t.Estimated, Sample: t.Typical})
			}
		}
		for i, line := range lines {
			line.PeakRank, line.PeakAt, line.Entered = i+1, end, end
			if _, found := places[line.Story+line.Topic]; !found {
				places[line.Story+line.Topic], entries = len(entries), append(entries, line)
			}
			e := &entries[places[line.Story+line.Topic]]
			if cmp.Or(cmp.Compare(line.PeakRank, e.PeakRank), cmp.Compare(e.Posts, line.Posts)) < 0 {
				line.Entered, line.Ranks, line.Stayed = e.Entered, e.Ranks, e.Stayed
				*e = line
			}
			e.Last, e.Ranks, e.Stayed = end, append(e.Ranks, api.Rank{Time: end, Rank: i + 1}), e.Stayed+int64(end.Sub(before).Seconds())
		}
		before = end
	}
	return entries
}

func expectPlainHistory(r *run, n int, args string) api.History {
	r.t.Helper()
	h := r.history(fmt.Sprintf(`{"n": %d, %s}`, n, args))
	if want := plainHistory(r, h, n); len(want) == 0 || !reflect.DeepEqual(h.Entries, want) {
		r.t.Errorf("%s:\n got %+v\nwant %+v", args, h.Entries, want)
	}
	return h
}

func historyTitles(h api.History) string {
	var titles []string
	for _, e := range h.Entries {
		titles = append(titles, e.Title)
	}
	return strings.Join(titles, " | ")
}

func TestHistoryEqualsItsLists(t *testing.T) {
	t.Parallel()
	r := serve(t, Config{Parallelism: 2}, eventfulTown(), "")
	h := expectPlainHistory(r, 10, `"span": "3h", "at": "2024-05-01T06:45:00Z", "step": "15m"`)
	expect(t, "by", h.By, "stories")
	for _, name := range []string{"Glasgow", "Elkhorn"} {
		expect(t, "entries about "+name, strings.Count(historyTitles(h), name), 1)
	}
	expectPlainHistory(r, 1, `"span": "100m", "at": "2024-05-01T05:37:00Z", "step": "10m"`)
	expectPlainHistory(r, 2, `"by": "posts", "span": "all", "window": "25m", "step": "10m"`)
	expectPlainHistory(r, 2, `"by": "authors", "span": "7h", "window": "20m", "step": "30m"`)

	h = expectPlainHistory(r, 3, `"by": "rising"`)
	expect(t, "the default step", h.Step, 300)
	encore := h.Entries[slices.IndexFunc(h.Entries, func(e api.HistoryEntry) bool { return e.Topic == "encore" })]
	expect(t, "a tag that returns", fmt.Sprint(encore.Entered, encore.Last, encore.Stayed), fmt.Sprint(at(205), at(480), 2*3600))
}

func TestHistoryFollowsModeratorsAndLatePosts(t *testing.T) {
	t.Parallel()
	r := serve(t, Config{AcceptPosts: true, Durable: true, Parallelism: 2}, eventfulTown(), t.TempDir())
	const stories, tags = `"at": "2024-05-01T06:00:00Z", "span": "3h", "step": "30m"`, `"by": "rising", "at": "2024-05-01T09:00:00Z", "step": "30m"`
	before := expectPlainHistory(r, 5, stories)
	expectPlainHistory(r, 5, tags)

	crashed := before.Entries[slices.IndexFunc(before.Entries, func(e api.HistoryEntry) bool { return strings.Contains(e.Title, "Glasgow") })]
	call[struct{}](r, "trending.moderate", fmt.Sprintf(`{"token": "secret", "hide": ["encore"], "stories": {"hide": [%q], "at": %q}}`,
		crashed.Story, crashed.PeakAt.Format(time.RFC3339)))
	for _, args := range []string{stories, tags} {
		// The very first answer must have nothing that is hidden, whatever is pending.
		if titles := historyTitles(call[api.History](r, "history", `{"n": 5, `+args+`}`)); strings.Contains(titles, "Glasgow") || strings.Contains(titles, "Encore") {
			t.Errorf("after hiding: %s", titles)
		}
		expectPlainHistory(r, 5, args)
	}

	call[api.Receipt](r, "trending.post", fmt.Sprintf(`{"token": "secret", "lines": %q}`, lines(crowd(130, 20, "late", "#Latecomer"))))
	expect(t, "late posts", strings.Contains(historyTitles(expectPlainHistory(r, 5, tags)), "Latecomer"), true)
	call[struct{}](r, "trending.moderate", `{"token": "secret", "erase": {"texts": ["#Latecomer"]}}`)
	expect(t, "erased posts", strings.Contains(historyTitles(call[api.History](r, "history", `{"n": 5, `+tags+`}`)), "Latecomer"), false)
}

func TestHistoryAndReportOfASegment(t *testing.T) {
	t.Parallel()
	// The helpers' posts have no other field to separate them by.
	posts := slices.Concat(crowd(5, 3, "a", "#kites"), crowd(70, 1, "a", "#tea"), crowd(72, 4, "b", "#rain"))
	config := Config{SegmentFields: []string{"author"}, Parallelism: 2}
	h := expectPlainHistory(serve(t, config, posts, ""), 5, `"by": "posts", "span": "all", "step": "20m", "segment": "author:A0"`)
	expect(t, "history", historyTitles(h), "kites | tea")
	w := reportOf(t, config, posts, ReportRequest{By: "posts", Segment: "author:a0"})
	expect(t, "report", fmt.Sprintln(w.Posts, len(w.rows), w.rows[0]["posts"], w.rows[1]["id"]), "2 2 1 tea\n")
}

func TestHistoryOfSparseYears(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * 60
	r := serve(t, Config{Parallelism: 1}, slices.Concat(crowd(-20*year, 3, "a", "#old"), crowd(-year, 3, "b", "#newer"), crowd(2, 3, "c", "#old")), "")
	h := r.history(`{"by": "posts", "span": "all"}`)
	expect(t, "step, lists and entries", fmt.Sprint(h.Step, h.Lists, historyTitles(h)), fmt.Sprint(300, 25, "old | newer"))
	expect(t, "stayed", h.Entries[0].Stayed, 63*60)
	expect(t, "entries before any post", len(r.history(`{"at": "1990-01-01"}`).Entries), 0)
}

func TestHistoryRefusals(t *testing.T) {
	t.Parallel()
	var posts []post
	for i := range 700 {
		posts = append(posts, crowd(90*i, 1, "a", "#tick")...)
	}
	r := serve(t, Config{Parallelism: 1, Stories: new(false)}, posts, "")
	for args, want := range map[string]string{
		`{"by": "posts", "span": "all", "step": "1m"}`:           "step: it gives over 5000 lists",
		`{"by": "posts", "span": "all", "step": "1h", "n": 100}`: "over 500 lists, which is the limit when n is 100",
		`{"by": "stories"}`:      "stories are off",
		`{"by": "likes"}`:        "by: ",
		`{"window": "all"}`:      "window: ",
		`{"span": "soon"}`:       "span: ",
		`{"step": "0m"}`:         "step: ",
		`{"n": 101}`:             "n: ",
		`{"segment": "lang:en"}`: "segment: ",
	} {
		_, err := r.server.Call(t.Context(), "history", args)
		expectError(t, err, want)
	}
	expect(t, "by, with stories off", r.history(`{}`).By, "rising")
	h := call[api.History](r, "history", `{"by": "posts", "span": "all", "n": 100}`)
	expect(t, "a default step within the limit", fmt.Sprint(h.Step, h.Lists, h.Notes[0].Code), fmt.Sprint(3*3600, 350, api.NoteLongStep))
}

// A cached list is final only by what the revision and the progress say.
func TestRevisionAndProgressFollowChanges(t *testing.T) {
	t.Parallel()
	config, dir := Config{AcceptPosts: true, Token: "secret", Parallelism: 2}, t.TempDir()
	r := start(t, config, dir)
	read := func() (bolts.Revision, bolts.Progress) {
		reader := bolts.Reader{Context: t.Context(), Querier: r.worker}
		revision, err := reader.Revision()
		expect(t, "reading the revision", err, nil)
		progress, err := reader.Progress()
		expect(t, "reading the progress", err, nil)
		return revision, progress
	}
	for decisions, change := range []func(){
		func() { r.postLines(lines(crowd(0, 3, "a", "#kites"))) },
		func() { r.change(api.Change{Hide: []string{"kites"}}) },
	} {
		_, before := read()
		change()
		revision, after := read()
		expect(t, "decisions, in the totals and in count", revision.Decisions, int64(2*decisions))
		expect(t, "two barriers are due", after.Due >= before.Barriers+2, true)
		r.await("those barriers", func() bool {
			_, progress := read()
			return progress.Barriers >= after.Due
		})
	}
	before, _ := read()
	expect(t, "closing", r.worker.Close(), nil)
	r = start(t, config, dir)
	after, progress := read()
	expect(t, "a restart changes the revision", after != before, true)
	expect(t, "due after a restart", progress.Due, 0)
}

func TestWorkersTellTheSameHistory(t *testing.T) {
	t.Parallel()
	const args = `{"span": "2h", "at": "2024-05-01T06:00:00Z", "step": "30m"}`
	posts := eventfulTown()
	want := serve(t, Config{Parallelism: 1}, posts, "").history(args)
	expect(t, "there are stories", len(want.Entries) >= 2, true)
	r := &run{t: t, server: newServer(t)}
	cluster := workertest.Start(t, 2, r.asWorker(submit(t, Config{Name: "news", Sources: sourceOf(t, posts), Token: "secret"})))
	agrees := func() bool {
		answer, err := r.server.Call(t.Context(), "news.history", args)
		return err == nil && answer.Result == asJSON(want)
	}
	r.await("two workers", agrees)
	cluster.Restart(1)
	r.await("a restarted worker", agrees)
}
