package engine

import "time"

// trialTime is how long a run on trial works before its first checkpoint. A checkpoint at once would
// prove nothing of the new code, and after it the old code may be unable to read the state.
const trialTime = 2 * time.Second

func (r *Run) onTrial() bool { return r.options.Trial != nil && !r.passedTrial.Load() }

// firstInterval returns the time to a session's first checkpoint.
func (r *Run) firstInterval() time.Duration {
	if r.onTrial() {
		return trialTime
	}
	return r.plan.Settings.CheckpointInterval
}

// passTrial waits for Nimbus's permission to commit the first checkpoint. A report after the commit could be
// lost with this process. Nimbus would then bring the old code back, to state that it may not be able to read.
func (s *session) passTrial() error {
	if !s.run.onTrial() {
		return nil
	}
	err := s.run.options.Trial(s.ctx)
	s.run.passedTrial.Store(err == nil)
	return err
}

// passTrialWithoutCheckpoint ends the trial of a run that takes no checkpoints, after trialTime.
func (r *Run) passTrialWithoutCheckpoint() {
	if r.onTrial() && (r.options.Blobs == nil || len(r.lasting.nodes) == 0) {
		pause(r.ctx, trialTime, nil)
		if r.ctx.Err() == nil {
			_ = r.options.Trial(r.ctx) // There is nothing to commit, so the answer does not matter.
		}
	}
}
