package route

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
	"golang.org/x/sync/singleflight"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// A worker is a port for direct calls, with the connections to it.
type worker struct {
	addr   string
	client *thrift.Client
	// pooled makes calls only on connections that are already open.
	pooled apache.TClient
	// holders counts the targets at this worker, and is guarded by the table's mutex.
	holders int
	// up is set when the worker has been verified, and cleared when it fails to answer.
	up      atomic.Bool
	dialing atomic.Bool
	checks  singleflight.Group

	// verifying is held during verify, and guards the fields below.
	verifying sync.Mutex
	backoff   time.Duration
	retryAt   time.Time
}

func newWorker(addr string, policy security.Policy) *worker {
	w := &worker{addr: addr, client: thrift.NewClient(addr, policy)}
	w.pooled = w.client.Pooled(w.addConnection)
	return w
}

// addConnection dials in the background, unless a dial is under way.
func (w *worker) addConnection() {
	if w.dialing.Swap(true) {
		return
	}
	go func() {
		defer w.dialing.Store(false)
		if w.client.Dial(context.Background()) != nil {
			w.up.Store(false)
		}
	}()
}

var errNotVerified = errors.New("the worker cannot be reached, or another process has its address")

// verify checks that the address leads to the worker with this target. Behind NAT or a tunnel it may lead to
// another process, which must not be sent a key or a call's arguments. After a failure, verify backs off.
func (w *worker) verify(ctx context.Context, id string) error {
	w.verifying.Lock()
	defer w.verifying.Unlock()
	if w.up.Load() {
		return nil
	}
	if time.Now().Before(w.retryAt) {
		return errNotVerified
	}
	if found, _ := w.hasTarget(ctx, id); !found {
		w.backoff = min(max(2*w.backoff, refreshEvery), maxBackoff)
		w.retryAt = time.Now().Add(w.backoff)
		return errNotVerified
	}
	w.backoff = 0
	w.up.Store(true)
	return nil
}

func (w *worker) hasTarget(ctx context.Context, id string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return gust.NewDirectClient(w.client).GustHasTarget(ctx, id)
}

// checkFrozen finds out whether the worker has stopped answering. Only silence counts: a worker that refuses is
// alive, and one that has died has also closed the connections of its calls.
func (w *worker) checkFrozen() <-chan bool {
	frozen := make(chan bool, 1)
	go func() {
		_, err, _ := w.checks.Do("", func() (any, error) { return w.hasTarget(context.Background(), "") })
		failure, ok := errors.AsType[net.Error](err)
		frozen <- ok && failure.Timeout()
	}()
	return frozen
}
