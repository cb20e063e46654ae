package alerts

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core"
)

const (
	stateName    = "state"
	stateVersion = 1

	// maxWaiting bounds each address's part of the outbox.
	maxWaiting = 100
	// retryFor is how long an alert is retried before it fails.
	retryFor = time.Hour
)

// state is what a checkpoint holds. docs/formats.md describes it.
type state struct {
	Version int       `json:"version"`
	Memory  memory    `json:"memory"`
	Outbox  []pending `json:"outbox"`
	Sent    int64     `json:"sent"`
	Failed  int64     `json:"failed"`
	Dropped int64     `json:"dropped"`
}

// A pending is one alert for one address. It says where to find the story or the tag again.
type pending struct {
	ID      string    `json:"id"`
	Address uint64    `json:"address"` // Address is an endpoint's key.
	Raised  time.Time `json:"raised"`
	List    uint64    `json:"list"`
	At      time.Time `json:"at"` // At is the end of the list's hour.
	Subject identity  `json:"subject"`
}

// A task is what the hooks, the watcher and the senders share, for one attempt.
type task struct {
	*Alerter
	log     *slog.Logger
	querier core.Querier
	commits commits
	senders map[uint64]*sender // senders is keyed by endpoint.key.

	mu     sync.Mutex // mu is never held during a query or a send.
	state  state
	status api.Alerts // status has no counts; report adds them from state.
}

func (a *Alerter) open(c *core.Task) (core.Spout, error) {
	idle := func() error { return core.ErrIdle }
	// A rebalance can add tasks, and only the first task may raise alerts.
	if index, _ := c.Index(); index > 0 {
		core.Serve(c, statusQuery, func(struct{}) (api.Alerts, error) { return api.Alerts{}, nil })
		return core.Spout{Next: idle}, nil
	}
	t, err := a.newTask(c.Logger(), c.Restored()[stateName])
	if err != nil {
		return core.Spout{}, core.Fatal(err)
	}
	t.querier, t.commits.request = c, c.RequestCheckpoint
	core.Serve(c, statusQuery, t.report)

	ctx, cancel := context.WithCancel(c.Context())
	var running sync.WaitGroup
	running.Go(func() { (&watcher{task: t}).run(ctx) })
	for _, s := range t.senders {
		running.Go(func() { s.run(ctx) })
	}
	return core.Spout{Next: idle, Save: t.save, Committed: t.commits.committed, Close: func() error {
		cancel()
		running.Wait()
		return nil
	}}, nil
}

func (a *Alerter) newTask(log *slog.Logger, saved []byte) (*task, error) {
	t := &task{Alerter: a, log: log, senders: map[uint64]*sender{}, status: api.Alerts{Paused: pausedStarting}}
	endpoints, err := a.resolve()
	if err != nil {
		return nil, err
	}
	for _, e := range endpoints {
		t.senders[e.key] = newSender(t, e)
	}
	if err := t.restore(saved, time.Now()); err != nil {
		return nil, fmt.Errorf("the alerts' state: %w", err)
	}
	return t, nil
}

func (t *task) restore(saved []byte, now time.Time) error {
	t.state.Version = stateVersion
	if saved != nil {
		err := json.Unmarshal(saved, &t.state)
		if t.state.Version != stateVersion {
			return fmt.Errorf("it has version %d, and this program reads version %d", t.state.Version, stateVersion)
		}
		if err != nil {
			return err
		}
	}
	// Anything that already meets a new rule is old and must not alert, as at the first start.
	if m, rules := &t.state.Memory, hash("rules", fmt.Sprint(t.rules.lists(t.service.Config.Stories), t.rules)); m.Rules != rules {
		m.Rules, m.Began, m.Behind = rules, now.UTC().Truncate(time.Minute), true
	}
	t.giveUpAll(errors.New("the address is no longer given"), func(p pending) bool { return t.senders[p.Address] == nil })
	return nil
}

func (t *task) save(checkpoint uint64) (map[string][]byte, error) {
	t.commits.saving(checkpoint)
	t.mu.Lock()
	defer t.mu.Unlock()
	saved, err := json.Marshal(t.state)
	return map[string][]byte{stateName: saved}, err
}

func (t *task) report(struct{}) (api.Alerts, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	status, s := t.status, &t.state
	status.Sent, status.Waiting, status.Failed, status.Dropped = s.Sent, int64(len(s.Outbox)), s.Failed, s.Dropped
	return status, nil
}

// setChecked reports whether the reason to pause has changed.
func (t *task) setChecked(began time.Time, paused string) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed = t.status.Paused != paused
	t.status.Checked, t.status.Paused = began.UTC(), paused
	return changed
}

func (t *task) currentMemory() memory {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state.Memory
}

func (t *task) fallBehind() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state.Memory.Behind = true
}

// decide stores a memory together with its new alerts, so that no checkpoint has one
// without the other. An id can be random, since nothing is sent until it is committed.
func (t *task) decide(m memory, fresh []*sighting, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state.Memory = m
	waiting := map[uint64]int{}
	for _, p := range t.state.Outbox {
		waiting[p.Address]++
	}
	for _, s := range fresh {
		id := "alert_" + rand.Text()
		for address, sender := range t.senders {
			p := pending{ID: id, Address: address, Raised: now.UTC(), List: s.key(), At: s.to, Subject: s.identity}
			if waiting[address] >= maxWaiting {
				t.giveUp(p, fmt.Errorf("%d alerts are waiting already", maxWaiting))
				continue
			}
			t.state.Outbox = append(t.state.Outbox, p)
			waiting[address]++
			sender.wake()
		}
	}
}

// next returns the alert whose turn it is at an address.
func (t *task) next(address uint64) (pending, bool) {
	t.expire(time.Now())
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.state.Outbox, func(p pending) bool { return p.Address == address })
	if i < 0 {
		return pending{}, false
	}
	return t.state.Outbox[i], true
}

// recordTry records how a try ended. An alert that is to be retried goes last, so that it does not hold up the
// others.
func (t *task) recordTry(p pending, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.state.Outbox, func(other pending) bool { return other.ID == p.ID && other.Address == p.Address })
	if i < 0 { // The alert expired during the try.
		return
	}
	t.state.Outbox = slices.Delete(t.state.Outbox, i, i+1)
	address := t.senders[p.Address].endpoint.name
	_, final := errors.AsType[finalError](err)
	switch {
	case err == nil:
		t.state.Sent++
		t.log.Info("sent an alert", "id", p.ID, "to", address)
	case errors.Is(err, errGone):
		t.state.Dropped++
		t.log.Info("dropped an alert", "id", p.ID, "to", address, "cause", err)
	case final:
		t.giveUp(p, err)
	default:
		t.state.Outbox = append(t.state.Outbox, p)
		t.status.Error = fmt.Sprintf("%s: %v", address, err)
		t.log.Warn("an alert was not sent, and will be retried", "id", p.ID, "to", address, "cause", err)
		return
	}
	t.commits.request() // A crash before the next checkpoint would send the alert again.
}

func (t *task) expire(now time.Time) {
	t.giveUpAll(errors.New("it could not be sent within an hour"), func(p pending) bool { return now.Sub(p.Raised) > retryFor })
}

func (t *task) giveUpAll(cause error, chosen func(pending) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state.Outbox = slices.DeleteFunc(t.state.Outbox, func(p pending) bool {
		if !chosen(p) {
			return false
		}
		t.giveUp(p, cause)
		return true
	})
}

// giveUp counts and reports an alert that leaves the outbox unsent. The caller holds mu.
func (t *task) giveUp(p pending, cause error) {
	address := "an earlier run's address"
	if s := t.senders[p.Address]; s != nil {
		address = s.endpoint.name
	}
	t.state.Failed++
	t.status.Error = fmt.Sprintf("%s: gave up: %v", address, cause)
	t.log.Error("gave up on an alert", "id", p.ID, "to", address, "cause", cause)
}
