package broker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

var epoch = time.Unix(1e9, 0)

// A recorder is a provider that holds what it is pushed.
type recorder struct {
	held      []call.Request
	cancelled []int64
}

func (r *recorder) Push(request call.Request) { r.held = append(r.held, request) }
func (r *recorder) Cancel(id int64)           { r.cancelled = append(r.cancelled, id) }

func (r *recorder) args() (all string) {
	for _, request := range r.held {
		all += request.Args
	}
	return all
}

func submit(t *testing.T, d *dispatcher, function, args string) *ticket {
	t.Helper()
	ticket, err := d.submit(function, args, readWrite, epoch.Add(time.Hour), epoch)
	if err != nil {
		t.Fatal(err)
	}
	return ticket
}

func attach(d *dispatcher, function string, window int) (*subscription, *recorder) {
	r := &recorder{}
	s, _ := d.attach(function, window, r, epoch)
	return s, r
}

func TestAFullQueueRefusesOnlyItsOwnFunction(t *testing.T) {
	d := newDispatcher(2, 1)
	attach(d, "slow", 1)
	_, quick := attach(d, "quick", 1)
	for range 3 {
		submit(t, d, "slow", "")
	}
	if _, err := d.submit("slow", "", readWrite, epoch.Add(time.Hour), epoch); err == nil || err.Kind != call.Overloaded || !err.Retryable() {
		t.Errorf("got %v, want a retryable overload", err)
	}
	submit(t, d, "quick", "a")
	if quick.args() != "a" {
		t.Error("the other function was starved")
	}
}

func TestAQueueIsBoundedInBytes(t *testing.T) {
	d := newDispatcher(1000, 1)
	attach(d, "f", 0)
	half := strings.Repeat("x", maxQueuedBytes/2)
	submit(t, d, "f", half)
	submit(t, d, "f", half)
	if _, err := d.submit("f", "x", readWrite, epoch.Add(time.Hour), epoch); err == nil || err.Kind != call.Overloaded {
		t.Errorf("got %v, want an overload", err)
	}
}

func TestNamesAreBounded(t *testing.T) {
	d := newDispatcher(1, 1)
	for i := range maxFunctions {
		submit(t, d, fmt.Sprint("stranger", i), "")
		if _, err := d.fetch(fmt.Sprint("polled", i), epoch); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := d.submit("more", "", readWrite, epoch.Add(time.Hour), epoch); err == nil || err.Kind != call.Unknown {
		t.Errorf("one more stranger: %v", err)
	}
	if _, err := d.fetch("more", epoch); err == nil {
		t.Error("one more function was let in")
	}
	if _, err := d.fetch("more", epoch.Add(restartGrace)); err != nil {
		t.Errorf("functions long gone kept their places: %v", err)
	}
}

func TestAFunctionIsRestartingAndThenUnknown(t *testing.T) {
	d := newDispatcher(10, 1)
	attach(d, "other", 1)
	s, _ := attach(d, "f", 1)
	running, waiting := submit(t, d, "f", ""), submit(t, d, "f", "")
	d.detach(s, epoch)
	if running.err.Kind != call.Interrupted || running.err.Retryable() {
		t.Errorf("the running call got %v", running.err)
	}
	d.failIfUnknown(waiting, epoch.Add(restartGrace-1))
	if waiting.settled {
		t.Fatalf("the waiting call got %v", waiting.err)
	}
	d.failIfUnknown(waiting, epoch.Add(restartGrace))
	if waiting.err.Message != `unknown function "f": the functions are other` {
		t.Errorf("got %v", waiting.err)
	}
}

func TestReturnedCallsKeepTheirOrder(t *testing.T) {
	d := newDispatcher(10, 1)
	s, _ := attach(d, "f", 3)
	for _, args := range []string{"a", "b", "c", "d"} {
		submit(t, d, "f", args)
	}
	for _, id := range []int64{1, 3, 2} {
		d.giveBack(s, id, epoch)
	}
	if _, next := attach(d, "f", 10); next.args() != "abcd" {
		t.Errorf("the next provider got %q", next.args())
	}
}

func TestAFrozenProviderIsAvoided(t *testing.T) {
	d := newDispatcher(10, 1)
	_, frozen := attach(d, "f", 100)
	s, _ := attach(d, "f", 100)
	for range 50 {
		ticket := submit(t, d, "f", "")
		d.reply(s, ticket.id, call.Answer{}, nil, epoch)
		d.abandon(ticket, call.TimedOut())
	}
	if len(frozen.held) != 1 || len(frozen.cancelled) != 1 {
		t.Errorf("the frozen provider got %d calls and %d cancels, want 1 and 1", len(frozen.held), len(frozen.cancelled))
	}
}

// A world plays random callers, providers and pollers against a dispatcher.
type world struct {
	*testing.T
	*rand.Rand
	dispatcher    *dispatcher
	now           time.Time
	tickets       []*ticket
	subscriptions []*subscription
	fetched       []*ticket
	runs          map[string]int // by arguments, which are unique
}

func (w *world) step() {
	function := strconv.Itoa(w.IntN(3))
	w.now = w.now.Add(time.Second)
	switch op := w.IntN(20); {
	case op < 7:
		if t, err := w.dispatcher.submit(function, fmt.Sprint(w.Uint64()), readWrite, w.now.Add(time.Duration(1+w.IntN(40))*time.Second), w.now); err == nil {
			w.tickets = append(w.tickets, t)
		}
	case op < 9 && len(w.tickets) > 0:
		w.dispatcher.abandon(w.tickets[max(0, len(w.tickets)-1-w.IntN(10))], call.TimedOut())
	case op == 9:
		s, _ := w.dispatcher.attach(function, 1+w.IntN(3), &recorder{}, w.now)
		w.subscriptions = append(w.subscriptions, s)
	case op == 10:
		if t, _ := w.dispatcher.fetch(function, w.now); t != nil {
			w.runs[t.args]++
			w.fetched = append(w.fetched, t)
		}
	case op == 11 && len(w.fetched) > 0:
		t := w.fetched[w.IntN(len(w.fetched))] // perhaps for the second time
		w.dispatcher.replyPolled(t.id, call.Answer{Result: t.args}, nil)
	case len(w.subscriptions) > 0:
		w.provide(w.IntN(len(w.subscriptions)), op)
	}
}

func (w *world) provide(i, op int) {
	s := w.subscriptions[i]
	r := s.provider.(*recorder)
	if len(r.held) > 3 {
		w.Fatalf("a provider holds %d calls, more than any window", len(r.held))
	}
	if op == 12 {
		w.dispatcher.detach(s, w.now)
		w.subscriptions = slices.Delete(w.subscriptions, i, i+1)
	} else if len(r.held) > 0 {
		request := r.held[0]
		r.held = r.held[1:]
		if op == 13 {
			w.dispatcher.giveBack(s, request.ID, w.now)
			return
		}
		w.runs[request.Args]++
		w.dispatcher.reply(s, request.ID+1000, call.Answer{Result: "not mine to answer"}, nil, w.now)
		w.dispatcher.reply(s, request.ID, call.Answer{Result: request.Args}, nil, w.now)
	}
}

func TestRandomHistories(t *testing.T) {
	answered := 0
	for seed := range uint64(200) {
		w := &world{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), dispatcher: newDispatcher(4, 1), now: epoch, runs: map[string]int{}}
		for range 500 {
			w.step()
			for _, f := range w.dispatcher.functions {
				if f.queue.Len() > 0 && slices.ContainsFunc(f.subscriptions, func(s *subscription) bool { return len(s.tickets) < s.window }) {
					t.Fatalf("seed %d: a call waits while a subscription has room", seed)
				}
			}
		}
		w.dispatcher.close()
		for _, ticket := range w.tickets {
			w.dispatcher.abandon(ticket, call.ShuttingDown())
			switch runs := w.runs[ticket.args]; {
			case runs > 1 || runs == 1 && ticket.err != nil && ticket.err.NotRun:
				t.Fatalf("seed %d: a call ran %d times and ended with %+v", seed, runs, ticket.err)
			case ticket.err == nil && ticket.answer.Result != ticket.args:
				t.Fatalf("seed %d: call %q got the answer %q", seed, ticket.args, ticket.answer.Result)
			case ticket.err == nil:
				answered++
			}
		}
		if d := w.dispatcher; d.open != 0 || d.unknownNames != 0 || len(d.polled) != 0 {
			t.Fatalf("seed %d: left %d open, %d unknown names, %d polled", seed, d.open, d.unknownNames, len(d.polled))
		}
	}
	if answered < 5000 {
		t.Errorf("only %d calls were answered: the histories prove little", answered)
	}
}
