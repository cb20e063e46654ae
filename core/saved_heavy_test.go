//go:build heavy

package core_test

import "testing"

// Either is more than one frame between workers can hold.

func TestHeavySavesOfAHundredMebibytesAreRestored(t *testing.T) { largeSaves(t, 100<<20) }

func TestHeavyAFollowerRejectsThirtyThousandTuples(t *testing.T) { manyRejections(t, 30_000) }
