package member

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/gust-stream/gust/internal/java"
)

const (
	memoryKey   = "topology.worker.max.heap.size.mb"
	memoryCheck = 100 * time.Millisecond
)

// limitMemory makes the garbage collector work to stay within a limit. It ends a worker that
// still passes the limit, with an error that names it, before the kernel kills some other process.
func (m *Member) limitMemory() {
	limit := uint64(m.Settings().Reader().Int(memoryKey, 0, 1, 1<<31-1)) << 20
	if limit == 0 || java.Used(m.Job().Topology) { // With Java components, it sizes the JVM.
		return
	}
	debug.SetMemoryLimit(int64(limit - limit/5))
	for range time.Tick(memoryCheck) {
		if heldBytes() <= limit {
			continue
		}
		debug.FreeOSMemory() // The excess may only be garbage that is not yet collected.
		if held := heldBytes(); held > limit {
			err := fmt.Errorf("the worker needs over %d MiB, and %s is %d", held>>20, memoryKey, limit>>20)
			m.reportFailure(err)
			Exit(err)
		}
	}
}

func heldBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
