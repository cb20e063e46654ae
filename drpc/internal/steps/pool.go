package steps

import (
	"sync"
	"time"
)

// keepIdle is the longest that a pool keeps a goroutine that has no job.
const keepIdle = 100 * time.Millisecond

// A pool runs each job on a goroutine of its own. It reuses goroutines, since their stacks have already grown.
// The zero value is ready.
type pool struct {
	mu sync.Mutex
	// idle has a channel for each goroutine that waits for a job.
	idle []chan func()
	// releaseDue says that a timer will call release.
	releaseDue, closed bool
}

// run never blocks.
func (p *pool) run(job func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		p.idle[last] <- job
		p.idle = p.idle[:last]
	} else {
		go p.work(job)
	}
}

func (p *pool) work(job func()) {
	jobs := make(chan func(), 1)
	for ; job != nil; job = <-jobs {
		job()
		if !p.addIdle(jobs) {
			return
		}
	}
}

func (p *pool) addIdle(jobs chan func()) (added bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return false
	}
	p.idle = append(p.idle, jobs)
	if !p.releaseDue {
		p.releaseDue = true
		time.AfterFunc(keepIdle, p.release)
	}
	return true
}

// release ends the idle goroutines.
func (p *pool) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, jobs := range p.idle {
		close(jobs)
	}
	p.idle, p.releaseDue = nil, false
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.release()
}
