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
	skipped int // skipped counts the errors since the last one that was logged.
}

const errorBurst, errorInterval = 5, 10 * time.Second

func (l *errorLog) add(logger *slog.Logger, text string) {
	if l.limit == nil {
		l.limit = rate.NewLimiter(rate.Every(errorInterval), errorBurst)
	}
	if !l.limit.Allow() {
		l.skipped++
		return
	}
	attrs := []any{"error", text}
	if l.skipped > 0 {
		attrs = append(attrs, "skipped", l.skipped)
	}
	l.skipped = 0
	logger.Error("child reported an error", attrs...)
}
