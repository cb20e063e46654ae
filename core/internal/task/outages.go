package task

import (
	"sync"
	"time"
)

// Outages are the services that one task waits for. Any goroutine may use them.
type Outages struct {
	mu        sync.Mutex
	byService map[string]Outage
}

// An Outage has the time of a service's first failure since it last worked, and the latest error.
type Outage struct {
	Service string
	Since   time.Time
	Cause   error
}

// Set records a failure, or ends the service's outage if cause is nil.
func (o *Outages) Set(service string, cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if cause == nil {
		delete(o.byService, service)
		return
	}
	outage, ongoing := o.byService[service]
	if !ongoing {
		outage = Outage{Service: service, Since: time.Now()}
	}
	outage.Cause = cause
	if o.byService == nil {
		o.byService = map[string]Outage{}
	}
	o.byService[service] = outage
}

// Oldest returns the outage that has lasted longest, if there is any.
func (o *Outages) Oldest() (oldest Outage, found bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, outage := range o.byService {
		if !found || outage.Since.Before(oldest.Since) {
			oldest, found = outage, true
		}
	}
	return oldest, found
}
