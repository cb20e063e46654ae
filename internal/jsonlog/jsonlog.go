// Package jsonlog writes logs in the format of --log-format json.
package jsonlog

import (
	"fmt"
	"io"
	"log/slog"
	"time"
)

// New returns a logger that writes an object on each line.
func New(w io.Writer, level slog.Level) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: readable}))
}

// readable writes durations and addresses as text. Otherwise a duration would be a number with no unit,
// and an address would be an object.
func readable(_ []string, attr slog.Attr) slog.Attr {
	switch value := attr.Value.Any().(type) {
	case time.Time:
	case fmt.Stringer:
		attr.Value = slog.StringValue(fmt.Sprint(value)) // Unlike String, Sprint survives a nil pointer.
	}
	return attr
}
