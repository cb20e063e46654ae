//go:build heavy && linux

package chaos

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// rotations are the ways in which logs are rotated and named to the follower. Each has a folder of its own.
var rotations = []struct{ folder, source, directives string }{
	{"renamed", "p.log", "create"},
	{"packed", "p.log*", "create\ncompress\ndelaycompress"},
	{"copied", "p.log", "copytruncate\ncompress"},
}

// logs are files that the topology "tail" follows while the real logrotate rotates them.
type logs struct {
	dir string

	mu    sync.Mutex // held while writing or rotating, since logrotate itself loses lines that come in between
	lines int        // how many have been written, to all files
}

func (w *world) newLogs() *logs {
	l := &logs{dir: filepath.Join(w.dir, "logs")}
	var config strings.Builder
	for _, r := range rotations {
		path := filepath.Join(l.dir, r.folder, "p.log")
		w.must(os.MkdirAll(filepath.Dir(path), 0o700))
		w.must(os.WriteFile(path, nil, 0o600))
		fmt.Fprintf(&config, "%s {\nrotate 1000\n%s\n}\n", path, r.directives)
	}
	w.must(os.WriteFile(filepath.Join(l.dir, "logrotate.conf"), []byte(config.String()), 0o600))
	return l
}

func (l *logs) sources() (sources []string) {
	for _, r := range rotations {
		sources = append(sources, filepath.Join(l.dir, r.folder, r.source))
	}
	return sources
}

// logLine is long, so that the follower's state soon outgrows its cache and is on the host's disk.
func logLine(n int) string { return fmt.Sprintf("%d %s", n, strings.Repeat("x", 300)) }

// write appends some new lines to each log.
func (l *logs) write() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range rotations {
		var text strings.Builder
		for range 4 {
			text.WriteString(logLine(l.lines) + "\n")
			l.lines++
		}
		file, err := os.OpenFile(filepath.Join(l.dir, r.folder, "p.log"), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		_, err = file.WriteString(text.String())
		_ = file.Close() // the check would find the lines missing
		if err != nil {
			return err
		}
	}
	return nil
}

// rotateLogs rotates every log some times in a row, with new lines before each.
func (w *world) rotateLogs(times int) {
	for range times {
		w.must(w.logs.write())
		w.logs.mu.Lock()
		w.sh("cd %s; logrotate --force --state logrotate.state logrotate.conf", w.logs.dir)
		w.logs.mu.Unlock()
	}
}

// compareTail wants each line of the logs to be counted once.
func (w *world) compareTail(ctx context.Context) error {
	w.logs.mu.Lock()
	numbers := make([]int, w.logs.lines)
	w.logs.mu.Unlock()
	for n := range numbers {
		numbers[n] = len(numbers) - 1 - n // the newest first, since they are the last to be counted
	}
	for chunk := range slices.Chunk(numbers, 10_000) {
		var counts []int
		if err := w.callJSON(ctx, "lines", chunk, &counts); err != nil {
			return err
		}
		for i, n := range chunk {
			if counts[i] != 1 {
				return fmt.Errorf("line %d of %d is counted %d times", n, len(numbers), counts[i])
			}
		}
	}
	return nil
}
