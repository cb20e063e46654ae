package multilang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/process"
	"github.com/gust-stream/gust/core/multilang/internal/wire"
)

// gather is how long the reader pauses to let a busy child's output accumulate. Adapters write each
// message by itself, and waking a reader for each costs a child a third of its speed.
const gather = time.Millisecond

// A listener reads one child's output on a goroutine of its own. It handles log messages
// and metrics itself, and queues the other messages for the task.
type listener struct {
	process *process.Process
	logger  *slog.Logger
	notify  func()
	gauge   func(name string, labels ...string) core.Gauge

	batches chan readBatch // When this channel is full, the child waits.
	greeted chan struct{}  // greeted is closed at the answer to the handshake.
	ended   chan struct{}  // ended is closed once the last batch is queued.
	ignored chan struct{}  // ignored is closed when the task wants no more messages.
	spoke   atomic.Bool    // spoke says that a message has come since the task last cleared the flag.
	busy    atomic.Bool    // busy says that the child has plenty of input.

	greeting wire.Message // greeting may be read once greeted is closed.

	hello    bool
	reported string // reported is the child's last error, until the child settles a tuple.
	errorLog errorLog
}

// A readBatch holds the messages of one read. If end is set, it is the last batch.
type readBatch struct {
	messages []wire.Message
	end      error
}

var errExited = errors.New("ended")

func listen(p *process.Process, logger *slog.Logger, notify func(), gauge func(string, ...string) core.Gauge) *listener {
	l := &listener{
		process: p, logger: logger, notify: notify, gauge: gauge,
		batches: make(chan readBatch, 4), greeted: make(chan struct{}), ended: make(chan struct{}), ignored: make(chan struct{}),
	}
	go l.run()
	return l
}

func (l *listener) run() {
	splitter := wire.Splitter{Stray: func(line string) { l.logger.Info("child printed", "stdout", line) }}
	defer func() { _ = l.process.Output.Close() }()
	defer close(l.ended)
	buffer := make([]byte, 64<<10)
	for n := (readBatch{}); n.end == nil; {
		size, err := l.process.Output.Read(buffer)
		n.messages, n.end = splitter.Split(make([]wire.Message, 0, 1+size/64), buffer[:size])
		l.sift(&n)
		if err != nil && n.end == nil {
			splitter.Close()
			n.end = errExited
			if !l.process.Exits() {
				n.end = errors.New("closed its standard output")
			}
		}
		rest := size < len(buffer)/4 && l.busy.Load() && !slices.ContainsFunc(n.messages, func(m wire.Message) bool { return m.NeedTasks })
		l.queue(n)
		if rest {
			time.Sleep(gather)
		}
	}
}

func (l *listener) queue(n readBatch) {
	if len(n.messages) > 0 || n.end != nil {
		select {
		case l.batches <- n:
			l.notify()
		case <-l.ignored:
		}
	}
}

// sift removes from n the messages that the task need not see.
func (l *listener) sift(n *readBatch) {
	kept := n.messages[:0]
	for _, m := range n.messages {
		if l.log(m) {
			continue
		}
		if !l.hello && m.Command != wire.Hello {
			n.end = fmt.Errorf("sent %q before it answered the handshake with its pid", m.Command)
			break
		}
		if !l.hello {
			l.hello, l.greeting = true, m
			close(l.greeted)
		} else if m.Command == wire.Hello {
			continue
		}
		if m.Command == wire.Ack || m.Command == wire.Fail {
			m.Text = cmp.Or(m.Text, l.reported)
			l.reported = ""
		}
		kept = append(kept, m)
	}
	if len(n.messages) > 0 {
		l.spoke.Store(true)
	}
	n.messages = kept
}

var traceback = regexp.MustCompile(`(?s).*Traceback \(most recent call last\):\r?\n(?:[ \t][^\n]*\n)*([^\r\n]*)`)

// exceptionIn returns the line that names the exception of Python's last traceback
// in text, or "". Python puts it last, and summaries show only an error's first line.
func exceptionIn(text string) string {
	if found := traceback.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

var levels = map[int64]slog.Level{0: slog.LevelDebug, 1: slog.LevelDebug, 3: slog.LevelWarn, 4: slog.LevelError}

// log handles a log message, an error or a metric, and reports whether m was one of those. The child's
// text goes in an attribute, where log handlers quote it.
func (l *listener) log(m wire.Message) bool {
	switch m.Command {
	case wire.Log:
		level, key := slog.LevelInfo, "text"
		if n, ok := m.Level.(int64); ok {
			level = levels[n]
		}
		if level >= slog.LevelWarn {
			key = "error"
		}
		l.logger.Log(context.Background(), level, "child logged", key, m.Text)
	case wire.Error:
		l.reported = m.Text
		if exceptionIn(m.Text) != "" {
			l.reported = exceptionIn(m.Text) + "\n" + m.Text
		}
		l.errorLog.add(l.logger, l.reported)
	case wire.Metrics:
		if value, err := strconv.ParseFloat(fmt.Sprint(m.Value), 64); err == nil {
			l.gauge("shell", "name", m.Text).Set(value)
		}
		l.logger.Debug("child reported a metric", "name", m.Text, "value", m.Value)
	default:
		return false
	}
	return true
}
