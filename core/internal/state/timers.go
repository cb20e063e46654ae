package state

import (
	"math"
	"unsafe"

	"github.com/tidwall/btree"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Timer is due at a time, in Unix nanoseconds, for a key.
type Timer struct {
	At  int64
	Key tuple.Key
	Tag string
}

// Timers are a task's timers on one clock. They fire in the order of their time,
// their key's hash, their key's text and their tag.
//
// A Table holds every timer, by key group and then in that order, so timers are
// cached, evicted and checkpointed as any state is. One order for the whole task
// would be easier to read back, but could not be handed over by key group.
//
// A queue merges the earliest timers of the groups. A group may have a horizon: the
// queue holds all of its timers before that point, and none from there on. A group
// without one has all of its timers in the queue. So the first timer in the queue is
// the task's first unless a horizon comes before it, and only then is the table
// scanned. While the queue has room for every timer there is no horizon, and no scan.
type Timers struct {
	keeper *Keeper
	table  *Table[bool]
	loaded bool // loaded is false until the first load, unless the table starts empty. While it is false, the queue is empty.

	queue    *btree.BTreeG[position]
	horizons *btree.BTreeG[position]
	horizon  map[int]position // horizon has the same positions as horizons, by key group.

	bytes   int // bytes is the size of the queue and of the long horizons.
	limit   int // limit is the most that bytes may be.
	charged int // charged is the part of bytes that counts against the keeper's budget.

	id []byte
}

// timersSuffix follows a clock's name in the name of its table. The bare name
// belongs to the earlier layout, which migrate reads.
const timersSuffix = "_timers"

// OpenTimers opens the timers of the task's key groups. It leaves reading the earliest timers to the first
// call of Next or Pop, so that tasks read in parallel even if they are opened one after another.
func OpenTimers(k *Keeper, name string) (*Timers, error) {
	table, err := OpenTable(k, name+timersSuffix, Options[bool]{})
	if err != nil {
		return nil, err
	}
	t := &Timers{
		keeper: k, table: table, limit: max(k.Budget/queueShare, minQueueBytes),
		queue: newPositions(), horizons: newPositions(), horizon: map[int]position{},
	}
	if err := t.migrate(name); err != nil {
		return nil, err
	}
	t.loaded = !table.spilled && table.count == 0
	return t, nil
}

// Set adds a timer for the key in scope, unless the key already has that timer.
func (t *Timers) Set(at int64, tag string) {
	if !t.keeper.writable() {
		return
	}
	if len(tag) > tuple.MaxKeyBytes {
		t.keeper.Misuse(errLongKey)
		return
	}
	p := t.locate(Timer{at, t.keeper.Key, tag})
	hash := tuple.Hash(p.id)
	switch {
	case t.table.live(t.table.find(hash, p.id)):
	case !t.belongsInQueue(p):
		// The store is read only to keep Written exact, so the read is skipped once Written is set.
		if t.keeper.Written || !t.table.live(t.table.read(hash, p.id)) {
			t.put(hash, p.id)
		}
	case !t.table.spilled || !t.inQueue(p):
		p.id = t.put(hash, p.id)
		t.enqueue(p)
		t.trimQueue()
	}
}

// Cancel removes a timer of the key in scope.
func (t *Timers) Cancel(at int64, tag string) {
	if !t.keeper.writable() || len(tag) > tuple.MaxKeyBytes {
		return
	}
	p := t.locate(Timer{at, t.keeper.Key, tag})
	hash := tuple.Hash(p.id)
	if t.belongsInQueue(p) {
		if _, found := t.queue.Delete(p); found {
			t.account(-p.size())
			t.table.erase(hash, p.id)
		}
	} else if t.keeper.Written || t.table.live(t.table.read(hash, p.id)) {
		t.table.erase(hash, p.id)
	}
}

// Next returns when the first timer is due, or the largest time if none is set.
func (t *Timers) Next() (at int64, found bool) {
	if first, found := t.first(math.MaxInt64); found {
		return first.at, true
	}
	return math.MaxInt64, false
}

// Pop removes the first timer if it is due, and puts its key in scope.
func (t *Timers) Pop(now int64) (Timer, bool) {
	first, found := t.first(now)
	if !found {
		return Timer{}, false
	}
	t.queue.PopMin()
	t.account(-first.size())
	t.table.erase(tuple.Hash(first.id), first.id)
	timer := first.timer()
	t.keeper.Key, t.keeper.HasKey = timer.Key, true
	return timer, true
}

// locate returns a timer's position, whose id is valid until the next call.
func (t *Timers) locate(timer Timer) position {
	t.id = appendTimerID(t.id[:0], timer)
	return position{timer.At, timer.Key.Hash, unsafe.String(&t.id[0], len(t.id))}
}

// put writes a timer to the table, and returns the table's copy of its id.
func (t *Timers) put(hash uint32, id string) string {
	e := t.table.cellForWrite(hash, id)
	t.table.set(e, true)
	return e.id
}
