package task

import (
	"sync"
	"time"
)

// A Stopwatch divides one goroutine's time among accounts. It is switched for each
// batch, never for each tuple. Any goroutine may read it, and a reading includes
// the current interval, so a task that never returns shows as busy.
type Stopwatch struct {
	epoch time.Time

	mu      sync.Mutex
	since   time.Duration
	running *Account // running is nil while the goroutine is idle.
}

// An Account is time that a Stopwatch has counted. Its goroutine may read it directly.
type Account time.Duration

// Now returns the time since the stopwatch was made. It reads only the monotonic
// clock, which costs half of time.Now.
func (s *Stopwatch) Now() time.Duration { return time.Since(s.epoch) }

// Switch counts the time from now on in an account, or in none. It returns the previous account.
func (s *Stopwatch) Switch(now time.Duration, to *Account) (from *Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from = s.running
	if from != nil {
		*from += Account(now - s.since)
	}
	s.since, s.running = now, to
	return from
}

// Read returns an account's time so far.
func (s *Stopwatch) Read(a *Account) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a == s.running {
		return time.Duration(*a) + s.Now() - s.since
	}
	return time.Duration(*a)
}

// Unbroken returns how long an account has been running since the last Switch, or 0 if it is not running.
func (s *Stopwatch) Unbroken(a *Account) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a != s.running {
		return 0
	}
	return s.Now() - s.since
}
