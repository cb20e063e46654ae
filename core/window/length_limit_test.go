package window_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/core/worker"
)

func TestAWindowIsAtMostTwentyYearsLong(t *testing.T) {
	const longest = 20 * 365 * 24 * time.Hour
	for _, shape := range []func(time.Duration) window.Shape{window.Tumbling, window.Session} {
		run := func(length time.Duration) error {
			return worker.Run(t.Context(), direct(counting(shape(length), eventTime), on(0, 1)), worker.Options{Logger: slog.New(slog.DiscardHandler)})
		}
		if err := run(longest); err != nil {
			t.Error(err)
		}
		if err := run(longest + time.Second); err == nil || !strings.Contains(err.Error(), "at most 20 years") {
			t.Errorf("got %v", err)
		}
	}
}
