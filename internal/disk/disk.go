// Package disk recognizes a full disk, and waits until it has room again.
package disk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"syscall"
	"time"
)

// retryEvery is the time between tries while a disk is full.
const retryEvery = 500 * time.Millisecond

var errFull = errors.New("the disk is full")

// Full reports whether err was caused by a full disk or a used-up quota.
func Full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Explain starts err with "the disk is full" if that is its cause. It returns any
// other error unchanged, and also an error that it has already explained.
func Explain(err error) error {
	if !Full(err) || errors.Is(err, errFull) {
		return err
	}
	return fmt.Errorf("%w: %w", errFull, err)
}

// Retry repeats try for as long as it fails because of a full disk, or until ctx ends. It
// returns the last result, and logs the first failure.
func Retry[T any](ctx context.Context, log *slog.Logger, try func() (T, error)) (T, error) {
	for first := true; ; first = false {
		result, err := try()
		if !Full(err) {
			return result, err
		}
		if first {
			log.Error("waiting for free disk space", "cause", Explain(err))
		}
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return result, Explain(err)
		}
	}
}
