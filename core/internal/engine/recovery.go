package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
)

// There are two ways to recover from the loss of a worker.
//
// In a rollback, every worker ends its attempt and starts again from the checkpoint.
//
// Under at least once, the worker may instead restart alone. The others keep their attempts,
// and connect to it in a new session. It restores only its own spouts. Every tuple that was in flight
// between any two workers is treated as lost, so each spout replays all of its open trees. The
// checkpoint that was in flight is given up.
//
// That is safe only if replaying trees brings back all that the worker had. Otherwise the worker is
// called essential. Each worker tells the leader which others are essential to it, and the leader
// orders a rollback if one of those connects with new tasks. So the session's handshake decides, whatever
// each worker has seen of the fault. A worker's goodbye message only makes a rollback start sooner.

// recovery says how an attempt can recover from the loss of a worker.
type recovery struct {
	cannotRewind bool // cannotRewind says that a spout on some worker saves no position.
	// essential has for each worker the reason why it is essential, or "".
	// It is nil if every loss is a rollback.
	essential []string
}

// traits are the properties of components that are known only once their tasks are open.
type traits struct {
	CannotRewind bool
	Stateful     []string // Stateful lists the bolts that may keep the effect of an acked tuple outside keyed state.
	Timed        []string // Timed lists the bolts that have a Timer hook.
}

func (t *traits) add(other traits) {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	*t = traits{t.CannotRewind || other.CannotRewind, union(t.Stateful, other.Stateful), union(t.Timed, other.Timed)}
}

func (t *tasks) traits() (all traits) {
	for _, s := range t.spouts {
		all.CannotRewind = all.CannotRewind || s.Hooks.Save == nil
	}
	for _, b := range t.bolts {
		// A bolt that emits from Flush relies on barriers to pass on what it has gathered.
		stateful := !b.Hooks.Stateless && (b.Hooks.Save != nil || b.Hooks.Flush != nil && len(b.Node.Out) > 0)
		if stateful && !slices.Contains(all.Stateful, b.Node.ID) {
			all.Stateful = append(all.Stateful, b.Node.ID)
		}
		if b.Hooks.Timer != nil && !slices.Contains(all.Timed, b.Node.ID) {
			all.Timed = append(all.Timed, b.Node.ID)
		}
	}
	return all
}

func (a *attempt) planRecovery(t traits) recovery {
	r := recovery{cannotRewind: t.CannotRewind}
	place, settings := a.run.place, a.run.plan.Settings
	// Without tuple trees only a rollback replays anything, so it is preferred if the spouts allow it.
	if settings.ExactlyOnce || a.part.transient || !place.several() || !settings.Acking && !t.CannotRewind {
		return r
	}
	after, before := fragileNodes(a.part.nodes, t)
	essential := make([]string, len(place.Peers))
	for _, n := range a.part.nodes {
		for _, e := range n.In {
			// The end of a session also loses tuples between the surviving workers, and no replay replaces these.
			if (after[e.From] || before[n]) && place.crosses(e) {
				a.run.logger.Info("the loss of any worker will roll all back, since these tuples go between workers and a replay cannot replace them",
					"from", e.From.ID, "to", n.ID)
				return r
			}
		}
		if after[n] || before[n] {
			reason := fmt.Sprintf("a replay cannot bring back what its task of %q had", n.ID)
			for _, id := range n.TaskIDs() {
				worker := place.workerOf[id]
				essential[worker] = cmp.Or(essential[worker], reason)
			}
		}
		// A new leader claims a new attempt, and deletes the files that no checkpoint lists yet.
		if n.Keyed {
			essential[0] = cmp.Or(essential[0], fmt.Sprintf("it is the coordinator, and %q has keyed state", n.ID))
		}
	}
	r.essential = essential
	return r
}

// fragileNodes returns the components whose loss no replay of trees repairs.
//
// A bolt with state goes back to the checkpoint, though its tuples were acked. What it emits
// from a timer or a tick is in no tree. The set after has such bolts, and all components downstream.
//
// A replayed tuple arrives after its watermark, so it is late for a bolt with timers. The set before has
// such bolts, and all components upstream.
func fragileNodes(nodes []*graph.Node, t traits) (after, before map[*graph.Node]bool) {
	after, before = map[*graph.Node]bool{}, map[*graph.Node]bool{}
	for _, n := range nodes { // Each node comes after its sources.
		after[n] = n.Keyed || slices.Contains(t.Stateful, n.ID) || slices.ContainsFunc(n.In, func(e *graph.Edge) bool { return after[e.From] })
	}
	for _, n := range slices.Backward(nodes) {
		before[n] = slices.Contains(t.Timed, n.ID) || slices.ContainsFunc(n.Out, func(e *graph.Edge) bool { return before[e.To] })
	}
	return after, before
}

// A peerError ends a session because another worker failed, or is not there.
// The failed worker backs off, and the others only wait for it.
type peerError struct {
	text     string
	lost     int   // lost is the worker that has said that its tasks are gone, or noWorker.
	rollback bool  // rollback says that no worker may keep its tasks.
	cause    error // cause is errRestartForReplay, which is no fault, or nil.
}

const noWorker = -1

func (e *peerError) Error() string { return e.text }

func (e *peerError) Unwrap() error { return e.cause }

func isPeerError(err error) bool { return errors.As(err, new(*peerError)) }

// whyEssential returns why a worker is essential. It returns "" if it is not, or if the attempt has not begun.
func (s *session) whyEssential(worker int) string {
	if !happened(s.began) || s.recovery.essential == nil {
		return ""
	}
	return s.recovery.essential[worker]
}

// survives reports whether the tasks can go on after the session has ended for a cause.
func (s *session) survives(cause error) bool {
	e, ok := errors.AsType[*peerError](cause)
	if !ok || e.rollback || !happened(s.began) || s.recovery.essential == nil || happened(s.run.draining) || happened(s.done) {
		return false
	}
	return e.lost == noWorker || s.whyEssential(e.lost) == "" || !happened(s.ready)
}

// leaving says what a worker does after a session.
type leaving uint8

const (
	rollingBack  leaving = iota // Its tasks have failed, so all workers must roll back.
	keepingTasks                // It keeps its tasks, and wants to connect again.
	losingTasks                 // It exits, or its tasks never ran.
	replaying                   // All workers must start their tasks again, to replay dead letters.
)

// bye returns the last control message of a session that has ended.
func (s *session) bye() control {
	cause := s.ended()
	n := control{Kind: controlBye, Number: uint64(s.deadlines.nextWindow.Load()), Err: cause.Error(), Leaving: losingTasks}
	e, fromPeer := errors.AsType[*peerError](cause)
	if !fromPeer {
		n.Err = s.report(controlBye, cause).Err
	}
	switch {
	case s.attempt.ctx.Err() == nil:
		n.Leaving = keepingTasks
	case s.run.ctx.Err() != nil || task.IsFatal(cause):
	case errors.Is(cause, errRestartForReplay):
		n.Leaving = replaying
	case happened(s.began) || fromPeer && e.rollback:
		n.Leaving = rollingBack
	}
	return n
}

func (s *session) receiveBye(n control) {
	if n.Number != 0 {
		s.limitWindows(int64(min(n.Number, maxCredit)))
	}
	e := &peerError{text: n.Err, lost: noWorker, rollback: n.Leaving == rollingBack}
	if n.Leaving == replaying {
		e.rollback, e.cause = true, errRestartForReplay
	}
	if n.Leaving == losingTasks {
		e.lost = n.from.index
		if reason := s.whyEssential(e.lost); reason != "" {
			e.text += "; all must roll back: " + reason
		}
	}
	s.fail(e)
}

// A hello is what a worker tells the leader in the handshake of a session.
type hello struct {
	Running   bool             // Running says that the worker has kept its tasks.
	Essential map[string][]int // Essential lists, by reason, the workers that must have kept their tasks.
}

func (a *attempt) hello() *hello {
	h := &hello{Running: happened(a.began), Essential: map[string][]int{}}
	if !h.Running {
		return h
	}
	// A task that has seen the end of its input can take no more from a sender that starts again.
	essential := slices.Clone(a.recovery.essential)
	for _, in := range a.remote.inlets {
		if in.closed {
			essential[in.worker] = cmp.Or(essential[in.worker], "another worker has seen the end of one of its tasks")
		}
	}
	for worker, reason := range essential {
		if reason != "" {
			h.Essential[reason] = append(h.Essential[reason], worker)
		}
	}
	return h
}

// checkSurvivors returns the cause of a rollback, if the workers cannot go on with the tasks that they have.
func (s *session) checkSurvivors(hellos []*hello) error {
	if slices.Contains(hellos, nil) {
		return errBadFrame
	}
	for _, h := range hellos {
		for reason, workers := range h.Essential {
			for _, worker := range workers {
				if worker >= 0 && worker < len(hellos) && !hellos[worker].Running {
					text := fmt.Sprintf("worker %s has started again, and all must roll back: %s", s.run.place.Peers[worker].Addr, reason)
					return &peerError{text: text, lost: worker, rollback: true}
				}
			}
		}
	}
	return nil
}

// keepConnected serves one session after another, until the attempt stops.
func (a *attempt) keepConnected(s *session) {
	for s != nil {
		s.serve()
		if a.ctx.Err() != nil {
			return
		}
		a.session.Store(nil)
		a.remote.detach()
		a.deadlines.waiting.Store(nil)
		a.run.reach.disconnected(s.ended())
		a.run.logger.Warn("a worker is lost; the tasks here keep running", "error", s.ended())
		s = a.reconnect()
	}
}

// reconnect returns the next session, or nil if the attempt stops first.
func (a *attempt) reconnect() *session {
	waiting := rate.Sometimes{Interval: time.Minute}
	for began := time.Now(); a.ctx.Err() == nil; pause(a.ctx, backOff(1), nil) {
		s := newSession(a)
		if s.establish(s.connect, s.restore, s.agreeOpen) {
			a.run.logger.Info("all workers are connected again", "after", time.Since(began).Round(time.Millisecond))
			return s
		}
		if time.Since(began) >= connectTimeout && a.ctx.Err() == nil {
			waiting.Do(func() { a.run.logger.Warn("waiting for another worker", "error", s.ended()) })
		}
	}
	return nil
}

func (a *attempt) connected() bool { return a.session.Load() != nil }

// resumeTasks replays the tuples that were lost with the last session, for tasks that have outlived it.
func (s *session) resumeTasks() {
	s.toSpouts((*spout).replayOpenTrees)
	for _, x := range s.executors {
		x.inbox.Query(x.updateAhead) // As a query, it runs even while the goroutine waits for credit.
	}
	s.run.install(s.part, s.attempt)
}
