package multilang

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

// An errorLog limits how often a child's errors are logged. A script may raise at every tuple, and
// its traces would then push out the task's own line, which has the tuple. The zero value is ready.
type errorLog struct {
	limit   *rate.Limiter
	last    string // last is the last error that was logged.
	skipped int    // skipped counts the errors since the last one that was logged.
}

// Up to errorBurst different errors are logged at once, and then one in each errorInterval.
const errorBurst, errorInterval = 20, 10 * time.Second

func (l *errorLog) add(logger *slog.Logger, text string) {
	if l.limit == nil {
		l.limit = rate.NewLimiter(rate.Every(errorInterval), errorBurst)
	}
	// A repeat leaves the burst to other errors, so it cannot hide them.
	tooSoon := text == l.last && l.limit.Tokens() < errorBurst
	if tooSoon || !l.limit.Allow() {
		l.skipped++
		return
	}
	attrs := []any{"error", text}
	if l.skipped > 0 {
		attrs = append(attrs, "skipped", l.skipped)
	}
	l.last, l.skipped = text, 0
	logger.Error("child reported an error", attrs...)
}
