package master_test

import (
	"testing"
	"time"

	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// startMixable runs two workers that have the binary that their host had when they started.
// A worker fails if worker 0 has another, and worker 0 waits. It returns the hosts that are upgraded.
func (w *world) startMixable(program string) (upgraded map[string]bool) {
	upgraded = map[string]bool{}
	binaries := map[int]bool{} // These say, by process id, whether it is the new one.
	isNew := func(host string, pid int) bool {
		if _, known := binaries[pid]; !known || pid == 0 {
			binaries[pid] = upgraded[host]
		}
		return binaries[pid]
	}
	w.fails = func(p *process) string {
		c := p.assignment.Current
		if c == nil || isNew(c.Addrs[c.Self][:1], p.status.PID) == isNew("a", w.hosts[0].processes[1].status.PID) {
			return ""
		}
		return "cannot work with worker a:1: " + transport.ErrVersion.Error()
	}
	w.submit("t", program, 2)
	w.settle(time.Second)
	return upgraded
}

const renewal = "restarting every worker"

func TestMixedBinariesRestartInTheirSlots(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	upgraded := w.startMixable("")
	before := w.describe()
	upgraded["a"], upgraded["b"] = true, true
	w.crash(w.hosts[1], w.hosts[1].processes[1])
	w.pass(3 * time.Second)
	after := w.settle(0)
	w.wantSlots("a:1 b:1")
	if after.Workers[0].ID == before.Workers[0].ID || after.Workers[1].ID == before.Workers[1].ID || w.countEvents(renewal) != 1 {
		t.Errorf("got %+v", after)
	}
}

func TestARollingUpgradeConvergesWithoutMoves(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	upgraded := w.startMixable("")
	upgraded["b"] = true
	w.crash(w.hosts[1], w.hosts[1].processes[1])
	w.pass(290 * time.Second)
	if w.countEvents(renewal) != 10 || w.countEvents("moving") != 0 {
		t.Errorf("got %v", w.describe().Events)
	}
	upgraded["a"] = true
	w.pass(30 * time.Second)
	w.settle(0)
	w.wantSlots("a:1 b:1")
}

func TestARebalanceIsNotUndoneForMixedBinaries(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	upgraded := w.startMixable("")
	upgraded["a"], upgraded["b"], upgraded["c"] = true, true, true
	w.must(w.rebalance(protocol.Rebalance{Workers: 3, Wait: protocol.DefaultWait}))
	w.pass(5 * time.Second)
	w.settle(0)
	w.wantSlots("a:1 b:1 c:1")
	if w.countEvents(renewal) != 1 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestATopologyWithItsOwnProgramIsNotRenewed(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	w.startMixable("own")["b"] = true
	w.crash(w.hosts[1], w.hosts[1].processes[1])
	w.pass(time.Minute)
	if w.countEvents(renewal) != 0 || w.countEvents("moving") == 0 {
		t.Errorf("got %v", w.describe().Events)
	}
}
