package dashboard

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/drpc"
)

func TestFloodIsRemovedAndAudited(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, flooded())
	equal(t, "a flood without details", strings.Contains(r.ok("GET", "api/topics/comet?details=false", ""), "flood"), false)
	flood := decode[api.TopicAnswer](t, r.ok("GET", "api/topics/comet", "")).Flood
	if flood == nil {
		t.Fatal("the topic has no flood")
	}
	for _, c := range []struct {
		change api.Change
		want   string
	}{
		{api.Change{Remove: flood.Campaign}, "comet:150 offer:30"},
		{api.Change{Restore: flood.Campaign}, "comet:450 offer:30"},
		{api.Change{Erase: api.Selection{Authors: flood.Everyone}}, "comet:150"},
	} {
		r.ok("POST", "api/moderation", keyOf(c.change))
		equal(t, keyOf(c.change), summary(t, r.ok("GET", "api/trending", "")), c.want)
	}
	newest := decode[api.Audit](t, r.ok("GET", "api/audit?n=1", ""))
	equal(t, "the newest action", fmt.Sprint(len(newest.Actions), len(newest.Actions[0].Change.Erase.Authors), newest.More), "1 30 true")
	before := decode[api.Audit](t, r.ok("GET", fmt.Sprint("api/audit?n=1&before=", newest.Actions[0].Number), ""))
	equal(t, "the one before", fmt.Sprint(before.Actions[0].Change.Restore), fmt.Sprint(flood.Campaign))
}

// A notingCaller answers every change as a topology with older history does.
type notingCaller struct{ drpc.Caller }

func (c notingCaller) Call(ctx context.Context, function, args string) (drpc.Answer, error) {
	answer, err := c.Caller.Call(ctx, function, args)
	if function == api.FuncModerate {
		answer.Result = keyOf(api.Outcome{Notes: []api.Note{{Code: api.NoteOlderHistory, Text: "7 posts remain"}}})
	}
	return answer, err
}

func TestChangeIsAnsweredWithItsNotes(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, morning())
	c := client{t, serveSite(t, New(notingCaller{r.server}))}
	lists := decode[api.Moderation](t, c.ok("POST", "api/moderation", `{"hide": ["deal"]}`))
	equal(t, "the answer", fmt.Sprint(lists.Hidden, lists.Notes), "[deal] [{older_history 7 posts remain}]")
	equal(t, "notes of a later read", len(decode[api.Moderation](t, c.ok("GET", "api/moderation", "")).Notes), 0)
}
