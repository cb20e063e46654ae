package trending

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/internal/testing/residue"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func TestAlertsOneForEachBreakout(t *testing.T) {
	t.Parallel()
	hook := newAlertHook(t, nil)
	config := alertConfig(t, hook.url)
	config.AlertRules, config.AlertLink = []string{"score=7", "authors=10", "words=GLASGOW"}, "https://hot.example/list/"
	r := startAlerts(t, config, "")

	// The story meets all three rules, and its tag #Clutha rises too.
	r.postNews(breakingNow(1, 60, crash[0], crash[1], "Glasgow #Clutha"))
	r.awaitAlertsSettled(0)
	expect(t, "rising", brief(r.rank(Request{By: "rising"})), "clutha:20")
	r.postNews(breakingNow(2, 40, crash...))
	expect(t, "counts", alertCounts(r.awaitAlertsSettled(0)), "sent 1, waiting 0, failed 0, dropped 0")

	c := hook.got()[0]
	choices := strings.Join(r.Choices(), "\n")
	expect(t, "signed by the printed secret", c.signedBy(regexp.MustCompile(`whsec_\S+`).FindString(choices)), true)
	expect(t, "the choices have the URL", strings.Contains(choices, "T0PSECRET"), false)
	expect(t, "header's id", c.header.Get("webhook-id"), c.Alert.ID)
	expect(t, "counts", fmt.Sprint(c.Alert.Kind, " ", c.Alert.Posts, c.Alert.Authors), "story 60 60")
	for _, part := range []string{c.Alert.Title, c.Alert.Sample.Text, c.Alert.Link} {
		expect(t, "the text has "+part, part != "" && strings.Contains(c.Text, part), true)
	}
	base, query, _ := strings.Cut(c.Alert.Link, "?")
	view, _ := url.ParseQuery(query)
	expect(t, "link", base, config.AlertLink)
	linked := call[api.StoryAnswer](r, api.FuncStory, fmt.Sprintf(`{"id": %q, "at": %q}`, view.Get("story"), view.Get("at")))
	about(t, []api.Story{linked.Story}, "glasgow")

	r.postNews(breakingNow(3, 45, bridge...))
	r.awaitAlertsSettled(0)
	expect(t, "requests and ids after another event", fmt.Sprint(len(hook.got()), hook.ids()), "2 2")
}

func TestAlertsFollowTheRules(t *testing.T) {
	t.Parallel()
	hook := newAlertHook(t, nil)
	config := alertConfig(t, hook.url)
	config.AlertRules = []string{"kind=tag words=颱風,power cut", "kind=tag authors>=50"}
	r := startAlerts(t, config, "")
	r.postNews(breakingNow(1, 20, "#台风来了"), breakingNow(2, 49, "#Derby"), breakingNow(3, 50, "#Final"), breakingNow(4, 60, bridge...))
	r.awaitAlertsSettled(0)
	var got []string
	for _, c := range hook.got() {
		got = append(got, fmt.Sprint(c.Alert.Title, " ", c.Alert.Authors, " ", strings.HasPrefix(c.Alert.Sample.Text, c.Alert.Title)))
	}
	slices.Sort(got)
	expect(t, "alerts", strings.Join(got, ", "), "#Final 50 true, #台风来了 20 true")
}

func TestAlertsForSegments(t *testing.T) {
	t.Parallel()
	in := func(region string, posts []post) string {
		return strings.ReplaceAll(lines(posts), `{"time"`, `{"region":"`+region+`","time"`)
	}
	hook, everyday := newAlertHook(t, nil), townUntilNow(newTown(5, 3, 400))
	config := alertConfig(t, hook.url)
	config.Sources, config.SegmentFields = []string{fileOf(t, in("North", everyday[:600])+in("South", everyday[600:]))}, []string{"region"}
	config.AlertRules = []string{"segment=region:NORTH", "words=glasgow"}
	r := start(t, config, "")
	r.awaitAlertCheck(len(everyday))
	// The crash is in the lists of both rules, and the bridge is in a segment that no rule names.
	news := in("North", breakingNow(1, 60, crash...)) + in("South", breakingNow(2, 45, bridge...))
	call[api.Receipt](r, api.FuncPost, asJSON(api.Posts{Token: "secret", Lines: news}))
	expect(t, "counts", alertCounts(r.awaitAlertsSettled(0)), "sent 1, waiting 0, failed 0, dropped 0")
	news = in("North", breakingNow(3, 50, "#Final")) + in("South", breakingNow(4, 5, "#Final"))
	call[api.Receipt](r, api.FuncPost, asJSON(api.Posts{Token: "secret", Lines: news}))
	expect(t, "counts", alertCounts(r.awaitAlertsSettled(0)), "sent 2, waiting 0, failed 0, dropped 0")
	last := hook.got()[1].Alert
	expect(t, "alert", fmt.Sprint(last.Segment, " ", last.Posts, " ", strings.Contains(last.Link, "&segment=region%3Anorth&")), "region:north 50 true")
}

func TestAlertsAreRetriedAndNoAddressDelaysAnother(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	stuck := newAlertHook(t, func(_ int, _ http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	})
	flaky := newAlertHook(t, func(n int, w http.ResponseWriter, _ *http.Request) {
		switch n {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			panic(http.ErrAbortHandler)
		case 3:
			_, _ = fmt.Fprint(w, `{"errcode": 45009, "errmsg": "api freq out of limit"}`)
		}
	})
	limited := newAlertHook(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3000")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	elsewhere := newAlertHook(t, nil)
	moved := newAlertHook(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.url, http.StatusTemporaryRedirect)
	})
	r := startAlerts(t, alertConfig(t, stuck.url, flaky.url, limited.url, moved.url), "")
	r.postNews(breakingNow(1, 45, bridge...))
	r.await("the other addresses", func() bool {
		_, alerts := r.alerts()
		return alerts.Sent == 1 && alerts.Failed == 1 && len(limited.got()) > 0
	})
	close(released)
	r.await("the stuck address", func() bool {
		_, alerts := r.alerts()
		return alerts.Sent == 2
	})
	alerts := r.awaitAlertCheck(0)
	expect(t, "counts", alertCounts(alerts), "sent 2, waiting 1, failed 1, dropped 0")
	expect(t, "the error "+alerts.Error, strings.HasPrefix(alerts.Error, "address ") && !strings.Contains(alerts.Error, "T0PSECRET"), true)
	expect(t, "requests", fmt.Sprint(len(flaky.got()), len(limited.got()), len(moved.got()), len(elsewhere.got())), "4 1 1 0")
	for _, c := range flaky.got() {
		expect(t, "id", c.Alert.ID, stuck.got()[0].Alert.ID)
	}
}

func TestAlertsIgnoreOldHistory(t *testing.T) {
	t.Parallel()
	// The events ended an hour ago, ended 20 minutes ago, and go on until now.
	history := townUntilNow(alertTown().event(100, 120, 40, "#Derby").event(140, 160, 45, bridge...).event(172, 180, 60, crash...))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(history), func(i, j int) { history[i], history[j] = history[j], history[i] })
	for name, arrive := range map[string]func(*testing.T, Config) *run{
		"a file that runs up to now": func(t *testing.T, config Config) *run {
			config.Sources, config.Follow = sourceOf(t, history), true
			return start(t, config, "")
		},
		"a backlog that comes after the start": func(t *testing.T, config Config) *run {
			config.Sources = nil
			r := start(t, config, "")
			r.awaitAlertCheck(0)
			r.postNews(history)
			return r
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hook := newAlertHook(t, nil)
			r := arrive(t, alertConfig(t, hook.url))
			r.awaitAlertsSettled(len(history))
			expect(t, "the story would alert", about(t, r.stories(StoriesRequest{}).Stories, "glasgow").Score > 7, true)
			r.postNews(breakingNow(1, 20, crash...), breakingNow(2, 50, "#Final"))
			expect(t, "counts", alertCounts(r.awaitAlertsSettled(0)), "sent 1, waiting 0, failed 0, dropped 0")
			expect(t, "it is the new event", strings.Contains(hook.got()[0].Text, "#Final"), true)
		})
	}
}

func TestAlertsIgnoreFinishedFiles(t *testing.T) {
	t.Parallel()
	for _, replay := range []float64{0, 1e6} {
		config := alertConfig(t, newAlertHook(t, nil).url)
		config.AcceptPosts, config.Replay = false, replay
		r := serve(t, config, append(townUntilNow(alertTown()), breakingNow(1, 60, crash...)...), "")
		since := time.Now()
		r.await("a check", func() bool { return r.status().Alerts.Checked.After(since) })
		alerts := *r.status().Alerts
		expect(t, "status", alerts.Paused+"; "+alertCounts(alerts), "the sources are finished files or a replay; sent 0, waiting 0, failed 0, dropped 0")
		expect(t, "a warning", strings.Contains(strings.Join(r.Choices(), "\n"), "no alert will be sent"), true)
	}
}

func TestAlertsOutlastARestartAndMayBeLeftOut(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	hook := newAlertHook(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	config, dir := alertConfig(t, hook.url), t.TempDir()
	plain := config
	plain.Alerts = nil
	restart := func(r *run, config Config) *run {
		call[struct{}](r, api.FuncModerate, `{"token": "secret"}`)
		expect(t, "closing", r.worker.Close(), nil)
		return start(t, config, dir)
	}
	r := restart(start(t, plain, dir), config)
	r.awaitAlertCheck(len(alertTown().posts))
	r.postNews(breakingNow(1, 60, crash...))
	r.await("a try", func() bool { return hook.ids() == 1 })
	r = restart(r, config)
	up.Store(true)
	expect(t, "counts", alertCounts(r.awaitAlertsSettled(0)), "sent 1, waiting 0, failed 0, dropped 0")
	expect(t, "ids", hook.ids(), 1)
	expect(t, "files with the URL", len(residue.Find(t, "T0PSECRET", dir)), 0)

	r = restart(r, plain)
	expect(t, "status without alerts", r.status().Alerts, nil)
	r = restart(r, config)
	_, alerts := r.alerts()
	expect(t, "the old state is gone", alerts.Sent, 0)
}

func TestAlertsLeaveOutWhatWasHiddenOrErased(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	hook := newAlertHook(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	config := alertConfig(t, hook.url)
	config.AlertRules = []string{"kind=tag"}
	dir := t.TempDir()
	r := startAlerts(t, config, dir)
	r.postNews(breakingNow(1, 50, "#Spoiler"), breakingNow(2, 50, "#Final"))
	r.await("a try of each", func() bool { return hook.ids() == 2 })
	var author, text string
	for _, c := range hook.got() {
		if c.Alert.Topic == "final" {
			author, text = c.Alert.Sample.Author, c.Alert.Sample.Text
		}
	}
	residue.AwaitStored(t, text, dir)
	call[struct{}](r, api.FuncModerate, `{"token": "secret", "hide": ["spoiler"], "erase": {"authors": ["`+author+`"]}}`)
	residue.AwaitGone(t, text, dir)
	up.Store(true)
	expect(t, "counts", alertCounts(r.awaitAlertsSettled(0)), "sent 1, waiting 0, failed 0, dropped 1")
	last := hook.got()[len(hook.got())-1].Alert
	expect(t, "what was sent", fmt.Sprint(last.Topic, " ", last.Posts, " ", last.Sample.Author == author), "final 49 false")
}

func TestAlertsOnSeveralWorkers(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	hook := newAlertHook(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	config := alertConfig(t, hook.url+" template="+fileOf(t, `{"text": "热点：{{title}}", "alert": {{alert}}}`))
	config = submit(t, config)
	expect(t, "the plan has the URL", strings.Contains(config.Plan, "T0PSECRET"), false)
	r := &run{t: t, server: newServer(t)}
	cluster := workertest.Start(t, 2, r.asWorker(config))
	r.awaitAlertCheck(len(alertTown().posts))
	r.postNews(breakingNow(1, 60, crash...))
	r.await("a try", func() bool { return hook.ids() == 1 })
	cluster.Replace(3, r.asWorker(config))
	up.Store(true)
	expect(t, "counts", alertCounts(r.awaitAlertsSettled(0)), "sent 1, waiting 0, failed 0, dropped 0")
	expect(t, "ids", hook.ids(), 1)
	expect(t, "text", hook.got()[0].Text, "热点："+hook.got()[0].Alert.Title)
}

func TestAlertFlagsThatAreRefused(t *testing.T) {
	const hook = "http://127.0.0.1:1/T0PSECRET"
	rule := func(text string) Config { return Config{Alerts: []string{hook}, AlertRules: []string{text}} }
	to := func(addresses ...string) Config { return Config{Alerts: addresses} }
	for want, config := range map[string]Config{
		"leave out --once":                  {Alerts: []string{hook}, Once: true},
		"use --alert env:NAME":              {Alerts: []string{"https://hooks.example/T0PSECRET"}, Cluster: true},
		"need --alert":                      {AlertRules: []string{"score=8"}},
		"--alert-link must be":              {Alerts: []string{hook}, AlertLink: "hot.example"},
		"or one of dingtalk, discord":       {Alerts: []string{hook}, AlertTemplate: "teams"},
		"it is not JSON":                    {Alerts: []string{hook}, AlertTemplate: fileOf(t, `{"text": "{{title}}",}`)},
		"stories are off":                   {Alerts: []string{hook}, AlertRules: []string{"kind=story"}, Stories: new(false)},
		"address 1: want an https://":       to(""),
		"address 2: want an https://":       to(hook, "127.0.0.1:1/T0PSECRET"),
		"want an https:// or http:// URL":   to("http://127.0.0.1:1/T0PSECRET%zz"),
		"the same as address 1":             to(hook, hook),
		"after the first space":             to(hook + " " + hook),
		"not its value":                     to(hook + " secret-env=whsec_T0PSECRET"),
		"$GUST_TEST_UNSET is not set":       to("env:GUST_TEST_UNSET"),
		"name one Kafka topic":              to("kafka://127.0.0.1:1/a,b"),
		"write NAME=VALUE":                  rule("flood"),
		`did you mean "authors"`:            rule("author=5"),
		"write = after posts, not >":        rule("words=flood posts>5"),
		"score is given twice":              rule("score=5,score=6"),
		`a number of 1 or more, not "NaN"`:  rule("score=NaN"),
		`1 or more, not "5 stories"`:        rule("posts=5 stories"),
		"words needs a word":                rule("words=#,"),
		"start it with --segment-field":     rule("segment=lang:zh"),
		`must be story or tag, not "topic"`: rule("kind=topic"),
	} {
		_, err := New(t.Context(), config)
		expectError(t, err, want)
		expect(t, fmt.Sprint(err)+" has the URL", strings.Contains(fmt.Sprint(err), "T0PSECRET"), false)
	}
}
