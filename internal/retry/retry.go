// Package retry has the waits between two requests to a server, for feeds, alerts and connectors.
package retry

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// MaxWait bounds what a server may ask for, so that a wrong header cannot stop a client forever.
const MaxWait = time.Hour

// After returns the pause that a response asks for, by Retry-After or by a rate limit
// that is used up. Times are compared with the server's clock, since ours may differ.
func After(header http.Header) (wait time.Duration) {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	if header.Get("X-RateLimit-Remaining") == "0" {
		wait = until(header.Get("X-RateLimit-Reset"), now)
	}
	return min(max(0, wait, until(header.Get("Retry-After"), now)), MaxWait)
}

// until reads a number of seconds, a Unix time or a date. It returns zero for any other text.
func until(text string, now time.Time) time.Duration {
	seconds, _ := strconv.ParseFloat(text, 64)
	switch {
	case seconds > 1e9:
		return time.Unix(int64(min(seconds, 1e11)), 0).Sub(now)
	case seconds > 0:
		return time.Duration(seconds * float64(time.Second))
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at.Sub(now)
	}
	if at, err := http.ParseTime(text); err == nil {
		return at.Sub(now)
	}
	return 0
}

// Sleep waits for d. It returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
