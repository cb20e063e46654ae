package stormui

import (
	"testing"
	"time"
)

// A task emits a tuple a second for two days, and opens again after 30 hours.
func TestAWindowLacksAtMostAStep(t *testing.T) {
	var h history
	for now := time.Duration(0); now < 48*time.Hour; now += 30 * time.Second {
		age := now % (30 * time.Hour)
		s := sample{time.Unix(0, 0).Add(now), map[int]work{1: {over: age, emitted: int64(age.Seconds())}}}
		for _, w := range windows {
			want := min(age, time.Duration(w))
			if w == allTime {
				want = age
			}
			if got := time.Duration(h.within("t", w, s)[1].emitted) * time.Second; got > want || got < want-time.Duration(w)/steps {
				t.Fatalf("at %v the window %v has %v, want %v", now, w, got, want)
			}
			if kept := len(h.past["t"][w]); kept > steps+1 {
				t.Fatalf("the window %v has %d samples", w, kept)
			}
		}
		h.add("t", s)
	}
	h.keepOnly(nil)
	if len(h.past) > 0 {
		t.Error("a killed topology is remembered")
	}
}

func TestUptimeInWords(t *testing.T) {
	for seconds, want := range map[int]string{0: "0s", 59: "59s", 600: "10m 0s", 3723: "1h 2m 3s", 86400: "1d 0h 0m 0s"} {
		if got := pretty(seconds); got != want {
			t.Errorf("%d is %q, want %q", seconds, got, want)
		}
	}
}
