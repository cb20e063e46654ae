// Package alarm keeps the deadlines of many short calls on one timer.
//
// Starting one of Go's timers can wake another thread, which costs a fifth of a round trip over loopback.
// Nearly every call ends long before its deadline. So the timer here is never stopped, and is moved only to
// an earlier time. It then rings once in vain for many calls.
package alarm

import (
	"container/heap"
	"sync"
	"time"
)

// A Clock rings alarms. The zero value is ready, and any goroutine may use it.
type Clock struct {
	mu     sync.Mutex
	alarms byTime
	timer  *time.Timer
	// timerAt is when the timer fires, or zero if it is not running.
	timerAt time.Time
}

// An Alarm is a function that waits for its time.
type Alarm struct {
	clock *Clock
	at    time.Time
	ring  func()
	// index is the alarm's place in the heap, or -1 once it has left.
	index int
}

// Set calls ring on a goroutine of its own at the given time, unless the alarm is stopped first.
func (c *Clock) Set(at time.Time, ring func()) *Alarm {
	a := &Alarm{clock: c, at: at, ring: ring}
	c.mu.Lock()
	defer c.mu.Unlock()
	heap.Push(&c.alarms, a)
	c.wakeBy(at)
	return a
}

// Stop cancels the alarm, unless it has rung.
func (a *Alarm) Stop() {
	a.clock.mu.Lock()
	defer a.clock.mu.Unlock()
	if a.index >= 0 {
		heap.Remove(&a.clock.alarms, a.index)
	}
}

func (c *Clock) wakeBy(at time.Time) {
	if !c.timerAt.IsZero() && !at.Before(c.timerAt) {
		return
	}
	c.timerAt = at
	if c.timer == nil {
		c.timer = time.AfterFunc(time.Until(at), c.ringDue)
	} else {
		c.timer.Reset(time.Until(at))
	}
}

func (c *Clock) ringDue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for len(c.alarms) > 0 && !c.alarms[0].at.After(now) {
		go heap.Pop(&c.alarms).(*Alarm).ring()
	}
	c.timerAt = time.Time{}
	if len(c.alarms) > 0 {
		c.wakeBy(c.alarms[0].at)
	}
}

// byTime implements heap.Interface, with the earliest alarm first.
type byTime []*Alarm

func (h *byTime) Len() int           { return len(*h) }
func (h *byTime) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }

func (h *byTime) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	all[i].index, all[j].index = i, j
}

func (h *byTime) Push(item any) {
	a := item.(*Alarm)
	a.index = len(*h)
	*h = append(*h, a)
}

func (h *byTime) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	a.index = -1
	return a
}
