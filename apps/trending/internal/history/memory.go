package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

const (
	// keptRows and keptLists bound a Memory. It holds two of the largest histories.
	keptRows  = 2 * maxRows
	keptLists = 2 * maxLists
	// maxJobs is how many histories are worked on in turn. Another replaces the oldest.
	maxJobs = 8

	// patience is how long a call waits for its lists.
	patience = time.Second
	// After the worker has worked for workBeforeRests, it rests after each list for as long as that list took.
	workBeforeRests = 2 * time.Second
	// jobTimeout is how long a job goes on after the call that started it.
	jobTimeout = 30 * time.Second
	// listTimeout ends the work on one list.
	listTimeout = 5 * time.Minute

	// quickPosts is the most posts that a list of a live feed may depend on, and still be refreshed for each call.
	// A larger one is refreshed when its age is restFactor times its cost, or half of [Plan.maxAge].
	quickPosts = 50_000
	restFactor = 100
	// [Plan.maxAge] is ageFactor times the cost of all lists, and at least baseMaxAge. The worker rests half
	// of the time, so it can refresh them all in the second half of that age, with time to spare.
	ageFactor  = 6
	baseMaxAge = 5 * time.Minute
)

// A Memory answers histories from the lists that it remembers. One goroutine works
// out the others, so histories never use more than one query's share of the tasks.
// The zero value is ready, and safe for concurrent use.
type Memory struct {
	mu      sync.Mutex
	lists   *simplelru.LRU[listName, *kept]
	rows    int    // in lists
	jobs    []*job // the next to be worked on first
	working bool
}

type listName struct {
	Kind
	end int64
}

// A kept list does not change.
type kept struct {
	rows    []Row
	version version // read before the rows were
	due     int64   // as in a slot
	settled bool    // the source had reached due when the list began
	began   time.Time
	took    time.Duration
}

// A job is the lists that one call found missing or out of date.
type job struct {
	plan *Plan
	ctx  context.Context // never ends
	cost time.Duration   // an estimate, for all lists of the plan
	todo []slot          // guarded by Memory.mu; the last is the next
	done chan struct{}
	err  error // set before done is closed
}

// Answer returns a plan's entries, and how many of its lists are pending.
func (m *Memory) Answer(ctx context.Context, p *Plan) (entries []api.HistoryEntry, pending int, err error) {
	if j := m.start(ctx, p); j != nil {
		wait := patience
		if deadline, ok := ctx.Deadline(); ok {
			wait = min(wait, time.Until(deadline)/2)
		}
		select {
		case <-j.done:
			err = j.err
		case <-time.After(wait):
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return nil, 0, err
	}
	lists, pending := m.recall(p)
	return p.entries(lists), pending, nil
}

// recall returns the lists that may be shown. A list whose posts have changed is shown
// until it is replaced, without any sample that may have been deleted. A list from
// before a moderator's decision or a rollback is not shown.
func (m *Memory) recall(p *Plan) (lists [][]Row, pending int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lists = make([][]Row, len(p.slots))
	for i, s := range p.slots {
		k, found := m.lists.Get(listName{p.Kind, s.end})
		switch {
		case !found:
			pending++
		case k.began.After(p.made), k.version == s.version && !p.wantsRefresh(s, k):
			lists[i] = k.rows
		case k.version.revision != s.version.revision, k.version != s.version && time.Since(k.began) > p.maxAge:
			pending++
		default:
			lists[i] = k.rows
			// With an equal version the list is unsettled, and may have a post whose deletion was still on its way.
			if k.version.samples != s.version.samples || k.version == s.version && s.version.samples.retracted > 0 {
				lists[i] = withoutSamples(k.rows)
			}
			if !p.Live || !p.large {
				pending++
			}
		}
	}
	return lists, pending
}

func withoutSamples(rows []Row) []Row {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].Sample = nil
	}
	return rows
}

// start queues the work that a plan needs, and returns nil if there is none.
func (m *Memory) start(ctx context.Context, p *Plan) *job {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lists == nil {
		m.lists, _ = simplelru.NewLRU(keptLists, func(_ listName, k *kept) { m.rows -= len(k.rows) }) // only a size below 1 fails
	}
	m.inheritDue(p)
	cost := m.cost(p)
	p.maxAge = max(baseMaxAge, ageFactor*(cost+m.costOfOthers(p.Kind)))
	var missing, stale []slot
	for _, s := range p.slots {
		k, found := m.lists.Get(listName{p.Kind, s.end})
		switch {
		case !found:
			missing = append(missing, s)
		case p.wantsRefresh(s, k):
			stale = append(stale, s)
		}
	}
	if len(missing)+len(stale) == 0 {
		return nil
	}
	// Missing lists come first, and then those that were worked out longest ago, so that none waits forever.
	began := func(s slot) time.Time {
		k, _ := m.lists.Peek(listName{p.Kind, s.end})
		return k.began
	}
	slices.SortStableFunc(stale, func(a, b slot) int { return began(b).Compare(began(a)) })
	j := &job{plan: p, ctx: context.WithoutCancel(ctx), cost: cost, todo: append(stale, missing...), done: make(chan struct{})}
	// A caller who asks again has no use for the earlier job.
	if i := slices.IndexFunc(m.jobs, j.repeats); i >= 0 {
		m.finish(m.jobs[i], nil)
	} else if len(m.jobs) == maxJobs {
		m.finish(slices.MinFunc(m.jobs, func(a, b *job) int { return a.plan.made.Compare(b.plan.made) }), nil)
	}
	m.jobs = append(m.jobs, j)
	if !m.working {
		m.working = true
		go m.work()
	}
	return j
}

// inheritDue gives a plan's versions the earlier due counts that the jobs' plans read for
// them. Without it, no list of a live feed's history that is polled would begin settled.
func (m *Memory) inheritDue(p *Plan) {
	for _, j := range m.jobs {
		if j.plan.Kind != p.Kind {
			continue
		}
		for _, earlier := range j.plan.slots {
			i, found := slices.BinarySearchFunc(p.slots, earlier.end, func(s slot, end int64) int { return cmp.Compare(s.end, end) })
			if found && p.slots[i].version == earlier.version {
				p.slots[i].due = min(p.slots[i].due, earlier.due)
			}
		}
	}
}

// cost estimates how long all lists of a plan take, from those that are remembered.
func (m *Memory) cost(p *Plan) time.Duration {
	var took time.Duration
	known := 0
	for _, s := range p.slots {
		if k, found := m.lists.Peek(listName{p.Kind, s.end}); found {
			took, known = took+k.took, known+1
		}
	}
	return took / time.Duration(max(1, known)) * time.Duration(len(p.slots))
}

// costOfOthers returns the cost of the other kinds of histories that share the worker.
func (m *Memory) costOfOthers(kind Kind) (sum time.Duration) {
	for _, j := range m.jobs {
		if j.plan.Kind != kind {
			sum += j.cost
		}
	}
	return sum
}

func (j *job) repeats(other *job) bool {
	a, b := j.plan, other.plan
	return a.Kind == b.Kind && a.Step == b.Step && a.Span == b.Span
}

// wantsRefresh reports whether a remembered list should be worked out again.
func (p *Plan) wantsRefresh(s slot, k *kept) bool {
	if k.version == s.version {
		return !k.settled && p.barriers >= k.due
	}
	return k.version.revision != s.version.revision || !p.Live || !p.large || time.Since(k.began) >= min(restFactor*k.took, p.maxAge/2)
}

// finish ends a job, unless it has ended. The caller holds m.mu.
func (m *Memory) finish(j *job, err error) {
	if i := slices.Index(m.jobs, j); i >= 0 {
		m.jobs, j.err = slices.Delete(m.jobs, i, i+1), err
		close(j.done)
	}
}

// work runs until no job is left.
func (m *Memory) work() {
	for began := time.Now(); ; {
		j, s, former := m.next()
		if j == nil {
			return
		}
		k, err := j.workOut(s, former)
		m.keep(j, s, k, err)
		if err == nil && time.Since(began) > workBeforeRests {
			time.Sleep(k.took)
		}
	}
}

// next takes a list from the job whose turn it is, with what is remembered of that list.
func (m *Memory) next() (_ *job, _ slot, former *kept) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.jobs) > 0 {
		j := m.jobs[0]
		if len(j.todo) == 0 || time.Since(j.plan.made) > jobTimeout {
			m.finish(j, nil)
			continue
		}
		s := j.todo[len(j.todo)-1]
		j.todo = j.todo[:len(j.todo)-1]
		k, found := m.lists.Peek(listName{j.plan.Kind, s.end})
		// Another job may have worked it out meanwhile.
		if !found || !k.began.After(j.plan.made) && (k.version != s.version || j.plan.wantsRefresh(s, k)) {
			m.jobs = append(m.jobs[1:], j)
			return j, s, k
		}
	}
	m.working = false
	return nil, slot{}, nil
}

func (j *job) workOut(s slot, former *kept) (k *kept, err error) {
	ctx, cancel := context.WithTimeout(j.ctx, listTimeout)
	defer cancel()
	// No call's handler is above this goroutine to turn a panic into an error.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("history: panic: %v", cause)
		}
	}()
	k = &kept{began: time.Now()}
	if k.version, err = j.plan.version(ctx, s.end); err != nil {
		return nil, err
	}
	progress, err := j.plan.source.Progress(ctx)
	if err != nil {
		return nil, err
	}
	k.due = progress.Due
	if s.version == k.version {
		k.due = min(k.due, s.due)
	}
	if former != nil && former.version == k.version {
		k.due = min(k.due, former.due)
	}
	k.settled = progress.Barriers >= k.due
	k.rows, err = j.plan.source.List(ctx, s.end)
	k.took = time.Since(k.began)
	return k, err
}

func (m *Memory) keep(j *job, s slot, k *kept, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		name := listName{j.plan.Kind, s.end}
		m.lists.Remove(name)
		m.lists.Add(name, k)
		m.rows += len(k.rows)
		for m.rows > keptRows {
			m.lists.RemoveOldest()
		}
	}
	if err != nil || len(j.todo) == 0 {
		m.finish(j, err)
	}
}
