package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/kv"
)

// A countingStore counts the calls that reach a store, and the records that its scans yield.
type countingStore struct {
	kv.Store
	gets, scans, scanned, writes int
}

func (s *countingStore) Get(key []byte) ([]byte, bool, error) {
	s.gets++
	return s.Store.Get(key)
}

func (s *countingStore) Write(records []kv.Record) error {
	s.writes++
	return s.Store.Write(records)
}

func (s *countingStore) Scan(from, to []byte, visit func(key, value []byte) bool) error {
	s.scans++
	return s.Store.Scan(from, to, func(key, value []byte) bool {
		s.scanned++
		return visit(key, value)
	})
}

func (s *countingStore) reset() { *s = countingStore{Store: s.Store} }

// A timerRig is the tasks of one component, over one store that holds what their journal recorded.
type timerRig struct {
	store   *countingStore
	journal *tape
	tasks   []*Timers
}

func newTimerRig(t *testing.T, checkpoint tape, tasks, budget int) *timerRig {
	r := &timerRig{store: &countingStore{Store: kv.NewMemory()}, journal: new(slices.Clone(checkpoint))}
	fatal := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	fatal(r.store.Store.Write(checkpoint))
	for index := range tasks {
		k := NewKeeper(Config{Component: "c", Index: index, Tasks: tasks, Store: r.store, Journal: r.journal, Budget: budget, Misuse: fatal, Broken: fatal})
		timers, err := OpenTimers(k, "__clock")
		fatal(err)
		r.tasks = append(r.tasks, timers)
	}
	return r
}

// enter begins a tuple for a key, on the task that owns it.
func (r *timerRig) enter(key tuple.Key) *Timers {
	timers := r.tasks[tuple.Owner(key.Hash, len(r.tasks))]
	timers.keeper.Key, timers.keeper.HasKey, timers.keeper.Written = key, true, false
	return timers
}

func (r *timerRig) set(all []Timer) {
	for _, timer := range all {
		timers := r.enter(timer.Key)
		timers.Set(timer.At, timer.Tag)
		timers.keeper.Trim()
	}
}

func (r *timerRig) checkpoint() tape {
	for _, timers := range r.tasks {
		for timers.keeper.Snapshot() {
			continue
		}
	}
	return slices.Clip(*r.journal)
}

// drain fires every timer, and checks that each task fires its share of want in order.
func (r *timerRig) drain(t *testing.T, want []Timer) {
	t.Helper()
	for i, timer := range slices.SortedFunc(slices.Values(want), compareTimers) {
		timers := r.tasks[tuple.Owner(timer.Key.Hash, len(r.tasks))]
		if got, due := timers.Pop(math.MaxInt64); !due || got != timer {
			t.Fatalf("timer %d: got %.40v, %v; want %.40v", i, got, due, timer)
		}
		timers.keeper.Trim()
	}
	for _, timers := range r.tasks {
		if at, found := timers.Next(); found || timers.bytes != 0 {
			t.Fatalf("a timer is left at %d, or the empty queue counts %d bytes", at, timers.bytes)
		}
	}
}

func compareTimers(a, b Timer) int {
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Key.Hash, b.Key.Hash), cmp.Compare(a.Key.Text, b.Key.Text), cmp.Compare(a.Tag, b.Tag))
}

// keyInGroup returns a key as the partial key grouping makes it.
func keyInGroup(text string, group int) tuple.Key {
	return tuple.Key{Text: text, Hash: tuple.InGroup(tuple.Hash(text), group)}
}

// manyTimers returns timers of distinct keys over this number of groups, with atOnce of them for each time.
func manyTimers(count, groups, atOnce int) []Timer {
	all := make([]Timer, count)
	for i := range all {
		all[i] = Timer{At: int64((i - count/2) / atOnce), Key: keyInGroup(strconv.Itoa(i), i%groups*(tuple.Groups/groups))}
		if atOnce >= count {
			all[i].At = 7
		}
	}
	return all
}

func randomTimer(random *rand.Rand) Timer {
	at := random.Int64N(12) - 6
	if random.IntN(20) == 0 {
		at = []int64{math.MinInt64, -1 << 40, 1 << 40, math.MaxInt64}[random.IntN(4)]
	}
	key := keyInGroup(subkeys[random.IntN(len(subkeys))], []int{0, 1, 1365, 2048, 4095}[random.IntN(5)])
	if random.IntN(3) == 0 {
		key.Hash = tuple.InGroup(0, tuple.Group(key.Hash)) // the texts then decide the order
	}
	return Timer{at, key, subkeys[random.IntN(5)]}
}

// Random operations, evictions, checkpoints and restores at other parallelism
// must fire what a sorted slice holds, whether the queue is tiny or ample.
func TestTimersAgreeWithASortedSlice(t *testing.T) {
	for seed := range uint64(16) {
		random := rand.New(rand.NewPCG(seed, 2))
		budget, limit := []int{1, 3000, 20_000, 1 << 30}[seed%4], []int{1, 500, 4000, 1 << 28}[seed/4%4]
		var model, saved []Timer
		var checkpoint tape
		restore := func() *timerRig {
			r := newTimerRig(t, checkpoint, 1+random.IntN(3), budget)
			for _, timers := range r.tasks {
				timers.limit = limit
			}
			model = slices.Clone(saved)
			return r
		}
		r := restore()
		for step := range 1500 {
			same := func(what string, got, want any) {
				if got != want {
					t.Fatalf("seed %d, step %d, %s: got %#v, want %#v", seed, step, what, got, want)
				}
			}
			timer, roll := randomTimer(random), random.IntN(100)
			if len(model) > 0 && random.IntN(3) == 0 {
				timer = model[random.IntN(len(model))]
				timer.Tag = []string{timer.Tag, timer.Tag, timer.Tag + "x"}[random.IntN(3)]
			}
			timers, wasWritten := r.enter(timer.Key), random.IntN(3) == 0
			k := timers.keeper
			k.Written = wasWritten
			place, has := slices.BinarySearchFunc(model, timer, compareTimers)
			first := slices.IndexFunc(model, func(timer Timer) bool { return k.Owns(timer.Key) })
			switch {
			case roll < 52:
				timers.Set(timer.At, timer.Tag)
				same("Written by Set", k.Written, wasWritten || !has)
				if !has {
					model = slices.Insert(model, place, timer)
				}
			case roll < 67:
				timers.Cancel(timer.At, timer.Tag)
				same("Written by Cancel", k.Written, wasWritten || has)
				if has {
					model = slices.Delete(model, place, place+1)
				}
			case roll < 90:
				got, due := timers.Pop(timer.At)
				same("due", due, first >= 0 && model[first].At <= timer.At)
				same("Written by Pop", k.Written, wasWritten || due)
				if due {
					same("Pop", got, model[first])
					same("the key in scope", k.Key, got.Key)
					model = slices.Delete(model, first, first+1)
				}
			case roll < 96:
				at, found := timers.Next()
				same("found", found, first >= 0)
				if found {
					same("Next", at, model[first].At)
				}
			case roll < 99:
				saved, checkpoint = slices.Clone(model), r.checkpoint()
			default:
				r = restore()
			}
			same("the queue is within its limit", timers.bytes <= limit || timers.queue.Len() <= 1, true)
			if random.IntN(2) == 0 {
				k.Trim()
				same("the cache is within its budget", k.Full(), false)
			}
		}
		r.drain(t, model)
	}
}

func TestTimersThatFitAreNeverReadBack(t *testing.T) {
	r, all := newTimerRig(t, nil, 1, 1<<20), manyTimers(3000, 512, 10)
	r.store.reset()
	r.set(all)
	r.checkpoint()
	r.drain(t, all)
	if r.store.gets+r.store.scans > 0 {
		t.Fatalf("the store was read: %+v", *r.store)
	}
}

func TestFewTimersLoadWithOneScan(t *testing.T) {
	for _, groups := range []int{1, 512} {
		r, all := newTimerRig(t, nil, 1, 16<<20), manyTimers(2000, groups, 1)
		r.set(all)
		r = newTimerRig(t, r.checkpoint(), 1, 16<<20)
		r.store.reset()
		r.drain(t, all)
		if r.store.scans != 1 || r.store.gets != 0 {
			t.Errorf("%d groups: %d scans and %d gets", groups, r.store.scans, r.store.gets)
		}
	}
}

func TestShortGroupsArePassedWithoutANewScan(t *testing.T) {
	r, all := newTimerRig(t, nil, 1, 1), manyTimers(2000, 128, 1)
	r.set(all)
	r = newTimerRig(t, r.checkpoint(), 1, 1)
	r.store.reset()
	if at, _ := r.tasks[0].Next(); at != all[0].At || r.store.scans > 2 {
		t.Errorf("the first timer is at %d, after %d scans", at, r.store.scans)
	}
	r.drain(t, all)
}

func TestManyTimersAreReadInBatches(t *testing.T) {
	const count, groups, budget = 8000, 8, 200 << 10
	for _, atOnce := range []int{1, count} {
		r, all := newTimerRig(t, nil, 1, budget), manyTimers(count, groups, atOnce)
		r.set(all)
		r = newTimerRig(t, r.checkpoint(), 1, budget)
		if r.store.scanned > 1 {
			t.Errorf("%d at once: opening read %d records", atOnce, r.store.scanned)
		}
		r.store.reset()
		r.tasks[0].Next()
		if r.store.scans > groups+1 || r.store.scanned > count/8 {
			t.Errorf("%d at once: the first Next read %d records in %d scans", atOnce, r.store.scanned, r.store.scans)
		}
		r.drain(t, all)
		if r.store.scans > count/40 || r.store.scanned > count*11/10 || r.store.gets > 0 {
			t.Errorf("%d at once: firing read %d records in %d scans, with %d gets", atOnce, r.store.scanned, r.store.scans, r.store.gets)
		}
	}
}

// A forgetfulStore keeps nothing, so that the heap shows only what a task keeps.
type forgetfulStore struct{ kv.Store }

func (forgetfulStore) Write([]kv.Record) error { return nil }

func TestTimersKeepMemoryBounded(t *testing.T) {
	const budget = 256 << 10
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for count, padding := range map[int]int{40_000: 100, 1000: 16_000} {
		fatal := func(err error) { t.Fatal(err) }
		k := NewKeeper(Config{Component: "c", Tasks: 1, Store: forgetfulStore{kv.NewMemory()}, Budget: budget, Misuse: fatal, Broken: fatal})
		timers, err := OpenTimers(k, "__clock")
		if err != nil {
			t.Fatal(err)
		}
		before, tag := heap(), strings.Repeat("t", padding)
		for i := range count {
			k.scope(strconv.Itoa(i / 2))
			timers.Set(int64(-i/2), tag+strconv.Itoa(i)) // each pair is the earliest, so it enters the queue
			k.Trim()
		}
		if grown := heap() - before; grown > 3<<20 || k.Used() > budget {
			t.Errorf("%d timers keep %d bytes, of which %d count", count, grown, k.Used())
		}
		runtime.KeepAlive(timers)
	}
}

// Timers that differ only at the end of a long tag need long horizons, in every group.
func TestTheLongestTimersFireInOrder(t *testing.T) {
	var all []Timer
	for i := range 24 {
		zeros := strings.Repeat("\x00", tuple.MaxKeyBytes-1)
		all = append(all, Timer{1, keyInGroup(zeros+"\x00", i%8), zeros + strconv.Itoa(i/8)})
	}
	r := newTimerRig(t, nil, 1, 1)
	r.set(all)
	if timers := r.tasks[0]; timers.bytes > 2*timers.limit {
		t.Errorf("the queue and its horizons take %d bytes", timers.bytes)
	}
	checkpoint := r.checkpoint()
	r.drain(t, all)
	newTimerRig(t, checkpoint, 2, 1).drain(t, all)
}

func TestMisusedTimersChangeNothing(t *testing.T) {
	long := strings.Repeat("x", tuple.MaxKeyBytes+1)
	for _, c := range []struct {
		key, tag        string
		noKey, readOnly bool
		want            error
	}{{noKey: true, want: errNoKey}, {readOnly: true, want: errReadOnly}, {key: long, want: errLongKey}, {tag: long, want: errLongKey}} {
		timers := newTimerRig(t, nil, 1, 1<<20).enter(keyInGroup(c.key, 0))
		var got error
		k := timers.keeper
		k.HasKey, k.ReadOnly, k.Misuse = !c.noKey, c.readOnly, func(err error) { got = err }
		timers.Set(1, c.tag)
		if _, found := timers.Next(); found || k.Written || !errors.Is(got, c.want) {
			t.Errorf("got %v, want %v; set: %v, written: %v", got, c.want, found, k.Written)
		}
	}
}

// earlierLayout returns a checkpoint that holds timers as release 3b9b770 wrote them.
func earlierLayout(t *testing.T, all []Timer) tape {
	r := newRig(t, nil, 1, 1<<30)
	table, err := OpenTable(r.Keeper, "__clock", Options[bool]{})
	if err != nil {
		t.Fatal(err)
	}
	for _, timer := range all {
		r.Key, r.HasKey = timer.Key, true
		table.Set(string(binary.BigEndian.AppendUint64(nil, uint64(timer.At)))+timer.Tag, true)
	}
	for r.Snapshot() {
		continue
	}
	return *r.journal
}

func TestTimersOfTheEarlierLayoutMoveOnce(t *testing.T) {
	zeros := strings.Repeat("\x00", tuple.MaxKeyBytes)
	all := append(manyTimers(600, 16, 3), Timer{math.MinInt64, keyInGroup("", 4095), "\x00\x01"})
	for i := range 8 { // these take more than one batch
		all = append(all, Timer{int64(i), keyInGroup(zeros, 9), zeros[8:]})
	}
	old := earlierLayout(t, all)
	for tasks, budget := range map[int]int{1: 1 << 30, 3: 10_000} {
		r := newTimerRig(t, old, tasks, budget)
		for _, timers := range r.tasks {
			if k := timers.keeper; k.Full() || k.Written {
				t.Errorf("%d tasks: %d bytes are cached; written: %v", tasks, k.Used(), k.Written)
			}
		}
		moved := r.checkpoint()
		r.drain(t, all)
		newTimerRig(t, r.checkpoint(), 2, budget).drain(t, nil)

		r = newTimerRig(t, moved, 2, budget)
		if again := len(r.checkpoint()) - len(moved); again > 0 {
			t.Errorf("%d tasks: the second opening journaled %d records", tasks, again)
		}
		r.drain(t, all)
	}
}
