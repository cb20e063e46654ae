package drpc

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/drpc/internal/call"
)

// thisProcess identifies a local run. It has a random part, since containers can have the same host name and
// process id.
var thisProcess = sync.OnceValue(func() string {
	host, _ := os.Hostname() // The id is unique without it.
	return fmt.Sprintf("%s-pid%d-%.6s", host, os.Getpid(), rand.Text())
})

// identity names a task's topology. On a cluster, Nimbus gives it an id that lasts until it is killed.
func identity(task *core.Task) call.Topology {
	id, _ := task.Config("storm.id").(string)
	if id == "" {
		id = task.Topology() + "@" + thisProcess()
	}
	return call.Topology{ID: id, Name: task.Topology()}
}

// maxLabel is the most bytes that a metric's label can have.
const maxLabel = 200

// reportSharing returns a function that logs which other topologies serve a function. It also updates the gauge
// that the diagnosis reads.
func reportSharing(task *core.Task, function string) func(other call.Topology, serves bool) {
	byLabel := map[string]int{}
	return func(other call.Topology, serves bool) {
		label := strings.ToValidUTF8(other.Name[:min(len(other.Name), maxLabel)], "")
		log := task.Logger().With("function", function, "this", identity(task).ID, "other", other.ID)
		if serves {
			byLabel[label]++
			log.Warn("another topology serves this DRPC function too, so each answers some of its calls: rename the function in one, or stop one", "finding", figures.Shared)
		} else {
			byLabel[label]--
			log.Info("the DRPC function is no longer shared with the other topology")
		}
		task.Gauge(figures.DRPCShared, "function", function, "other", label).Set(float64(byLabel[label]))
	}
}
