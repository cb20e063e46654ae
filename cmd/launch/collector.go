package launch

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// collectorRoom is how far a small heap may grow between collections. By Go's default,
// a busy topology with little state would be collected hundreds of times a second.
const collectorRoom = 64 << 20

// paceCollector adjusts GOGC after each garbage collection, until the user or the program sets it.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") != "" {
		return
	}
	var after func(last time.Time)
	percent := 100
	after = func(last time.Time) {
		now := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(now)
		if now[0].Value.Uint64() != uint64(percent) {
			return
		}
		next := nextPercent(percent, now[1].Value.Uint64(), time.Since(last))
		if isLargeWithFewPointers(now[1].Value.Uint64(), now[2].Value.Uint64()) {
			next = pointerFreePercent
		}
		if next != percent {
			percent = next
			debug.SetGCPercent(next) // This call stops the world, so it is made only for a change.
		}
		runtime.AddCleanup(new(*byte), after, time.Now())
	}
	runtime.AddCleanup(new(*byte), after, time.Time{})
})

// pointerFreePercent is how far a large heap with few pointers may grow. Marking it is
// cheap, so collecting twice as often saves much memory for little time.
const pointerFreePercent = 50

func isLargeWithFewPointers(live, withPointers uint64) bool {
	return live >= 3*collectorRoom && withPointers < live/4
}

// nextPercent spends memory only while collections are frequent. It moves in whole
// hundreds, so that it seldom changes.
func nextPercent(percent int, live uint64, gap time.Duration) int {
	hundreds := percent / 100
	if gap < 100*time.Millisecond {
		hundreds++
	} else if gap > time.Second {
		hundreds = 1
	}
	const least = 4 << 20 // Go treats a smaller heap as if it had this size.
	return 100 * max(1, min(hundreds, int(collectorRoom/max(live, least))))
}
