package master_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// cut makes workers list the peers for which broken holds. It is given their hosts.
func (w *world) cut(broken func(from, to string) bool) {
	w.amend = func(p *process, r *protocol.WorkerReport) {
		placement := p.assignment.Current
		for i, addr := range placement.Addrs {
			if i != placement.Self && broken(placement.Addrs[placement.Self][:1], addr[:1]) {
				r.Unreachable, r.Phase = append(r.Unreachable, addr), protocol.Starting
			}
		}
	}
}

func between(a, b string) func(from, to string) bool {
	return func(from, to string) bool { return from+to == a+b || from+to == b+a }
}

func isolated(host string) func(from, to string) bool {
	return func(from, to string) bool { return (from == host) != (to == host) }
}

func (w *world) countEvents(text string) int {
	return len(slices.DeleteFunc(w.describe().Events, func(e protocol.Event) bool { return !strings.Contains(e.Text, text) }))
}

func TestTheWorkerThatMostCannotReachIsMoved(t *testing.T) {
	w := newWorld(t, 2, 1, 1, 1)
	before := w.start(3)
	w.cut(isolated("a"))
	w.pass(5 * time.Second)
	w.wantSame(before)
	w.wantText(w.describe().Scheduling, "the workers at a:1 and b:1 cannot reach each other (2 pairs in all)")
	after := w.settle(10 * time.Second)
	w.wantSlots("d:1 b:1 c:1")
	w.wantText(after.Events, "cannot reach each other (2 pairs in all); moving the worker at a:1 to another Supervisor")
	if after.Scheduling != "" || after.Workers[1].PID != before.Workers[1].PID {
		t.Errorf("got %+v", after)
	}
}

func TestAllOfAnIsolatedMachinesWorkersMoveAtOnce(t *testing.T) {
	w := newWorld(t, 4, 2, 4)
	w.start(6)
	w.cut(isolated("b"))
	w.pass(15 * time.Second)
	w.wantSlots("a:1 a:3 c:1 a:2 c:3 c:2")
	w.settle(0)
	if w.countEvents("b:2 and 1 more") != 1 || w.countEvents("cannot reach") != 1 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestAShortSplitOrAMissingPeerMovesNoWorker(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 1)
	before := w.start(3)
	for range 5 {
		w.cut(between("a", "b"))
		w.pass(8 * time.Second)
		w.amend = nil
		w.pass(2 * time.Second)
	}
	w.wantSame(before)

	// The third worker is still on an older epoch, and the others wait for it.
	w.cut(between("a", "b"))
	split := w.amend
	w.amend = func(p *process, r *protocol.WorkerReport) {
		split(p, r)
		if p.assignment.Current.Self == 2 {
			r.Epoch--
		}
	}
	w.pass(time.Minute)
	w.wantSame(before)
}

func TestAWorkerThatIsNamedAndNamesNobodyGetsTheTimeOfAStart(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	before := w.start(2)
	w.cut(func(_, to string) bool { return to == "a" })
	w.pass(25 * time.Second)
	w.wantSame(before)
	w.wantText(w.settle(10*time.Second).Events, "the worker at b:1 cannot reach the worker at a:1")
	w.wantSlots("c:1 b:1")
}

func TestWithNowhereToMoveThePairIsTriedOnlyOnceMore(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.start(2)
	w.cut(between("a", "b"))
	w.pass(15 * time.Second)
	alone := w.settle(0)
	w.wantSlots("a:1")
	w.wantText(alone.Events, "there is nowhere to move the worker at b:1")
	w.wantText(alone.Scheduling, "1 of 2 workers: a worker there could not reach the others (b)")
	w.restart()
	w.pass(25 * time.Minute)
	w.wantSame(alone)
	w.pass(70 * time.Minute)
	w.wantSlots("a:1")
	if w.countEvents("nowhere") != 2 {
		t.Errorf("got %v", w.describe().Events)
	}
	w.amend = nil
	w.must(w.rebalance(protocol.Rebalance{Wait: protocol.DefaultWait}))
	w.settle(5 * time.Second)
	w.wantSlots("a:1 b:1")
}

func TestMovesEndIfNoMachineReachesAnother(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 1, 1, 1, 1)
	w.start(2)
	w.cut(func(string, string) bool { return true })
	w.pass(time.Minute)
	stranded := w.describe()
	w.restart()
	w.pass(15 * time.Minute)
	w.wantSame(stranded)
	w.wantText(w.describe().Scheduling, "cannot reach each other; three moves have not helped")
	if w.countEvents("moving") != 3 || w.countEvents("have not helped") != 1 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestAMachineThatWasLeftComesLastForTheNextMove(t *testing.T) {
	w := newWorld(t, 3, 1, 1)
	w.start(3)
	w.cut(between("b", "c"))
	w.pass(15 * time.Second)
	w.wantSlots("a:1 b:1 a:2")
	// The third machine has fewer workers than the first, and its bad peer is about to go.
	w.cut(func(from, to string) bool { return from != to })
	w.pass(15 * time.Second)
	w.wantSlots("a:1 a:3 a:2")
}

func TestAWorkerThatIsOnlySlowKeepsNoMachinesApart(t *testing.T) {
	w := newWorld(t, 1, 1)
	before := w.start(2)
	w.cut(func(_, to string) bool { return to == "b" })
	w.until(time.Minute, "it is replaced", func() bool { return w.countEvents("replacing the worker at b:1") == 1 })
	w.amend = nil
	after := w.settle(5 * time.Second)
	w.wantSlots("a:1 b:1")
	if after.Workers[1].ID == before.Workers[1].ID || after.Workers[0].ID != before.Workers[0].ID {
		t.Errorf("got %+v", after)
	}
}

func TestOneFailedTryMovesNoWorkerThatRuns(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	before := w.start(2)
	w.cut(between("a", "b"))
	list := w.amend
	listAndRun := func(p *process, r *protocol.WorkerReport) {
		list(p, r)
		r.Phase = p.report.Phase
	}
	w.amend = listAndRun
	w.pass(16 * time.Second)
	w.amend = nil
	w.pass(time.Minute)
	w.wantSame(before)

	w.amend = listAndRun
	w.pass(25 * time.Second)
	w.wantSlots("a:1 c:1")
}
