package trending

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// An alertCall is one request to an alertHook.
type alertCall struct {
	header http.Header
	body   []byte
	Text   string
	Alert  struct {
		ID, Kind, Story, Topic, Title, Segment, Link string
		Posts, Authors                               int64
		Sample                                       struct{ Author, Text string }
		Generated                                    bool
	}
}

// signedBy checks the signature as the Standard Webhooks specification tells a receiver to.
func (c alertCall) signedBy(secret string) bool {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	h := hmac.New(sha256.New, key)
	_, _ = fmt.Fprintf(h, "%s.%s.%s", c.header.Get("webhook-id"), c.header.Get("webhook-timestamp"), c.body)
	return c.header.Get("webhook-signature") == "v1,"+base64.StdEncoding.EncodeToString(h.Sum(nil))
}

// An alertHook is a webhook's receiver.
type alertHook struct {
	url   string
	mu    sync.Mutex
	calls []alertCall
}

// newAlertHook lets reply, if not nil, answer each request. It gets the request's number, from 1.
func newAlertHook(t *testing.T, reply func(n int, w http.ResponseWriter, r *http.Request)) *alertHook {
	h := &alertHook{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the run has stopped
		}
		c := alertCall{header: r.Header, body: body}
		if err := json.Unmarshal(body, &c); err != nil {
			t.Errorf("%v: %s", err, body)
		}
		h.mu.Lock()
		h.calls = append(h.calls, c)
		n := len(h.calls)
		h.mu.Unlock()
		if reply != nil {
			reply(n, w, r)
		}
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/hooks/T0PSECRET"
	return h
}

func (h *alertHook) got() []alertCall {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.calls)
}

// ids returns how many different alerts have come.
func (h *alertHook) ids() int {
	ids := map[string]bool{}
	for _, c := range h.got() {
		ids[c.Alert.ID] = true
	}
	return len(ids)
}

// townUntilNow moves a town's posts so that its third hour ends with the last whole minute.
func townUntilNow(w *town) []post {
	shift := time.Now().Truncate(time.Minute).Sub(at(180))
	for i := range w.posts {
		w.posts[i].Time = w.posts[i].Time.Add(shift)
	}
	return w.posts
}

func alertTown() *town { return newTown(5, 3, 200) }

// breakingNow returns an event's posts, dated at this moment.
func breakingNow(seed uint64, n int, wordings ...string) []post {
	w := newTown(seed, 0, 0)
	w.authors = 100_000 * int(seed)
	w.event(0, 1, n, wordings...)
	now := time.Now()
	for i := range w.posts {
		w.posts[i].Time = now
	}
	return w.posts
}

// alertConfig serves everyday talk up to now, and takes posts.
func alertConfig(t *testing.T, addresses ...string) Config {
	return Config{
		Sources: sourceOf(t, townUntilNow(alertTown())), AcceptPosts: true, Token: "secret", Parallelism: 2,
		Alerts: addresses, alertPace: 20 * time.Millisecond,
	}
}

// alerts returns the zero value while a cluster is restarting.
func (r *run) alerts() (posts int64, alerts api.Alerts) {
	var status Status
	answer, err := r.server.Call(r.t.Context(), api.FuncStatus, "")
	if err != nil || json.Unmarshal([]byte(answer.Result), &status) != nil || status.Alerts == nil {
		return 0, alerts
	}
	return status.Posts, *status.Alerts
}

// awaitAlertCheck returns once the run has the given number of posts, and has looked for breakouts in all of them.
func (r *run) awaitAlertCheck(posts int) (alerts api.Alerts) {
	r.t.Helper()
	r.await("the posts", func() bool {
		n, _ := r.alerts()
		return n >= int64(posts)
	})
	r.await("a commit", func() bool {
		_, err := r.server.Call(r.t.Context(), api.FuncModerate, `{"token": "secret"}`)
		return err == nil
	})
	// The first check may be the one that only takes in what is old.
	for range 2 {
		since := time.Now()
		r.await("a check", func() bool {
			_, alerts = r.alerts()
			return alerts.Checked.After(since) && (alerts.Paused == "" || strings.HasPrefix(alerts.Paused, "no post"))
		})
	}
	return alerts
}

// awaitAlertsSettled is awaitAlertCheck, and also waits for an empty outbox.
func (r *run) awaitAlertsSettled(posts int) api.Alerts {
	r.t.Helper()
	alerts := r.awaitAlertCheck(posts)
	r.await("an empty outbox", func() bool {
		_, alerts = r.alerts()
		return !alerts.Checked.IsZero() && alerts.Waiting == 0
	})
	return alerts
}

func startAlerts(t *testing.T, config Config, dataDir string) *run {
	t.Helper()
	r := start(t, config, dataDir)
	r.awaitAlertCheck(len(alertTown().posts))
	return r
}

func (r *run) postNews(posts ...[]post) {
	r.t.Helper()
	args, _ := json.Marshal(api.Posts{Token: "secret", Lines: lines(slices.Concat(posts...))})
	call[api.Receipt](r, api.FuncPost, string(args))
}

func alertCounts(a api.Alerts) string {
	return fmt.Sprintf("sent %d, waiting %d, failed %d, dropped %d", a.Sent, a.Waiting, a.Failed, a.Dropped)
}
