package console

import (
	"strconv"
	"strings"
	"sync"
)

const (
	keptLines = 1000
	maxLine   = 8 << 10
)

// A lineLog keeps the last lines of a log handler. Each Write must be one line.
type lineLog struct {
	mu      sync.Mutex
	lines   [keptLines]string // line n is at n % keptLines
	written int
}

func (l *lineLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := string(line[:min(len(line), maxLine)])
	if len(line) > maxLine {
		text += "…\n"
	}
	l.lines[l.written%keptLines] = text
	l.written++
	return len(line), nil
}

func (l *lineLog) read(after string) (Logs, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, err := strconv.Atoi(after)
	if after != "" && err != nil {
		return Logs{}, errCursor
	}
	if after == "" || from > l.written { // The cursor may come from an earlier process.
		from = l.written - lastLines
	}
	var text strings.Builder
	for n := max(0, from, l.written-keptLines); n < l.written; n++ {
		text.WriteString(l.lines[n%keptLines])
	}
	logs := Logs{Next: strconv.Itoa(l.written)}
	if text.Len() > 0 {
		logs.Parts = []LogPart{{localHost, text.String()}}
	}
	return logs, nil
}
