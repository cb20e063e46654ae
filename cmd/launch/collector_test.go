package launch

import (
	"testing"
	"time"
)

func TestOnlySmallAndBusyHeapsGetMoreRoom(t *testing.T) {
	const busy, steady, quiet = time.Millisecond, 500 * time.Millisecond, time.Minute
	for _, c := range []struct {
		percent int
		mib     uint64
		gap     time.Duration
		want    int
	}{
		{100, 0, busy, 200}, {1600, 1, busy, 1600}, {300, 20, busy, 300}, {100, 40, busy, 100},
		{800, 4096, busy, 100}, {400, 4, steady, 400}, {400, 4, quiet, 100}, {100, 4, quiet, 100},
	} {
		if got := nextPercent(c.percent, c.mib<<20, c.gap); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestOnlyALargeHeapWithFewPointersIsCollectedSooner(t *testing.T) {
	for mib, want := range map[[2]uint64]bool{{400, 40}: true, {200, 20}: true, {400, 200}: false, {100, 1}: false} {
		if got := isLargeWithFewPointers(mib[0]<<20, mib[1]<<20); got != want {
			t.Errorf("%v MiB: got %t", mib, got)
		}
	}
}
