package launch

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/gust-stream/gust/cmd/internal/member"
	"github.com/gust-stream/gust/internal/jsonlog"
)

func setUpLog(level, format string) error {
	var threshold slog.Level
	switch {
	case threshold.UnmarshalText([]byte(level)) != nil:
		return fmt.Errorf("--log-level: want debug, info, warn or error, not %q", level)
	case format != "text" && format != "json":
		return fmt.Errorf("--log-format: want text or json, not %q", format)
	case format == "json" || member.LogsJSON():
		slog.SetDefault(jsonlog.New(os.Stderr, threshold))
		// Package log has no levels, and its messages, such as that of Fatal, must not be lost.
		threshold = max(threshold, slog.LevelInfo)
	}
	slog.SetLogLoggerLevel(threshold)
	return nil
}
