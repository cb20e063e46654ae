package wire

import (
	"fmt"
	"strconv"

	"github.com/gust-stream/gust/core"
)

// The commands that a child sends.
const (
	Emit    = "emit"
	Ack     = "ack"
	Fail    = "fail"
	Sync    = "sync"
	Log     = "log"
	Error   = "error"
	Metrics = "metrics"
	// End is Gust's own command. It says that a spout will emit nothing more except replays.
	End = "end"
	// Answer is Gust's own too: a keyed bolt's reply to a query.
	Answer = "answer"
	// Hello stands for the answer to the handshake, which names no command.
	Hello = "pid"
)

// A Message is one thing that a child says.
type Message struct {
	Command string
	ID      any // In a spout's emit, ID is any value. For an ack or a fail, see [ParseID].

	Stream    string
	Task      int // Task is 0 unless the emit is direct.
	Tuple     core.Values
	Anchors   []int64
	NeedTasks bool // NeedTasks says that the child waits for the list of tasks that the tuple reached.

	Text  string // Text is the text of a log or an error, the name of a metric, or the cause of a fail.
	Level any
	Value any // Value is the value of a metric, or the result of a query.

	Reject  bool          // Reject says that a fail makes its tuple a dead letter.
	Changes []Change      // Changes come with a keyed bolt's ack.
	Timers  []TimerChange // Timers come with a keyed bolt's ack.
	Keyed   *Keyed        // Keyed comes with a keyed bolt's answer to the handshake.
}

// ParseID returns the number in the id of a bolt's input, or 0 if there is none.
func ParseID(id any) int64 {
	if text, ok := id.(string); ok {
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	n, _ := id.(int64)
	return n
}

// message reads an object. If the object is not a message, the result has no Command.
func (p *parser) message() Message {
	m := Message{Stream: core.DefaultStream, NeedTasks: true}
	p.items('{', '}', func() { p.field(&m, p.key()) })
	m.NeedTasks = m.NeedTasks && m.Task == 0 && m.Command == Emit
	return m
}

func (p *parser) field(m *Message, key string) {
	if p.peek() == 'n' {
		p.value() // A null counts as absent.
		return
	}
	switch key {
	case "command":
		m.Command = p.string()
	case "pid":
		p.value()
		if m.Command == "" {
			m.Command = Hello
		}
	case "id":
		m.ID = p.value()
	case "stream":
		m.Stream = p.string()
	case "task":
		m.Task = int(as[int64](p, key))
	case "tuple":
		p.items('[', ']', func() { m.Tuple = append(m.Tuple, p.tupleValue()) })
	case "anchors":
		if p.peek() == '[' {
			p.items('[', ']', func() { m.Anchors = append(m.Anchors, p.anchor()) })
		} else {
			m.Anchors = []int64{p.anchor()}
		}
	case "need_task_ids":
		m.NeedTasks = as[bool](p, key)
	case "msg", "name":
		m.Text = fmt.Sprint(p.value())
	case "level":
		m.Level = p.value()
	case "params", "result":
		m.Value = p.value()
	default:
		p.keyedField(m, key)
	}
}

func as[T any](p *parser, key string) T {
	v, ok := p.value().(T)
	if !ok {
		p.fail(fmt.Sprintf("%q has the wrong type", key))
	}
	return v
}

func (p *parser) anchor() int64 { return ParseID(p.value()) }

func (p *parser) tupleValue() core.Value {
	v, err := core.ValueOf(p.value())
	if err != nil {
		p.fail(err.Error())
	}
	return v
}
