package jsonlog

import (
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"
)

// IsDefault reports whether the default logger writes JSON.
func IsDefault() bool {
	_, is := slog.Default().Handler().(*slog.JSONHandler)
	return is
}

// Stderr returns the writer for a command's progress messages, which must be whole lines. With
// --log-format json, each line becomes a record. A command's ErrOrStderr returns the same writer.
func Stderr() io.Writer {
	if IsDefault() {
		return records{slog.Default().Handler()}
	}
	return os.Stderr
}

// records writes each line as a log record. It ignores the log level, as plain text would.
type records struct{ handler slog.Handler }

func (r records) Write(lines []byte) (int, error) {
	for line := range strings.Lines(string(lines)) {
		record := slog.NewRecord(time.Now(), slog.LevelInfo, strings.TrimSpace(line), 0)
		if warning, is := strings.CutPrefix(record.Message, "warning: "); is {
			record.Level, record.Message = slog.LevelWarn, warning
		}
		if err := r.handler.Handle(context.Background(), record); err != nil {
			return 0, err
		}
	}
	return len(lines), nil
}
