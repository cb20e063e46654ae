package task

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Port emits the values of one Go type on one stream.
//
// The usual stream has one subscriber, with a shuffle grouping or a key of one string or of integers,
// and carries a flat struct. For such a stream, EmitFlat has a fast path that writes straight into
// the batch. Each call or copy that it avoids saves about 10% of the time for a tuple.
type Port struct {
	task *Task
	flat tuple.Flat // flat is nil if the type is not flat.
	fast *route     // fast is the route if the fast path applies, and otherwise nil.
	only *Link      // only is that route's link, if it has only one link and no key.
	// These have the offsets of the key's fields. At most one is set.
	textKey, intKey []uintptr
	input           uint16
	unused          bool           // unused says that the stream has no subscriber, and starts no tree.
	value           unsafe.Pointer // value points to the variable that Emit and Send read.
	stream          *Stream
	binding         tuple.Binding // binding is nil if the type is Row.
	row             []tuple.Value
}

// Open binds a port to a declared stream.
func (p *Port) Open(t *Task, stream string, typ reflect.Type, variable unsafe.Pointer) (err error) {
	p.task, p.stream, p.value = t, t.Stream(stream), variable
	s := p.stream
	if s == nil || stream == graph.DeadStream {
		return errors.New("the component declares no such stream")
	}
	p.row = padded[tuple.Value](len(s.Fields))
	if typ == reflect.TypeFor[Row]() {
		return nil
	}
	if p.binding, err = tuple.Bind(typ, s.Fields); err != nil {
		return err
	}
	if len(p.binding) != len(s.Fields) {
		return fmt.Errorf("%s lacks some of the fields %q", typ, tuple.Names(s.Fields))
	}
	p.flat = p.binding.Flat()
	if s.plain && p.flat != nil {
		p.chooseFastPath()
	}
	return nil
}

func (p *Port) chooseFastPath() {
	p.unused = len(p.stream.routes) == 0 && p.task.Trees == nil
	if len(p.stream.routes) != 1 {
		return
	}
	r := &p.stream.routes[0]
	if r.kind == graph.Fields {
		p.intKey = p.flat.Offsets(r.keys, tuple.KindInt)
	}
	if r.kind == graph.Fields && len(r.keys) == 1 {
		p.textKey = p.flat.Offsets(r.keys, tuple.KindString)
	} else if r.kind == graph.Shuffle && len(r.links) == 1 {
		p.only = r.links[0]
	}
	if p.textKey != nil || p.intKey != nil || r.kind == graph.Shuffle {
		p.fast, p.input = r, r.input
	}
}

// padded returns a slice that shares no cache line with another object.
func padded[T any](n int) []T {
	spare := int(unsafe.Sizeof(tuple.Pad{})/unsafe.Sizeof(*new(T))) + 1
	return make([]T, n+2*spare)[spare : spare+n : spare+n]
}

// EmitFlat sends the value that src points to, anchored to the current tuple. If the type is
// not flat, it returns false and does nothing. src may point to the stack.
func (p *Port) EmitFlat(src unsafe.Pointer) bool {
	t, l, header := p.task, p.only, tuple.Row{Input: p.input}
	switch r := p.fast; {
	case r == nil || t.muted:
		return p.emitAsRow(src)
	case l != nil:
	case p.textKey != nil:
		key := *(*string)(unsafe.Add(src, p.textKey[0]))
		if !tuple.Plain(key) {
			return p.emitAsRow(src)
		}
		header.Hash = tuple.HashPlain(key)
		l = r.links[tuple.Owner(header.Hash, len(r.links))]
	case p.intKey != nil:
		header.Hash = tuple.HashPlain(tuple.IntKeyText(src, p.intKey, &t.scratch))
		l = r.links[tuple.Owner(header.Hash, len(r.links))]
	default:
		l, r.next = r.links[r.next], r.next+1
		if r.next == len(r.links) {
			r.next = 0
		}
	}
	b := l.batch()
	t.Emitted++
	header.Anchors = uint16(len(t.anchors))
	if t.Trees != nil {
		header.Anchors = 1
	}
	row := b.AddFrom(header, p.flat, src)
	if t.Trees != nil {
		p.stream.startTreeIn(b, row)
	} else if len(t.anchors) > 0 {
		t.anchor(b)
	}
	if b.Weight >= l.limit {
		t.sendFull(l)
	}
	return true
}

func (p *Port) emitAsRow(src unsafe.Pointer) bool {
	switch {
	case p.flat == nil:
		return false
	case p.unused && !p.task.muted && p.task.watcher.Load() == nil:
		p.task.Emitted++
	default:
		p.flat.Write(p.row, src)
		p.stream.Emit(p.row)
	}
	return true
}

// Emit sends the variable's value, anchored to the current tuple.
func (p *Port) Emit() {
	if err := p.fill(); err != nil {
		p.task.Misuse(err)
	} else {
		p.stream.Emit(p.row)
	}
}

// Send is Emit with options. It returns the ids of the receiving tasks.
func (p *Port) Send(d Delivery) ([]int, error) {
	if err := p.fill(); err != nil {
		return nil, err
	}
	return p.stream.Send(p.row, d)
}

func (p *Port) fill() error {
	if p.binding != nil {
		return p.binding.Write(p.row, p.value)
	}
	values := *(*Row)(p.value)
	if len(values) != len(p.row) {
		return fmt.Errorf("stream %q has %d fields, but the tuple has %d values", p.stream.Name, len(p.row), len(values))
	}
	copy(p.row, values)
	return nil
}
