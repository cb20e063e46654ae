package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gust-stream/gust/storage/blob"
)

// claim takes the next attempt number. If epoch is 0, the new claim keeps the epoch of the last claim.
func claim(ctx context.Context, store blob.Store, epoch int64) (uint32, error) {
	last, err := lastAttempt(ctx, store)
	if err != nil {
		return 0, err
	}
	for attempt := last + 1; attempt != 0; attempt++ {
		before, err := epochOf(ctx, store, attempt-1)
		if err != nil {
			return 0, err
		}
		if epoch != 0 && before > epoch {
			return 0, ErrFenced
		}
		text := fmt.Sprintf(claimFormat, max(epoch, before))
		if err := store.Create(ctx, claimName(attempt), strings.NewReader(text)); !errors.Is(err, fs.ErrExist) {
			return attempt, err
		}
	}
	return 0, errors.New("the attempt numbers are used up")
}

// lastAttempt returns the highest attempt number in store, or 0. Checkpoints and
// markers count too, in case they were copied here without the claims.
func lastAttempt(ctx context.Context, store blob.Store) (last uint32, err error) {
	for _, prefix := range []string{claimPrefix, filePrefix, markerPrefix} {
		names, err := store.List(ctx, prefix)
		if err != nil {
			return 0, err
		}
		for _, name := range names {
			if attempt, ok := attemptOf(name); ok {
				last = max(last, attempt)
			}
		}
	}
	return last, nil
}

// checkShared returns an error unless store has the claim that another process has made.
func checkShared(ctx context.Context, store blob.Store, attempt uint32, epoch int64) error {
	claimed, err := epochOf(ctx, store, attempt)
	if err == nil && claimed != epoch {
		return fmt.Errorf("the checkpoint store %s is not shared: it lacks the claim that another worker has just made there", store)
	}
	return err
}

// epochOf returns the epoch of a claim. It returns 0 if the claim is missing or damaged, since that must not
// prevent a restore.
func epochOf(ctx context.Context, store blob.Store, attempt uint32) (epoch int64, err error) {
	text, err := blob.ReadAll(ctx, store, claimName(attempt))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if _, err := fmt.Sscanf(string(text), claimFormat, &epoch); err != nil {
		return 0, nil
	}
	return epoch, nil
}
