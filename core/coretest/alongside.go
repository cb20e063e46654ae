package coretest

import (
	"errors"
	"io"
	"maps"
	"sync"

	"github.com/gust-stream/gust/core/internal/task"
)

// alongside returns a spout that emits both what the feeder is given and what the topology's
// own spout emits. When the feeder ends, the topology's spout is drained.
func (f *feeder) alongside(openOwn task.Opener) task.Opener {
	return func(t *task.Task) (task.Hooks, error) {
		own, err := openOwn(t)
		if err != nil {
			return own, err
		}
		t.Idle = false // The test sets the watermark, as for any other fed spout.
		fed, _ := f.open(t)
		draining := false
		drain := sync.OnceFunc(func() {
			draining = true
			if own.Drain != nil {
				own.Drain()
			}
		})
		both := own
		both.Drain = drain
		both.Next = func() error {
			switch err := fed.Next(); {
			case errors.Is(err, io.EOF):
				drain()
			case !errors.Is(err, task.ErrIdle):
				return err
			}
			if draining && own.Drain == nil {
				return io.EOF
			}
			return own.Next()
		}
		both.Ack = func(id uint64) {
			if id >= firstID {
				fed.Ack(id)
			} else if own.Ack != nil {
				own.Ack(id)
			}
		}
		both.Fail = func(id uint64, cause *task.Failure) {
			if id >= firstID {
				fed.Fail(id, cause)
			} else if own.Fail != nil {
				own.Fail(id, cause)
			}
		}
		both.Save = func(checkpoint uint64) (map[string][]byte, error) {
			positions, _ := fed.Save(checkpoint)
			if own.Save == nil {
				return positions, nil
			}
			more, err := own.Save(checkpoint)
			maps.Copy(positions, more)
			return positions, err
		}
		return both, nil
	}
}
