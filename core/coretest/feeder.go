package coretest

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Tree records the acks and failures of one fed tuple. They exist only under
// at least once.
type Tree struct {
	feeder   *feeder
	acked    bool
	failures []*core.Failure
}

// Acked reports whether the tuple is fully processed, or is a dead letter. A tuple that
// a checkpoint held as pending is replayed after a crash, but its Tree is no longer updated.
func (t *Tree) Acked() bool {
	t.feeder.mu.Lock()
	defer t.feeder.mu.Unlock()
	return t.acked
}

// Failures returns the cause of each failure so far.
func (t *Tree) Failures() []*core.Failure {
	t.feeder.mu.Lock()
	defer t.feeder.mu.Unlock()
	return slices.Clone(t.failures)
}

// firstID is the message id of a log's first entry. Lower ids are left to a spout that runs beside the feeder.
const firstID = 1 << 63

// A feeder is a spout over a log that the test appends to.
// It outlives crashes and upgrades, as a file or a Kafka topic does.
type feeder struct {
	mu      sync.Mutex
	log     []entry
	ended   bool
	task    *task.Task
	barrier uint64 // barrier is the number of the last checkpoint that has begun.
}

// An entry is a tuple, or a watermark if it has no stream.
type entry struct {
	stream    string
	row       []tuple.Value
	watermark int64
	tree      *Tree
}

func (f *feeder) add(e entry) *Tree {
	f.mu.Lock()
	defer f.mu.Unlock()
	e.tree = &Tree{feeder: f}
	f.log = append(f.log, e)
	return e.tree
}

func (f *feeder) length() (n int) {
	f.locked(func() { n = len(f.log) })
	return n
}

func (f *feeder) end() {
	f.locked(func() { f.ended = true })
	f.wake()
}

func (f *feeder) wake() { f.locked(func() { f.task.Wake() }) }

func (f *feeder) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *feeder) open(t *task.Task) (task.Hooks, error) {
	f.locked(func() { f.task = t })
	// A spout with a new id has a new log, to which an inherited position must not apply.
	position := "coretest." + t.Node.ID
	next, _ := strconv.Atoi(string(t.Restored[position]))
	if t.Node.Transient {
		next = f.length() // Its tuples are never replayed.
	}
	return task.Hooks{
		Next: func() error {
			for {
				e, err := f.entry(next)
				if err != nil {
					return err
				}
				id := firstID + uint64(next)
				next++
				if e.stream != "" {
					_, err := t.Stream(e.stream).Send(e.row, task.Delivery{ID: id})
					return err
				}
				t.Watermark = max(t.Watermark, e.watermark)
				t.Flush() // The watermark must take effect before the next tuple.
			}
		},
		Ack: func(id uint64) { f.locked(func() { f.log[id-firstID].tree.acked = true }) },
		Fail: func(id uint64, cause *task.Failure) {
			if id < firstID {
				return // A tuple that was restored as pending has no id.
			}
			f.locked(func() {
				tree := f.log[id-firstID].tree
				tree.failures = append(tree.failures, cause)
			})
		},
		Save: func(checkpoint uint64) (map[string][]byte, error) {
			f.locked(func() { f.barrier = checkpoint })
			return map[string][]byte{position: []byte(strconv.Itoa(next))}, nil
		},
	}, nil
}

func (f *feeder) entry(at int) (entry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case at < len(f.log):
		return f.log[at], nil
	case f.ended:
		return entry{}, io.EOF
	}
	return entry{}, task.ErrIdle
}

func rowOf(x any, fields []tuple.Field) ([]tuple.Value, error) {
	row, ok := x.(core.Values)
	if !ok && x != nil {
		binding, err := tuple.Bind(reflect.TypeOf(x), fields)
		if err != nil {
			return nil, err
		}
		if len(binding) >= ownFields(fields) {
			p := reflect.New(reflect.TypeOf(x))
			p.Elem().Set(reflect.ValueOf(x))
			row = make(core.Values, len(fields))
			return row, binding.Write(row, p.UnsafePointer())
		}
	}
	if len(row) != len(fields) {
		return nil, fmt.Errorf("%v does not have the fields %q", x, tuple.Names(fields))
	}
	return row, nil
}

// ownFields counts the fields, except those that a DRPC input appends. Those stay null, as they do for
// a tuple that came from no call.
func ownFields(fields []tuple.Field) int {
	n := len(fields)
	for n > 0 && strings.HasPrefix(fields[n-1].Name, "drpc_") {
		n--
	}
	return n
}

func valueOf[T any](row core.Values, fields []tuple.Field) (v T, err error) {
	if v, ok := any(row).(T); ok {
		return v, nil
	}
	binding, err := tuple.Bind(reflect.TypeFor[T](), fields)
	if err != nil {
		return v, err
	}
	err = binding.Read(unsafe.Pointer(&v), row)
	return v, err
}
