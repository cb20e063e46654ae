package wire

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// KeyedVersion is the version of the extension for keyed bolts, which docs/multilang-protocol.md describes.
const KeyedVersion = 1

// maxMicros bounds a timer's time to what the engine's nanoseconds can hold.
const maxMicros = math.MaxInt64 / 1000

// Keyed is what a keyed bolt's child says of itself in the handshake.
type Keyed struct {
	Version int64
	Queries []string
	Timers  bool // Timers says that the child handles timers.
}

// A Change is a new value of one state, or its deletion.
type Change struct {
	State   string
	Value   core.Value
	Deleted bool
	Bytes   int // Bytes is the size of the value as JSON.
}

// A TimerChange sets or cancels a timer.
type TimerChange struct {
	core.Timer
	Cancel bool
}

// A Call is an input of a keyed bolt.
type Call struct {
	Input
	// Slot names the key in the child's cache. It is 0 if there is no key, or the child must not keep it.
	Slot int
	// Load is set if the child does not have the key.
	Load *Load
	// Drop lists the slots that the child must forget.
	Drop []int
	// Watermark is the zero time unless it has moved.
	Watermark time.Time
}

// A Load is a key with the values that it has.
type Load struct {
	Key    core.Values
	Values []Change
}

// AppendCall appends a call, and sets the Bytes of the values that it loads.
func AppendCall(b []byte, c *Call) []byte {
	b = appendInputFields(b, c.Input)
	if c.Slot != 0 {
		b = appendInt(append(b, `,"slot":`...), c.Slot)
	}
	if c.Load != nil {
		b = append(appendValues(append(b, `,"key":`...), c.Load.Key), `,"state":{`...)
		for i := range c.Load.Values {
			if i > 0 {
				b = append(b, ',')
			}
			v := &c.Load.Values[i]
			b = append(appendString(b, v.State), ':')
			start := len(b)
			b = appendValue(b, v.Value.Any())
			v.Bytes = len(b) - start
		}
		b = append(b, '}')
	}
	if len(c.Drop) > 0 {
		b = appendList(append(b, `,"drop":`...), c.Drop, appendInt)
	}
	if !c.Watermark.IsZero() {
		b = strconv.AppendInt(append(b, `,"watermark":`...), c.Watermark.UnixMicro(), 10)
	}
	return append(b, "}"+end...)
}

// keyedField reads a field of the extension, and skips any other.
func (p *parser) keyedField(m *Message, key string) {
	switch key {
	case "set":
		p.items('{', '}', func() {
			state, start := p.key(), p.at
			value := p.tupleValue()
			m.Changes = append(m.Changes, Change{State: state, Value: value, Bytes: p.at - start})
		})
	case "delete":
		p.items('[', ']', func() { m.Changes = append(m.Changes, Change{State: p.string(), Deleted: true}) })
	case "timers":
		p.items('[', ']', func() { m.Timers = append(m.Timers, p.timerChange()) })
	case "reject":
		m.Reject = as[bool](p, key)
	case "keyed":
		m.Keyed = p.keyed()
	default:
		p.value()
	}
}

func (p *parser) timerChange() (t TimerChange) {
	p.items('{', '}', func() {
		switch key := p.key(); key {
		case "at":
			if micros := as[int64](p, key); -maxMicros <= micros && micros <= maxMicros {
				t.At = time.UnixMicro(micros)
			}
		case "event_time":
			t.EventTime = as[bool](p, key)
		case "tag":
			t.Tag = p.string()
		case "cancel":
			t.Cancel = as[bool](p, key)
		default:
			p.value()
		}
	})
	switch {
	case t.At.IsZero():
		p.fail(`a timer needs "at", in microseconds between the years 1678 and 2262`)
	case len(t.Tag) > tuple.MaxKeyBytes:
		p.fail(fmt.Sprintf("a timer's tag is longer than %d bytes", tuple.MaxKeyBytes))
	}
	return t
}

func (p *parser) keyed() *Keyed {
	k := new(Keyed)
	p.items('{', '}', func() {
		switch key := p.key(); key {
		case "version":
			k.Version = as[int64](p, key)
		case "queries":
			p.items('[', ']', func() { k.Queries = append(k.Queries, p.string()) })
		case "timers":
			k.Timers = as[bool](p, key)
		default:
			p.value()
		}
	})
	return k
}
