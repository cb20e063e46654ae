package lsm

import "sync"

// A job is background work, of which only one run is active at a time. Only the writer calls its methods.
type job struct {
	// outcome receives the result of a run. It is nil before a start, and after the result has been received.
	outcome chan error
	// failed is true if the last run failed, so its work is still to be done.
	failed bool
}

func (j *job) start(group *sync.WaitGroup, work func() error) {
	outcome := make(chan error, 1)
	j.outcome = outcome
	group.Go(func() { outcome <- work() })
}

// idle reports whether the job may be started. It receives the outcome of a run that has
// ended, because only a receive makes that run's writes visible to the next run.
func (j *job) idle() bool {
	if len(j.outcome) > 0 {
		j.wait()
	}
	return j.outcome == nil
}

func (j *job) wait() {
	if j.outcome != nil {
		err := <-j.outcome
		j.failed = err != nil
		j.outcome = nil
	}
}

// finish waits for the job. If the job failed, it does the work again, since the cause may be gone by now.
func (j *job) finish(work func() error) (err error) {
	j.wait()
	if j.failed {
		err = work()
		j.failed = err != nil
	}
	return err
}
