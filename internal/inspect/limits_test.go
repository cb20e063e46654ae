package inspect_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/deadletter"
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
	type row struct {
		Text string
		Line int
	}
	// The bolt "rare" rejects the first row. Then "often" rejects all.
	list := func(dataDir, component string, rows ...row) []deadletter.Letter {
		topology := core.NewTopology("t")
		topology.Spout("in", core.FromSlice(rows))
		topology.Bolt("rare", core.Func(func(r row, out *core.Out[row]) error {
			if r.Line == 7 {
				return core.Reject(errors.New("no"))
			}
			out.Emit(r)
			return nil
		})).From("in", core.Shuffle())
		topology.Bolt("often", core.Sink(func(row) error { return core.Reject(errors.New("no")) })).From("rare", core.Shuffle())
		w, local := start(t, topology, dataDir)
		must(0, w.Wait())
		return must(remote(t, local, "7-1").DeadLetters(t.Context(), component, 5000))
	}
	rows := append([]row{{strings.Repeat("Z", 100<<10), 7}}, make([]row, 1001)...)
	if letters := list(t.TempDir(), "", rows...); len(letters) != 1000 {
		t.Errorf("%d of 1,002 dead letters are listed", len(letters))
	}
	if letters := list("", "often", rows...); len(letters) != 100 {
		t.Errorf("a run with no store lists %d dead letters of one component", len(letters))
	}
	for _, dataDir := range []string{"", t.TempDir()} {
		letters := list(dataDir, "rare", rows...)
		if len(letters) != 1 {
			t.Fatalf("the filter leaves %d dead letters", len(letters))
		}
		l := letters[0]
		shown := strings.Count(string(l.Values["text"]), "Z")
		if shown < 63<<10 || shown > 64<<10 || !l.Truncated || l.Cause != "no" || string(l.Values["line"]) != "7" {
			t.Errorf("a dead letter of 100 KiB is shown with %d bytes, the cause %q and the line %s", shown, l.Cause, l.Values["line"])
		}
	}
}

func TestARepeatedErrorPushesOutOnlyItsOwnKind(t *testing.T) {
	var log inspect.ErrorLog
	logger := slog.New(log.Collect(slog.DiscardHandler)).With("component", "script")
	logger.Warn("dead letter", "cause", "ValueError\nTraceback", "tuple", `{n: 13, s: "13"}`)
	for i := range 100 {
		logger.Error("child reported an error", "error", i)
		logger.Error(fmt.Sprint("java.lang.IllegalStateException: ", i))
	}
	latest := log.Latest()
	if want := "dead letter: ValueError (tuple={n: 13, s: \"13\"})\nTraceback"; len(latest) != 5 || latest[0].Text != want || !strings.HasSuffix(latest[4].Text, "99") {
		t.Errorf("got %+v", latest)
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
