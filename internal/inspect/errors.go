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

// These are the limits on the errors that a heartbeat carries.
const (
	maxErrors      = 30
	maxOfComponent = 5
	maxErrorText   = 4 << 10
)

// An ErrorLog keeps a worker's latest warnings and errors. A noisy component does not evict the errors of
// other components, and a repeated message does not evict other messages. Its zero value is ready to use.
type ErrorLog struct {
	mu      sync.Mutex
	entries []entry // oldest first
}

// An entry is an error with the message of its log record, which tells its kind.
type entry struct {
	protocol.TaskError
	kind string
}

func (l *ErrorLog) add(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, e)
	kinds, ofComponent, most := map[string]int{}, 0, 0
	for _, old := range l.entries {
		if old.Component == e.Component {
			ofComponent++
			kinds[old.kind]++
			most = max(most, kinds[old.kind])
		}
	}
	switch {
	case ofComponent > maxOfComponent:
		// Evict the oldest error of the most common kind.
		at := slices.IndexFunc(l.entries, func(old entry) bool { return old.Component == e.Component && kinds[old.kind] == most })
		l.entries = slices.Delete(l.entries, at, at+1)
	case len(l.entries) > maxErrors:
		l.entries = slices.Delete(l.entries, 0, 1)
	}
}

// Collect returns a log handler that feeds l, and passes everything on.
func (l *ErrorLog) Collect(next slog.Handler) slog.Handler { return &collector{next: next, log: l} }

// Latest returns the errors, oldest first.
func (l *ErrorLog) Latest() (latest []protocol.TaskError) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		latest = append(latest, e.TaskError)
	}
	return latest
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
		c.log.add(entry{c.taskError(record), kindOf(record)})
	}
	if !c.next.Enabled(ctx, record.Level) {
		return nil
	}
	return c.next.Handle(ctx, record)
}

// kindOf returns a record's message up to any colon. A Java task's message is its exception, whose details follow the colon.
func kindOf(record slog.Record) string {
	kind, _, _ := strings.Cut(record.Message, ":")
	return kind
}

// isFinding reports whether a record warns of a problem that the diagnosis shows for as
// long as it lasts. In the list of errors, the warning would stay after the problem has ended.
func isFinding(record slog.Record) bool {
	for attr := range record.Attrs {
		if _, is := attr.Value.Any().(figures.Kind); is {
			return true
		}
	}
	return false
}

// taskError writes a record as "message: error (key=value)", with any stack or standard error on
// the lines below. If the error has several lines, the other attributes still go on the first.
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
		first, rest, _ := strings.Cut(e.Text, "\n")
		e.Text = strings.TrimSpace(first + " (" + strings.Join(others, " ") + ")\n" + rest)
	}
	e.Text = strings.TrimSpace(e.Text + "\n" + strings.Join(below, "\n"))
	if len(e.Text) > maxErrorText { // A Python trace ends with its cause, and a Go one begins with it.
		e.Text = e.Text[:maxErrorText/2] + "\n…\n" + e.Text[len(e.Text)-maxErrorText/2:]
	}
	e.Text = strings.ToValidUTF8(e.Text, "?")
	return e
}
