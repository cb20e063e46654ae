package dashboard

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/drpc"
)

// history returns a history once no list is pending.
func (c client) history(query string) api.History {
	c.t.Helper()
	for deadline := time.Now().Add(testTimeout); ; {
		// Each call waits for its lists, so this loop needs no pause.
		answer := decode[api.History](c.t, c.ok("GET", "api/history?"+query, ""))
		if answer.Pending == 0 {
			return answer
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("%d of %d lists are still pending for %s", answer.Pending, answer.Lists, query)
		}
	}
}

// A slowHistory says that half of the lists are pending, for as long as hold says so.
type slowHistory struct {
	drpc.Caller
	hold func() bool
}

func (c slowHistory) Call(ctx context.Context, function, args string) (drpc.Answer, error) {
	if function == api.FuncHistory && c.hold() {
		return drpc.Answer{Result: keyOf(api.History{Lists: 8, Pending: 4, Window: 3600, Step: 300, Entries: []api.HistoryEntry{}})}, nil
	}
	return c.Caller.Call(ctx, function, args)
}

func TestHistoryIsServedStreamedAndExported(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{Syntax: "field"}, crowd(0, 3, "a", "=early")+crowd(70, 2, "b", "late")+crowd(130, 1, "c", "late")+crowd(179, 4, "d", "last"))
	const query = "by=posts&n=2&window=1h&step=1h&at=2024-05-01T03:00Z"
	next := r.events("history=3h&" + query)
	want := keyOf(r.history("span=3h&" + query))
	for next("history") != want {
	}

	// The export must wait through the incomplete answers.
	var calls atomic.Int64
	slow := client{t, serveSite(t, New(slowHistory{r.server, func() bool { return calls.Add(1) <= 2 }}))}
	const one, two, three = "2024-05-01T01:00:00Z", "2024-05-01T02:00:00Z", "2024-05-01T03:00:00Z"
	equal(t, "rows", fmt.Sprintf("%q", rowsOf(t, slow.ok("GET", "api/history.csv?span=3h&"+query, ""))), fmt.Sprintf("%q", [][]string{
		{"story", "topic", "title", "entered", "last", "stayed_seconds", "peak_rank", "peak_at", "posts", "authors", "estimated", "sample"},
		{"", "'=early", "'=early", one, one, "3600", "1", one, "3", "3", "false", "'=early"},
		{"", "late", "late", two, three, "7200", "1", two, "2", "2", "false", "late"},
		{"", "last", "last", three, three, "3600", "1", three, "4", "4", "false", "last"},
	}))
}
