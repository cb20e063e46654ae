package lsm

import (
	"runtime"
	"sync"
	"testing"
)

// The runs share a counter with no lock, so the race detector fails this test unless idle orders them.
func TestAJobSeesWhatItsLastRunWrote(t *testing.T) {
	const runs = 20
	var j job
	var group sync.WaitGroup
	count := 0
	for range runs {
		for !j.idle() {
			runtime.Gosched()
		}
		j.start(&group, func() error { count++; return nil })
	}
	group.Wait()
	if count != runs {
		t.Errorf("the counter is %d, want %d", count, runs)
	}
}
