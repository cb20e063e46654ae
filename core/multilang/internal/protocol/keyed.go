package protocol

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// keyOverhead is about the memory that a cached key takes in a child, apart from its text and values.
const keyOverhead = 512

// A Key is the key of a call. Keys with equal Text are one key.
type Key struct {
	Text   string
	Values core.Values
}

// A Keyed is the conversation with one child of a keyed bolt.
//
// The child gets calls, and settles each with one ack or fail, in order. An ack carries
// all that its call has changed, so the engine's state always holds exactly the calls
// that are acked. A barrier or a lost child then needs nothing from the child's memory.
// Writing changes back only at barriers would save little: the child must copy each
// value anyway, to undo a call that fails.
//
// The child caches keys, so that a call need not wait for the one before it. This side
// alone decides what is in that cache. A call brings its key's values unless the child
// has them, and names the keys to drop. A key with an open call is never dropped, since
// the engine's values for it may be out of date.
type Keyed[C any] struct {
	// Out is what to write to the child. The caller empties it.
	Out []byte

	states    []string
	load      func(Key) []wire.Change
	window    window
	open      []openCall[C] // open is sorted oldest first.
	watermark time.Time     // watermark is the last one that was sent.

	cache        *simplelru.LRU[string, *cached]
	bytes, limit int // These are the cache's size and its limit, in bytes.
	slots        int // slots counts the slot numbers that were given out.
}

type openCall[C any] struct {
	call  C
	key   *cached // key is nil for a call without a key.
	after place
}

// A cached is a key that is in the child's cache.
type cached struct {
	key   Key
	slot  int
	last  int64 // last is the id of its newest call.
	sizes []int // sizes has the size of its value in each state.
}

// Limits bound a child's memory.
type Limits struct{ OpenCalls, CacheBytes int }

// NewKeyed begins a conversation. load returns the values that the engine has for a key.
func NewKeyed[C any](states []string, load func(Key) []wire.Change, limits Limits, now func() time.Time) *Keyed[C] {
	cache, _ := simplelru.NewLRU[string, *cached](math.MaxInt, nil) // It fails only for a size below 1.
	return &Keyed[C]{
		states: states, load: load, cache: cache, limit: limits.CacheBytes,
		window: window{now: now, size: 1, limit: int64(limits.OpenCalls)},
	}
}

// Full reports whether the next call must wait for [Keyed.HalfEmpty].
func (k *Keyed[C]) Full() bool { return k.window.full() }

// HalfEmpty reports whether half of the window is free. Waiting for that lets calls be written in bulk.
func (k *Keyed[C]) HalfEmpty() bool { return k.window.halfEmpty() }

// Pulse is called about once a second.
func (k *Keyed[C]) Pulse() { k.window.review() }

// Open counts the calls that are not settled.
func (k *Keyed[C]) Open() int { return len(k.open) }

// Busy reports whether a key has a call that is not settled.
func (k *Keyed[C]) Busy(key Key) bool {
	c, found := k.cache.Peek(key.Text)
	return found && k.busy(c)
}

func (k *Keyed[C]) busy(c *cached) bool { return c.last > k.window.read.tuples }

// Send gives the child a call, whose key may be nil.
func (k *Keyed[C]) Send(call C, in wire.Input, key *Key, watermark time.Time) {
	message := wire.Call{Input: in}
	message.ID = k.window.sent.tuples + 1
	if !watermark.Equal(k.watermark) {
		k.watermark, message.Watermark = watermark, watermark
	}
	var c *cached
	if key != nil {
		c, message.Load = k.admit(*key)
		c.last, message.Slot = message.ID, c.slot
	}
	message.Drop = k.evict()
	before := len(k.Out)
	k.Out = wire.AppendCall(k.Out, &message)
	if message.Load != nil {
		k.resize(c, message.Load.Values)
	}
	k.open = append(k.open, openCall[C]{call, c, k.window.add(len(k.Out) - before)})
}

// admit makes key the newest in the cache. It returns what to load if the child does not have it.
func (k *Keyed[C]) admit(key Key) (*cached, *wire.Load) {
	if c, found := k.cache.Get(key.Text); found {
		return c, nil
	}
	k.slots++
	c := &cached{key: key, slot: k.slots, sizes: make([]int, len(k.states))}
	k.cache.Add(key.Text, c)
	k.bytes += keyOverhead + len(key.Text)
	return c, &wire.Load{Key: key.Values, Values: k.load(key)}
}

// evict drops the oldest keys while the cache is over its limit. It stops at the first busy key: calls are
// settled in order, so all newer keys are busy too.
func (k *Keyed[C]) evict() (slots []int) {
	for k.bytes > k.limit {
		_, c, _ := k.cache.GetOldest()
		if k.busy(c) {
			break
		}
		k.cache.RemoveOldest()
		k.bytes -= keyOverhead + len(c.key.Text)
		for _, size := range c.sizes {
			k.bytes -= size
		}
		slots = append(slots, c.slot)
	}
	return slots
}

func (k *Keyed[C]) resize(c *cached, changes []wire.Change) {
	for _, change := range changes {
		size := &c.sizes[slices.Index(k.states, change.State)]
		k.bytes += change.Bytes - *size
		*size = change.Bytes
	}
}

// Ask gives the child a query, whose key may be nil. A query is not a call, and does not change the cache.
func (k *Keyed[C]) Ask(in wire.Input, key *Key) {
	message := wire.Call{Input: in}
	if key != nil {
		if c, found := k.cache.Peek(key.Text); found {
			message.Slot = c.slot
		} else {
			message.Load = &wire.Load{Key: key.Values, Values: k.load(*key)}
		}
	}
	k.Out = wire.AppendCall(k.Out, &message)
}

// Current returns the call that the child is working on, or nil.
func (k *Keyed[C]) Current() *C {
	if len(k.open) == 0 {
		return nil
	}
	return &k.open[0].call
}

// Settle takes an ack or a fail, and returns its call with the key's values.
func (k *Keyed[C]) Settle(m *wire.Message) (call C, key core.Values, err error) {
	if err := k.check(m); err != nil {
		return call, nil, err
	}
	first := k.open[0]
	k.open[0] = openCall[C]{}
	k.open = k.open[1:]
	k.window.reach(first.after)
	if first.key == nil {
		return first.call, nil, nil
	}
	k.resize(first.key, m.Changes)
	return first.call, first.key.key.Values, nil
}

func (k *Keyed[C]) check(m *wire.Message) error {
	if len(k.open) == 0 || wire.ParseID(m.ID) != k.open[0].after.tuples {
		return fmt.Errorf("sent %s for %.40q out of turn: a keyed bolt settles each call once, in order", m.Command, fmt.Sprint(m.ID))
	}
	if len(m.Changes)+len(m.Timers) > 0 && (k.open[0].key == nil || m.Command == wire.Fail) {
		return errors.New("changed state or timers in a call that has no key, or has failed")
	}
	for _, change := range m.Changes {
		if !slices.Contains(k.states, change.State) {
			return fmt.Errorf("changed the state %.200q, but declares only %q", change.State, k.states)
		}
	}
	return nil
}

// Abandon calls lost for each call that a lost child had not settled, oldest first.
func (k *Keyed[C]) Abandon(lost func(call C, key core.Values)) {
	for _, open := range k.open {
		var key core.Values
		if open.key != nil {
			key = open.key.key.Values
		}
		lost(open.call, key)
	}
	k.open = nil
}
