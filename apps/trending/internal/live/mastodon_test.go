package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/internal/testing/livetest"
)

func bothSchemes(t *testing.T, test func(*testing.T, *livetest.Mastodon, string)) {
	t.Parallel()
	for _, scheme := range []string{"http", "ws"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			m := livetest.NewMastodon(t)
			test(t, m, scheme+strings.TrimPrefix(m.Source(), "http"))
		})
	}
}

func TestMastodonFillsEveryBreak(t *testing.T) {
	bothSchemes(t, func(t *testing.T, m *livetest.Mastodon, source string) {
		m.CreateAt(time.Now().Add(-time.Hour), "early", "from before the start")
		r := newRig(t, source+"#idle=500ms").start()
		crowd := livetest.NewCrowd(m, 3)
		r.awaitStream(&m.Server)
		for _, step := range []func(){
			func() { r.stop(); crowd.Post(50); r.start() }, // before any status
			func() {
				m.Down()
				crowd.Post(90)
				crowd.Posts = append(crowd.Posts, m.CreateAt(time.Now().Add(-3*time.Minute), "far", "its id is below all that were read"))
				m.Up()
			},
			m.Freeze,
			func() { r.fail.Store(true) },
		} {
			step()
			crowd.Post(60)
			r.awaitPosts(crowd.Posts)
			r.awaitStream(&m.Server)
		}
		for _, gap := range r.feed().Gaps {
			expect(t, "a gap's cause", gap.Cause, "edits and deletions are missing: Mastodon does not repeat them")
		}
		r.awaitGap("edits and deletions")
		expect(t, "the log has the token", strings.Contains(r.logged(), livetest.Token), false)
	})
}

func TestMastodonsEventsBecomeEnvelopes(t *testing.T) {
	bothSchemes(t, func(t *testing.T, m *livetest.Mastodon, source string) {
		r := newRig(t, source).start()
		r.awaitStream(&m.Server)
		kept, deleted := m.Create("a", "one"), m.Create("b", "two")
		m.Noise()
		kept.Text = "three"
		m.Edit(kept)
		m.Delete(deleted)
		r.await("the events", func() bool { return len(r.got()) >= 4 })
		m.Down()
		kept.Text = "four"
		m.Edit(kept)
		m.Up()
		r.await("the edit on a page", func() bool { return len(r.got()) >= 5 })
		var got []string
		for _, row := range r.got() {
			got = append(got, gjson.Get(row, "[event,payload.@fromstr.content,content]").Raw)
		}
		expect(t, "rows", strings.Join(got, " "), strings.NewReplacer("<", `\u003c`, ">", `\u003e`).Replace(
			`["update","<p>one</p>"] ["update","<p>two</p>"] ["status.update","<p>three</p>"] ["delete"] ["<p>four</p>"]`))
		expect(t, "the deletion", r.got()[3], `{"event":"delete","payload":"`+deleted.ID+`"}`)
	})
}

// breakWith reads one status, and then lets n more pass during a break.
func breakWith(t *testing.T, pages livetest.Pages, n int) (*rig, *livetest.Mastodon, *livetest.Crowd) {
	m := livetest.NewMastodon(t)
	m.SetPages(pages)
	r, crowd := newRig(t, m.Source()).start(), livetest.NewCrowd(m, 4)
	r.awaitStream(&m.Server)
	crowd.Post(1)
	r.awaitPosts(crowd.Posts)
	m.Down()
	crowd.Post(n)
	m.Up()
	return r, m, crowd
}

func TestPagesKeepToTheRateLimit(t *testing.T) {
	t.Parallel()
	r, m, crowd := breakWith(t, livetest.Pages{Limit: 2, Period: 300 * time.Millisecond}, 130)
	r.awaitPosts(crowd.Posts)
	expect(t, "requests past the limit", m.TooEarly(), 0)
}

func TestFillingGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	r, m, crowd := breakWith(t, livetest.Pages{Limit: 1, Period: time.Hour}, 130)
	r.await("the first page", func() bool { return len(r.got()) == 41 })
	crowd.Post(5)
	r.await("the stream, while the pages wait", func() bool { return len(r.got()) == 46 })
	r.stop()
	m.SetPages(livetest.Pages{})
	r.start().awaitPosts(crowd.Posts)
}

func TestWhatPagesCannotFillIsReported(t *testing.T) {
	t.Parallel()
	for cause, pages := range map[string]livetest.Pages{
		"posts are missing: the timeline cannot be read: the server answered 422": {Status: http.StatusUnprocessableEntity},
		"posts are missing: the timeline does not go back that far":               {Depth: 50},
	} {
		r, _, crowd := breakWith(t, pages, 100)
		r.awaitGap(cause)
		r.awaitPosts(append(crowd.Posts[:1:1], crowd.Posts[101-pages.Depth:]...))
	}
}

func TestFillingStopsAtThePageLimit(t *testing.T) {
	t.Parallel()
	m := livetest.NewMastodon(t)
	// This timeline has one status on each page, and no end.
	newest := time.Now().Add(time.Hour).UnixMilli() << 16
	front := httptest.NewServer(declaring(m.SocketURL(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "timelines") {
			http.Redirect(w, r, m.Source(), http.StatusMovedPermanently)
		} else {
			id := newest
			_, _ = fmt.Sscan(r.FormValue("max_id"), &id)
			_, _ = fmt.Fprintf(w, `[{"id":"%d"}]`, id-1)
		}
	})))
	t.Cleanup(front.Close)
	r := newRig(t, front.URL+"/api/v1/streaming/public").start()
	r.awaitStream(&m.Server)
	m.Down()
	m.Up()
	r.awaitGap("longer than the limit of 500 pages")
	r.await("the pages' statuses", func() bool { return len(r.got()) == maxPages })
}

// declaring adds the page on which Mastodon names its streaming host.
func declaring(streaming string, rest http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v2/instance" {
			_, _ = fmt.Fprintf(w, `{"configuration":{"urls":{"streaming":%q}}}`, streaming)
		} else {
			rest.ServeHTTP(w, r)
		}
	})
}

func TestTheTokenFollowsARedirectOnlyToTheStreamingHost(t *testing.T) {
	bothSchemes(t, func(t *testing.T, m *livetest.Mastodon, source string) {
		for _, declared := range []string{"", m.SocketURL()} {
			front := httptest.NewServer(declaring(declared, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, m.URL+r.URL.RequestURI(), http.StatusMovedPermanently)
			})))
			t.Cleanup(front.Close)
			r := newRig(t, strings.Replace(source, m.URL[4:], front.URL[4:], 1)+"?access_token="+livetest.Token).start()
			if declared == m.SocketURL() {
				r.awaitStream(&m.Server)
				continue
			}
			expectError(t, r.worker.Wait(), "the token was not sent on to "+m.URL)
			request := m.Requests()[0]
			expect(t, "the other host saw the token", strings.Contains(fmt.Sprint(request.URL, request.Header), livetest.Token), false)
		}
	})
}

func TestCredentialsNeverLeaveTLS(t *testing.T) {
	a, _ := Parse("https://social.example/api/v1/streaming/public")
	for to, want := range map[string]bool{"https://social.example/x": true, "https://streaming.social.example/x": true, "http://social.example/x": false} {
		u, _ := url.Parse(to)
		expect(t, to, newClient(a, "t").trusts(t.Context(), &a.url, u), want)
	}
}

func TestRoutineGapsDoNotPushOutOthers(t *testing.T) {
	gaps := []api.Gap{{Cause: "posts are missing"}}
	for range 2 * maxGaps {
		gaps = withGap(gaps, api.Gap{Cause: routineCause})
	}
	expect(t, "the number of gaps, and the oldest", fmt.Sprint(len(gaps), " ", gaps[0].Cause), "20 posts are missing")
}
