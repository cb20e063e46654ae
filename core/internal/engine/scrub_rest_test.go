package engine

import (
	"testing"
	"time"
)

func TestTheRestAfterAScrub(t *testing.T) {
	for took, want := range map[time.Duration]time.Duration{time.Millisecond: 2 * time.Second, 3 * time.Second: 30 * time.Second, time.Hour: 10 * time.Minute} {
		if got := scrubRest(took); got != want {
			t.Errorf("after %v it is %v, want %v", took, got, want)
		}
	}
}
