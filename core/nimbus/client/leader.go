package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/cluster"
)

const (
	// askTimeout is how long one round of asking waits for a Nimbus that is silent.
	askTimeout = time.Second
	// electionWait is how long a call waits while Nimbuses answer, and none leads.
	electionWait = 15 * time.Second
	// zooKeeperWait replaces electionWait while no Nimbus can reach ZooKeeper. It is long enough for
	// ZooKeeper's own election, and for a Nimbus that is starting to connect.
	zooKeeperWait = 3 * time.Second
	// probeEvery is how often a slow call checks that its Nimbus still works.
	probeEvery = 2 * time.Second
	// silenceLimit is how long a call waits for a Nimbus that does not even answer those checks.
	silenceLimit = 10 * time.Second
)

// A router sends calls to whichever Nimbus leads. It asks all known Nimbuses at
// once, because a frozen Nimbus accepts connections and never answers.
type router struct {
	policy security.Policy
	seeds  []string
	// reached is set once any Nimbus has answered.
	reached atomic.Bool

	mu sync.Mutex
	// known has the seeds, and each leader that they have named.
	known map[string]*thrift.Client
	// leader is "" while the leader is unknown.
	leader string
}

func newRouter(policy security.Policy, seeds []string) *router {
	r := &router{policy: policy, seeds: seeds, known: map[string]*thrift.Client{}}
	for _, seed := range seeds {
		r.client(seed)
	}
	return r
}

func (r *router) client(addr string) *thrift.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known[addr] == nil {
		r.known[addr] = thrift.NewClient(addr, r.policy)
	}
	return r.known[addr]
}

// addrs returns the leader's address if that is known, and otherwise all known addresses.
func (r *router) addrs() (addrs []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leader != "" {
		return []string{r.leader}
	}
	for addr := range r.known {
		addrs = append(addrs, addr)
	}
	slices.Sort(addrs)
	return addrs
}

func (r *router) String() string { return strings.Join(r.addrs(), ", ") }

// several reports whether another Nimbus may take over from one that is silent.
func (r *router) several() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.known) > 1
}

func (r *router) setLeader(addr string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leader = addr
}

// Call sends a call to the leader. It sends the call again only if the call cannot have run.
func (r *router) Call(ctx context.Context, method string, args, result apache.TStruct) (apache.ResponseMeta, error) {
	meta, err := r.route(ctx, method, args, result)
	if errors.As(err, new(*thrift.NotSentError)) && !r.reached.Load() && ctx.Err() == nil {
		err = nimbuserr.Mark(err, nimbuserr.ErrNeverReached)
	}
	return meta, err
}

func (r *router) route(ctx context.Context, method string, args, result apache.TStruct) (meta apache.ResponseMeta, err error) {
	giveUp := time.Now().Add(electionWait)
	for search := false; ; search = true {
		addrs := r.addrs()
		if search || len(addrs) > 1 {
			if addrs[0], err = r.find(ctx, giveUp); err != nil {
				return meta, err
			}
		}
		if meta, err = r.send(ctx, addrs[0], method, args, result); err == nil || errors.Is(err, context.Canceled) {
			return meta, err
		}
		r.setLeader("")
		unsent := errors.As(err, new(*thrift.NotSentError)) && r.several()
		if !unsent && !refusedAs(thrift.Misdirected, err) || time.Now().After(giveUp) {
			return meta, err
		}
	}
}

// send makes one call to one Nimbus. The call has no time limit, because a submission or an import can
// rightly take minutes. Instead it ends when that Nimbus turns out to be unable to finish it.
func (r *router) send(ctx context.Context, addr, method string, args, result apache.TStruct) (apache.ResponseMeta, error) {
	call, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	probe := func(ctx context.Context) error {
		_, err := r.askOne(ctx, addr)
		return err
	}
	slow := time.AfterFunc(probeEvery, func() { abandon(awaitStall(call, probe)) })
	defer slow.Stop()
	meta, err := r.client(addr).Call(call, method, args, result)
	if err == nil || errors.As(err, new(apache.TApplicationException)) {
		r.reached.Store(true)
		if err == nil || !strings.Contains(err.Error(), nimbuserr.NotConfirmed) {
			return meta, err
		}
	}
	if errors.As(err, new(*thrift.NotSentError)) {
		return meta, err
	}
	if ctx.Err() == nil && call.Err() != nil {
		err = context.Cause(call)
	}
	return meta, nimbuserr.Mark(err, nimbuserr.ErrMayHaveRun)
}

// awaitStall probes a Nimbus until ctx ends. It returns an error earlier if that Nimbus is frozen, or has lost ZooKeeper.
// It starts probeEvery after the call that it watches.
func awaitStall(ctx context.Context, probe func(context.Context) error) error {
	giveUp := time.Now().Add(silenceLimit - probeEvery)
	for {
		timed, cancel := context.WithDeadline(ctx, giveUp)
		err := probe(timed)
		cancel()
		// A probe can time out long before giveUp, because a new connection has a short limit
		// of its own. A busy Nimbus can miss that limit, so only giveUp ends the call.
		switch {
		case lacksZooKeeper(err):
			return fmt.Errorf("timed out: %s", err.Error()) // It is not wrapped, because a refusal would mean that nothing has changed.
		case !errors.Is(err, context.DeadlineExceeded):
			giveUp = time.Now().Add(silenceLimit)
		case !time.Now().Before(giveUp):
			return fmt.Errorf("timed out: no answer for %v", silenceLimit)
		}
		select {
		case <-time.After(probeEvery):
		case <-ctx.Done():
			return nil
		}
	}
}

func refusedAs(id int32, err error) bool {
	refusal, ok := errors.AsType[apache.TApplicationException](err)
	return ok && refusal.TypeId() == id
}

func lacksZooKeeper(err error) bool {
	return errors.Is(err, protocol.NotLeader) && strings.Contains(err.Error(), nimbuserr.NoZooKeeper)
}

// errNoElection marks a search for the leader that has ended early, because no election is possible.
var errNoElection = errors.New("ZooKeeper is down, or no Nimbus can reach it. Running topologies are not affected")

// find waits for a leader. It gives up at once if no Nimbus accepts a connection, and soon
// if none of those that answer can reach ZooKeeper.
func (r *router) find(ctx context.Context, giveUp time.Time) (string, error) {
	lastPossible := time.Now() // This is when an election last seemed possible.
	for {
		leader, faults := r.ask(ctx)
		if leader != "" {
			r.setLeader(leader)
			return leader, nil
		}
		err := errors.Join(faults...)
		electing := slices.ContainsFunc(faults, func(err error) bool { return errors.Is(err, protocol.NotLeader) && !lacksZooKeeper(err) })
		if electing || !slices.ContainsFunc(faults, lacksZooKeeper) {
			lastPossible = time.Now()
		}
		if time.Since(lastPossible) > zooKeeperWait {
			return "", errors.Join(err, errNoElection)
		}
		if !errors.Is(err, protocol.NotLeader) && !errors.Is(err, context.DeadlineExceeded) || time.Now().After(giveUp) {
			return "", err
		}
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return "", errors.Join(err, ctx.Err())
		}
	}
}

// ask returns the first Nimbus to say that it leads. If none does, it returns the error of each.
func (r *router) ask(ctx context.Context) (leader string, faults []error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	addrs := r.addrs()
	type reply struct {
		addr string
		err  error
	}
	replies := make(chan reply, len(addrs))
	for _, addr := range addrs {
		go func() {
			other, err := r.askOne(ctx, addr)
			if err == nil && other != "" {
				r.client(other)
				err = protocol.NotLeader.Errorf("%s says that %s leads", addr, other)
			}
			replies <- reply{addr, err}
		}()
	}
	for range addrs {
		answer := <-replies
		if answer.err == nil {
			return answer.addr, nil
		}
		faults = append(faults, answer.err)
	}
	return "", faults
}

// askOne asks a Nimbus who leads. The answer is "" if that Nimbus does.
func (r *router) askOne(ctx context.Context, addr string) (other string, err error) {
	other, err = cluster.NewOperatorsClient(r.client(addr)).GustLeader(ctx, protocol.Version)
	if err == nil || errors.As(err, new(*cluster.Refusal)) {
		r.reached.Store(true)
	}
	return other, fromThrift(err)
}

func (r *router) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, client := range r.known {
		client.Close()
	}
}
