package inspect

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// Bounds on the errors that a heartbeat carries.
const (
	maxErrors      = 30
	maxOfComponent = 5
	maxErrorText   = 4 << 10
)

// An ErrorLog keeps a worker's latest warnings and errors, so that a noisy component
// hides no other's. Its zero value is ready.
type ErrorLog struct {
	mu     sync.Mutex
	errors []protocol.TaskError
}

func (l *ErrorLog) add(e protocol.TaskError) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.errors = append(l.errors, e)
	same := 0
	for i, old := range slices.Backward(l.errors) {
		if old.Component == e.Component {
			same++
		}
		if same > maxOfComponent || i == 0 && len(l.errors) > maxErrors {
			l.errors = slices.Delete(l.errors, i, i+1)
			return
		}
	}
}

// Collect returns a log handler that feeds l, and passes everything on.
func (l *ErrorLog) Collect(next slog.Handler) slog.Handler { return &collector{next: next, log: l} }

// Latest returns them oldest first.
func (l *ErrorLog) Latest() []protocol.TaskError {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.errors)
}

type collector struct {
	next  slog.Handler
	log   *ErrorLog
	attrs []slog.Attr
}

func (c *collector) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || c.next.Enabled(ctx, level)
}

func (c *collector) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &collector{c.next.WithAttrs(attrs), c.log, slices.Concat(c.attrs, attrs)}
}

func (c *collector) WithGroup(name string) slog.Handler {
	return &collector{c.next.WithGroup(name), c.log, c.attrs}
}

func (c *collector) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn && !isFinding(record) {
		c.log.add(c.taskError(record))
	}
	if !c.next.Enabled(ctx, record.Level) {
		return nil
	}
	return c.next.Handle(ctx, record)
}

// isFinding reports whether a record warns of something that the diagnosis shows for as
// long as it lasts. Among the errors it would stay after it has ended.
func isFinding(record slog.Record) bool {
	for attr := range record.Attrs {
		if _, is := attr.Value.Any().(figures.Kind); is {
			return true
		}
	}
	return false
}

// taskError writes a record as "message: error (key=value)", with any stack or
// standard error on the lines below.
func (c *collector) taskError(record slog.Record) protocol.TaskError {
	e := protocol.TaskError{Time: record.Time, Text: record.Message}
	var others, below []string
	read := func(attr slog.Attr) bool {
		switch value := attr.Value.Resolve(); {
		case attr.Key == "component":
			e.Component = value.String()
		case attr.Key == "task" && value.Kind() == slog.KindInt64:
			e.Task = int(value.Int64())
		case attr.Key == "error" || attr.Key == "cause":
			e.Text += ": " + value.String()
		case attr.Key == "stack" || attr.Key == "stderr":
			below = append(below, strings.TrimSpace(value.String()))
		case attr.Key != "topology":
			others = append(others, attr.String())
		}
		return true
	}
	for _, attr := range c.attrs {
		read(attr)
	}
	record.Attrs(read)
	if len(others) > 0 {
		e.Text += " (" + strings.Join(others, " ") + ")"
	}
	e.Text = strings.TrimSpace(e.Text + "\n" + strings.Join(below, "\n"))
	if len(e.Text) > maxErrorText { // a Python trace ends with its point, and a Go one begins with it
		e.Text = e.Text[:maxErrorText/2] + "\n…\n" + e.Text[len(e.Text)-maxErrorText/2:]
	}
	e.Text = strings.ToValidUTF8(e.Text, "?")
	return e
}
