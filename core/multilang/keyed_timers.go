package multilang

import "github.com/gust-stream/gust/core"

type keyTimer struct {
	key   core.Values
	timer core.Timer
}

// onTimer sends a timer without waiting for the child, so the timers of different keys are sent together.
func (b *keyed) onTimer(timer core.Timer) error {
	key, err := newKey(b.task.Key())
	if err != nil {
		return err
	}
	if b.protocol.Busy(*key) {
		// An open call may cancel this timer, or set an earlier one. So the
		// timer is put back, and the engine chooses again after that call.
		b.task.SetTimer(timer)
		return b.catchUp()
	}
	if err := b.awaitRoom(); err != nil {
		return err
	}
	b.call(call{timer: &timer}, systemInput("__timer", timer.At.UnixMicro(), timer.EventTime, timer.Tag), key)
	return nil
}

// catchUp waits until every call is settled. It sets the timers of a lost child again,
// and returns the failure of a timer or a tick.
func (b *keyed) catchUp() error {
	b.waitsForAll = true
	err := b.awaitUntil(func() bool { return b.protocol.Open() == 0 })
	b.waitsForAll = false
	for _, lost := range b.lostTimers {
		b.task.SetKey(lost.key)
		b.task.SetTimer(lost.timer)
	}
	if b.failure != nil {
		err = b.failure
	}
	b.lostTimers, b.failure = nil, nil
	return err
}
