package link

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"sync"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// directCalls are the calls that the clients of one server send straight to an offer's task.
//
// The server stays in charge of them:
//   - A call needs a key, which only the server hands out, and which soon expires.
//   - A call runs only if it can start at once, within the server's window. Any other call is declined, and its
//     client sends it to the server. So only the server queues calls, and only the server words a refusal.
//   - The server is told how many calls run, and how they have ended.
type directCalls struct {
	offer  *Offer
	server int
	id     string

	mu sync.Mutex
	// link is nil while the server is not told of direct calls.
	link *remoteSubscription
	// target has the newest key.
	target call.Target
	// keys has the newest key and the one before it.
	keys [2]key
	// running counts the calls that are not finished, and reported is the count that the server has.
	running, reported int
	// ended counts the outcomes that the server has not been told of.
	ended map[string]int64
}

type key struct {
	secret  []byte
	expires time.Time
}

func newDirectCalls(o *Offer, server int) *directCalls {
	return &directCalls{offer: o, server: server, id: rand.Text(), ended: map[string]int64{}}
}

// announce tells a server where to send its clients, if they could get there. If so, the caller must
// call renewKey at each tick of the returned channel.
func (d *directCalls) announce(to subscription) (ticks <-chan time.Time) {
	link, isRemote := to.(*remoteSubscription)
	if !isRemote || link.server.MaxDirectBytes == 0 {
		return nil
	}
	p := d.offer.port()
	if p == nil {
		return nil
	}
	host, reachable := p.hostFor(link.stream.LocalAddr().(*net.TCPAddr))
	if !reachable {
		return nil
	}
	d.mu.Lock()
	d.link, d.target = link, call.Target{Host: host, Port: p.addr.Port, ID: d.id}
	d.mu.Unlock()
	d.renewKey()
	return time.Tick(call.NewKeyEvery)
}

func (d *directCalls) renewKey() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.target.Key = rand.Text()
	d.keys = [2]key{{[]byte(d.target.Key), time.Now().Add(call.KeyLife)}, d.keys[0]}
	d.report()
}

// suspend sends a last report, and declines all calls until the next announce. Calls under way go on, since their
// callers do not need the link.
func (d *directCalls) suspend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.report()
	d.link, d.keys = nil, [2]key{}
}

// report is called under d.mu.
func (d *directCalls) report() {
	if d.link == nil {
		return
	}
	report := call.DirectReport{Target: d.target, Running: d.running, Ended: d.ended}
	if d.link.stream.Send(&gust.Reply{Kind: gust.ReplyKind_DIRECT, Direct: report.Wire()}) == nil {
		d.reported = d.running
		clear(d.ended)
	}
}

// reportRunning is called when the window is full. The server must then know how much of it direct calls use,
// so that it keeps further calls in its own queue.
func (d *directCalls) reportRunning() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.running != d.reported {
		d.report()
	}
}

// admit applies the server's checks, and counts the call as running. It returns the server's default time-out.
func (d *directCalls) admit(secret, args string, now time.Time) (time.Duration, *gust.Declined) {
	d.mu.Lock()
	defer d.mu.Unlock()
	valid := func(k key) bool {
		return now.Before(k.expires) && subtle.ConstantTimeCompare(k.secret, []byte(secret)) == 1
	}
	switch {
	case !valid(d.keys[0]) && !valid(d.keys[1]):
		return 0, &gust.Declined{Reason: "the key is wrong, or has expired"}
	case len(args) > int(d.link.server.MaxDirectBytes):
		return 0, &gust.Declined{Reason: "the arguments are too large"}
	}
	d.running++
	return time.Duration(d.link.server.TimeoutNanos), nil
}

// release frees a call's place, under d.mu. The server must not go on counting that place, or it could leave
// a call in its queue while there is room.
func (d *directCalls) release() {
	d.running--
	if d.running < d.reported {
		d.report()
	}
}

// serve runs a call, on this goroutine if the function has one step. ctx ends when the caller leaves.
func (d *directCalls) serve(ctx context.Context, p *port, secret, args string, timeout time.Duration) (*gust.Answer, error) {
	now, owner := time.Now(), d.offer.Owner
	defaultTimeout, declined := d.admit(secret, args, now)
	if declined != nil {
		return nil, declined
	}
	if timeout == 0 {
		timeout = defaultTimeout
	}
	outcome := &directCall{calls: d, done: make(chan struct{})}
	c := &Call{Args: args, Deadline: now.Add(timeout), server: d.server, direct: outcome}
	work, started := owner.TryStart(c)
	if !started {
		d.mu.Lock()
		d.release()
		d.mu.Unlock()
		d.reportRunning()
		return nil, &gust.Declined{Reason: "the task cannot start a call now"}
	}

	abandon := func() {
		outcome.abandon(d.whyAbandoned(c))
		owner.Cancel(c)
	}
	defer context.AfterFunc(ctx, abandon)()
	defer p.clock.Set(c.Deadline, abandon).Stop()
	if work != nil {
		work()
	}
	select {
	case <-outcome.done:
	case <-d.offer.closed:
		abandon()
	}
	if outcome.err != nil {
		return nil, outcome.err.Wire()
	}
	return outcome.answer.Wire(), nil
}

// deadlineSlack allows for a caller's deadline being earlier than the call's, by the time that the call took to arrive.
const deadlineSlack = 5 * time.Millisecond

func (d *directCalls) whyAbandoned(c *Call) *call.Error {
	switch {
	case isClosed(d.offer.closed):
		return call.TopologyLeft(d.offer.Function)
	case time.Until(c.Deadline) < deadlineSlack:
		return call.TimedOut()
	}
	return call.CallerLeft()
}

// A directCall holds the outcome of one direct call. The mutex of calls guards it until done is closed.
type directCall struct {
	calls             *directCalls
	settled, finished bool
	done              chan struct{}
	answer            call.Answer
	err               *call.Error
}

// abandon fails the call, unless it is settled. The call keeps its place until it is finished.
func (c *directCall) abandon(err *call.Error) {
	c.calls.mu.Lock()
	defer c.calls.mu.Unlock()
	c.settle(call.Answer{}, err)
}

func (c *directCall) finish(answer call.Answer, err *call.Error) {
	c.calls.mu.Lock()
	defer c.calls.mu.Unlock()
	if !c.finished {
		c.finished = true
		c.settle(answer, err)
		c.calls.release()
	}
}

func (c *directCall) settle(answer call.Answer, err *call.Error) {
	if c.settled {
		return
	}
	c.settled, c.answer, c.err = true, answer, err
	kind := call.OK
	if err != nil {
		kind = err.Kind
	}
	c.calls.ended[string(kind)]++
	close(c.done)
}
