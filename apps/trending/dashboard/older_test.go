package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/drpc"
)

// An olderCaller reaches a topology as if its version of Gust had no stories, history, segments or erasing.
type olderCaller struct{ drpc.Caller }

func (c olderCaller) Call(ctx context.Context, function, args string) (drpc.Answer, error) {
	switch function {
	case api.FuncStories, api.FuncStory, api.FuncHistory, api.FuncSegments, api.FuncAudit:
		return drpc.Answer{}, &drpc.Error{Kind: drpc.ErrUnknownFunction, Message: function}
	}
	var keys map[string]any
	if err := json.Unmarshal([]byte(args), &keys); err != nil {
		return drpc.Answer{}, err
	}
	for _, key := range []string{"segment", "busiest", "erase"} {
		if keys[key] != nil {
			// The status takes no arguments, so it refuses this one in the words that every function uses.
			return c.Caller.Call(ctx, api.FuncStatus, fmt.Sprintf(`{%q: 1}`, key))
		}
	}
	return c.Caller.Call(ctx, function, args)
}

func TestTopologyWithoutStoriesSaysSo(t *testing.T) {
	t.Parallel()
	off := start(t, trending.Config{Stories: new(false)}, morning())
	older := client{t, serveSite(t, New(olderCaller{off.server}))}
	for says, c := range map[string]client{"--stories": off.client, "submit it again": older} {
		for _, path := range []string{"stories", "stories.csv", "stories/a", "events?by=stories", "events?story=a"} {
			if status, body := c.send("GET", "api/"+path, "", ""); status != http.StatusBadRequest || !strings.Contains(body, says) {
				t.Errorf("%s: %d %s, want a 400 about %s", path, status, body, says)
			}
		}
	}
}

func TestOlderTopologyServesWhatItHas(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{Stories: new(false)}, morning())
	equal(t, "features", r.events("")("features"), `{"busiest":true,"history":true,"removal":true}`)
	older := client{t, serveSite(t, New(olderCaller{r.server}))}
	equal(t, "older features", older.events("")("features"), `{"busiest":false,"history":false,"removal":false}`)
	equal(t, "the timeline", older.events("busiest=5m")("timeline"), r.ok("GET", "api/timeline", ""))
	equal(t, "the ranking", summary(t, older.events("window=1h&busiest=5m")("ranking")), "weather:20 pills:8 deal:6")
	for _, request := range []string{
		"GET history", "GET history.csv", "GET events?history=6h", "GET segments", "GET audit",
		"GET trending?segment=lang:en", "GET events?segment=lang:en", "GET timeline?busiest=5m", `POST moderation {"erase":{"authors":["a"]}}`,
	} {
		words := append(strings.Fields(request), "")
		if status, body := older.send(words[0], "api/"+words[1], token, words[2]); status != http.StatusBadRequest || !strings.Contains(body, upgrade) {
			t.Errorf("%s: %d %s, want a 400 that says what to do", request, status, body)
		}
	}
}
