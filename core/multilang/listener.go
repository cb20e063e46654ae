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

// gather is how long a busy child's output is left to pile up. Adapters write each
// message by itself, and waking a reader for each costs a child a third of its speed.
const gather = time.Millisecond

// A listener reads one child's output on a goroutine of its own. It logs what is
// only for the log, and queues the rest for the task.
type listener struct {
	process *process.Process
	logger  *slog.Logger
	notify  func()
	gauge   func(name string, labels ...string) core.Gauge

	news    chan news     // when it is full, the child waits
	greeted chan struct{} // closed at the answer to the handshake
	ended   chan struct{} // closed once the last news is queued
	ignored chan struct{} // closed when the task wants no more
	spoke   atomic.Bool   // since the task last cleared it
	busy    atomic.Bool   // the child has plenty of input

	greeting wire.Message // may be read once greeted is closed

	hello    bool
	reported string // an error, until the child settles a tuple
}

// News is what one read brought. After an end there is no more.
type news struct {
	messages []wire.Message
	end      error
}

var errExited = errors.New("ended")

func listen(p *process.Process, logger *slog.Logger, notify func(), gauge func(string, ...string) core.Gauge) *listener {
	l := &listener{
		process: p, logger: logger, notify: notify, gauge: gauge,
		news: make(chan news, 4), greeted: make(chan struct{}), ended: make(chan struct{}), ignored: make(chan struct{}),
	}
	go l.run()
	return l
}

func (l *listener) run() {
	splitter := wire.Splitter{Stray: func(line string) { l.logger.Info("child printed", "stdout", line) }}
	defer func() { _ = l.process.Output.Close() }()
	defer close(l.ended)
	buffer := make([]byte, 64<<10)
	for n := (news{}); n.end == nil; {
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

func (l *listener) queue(n news) {
	if len(n.messages) > 0 || n.end != nil {
		select {
		case l.news <- n:
			l.notify()
		case <-l.ignored:
		}
	}
}

// sift leaves in n what the task must see.
func (l *listener) sift(n *news) {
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
			m.Text, l.reported = cmp.Or(m.Text, l.reported), ""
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

// log reports whether m was for the log. The child's text goes in an attribute,
// where handlers quote it.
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
		l.logger.Error("child reported an error", "error", l.reported)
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
