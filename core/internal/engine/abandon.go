package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

const (
	// hungGrace is how long a task that is known to be hung gets to return after its context is cancelled.
	hungGrace = time.Second
	// maxAbandoned is how many abandoned attempts a worker of a cluster keeps in memory.
	maxAbandoned = 4
)

var errStuck = errors.New("tasks do not return from their hooks when they are told to stop; hooks must return when Task.Context is cancelled")

// close waits for a stopped attempt's goroutines, and frees its stores. If mayAbandon
// is set, tasks that do not return in time are abandoned: their goroutines are left running.
//
// An abandoned task can reach only its own attempt: stopped inboxes, closed
// connections, and stores whose folder no later attempt uses. If its call ever
// returns, it runs no hook but Close.
func (a *attempt) close(mayAbandon bool) {
	a.goroutines.Wait()
	late := a.awaitExecutors(mayAbandon)
	if len(late) > 0 && mayAbandon {
		a.abandon(late)
		return
	}
	for _, x := range late {
		<-x.returned
	}
	a.closeState(a.stores.closeCheckpoints)
	a.closeState(a.stores.closePlain)
}

// awaitExecutors waits for the executors. It logs and returns those that have not returned in time.
func (a *attempt) awaitExecutors(mayAbandon bool) (late []*executor) {
	began := time.Now()
	for _, x := range a.executors {
		if x.returned == nil { // The executor was never started.
			continue
		}
		grace := a.part.timeout
		if mayAbandon && (x.stuckFor >= grace || a.run.ctx.Err() != nil) {
			grace = min(grace, hungGrace)
		}
		if !happened(x.returned) {
			pause(context.Background(), grace-time.Since(began), x.returned)
		}
		if happened(x.returned) {
			continue
		}
		late = append(late, x)
		r := x.runners[0]
		if place, _ := x.inbox.Pulse.Read(); place > 0 {
			r = a.runners[place]
		}
		r.Logger.Error("the task has not returned from a hook since it was told to stop; hooks must return when Task.Context is cancelled", "abandoned", mayAbandon)
	}
	return late
}

func (a *attempt) abandon(late []*executor) {
	r := a.run
	a.closeState(a.stores.closeCheckpoints)
	if !a.part.transient && r.options.WorkDir != "" {
		r.options.WorkDir = filepath.Join(r.workRoot, fmt.Sprint("after-", r.workDirs))
		r.workDirs++
	}
	if r.abandoned.Add(1) > maxAbandoned && r.place.Epoch != 0 {
		r.cancel(errStuck) // Only a new process frees their memory, and a Supervisor will start one.
	}
	go func() {
		a.closeState(a.stores.closePlain)
		for _, x := range late {
			<-x.returned
		}
		a.closeState(a.stores.closeCheckpoints) // The hung call may have written changes to the disk before it returned.
		r.abandoned.Add(-1)
	}()
}

func (a *attempt) closeState(closeStore func() error) {
	if err := closeStore(); err != nil {
		a.closeFailed(fmt.Errorf("closing state: %w", err))
	}
}
