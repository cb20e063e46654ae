//go:build heavy && linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/gust-stream/gust/internal/testing/s3test"
)

// A fault does its harm, and returns how to end it, or nil. Its only source of
// chance is the number that it is given, so that a seed fixes the schedule.
type fault struct {
	name string
	do   func(h *host, n int) (heal func())
}

var faults = []fault{
	{"kill a worker", func(h *host, n int) func() { signalAll(syscall.SIGKILL, h.someWorker(n)...); return nil }},
	{"freeze a worker", func(h *host, n int) func() { return freeze(h.someWorker(n)...) }},
	{"kill a daemon", func(h *host, n int) func() { h.stop(daemons[n%3], syscall.SIGKILL); return h.boot }},
	{"freeze a daemon", func(h *host, n int) func() { return freeze(h.running[daemons[n%3]].Process.Pid) }},
	{"kill the leader", func(h *host, _ int) func() { h = h.w.leaderOr(h); h.stop("nimbus", syscall.SIGKILL); return h.boot }},
	{"restart the daemons one by one", func(h *host, _ int) func() {
		for _, name := range daemons {
			h.stop(name, syscall.SIGTERM)
			h.boot()
		}
		return nil
	}},
	{"lose a host", func(h *host, _ int) func() {
		reconnect := h.drop(append(h.others(), hub)...) // so that nobody hears its sockets close
		for _, name := range daemons {
			h.stop(name, syscall.SIGKILL)
		}
		signalAll(syscall.SIGKILL, h.pids()...)
		return func() { h.cut(); reconnect(); h.boot() }
	}},
	{"freeze a host", func(h *host, _ int) func() { return freeze(h.pids()...) }},
	{"part a host from the others", func(h *host, _ int) func() { return h.part() }},
	{"part two hosts one way", func(h *host, n int) func() { return h.drop(h.others()[n%2]) }},
	{"part a host from the services one way", func(h *host, _ int) func() { return h.drop(hub) }},
	{"cut a host's connections", func(h *host, _ int) func() { h.cut(); return nil }},
	{"fill a disk", func(h *host, _ int) func() { return h.fillDisk() }},
	{"fill every disk", func(h *host, _ int) func() {
		var heals []func()
		for _, each := range h.w.hosts {
			heals = append(heals, each.fillDisk())
		}
		return func() { healAll(heals) }
	}},
	{"rotate the logs in a burst", func(h *host, n int) func() { h.w.rotateLogs(2 + n%4); return nil }},
	{"rebalance", func(h *host, n int) func() {
		args := [][]string{{"trending", "count"}, {"relay", "write"}, {"ledger", "book"}, {"tail", "count"}}[n%4]
		done := make(chan struct{})
		go func() { // a refusal, as for want of a leader, is no violation
			defer close(done)
			_, _ = h.w.try(20*time.Second, "rebalance", args[0], "--no-wait", "-n", fmt.Sprint(1+n/4%3), "-e", fmt.Sprint(args[1], "=", 1+n/12%4))
		}()
		return func() { <-done }
	}},
	{"restart ZooKeeper", func(h *host, _ int) func() {
		h.w.zooKeeper.Kill()
		return func() { h.w.must(h.w.zooKeeper.Restart()) }
	}},
	{"restart Kafka", func(h *host, _ int) func() { h.w.kafka.Stop(); return func() { h.w.must(h.w.kafka.Restart()) } }},
	{"restart S3", func(h *host, _ int) func() { h.w.s3.Kill(); return h.w.s3.Restart }},
	{"stall S3's requests", func(h *host, _ int) func() { return h.w.stallStore(h.w.s3Proxy.StallRequest) }},
	{"stall S3's replies halfway", func(h *host, _ int) func() { return h.w.stallStore(h.w.s3Proxy.StallBody) }},
}

// stallStore holds requests for good: healing helps only later ones, so Gust has to give these up by itself.
func (w *world) stallStore(stall s3test.Fault) (heal func()) {
	w.s3Proxy.Set(stall)
	return func() { w.s3Proxy.Set(nil) }
}

func freeze(pids ...int) (heal func()) {
	signalAll(syscall.SIGSTOP, pids...)
	return func() { signalAll(syscall.SIGCONT, pids...) }
}

func (h *host) someWorker(n int) []int {
	if workers := h.workers(); len(workers) > 0 {
		return workers[n%len(workers):][:1]
	}
	return nil
}

// part leaves a host its callers and the services: its workers go on as best they can.
func (h *host) part() (heal func()) {
	heals := []func(){h.drop(h.others()...)}
	for _, other := range h.w.hosts {
		if other != h {
			heals = append(heals, other.drop(h.ip))
		}
	}
	return func() { healAll(heals) }
}

func healAll(heals []func()) {
	for _, heal := range heals {
		if heal != nil {
			heal()
		}
	}
}

// runSchedule brings faults two at a time, every kind before any repeats. They last
// from a moment to well past the time-outs, and the next two may come before the
// cluster has recovered. The logs are rotated during each pair. During every third pair
// the relay also loses a worker, so that restarts alone meet each of the other faults.
func (w *world) runSchedule(seed uint64, count int) error {
	random := rand.New(rand.NewPCG(seed, 0))
	var deck []int
	for done := 0; done < count; {
		var heals []func()
		for ; len(heals) < 2 && done < count; done++ {
			if len(deck) == 0 {
				deck = random.Perm(len(faults))
			}
			f, h := faults[deck[0]], w.hosts[random.IntN(len(w.hosts))]
			w.t.Logf("%s %d: %s (%s)", time.Now().Format(time.TimeOnly), done+1, f.name, h.name)
			deck, heals = deck[1:], append(heals, f.do(h, random.IntN(1000)))
		}
		if done%6 == 0 {
			w.killRelayWorker(done / 6)
		}
		w.rotateLogs(1)
		time.Sleep([]time.Duration{200, 1000, 3000, 9000}[random.IntN(4)] * time.Millisecond)
		healAll(heals)
		for _, h := range w.hosts {
			h.boot()
		}
		if random.IntN(2) == 0 || done == count {
			if err := w.check(); err != nil {
				return fmt.Errorf("after fault %d: %w", done, err)
			}
		}
	}
	return w.checkLeaks()
}
