package inspect_test

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/inspect"
)

func TestATapIsLimitedInTimeAndCutsLongValues(t *testing.T) {
	_, local := start(t, pipeline(func(int) string { return strings.Repeat("k", 5000) }, taking(0)), "")
	if _, err := local.Tap(t.Context(), "events", "", 1, 31*time.Second); err == nil || !strings.Contains(err.Error(), "at most 30s") {
		t.Errorf("a tap of 31 s gave %v", err)
	}
	seen := must(local.Tap(t.Context(), "events", "", 1, inspect.MaxWait))
	if n := strings.Count(string(seen[0].Values[0]), "k"); n < 1000 || n > 1024 {
		t.Errorf("a value of 5,000 bytes is shown with %d", n)
	}
}

func TestDeadLettersAreListedWithinLimits(t *testing.T) {
	list := func(values ...string) []string {
		topology := core.NewTopology("t")
		topology.Spout("in", core.FromSlice(values))
		topology.Bolt("refuse", core.Sink(func(string) error { return core.Reject(errors.New("no")) })).From("in", core.Shuffle())
		w, local := start(t, topology, t.TempDir())
		must(0, w.Wait())
		var letters []string
		for _, letter := range must(local.DeadLetters(t.Context(), 5000)) {
			letters = append(letters, string(letter))
		}
		return letters
	}
	if letters := list(slices.Repeat([]string{"a"}, 1001)...); len(letters) != 1000 {
		t.Errorf("%d of 1,001 dead letters are listed", len(letters))
	}
	if n := strings.Count(list(strings.Repeat("Z", 100<<10))[0], "Z"); n < 63<<10 || n > 64<<10 {
		t.Errorf("a dead letter of 100 KiB is shown with %d bytes", n)
	}
}

func TestALongErrorLosesItsMiddle(t *testing.T) {
	var log inspect.ErrorLog
	slog.New(log.Collect(slog.DiscardHandler)).Error("head" + strings.Repeat("x", 10_000) + "tail")
	text := log.Latest()[0].Text
	if kept := strings.Replace(text, "\n…\n", "", 1); len(kept) != 4<<10 || !strings.HasPrefix(text, "head") || !strings.HasSuffix(text, "tail") {
		t.Errorf("got %d bytes: %.40q", len(text), text)
	}
}
