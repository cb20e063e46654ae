// Package route is the client's side of direct calls. It learns from a DRPC server where functions run, and calls
// them there.
//
// Invariants:
//   - A call never waits for a route or for a dial. Both happen in the background, and meanwhile calls go through
//     the server.
//   - A call goes to the server only if it has certainly not run in a worker.
//   - A route is used only while all of its workers answer, so that calls stay spread over all tasks.
package route

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/alarm"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// ErrUseServer says that a call has not run, and should be sent to the server.
var ErrUseServer = errors.New("the call must go through the server")

const (
	// A function gets a route once it is called busyCalls times within busyTime. It loses the route when it has
	// fewer calls than that within idleTime. For rarer calls, keeping a route would cost more than it saves.
	busyCalls          = 16
	busyTime, idleTime = time.Second, 5 * time.Second
	// refreshEvery is how often a route is fetched. A key has at least twice as long to live when it is fetched.
	refreshEvery = (call.KeyLife - call.NewKeyEvery) / 2
	// maxBackoff bounds the wait before a server or a worker that has failed is asked again.
	maxBackoff = 30 * time.Second
	// askTimeout bounds a request that a healthy process answers at once.
	askTimeout = 3 * time.Second
)

// A Table holds the routes that one server has given. It is safe for concurrent use.
type Table struct {
	server *thrift.Client
	host   string
	policy security.Policy
	clock  *alarm.Clock
	// ctx ends when the table is closed.
	ctx   context.Context
	close context.CancelFunc
	// functions holds a *function for each name that the server has answered a call to.
	functions sync.Map

	mu      sync.Mutex
	workers map[string]*worker // workers is keyed by address.
}

type function struct {
	// route is nil while calls must go through the server.
	route atomic.Pointer[route]
	// calls counts the calls in the current period.
	calls atomic.Int64

	mu sync.Mutex
	// followed says that a goroutine keeps the route fresh. Otherwise the current period began at since.
	followed bool
	since    time.Time
}

type route struct {
	targets []target
	maxArgs int
	timeout time.Duration
}

type target struct {
	*worker
	id, key string
	// open counts this client's calls that the task has not answered.
	open *atomic.Int64
}

// NewTable returns an empty table for the server at addr.
func NewTable(server *thrift.Client, addr string, policy security.Policy) *Table {
	host, _, _ := net.SplitHostPort(addr) // A server with a bad address answers no call, and so gives no route.
	ctx, cancel := context.WithCancel(context.Background())
	return &Table{server: server, host: host, policy: policy, clock: new(alarm.Clock), ctx: ctx, close: cancel, workers: map[string]*worker{}}
}

// Close drops the routes, and their connections. Calls under way finish.
func (t *Table) Close() { t.close() }

// Answered records that the server has answered a call. If that happens often, the table fetches a route.
func (t *Table) Answered(name string) {
	found, known := t.functions.Load(name)
	if !known {
		found, _ = t.functions.LoadOrStore(name, &function{})
	}
	f := found.(*function)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.followed && time.Since(f.since) > busyTime {
		f.since = time.Now()
		f.calls.Store(0)
	}
	if f.calls.Add(1) >= busyCalls && !f.followed && t.ctx.Err() == nil {
		f.followed = true
		go t.follow(name, f)
	}
}

// follow keeps a function's route fresh for as long as the function is called often.
func (t *Table) follow(name string, f *function) {
	var held []target
	defer func() {
		f.route.Store(nil)
		t.release(held)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.followed = false
	}()
	wait, periodEnd := refreshEvery, time.Now().Add(idleTime)
	for {
		next, err := t.fetch(name, held)
		if next.ready(t.ctx) {
			f.route.Store(next)
		} else {
			f.route.Store(nil)
		}
		t.release(held)
		held = next.targets
		if err == nil {
			wait = refreshEvery
		} else {
			wait = min(2*wait, maxBackoff) // The server may be of an older release.
		}
		select {
		case <-time.After(wait):
		case <-t.ctx.Done():
			return
		}
		if time.Now().After(periodEnd) {
			if f.calls.Swap(0) < busyCalls {
				return
			}
			periodEnd = time.Now().Add(idleTime)
		}
	}
}

// fetch asks the server for a route, whose targets the caller must release. On an error the route has none.
func (t *Table) fetch(name string, previous []target) (*route, error) {
	ctx, cancel := context.WithTimeout(t.ctx, askTimeout)
	defer cancel()
	wire, err := gust.NewRoutesClient(t.server).GustRoute(ctx, name)
	if err != nil {
		return &route{}, err
	}
	open := map[string]*atomic.Int64{}
	for _, old := range previous {
		open[old.id] = old.open
	}
	r := &route{maxArgs: int(wire.MaxBytes), timeout: time.Duration(wire.TimeoutNanos)}
	for _, to := range wire.Targets {
		host := cmp.Or(to.Host, t.host)
		if config.Loopback(host) && !config.Loopback(t.host) { // That is the loopback of another machine.
			t.release(r.targets)
			return &route{}, nil
		}
		w := t.hold(net.JoinHostPort(host, strconv.Itoa(int(to.Port))))
		r.targets = append(r.targets, target{w, to.ID, to.Key, cmp.Or(open[to.ID], new(atomic.Int64))})
	}
	return r, nil
}

// hold returns the worker at an address, and keeps it until it is released.
func (t *Table) hold(addr string) *worker {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.workers[addr] == nil {
		t.workers[addr] = newWorker(addr, t.policy)
	}
	t.workers[addr].holders++
	return t.workers[addr]
}

func (t *Table) release(targets []target) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, to := range targets {
		to.holders--
		if to.holders == 0 {
			delete(t.workers, to.addr)
			to.client.Close()
		}
	}
}

// ready reports whether the route has targets, and all of their workers answer.
func (r *route) ready(ctx context.Context) bool {
	var checks errgroup.Group
	for _, to := range r.targets {
		if !to.up.Load() {
			checks.Go(func() error { return to.verify(ctx, to.id) })
		}
	}
	return checks.Wait() == nil && len(r.targets) > 0
}
