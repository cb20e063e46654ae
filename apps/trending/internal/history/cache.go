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
	// keptRows and keptLists limit a Cache. It holds two of the largest histories.
	keptRows  = 2 * maxRows
	keptLists = 2 * maxLists
	// maxJobs is how many histories are worked on in turn. Another replaces the oldest.
	maxJobs = 8

	// callWait is how long a call waits for its lists.
	callWait = time.Second
	// After the worker has run for workBeforePauses, it pauses after each list for as long as that list took.
	workBeforePauses = 2 * time.Second
	// jobTimeout is how long a job continues after the call that started it.
	jobTimeout = 30 * time.Second
	// listTimeout ends the work on one list.
	listTimeout = 5 * time.Minute

	// A list of a live feed that depends on at most smallListPosts posts is refreshed for each call. A larger
	// list is refreshed when its age is refreshFactor times its cost, or half of [Plan.maxAge].
	smallListPosts = 50_000
	refreshFactor  = 100
	// [Plan.maxAge] is ageFactor times the cost of all lists, and at least baseMaxAge. The worker pauses half
	// of the time, so it can refresh them all in the second half of that age, with time to spare.
	ageFactor  = 6
	baseMaxAge = 5 * time.Minute
)

// A Cache answers histories from the lists that it has cached. One goroutine, the worker, computes the missing
// lists, so histories never load the tasks more than one query at a time does. The zero value is ready, and
// safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	lists   *simplelru.LRU[listName, *cachedList]
	rows    int    // rows is the total number of rows in lists.
	jobs    []*job // jobs is a queue. The worker takes the first job next.
	working bool
}

type listName struct {
	Kind
	end int64
}

// A cachedList is a computed list. It does not change.
type cachedList struct {
	rows     []Row
	version  version // version was read before the rows.
	due      int64   // due has the same meaning as slot.due.
	complete bool    // complete says that the source had reached due when work on the list began.
	began    time.Time
	took     time.Duration
}

// A job is the lists that one call found missing or out of date.
type job struct {
	plan *Plan
	ctx  context.Context // ctx is never cancelled.
	cost time.Duration   // cost is the estimated time to compute all lists of the plan.
	todo []slot          // todo is guarded by Cache.mu. The worker takes the last slot next.
	done chan struct{}
	err  error // err is set before done is closed.
}

// Answer returns a plan's entries, and how many of its lists are pending.
func (c *Cache) Answer(ctx context.Context, p *Plan) (entries []api.HistoryEntry, pending int, err error) {
	if j := c.start(ctx, p); j != nil {
		wait := callWait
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
	lists, pending := c.lookUp(p)
	return p.entries(lists), pending, nil
}

// lookUp returns the lists that may be shown. A list whose posts have changed is shown
// until it is replaced, without any sample that may have been deleted. A list from
// before a moderator's decision or a rollback is not shown.
func (c *Cache) lookUp(p *Plan) (lists [][]Row, pending int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lists = make([][]Row, len(p.slots))
	for i, s := range p.slots {
		k, found := c.lists.Get(listName{p.Kind, s.end})
		switch {
		case !found:
			pending++
		case k.began.After(p.made), k.version == s.version && !p.wantsRefresh(s, k):
			lists[i] = k.rows
		case k.version.revision != s.version.revision, k.version != s.version && time.Since(k.began) > p.maxAge:
			pending++
		default:
			lists[i] = k.rows
			// With an equal version, the list is incomplete, and may have a post whose deletion had not
			// arrived yet.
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
func (c *Cache) start(ctx context.Context, p *Plan) *job {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lists == nil {
		// NewLRU fails only for a size below 1.
		c.lists, _ = simplelru.NewLRU(keptLists, func(_ listName, k *cachedList) { c.rows -= len(k.rows) })
	}
	c.inheritDue(p)
	cost := c.cost(p)
	p.maxAge = max(baseMaxAge, ageFactor*(cost+c.costOfOthers(p.Kind)))
	var missing, stale []slot
	for _, s := range p.slots {
		k, found := c.lists.Get(listName{p.Kind, s.end})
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
	// Missing lists come first, and then those that were computed longest ago, so that none waits forever.
	began := func(s slot) time.Time {
		k, _ := c.lists.Peek(listName{p.Kind, s.end})
		return k.began
	}
	slices.SortStableFunc(stale, func(a, b slot) int { return began(b).Compare(began(a)) })
	j := &job{plan: p, ctx: context.WithoutCancel(ctx), cost: cost, todo: append(stale, missing...), done: make(chan struct{})}
	// A caller who asks again has no use for the earlier job.
	if i := slices.IndexFunc(c.jobs, j.repeats); i >= 0 {
		c.finish(c.jobs[i], nil)
	} else if len(c.jobs) == maxJobs {
		c.finish(slices.MinFunc(c.jobs, func(a, b *job) int { return a.plan.made.Compare(b.plan.made) }), nil)
	}
	c.jobs = append(c.jobs, j)
	if !c.working {
		c.working = true
		go c.work()
	}
	return j
}

// inheritDue lowers a plan's due counts to those that the jobs' plans read earlier for the same versions.
// Without it, the lists of a live feed's history would never be complete while it is polled.
func (c *Cache) inheritDue(p *Plan) {
	for _, j := range c.jobs {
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

// cost estimates how long all lists of a plan take, from those that are cached.
func (c *Cache) cost(p *Plan) time.Duration {
	var took time.Duration
	known := 0
	for _, s := range p.slots {
		if k, found := c.lists.Peek(listName{p.Kind, s.end}); found {
			took, known = took+k.took, known+1
		}
	}
	return took / time.Duration(max(1, known)) * time.Duration(len(p.slots))
}

// costOfOthers returns the cost of the other kinds of histories that share the worker.
func (c *Cache) costOfOthers(kind Kind) (sum time.Duration) {
	for _, j := range c.jobs {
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

// wantsRefresh reports whether a cached list should be computed again.
func (p *Plan) wantsRefresh(s slot, k *cachedList) bool {
	if k.version == s.version {
		return !k.complete && p.barriers >= k.due
	}
	return k.version.revision != s.version.revision || !p.Live || !p.large || time.Since(k.began) >= min(refreshFactor*k.took, p.maxAge/2)
}

// finish ends a job, unless it has ended. The caller holds c.mu.
func (c *Cache) finish(j *job, err error) {
	if i := slices.Index(c.jobs, j); i >= 0 {
		c.jobs = slices.Delete(c.jobs, i, i+1)
		j.err = err
		close(j.done)
	}
}

// work runs until no job is left.
func (c *Cache) work() {
	for began := time.Now(); ; {
		j, s, former := c.next()
		if j == nil {
			return
		}
		k, err := j.compute(s, former)
		c.keep(j, s, k, err)
		if err == nil && time.Since(began) > workBeforePauses {
			time.Sleep(k.took)
		}
	}
}

// next takes a list from the job whose turn it is, with the cached form of that list if there is one.
func (c *Cache) next() (_ *job, _ slot, former *cachedList) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.jobs) > 0 {
		j := c.jobs[0]
		if len(j.todo) == 0 || time.Since(j.plan.made) > jobTimeout {
			c.finish(j, nil)
			continue
		}
		s := j.todo[len(j.todo)-1]
		j.todo = j.todo[:len(j.todo)-1]
		k, found := c.lists.Peek(listName{j.plan.Kind, s.end})
		// Another job may have computed it meanwhile.
		if !found || !k.began.After(j.plan.made) && (k.version != s.version || j.plan.wantsRefresh(s, k)) {
			c.jobs = append(c.jobs[1:], j)
			return j, s, k
		}
	}
	c.working = false
	return nil, slot{}, nil
}

func (j *job) compute(s slot, former *cachedList) (k *cachedList, err error) {
	ctx, cancel := context.WithTimeout(j.ctx, listTimeout)
	defer cancel()
	// This goroutine runs outside any call's handler, so it must turn a panic into an error itself.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("history: panic: %v", cause)
		}
	}()
	k = &cachedList{began: time.Now()}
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
	k.complete = progress.Barriers >= k.due
	k.rows, err = j.plan.source.List(ctx, s.end)
	k.took = time.Since(k.began)
	return k, err
}

func (c *Cache) keep(j *job, s slot, k *cachedList, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		name := listName{j.plan.Kind, s.end}
		c.lists.Remove(name)
		c.lists.Add(name, k)
		c.rows += len(k.rows)
		for c.rows > keptRows {
			c.lists.RemoveOldest()
		}
	}
	if err != nil || len(j.todo) == 0 {
		c.finish(j, err)
	}
}
