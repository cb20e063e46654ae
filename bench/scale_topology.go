package main

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core"
)

// The scale benchmarks share one topology. Its input stands for a log of numbered updates,
// which the driver makes longer. The first updates create the keys, and the others go to
// random ones. A value is random words, and an update adds its own number's hash to each.
// So no value compresses, and an update that is lost or repeated always shows in the final state.

// valueBytes is the size of each key's value.
const valueBytes = 1000

// mix is the hash of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// keyOfUpdate returns the key that an update goes to, given the number of keys.
func keyOfUpdate(number, keys int) int {
	if number < keys {
		return number
	}
	return int(mix(^uint64(number)) % uint64(keys))
}

// firstWord is what a key's value holds at an offset before any update.
func firstWord(key, offset int) uint64 { return mix(uint64(key*valueBytes + offset)) }

type scaleUpdate struct{ Key, Number int }

type scaleEntry struct {
	Key int
	// Newest is the highest number of an update to this key.
	Newest int
	Words  []byte
}

// A stateDigest is a summary of entries that does not depend on their order.
type stateDigest struct {
	Entries int
	// Damaged counts the entries whose words disagree on what was added to them.
	Damaged int
	Hash    uint64
}

func (d *stateDigest) add(key int, added uint64) {
	d.Entries++
	d.Hash += mix(mix(uint64(key)) ^ added)
}

// expectedDigest works out the state after this number of updates, without Gust.
func expectedDigest(keys, updates int) (d stateDigest) {
	added := make([]uint64, keys)
	for number := range updates {
		added[keyOfUpdate(number, keys)] += mix(uint64(number))
	}
	for key, sum := range added {
		d.add(key, sum)
	}
	return d
}

// A scaleFeed is one process's view of the input. The updates are divided among lanes, as among
// the partitions of a topic, and each lane has a saved position.
type scaleFeed struct {
	keys, lanes int

	// offered is the length of the input.
	offered atomic.Int64
	// committed is a number below which every update of this process's lanes is in a checkpoint.
	committed atomic.Int64
	spout     atomic.Pointer[core.Task]
}

// topology has a spout task and a keyed task for each worker, and every spout sends to every worker.
func (f *scaleFeed) topology(workers int) *core.Topology {
	// A digest reads all of a task's state in one call, which must not count as a hung task.
	t := core.NewTopology("scale").Set(core.Guarantee, core.ExactlyOnce).Set(core.MessageTimeout, scaleTimeout)
	t.Spout("feed", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[scaleUpdate](core.DefaultStream)}, Open: f.open}).Parallelism(workers)
	t.Bolt("entries", core.BoltSpec{Keyed: true, Open: openScaleEntries}).From("feed", core.Fields("key")).Parallelism(workers)
	return t.Set(core.CheckpointInterval, time.Second)
}

func (f *scaleFeed) offer(updates int) {
	f.offered.Store(int64(updates))
	if spout := f.spout.Load(); spout != nil {
		spout.Wake()
	}
}

func (f *scaleFeed) open(t *core.Task) (core.Spout, error) {
	f.spout.Store(t)
	// next holds, for each of this task's lanes, the number of its next update.
	var next []int
	index, tasks := t.Index()
	for lane := index; lane < f.lanes; lane += tasks {
		position := lane
		if saved, found := t.Restored()[strconv.Itoa(lane)]; found {
			position = int(binary.LittleEndian.Uint64(saved))
		}
		next = append(next, position)
	}
	out := core.Output[scaleUpdate](t, core.DefaultStream)
	savedUpTo := 0
	return core.Spout{
		Next: func() error {
			offered, result := int(f.offered.Load()), core.ErrIdle
			for i, number := range next {
				if number < offered {
					out.Emit(scaleUpdate{keyOfUpdate(number, f.keys), number})
					next[i], result = number+f.lanes, nil
				}
			}
			return result
		},
		Save: func(uint64) (map[string][]byte, error) {
			positions := map[string][]byte{}
			savedUpTo = math.MaxInt
			for _, number := range next {
				positions[strconv.Itoa(number%f.lanes)] = binary.LittleEndian.AppendUint64(nil, uint64(number))
				savedUpTo = min(savedUpTo, number)
			}
			return positions, nil
		},
		Committed: func(uint64) error {
			f.committed.Store(int64(savedUpTo))
			return nil
		},
	}, nil
}

func openScaleEntries(t *core.Task) (core.Bolt, error) {
	entries := core.OpenState(t, core.StateSpec[scaleEntry]{Name: "entry"})
	core.Serve(t, "newest", func(struct{}) (int, error) {
		entry, _ := entries.Get()
		return entry.Newest, nil
	})
	core.Serve(t, "digest", func(struct{}) (d stateDigest, _ error) {
		for _, entry := range entries.All() {
			added, whole := entry.added()
			d.add(entry.Key, added)
			if !whole {
				d.Damaged++
			}
		}
		return d, nil
	})
	return core.Bolt{Execute: core.Each(t, func(u scaleUpdate) error {
		old, found := entries.Get()
		if found && (old.Key != u.Key || len(old.Words) != valueBytes) {
			return core.Fatal(errors.New("a key has a value that was never written to it"))
		}
		words, amount := make([]byte, valueBytes), mix(uint64(u.Number))
		for offset := 0; offset < valueBytes; offset += 8 {
			var word uint64
			if found {
				word = binary.LittleEndian.Uint64(old.Words[offset:])
			} else {
				word = firstWord(u.Key, offset)
			}
			binary.LittleEndian.PutUint64(words[offset:], word+amount)
		}
		entries.Set(scaleEntry{u.Key, max(old.Newest, u.Number), words})
		return nil
	})}, nil
}

// added returns the sum of the entry's updates, and whether all of its words agree on that.
func (e scaleEntry) added() (sum uint64, whole bool) {
	if len(e.Words) != valueBytes {
		return 0, false
	}
	sum = binary.LittleEndian.Uint64(e.Words) - firstWord(e.Key, 0)
	for offset := 8; offset < valueBytes; offset += 8 {
		if binary.LittleEndian.Uint64(e.Words[offset:])-firstWord(e.Key, offset) != sum {
			return sum, false
		}
	}
	return sum, true
}
