package state

import "github.com/gust-stream/gust/core/internal/tuple"

const (
	// A queue may take a third of the budget. A cached timer takes about twice the memory of a queued
	// timer, so the queue fills when the cache does. The queues of both clocks together stay under
	// the budget. Trim depends on that, because it cannot evict queued timers.
	queueShare = 3
	// A smaller queue would need a scan for every few timers.
	minQueueBytes = 64 << 10
	// batchBytes bounds what one refill reads, and so how long a query waits for it.
	batchBytes = 256 << 10
	// Once the first load has read stepBytes in all, it reads only firstGroupBytes from each group.
	// So its work depends on the number of groups, and not on the timers or the budget.
	firstGroupBytes = 2 << 10
	// Reading skipBytes more of a group, to reach the next group, costs about as much as a new scan.
	skipBytes = 4 << 10
	// After maxFailedSkips groups in a row that were longer than that, the load starts a new scan at once.
	maxFailedSkips = 8
)

// belongsInQueue reports whether a timer at p, if it is set, must be in the queue.
func (t *Timers) belongsInQueue(p position) bool {
	horizon, found := t.horizon[p.group()]
	return t.loaded && (!found || earlier(p, horizon))
}

func (t *Timers) inQueue(p position) bool {
	_, found := t.queue.Get(p)
	return found
}

func (t *Timers) enqueue(p position) {
	t.queue.Set(p)
	t.account(p.size())
}

func (t *Timers) account(bytes int) {
	t.bytes += bytes
	charged := min(t.bytes, t.keeper.Budget/queueShare)
	t.keeper.used += charged - t.charged
	t.charged = charged
}

// setHorizon replaces the horizon of p's group. Only the extra length of a long horizon counts
// against the limit, since the memory of short horizons is bounded by the number of groups.
func (t *Timers) setHorizon(p position) {
	t.clearHorizon(p.group())
	t.horizon[p.group()] = p
	t.horizons.Set(p)
	t.account(len(p.id) - textOffset)
}

func (t *Timers) clearHorizon(group int) {
	if p, found := t.horizon[group]; found {
		delete(t.horizon, group)
		t.horizons.Delete(p)
		t.account(textOffset - len(p.id))
	}
}

// first returns the task's first timer if it is due at now. That timer is then first in the queue.
func (t *Timers) first(now int64) (first position, due bool) {
	if !t.loaded {
		t.load()
	}
	for {
		first, found := t.queue.Min()
		horizon, hidden := t.horizons.Min()
		if !hidden || horizon.at > now || found && earlier(first, horizon) {
			return first, found && first.at <= now
		}
		t.refill(horizon)
	}
}

// load queues the earliest timers of every group. One scan runs across the groups,
// and a new one starts only to skip the rest of a group that has many more.
func (t *Timers) load() {
	next, end := tuple.Owned(t.keeper.Index, t.keeper.Tasks)
	quota, free := min(t.limit/2/max(end-next, 1), firstGroupBytes), min(t.limit/4, stepBytes)
	for seeks := 0; next < end; seeks++ {
		var last position
		group, taken, skipped := next, 0, 0
		next = end
		t.scan(groupStart(group), groupStart(end), func(p position) bool {
			if p.group() != group {
				group, taken, skipped, seeks = p.group(), 0, 0, 0
			}
			taken += p.size()
			if skipped == 0 {
				if taken <= quota || t.bytes+p.size() <= free {
					t.enqueue(p)
					last = p
					return true
				}
				t.setHorizon(p.horizonAfter(last))
			}
			skipped += p.size()
			if skipped > skipBytes || seeks >= maxFailedSkips {
				next = group + 1
				return false
			}
			return true
		})
	}
	t.loaded = true
	t.endScans()
}

// refill queues the timers that follow a horizon: at least one, if there are any. The
// scan stays within the group and starts at the horizon, so it does not step over
// the tombstones of the timers that fired before it, in this group or the next.
func (t *Timers) refill(horizon position) {
	// On average a group has fired half of its last refill, so these quotas fill half of the queue.
	quota, batch := t.limit/len(t.horizon), min(t.limit/4, batchBytes)
	var first, last position
	taken := 0
	t.clearHorizon(horizon.group())
	t.scan(horizon.id, groupStart(horizon.group()+1), func(p position) bool {
		taken += p.size()
		// A group's timers with the same time fire one after another, so the quota does not apply to them.
		fits := taken <= batch && (taken <= quota || p.at == first.at)
		if first.id == "" {
			first = p
		} else if !fits {
			t.setHorizon(p.horizonAfter(last))
			return false
		}
		t.enqueue(p)
		last = p
		return true
	})
	t.endScans()
}

func groupStart(group int) string { return string(appendGroup(nil, group)) }

// scan visits the timers with ids in [from, to). Many scans of a cold store take long,
// so each one tells the watchdog that the task is not hung.
func (t *Timers) scan(from, to string, visit func(position) bool) {
	t.table.scan(from, to, func(id string, _ bool) bool { return visit(positionOf(id)) })
	t.keeper.Beat()
}

// endScans keeps the queue within its limit. If there is no horizon, no scan follows, so endScans
// also drops the table's sorted index, which is costly to maintain.
func (t *Timers) endScans() {
	t.trimQueue()
	if len(t.horizon) == 0 {
		t.table.order = nil
	}
}

// trimQueue drops the latest timers if the queue is over its limit, and moves their groups'
// horizons back. The table has them all, so nothing is written. The first timer
// always stays, or a refill could be undone for ever.
func (t *Timers) trimQueue() {
	if t.bytes <= t.limit {
		return
	}
	cuts := map[int]position{}
	for goal := t.limit - min(t.limit/4, stepBytes); t.bytes > goal && t.queue.Len() > 1; {
		p, _ := t.queue.PopMax()
		t.account(-p.size())
		cuts[p.group()] = p
	}
	last, _ := t.queue.Max()
	for _, p := range cuts {
		t.setHorizon(p.horizonAfter(last))
	}
	// A long horizon that is later than every queued timer can be shortened.
	for _, p := range t.horizon {
		if len(p.id) > textOffset && earlier(last, p) {
			t.setHorizon(p.horizonAfter(last))
		}
	}
}
