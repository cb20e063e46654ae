package broker

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

type handOver chan call.Request

func (h handOver) Push(r call.Request) { h <- r }
func (handOver) Cancel(int64)          {}

func TestEachCallIsCountedOnceAndUnknownNamesTogether(t *testing.T) {
	b, pushed := New(Config{Timeout: time.Minute, MaxQueued: 1, MaxArgs: 4}), make(handOver, 1)
	subscription, err := b.Attach("f", 1, pushed)
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for _, err := range []*call.Error{nil, nil, {Kind: call.BadArgs}, {Kind: "made up"}, {Kind: "ok"}} {
			subscription.Reply((<-pushed).ID, call.Answer{}, err)
		}
	}()
	for _, args := range []string{"1", "2", "3", "4", "5", "too large"} {
		_, _ = b.Call(t.Context(), "f", args, 0)
	}
	_, _ = b.Call(t.Context(), "f", "", time.Millisecond)
	for i := range 20 {
		_, _ = b.Call(t.Context(), fmt.Sprint("stranger", i), "", time.Microsecond)
	}
	_, _ = b.Call(t.Context(), "\x00", "", 0)

	var want [2]Stats
	want[0].Ended[slices.Index(Outcomes[:], call.Unknown)] = 21
	want[1].Function, want[1].Providers = "f", 1
	for kind, count := range map[call.Kind]int64{"ok": 2, call.BadArgs: 1, call.Failed: 2, call.TooLarge: 1, call.Timeout: 1} {
		want[1].Ended[slices.Index(Outcomes[:], kind)] = count
	}
	want[1].Running = 1 // the one that timed out keeps its place
	if got := b.Stats(); !slices.Equal(got, want[:]) {
		t.Errorf("got %v, want %v", got, want)
	}
}
