package lsm

import "sync"

// A job is work that runs in the background, once at a time. Only the writer calls its methods.
type job struct {
	outcome chan error // nil unless it was started, and nobody has waited for it yet
	failed  bool       // its work is still to be done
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
		j.failed, j.outcome = <-j.outcome != nil, nil
	}
}

// finish waits. If the job failed, it does the work again, since the cause may be gone by now.
func (j *job) finish(work func() error) (err error) {
	j.wait()
	if j.failed {
		err = work()
		j.failed = err != nil
	}
	return err
}
