package supervisor

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/slotdir"
	"github.com/gust-stream/gust/internal/workerlog"
)

// A LogPart is whole lines from the log of one slot. Its fields are Port and Text, and
// File and Offset, which say where the next part begins.
type LogPart workerlog.LogPart

// ReadLogs asks the Supervisor at addr for the logs that it has of a topology,
// running or not. It returns what follows the given parts, and the last lines of
// any other slot's log.
func ReadLogs(ctx context.Context, client web.Client, addr, topology string, lines int, after []LogPart) ([]LogPart, error) {
	var places []workerlog.LogPart
	for _, part := range after {
		places = append(places, workerlog.LogPart(part))
	}
	read, err := workerlog.Read(ctx, client, addr, topology, lines, places)
	if err != nil {
		return nil, err
	}
	parts := make([]LogPart, len(read))
	for i, part := range read {
		parts[i] = LogPart(part)
	}
	return parts, nil
}

// logs is the folder of workers' logs: NAME/PORT.log.
type logs struct {
	dir      string
	maxBytes int64
}

func (l logs) of(topology string, port int) slotdir.Log {
	return slotdir.Log{Path: filepath.Join(l.folder(topology), strconv.Itoa(port)+".log"), MaxBytes: l.maxBytes}
}

func (l logs) folder(topology string) string {
	return filepath.Join(l.dir, strings.NewReplacer("/", "_", ".", "_").Replace(topology))
}

func (l logs) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /v1/logs", web.JSON(l.answer))
	return mux
}

func (l logs) answer(r *http.Request) ([]LogPart, error) {
	query := r.URL.Query()
	lines, err := strconv.Atoi(query.Get("lines"))
	if err != nil || lines < 0 {
		return nil, web.Errorf(http.StatusBadRequest, "lines: want a number, 0 or more")
	}
	topology := query.Get("topology")
	parts := []LogPart{}
	for _, port := range l.ports(topology) {
		part := LogPart{Port: port}
		read := func(files []logFile) error { return followLog(&part, files) }
		_, err := fmt.Sscan(query.Get(strconv.Itoa(port)), &part.File, &part.Offset)
		if err != nil { // The caller has no position in this log yet.
			read = func(files []logFile) error { return tailLog(&part, files, lines) }
		}
		err = readLog(l.of(topology, port), read)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

var logName = regexp.MustCompile(`^([0-9]+)\.log(\.1)?$`)

// ports returns the slots that have either file of a topology's log.
func (l logs) ports(topology string) (ports []int) {
	entries, _ := os.ReadDir(l.folder(topology)) // Without a folder there are no logs.
	for _, entry := range entries {
		if match := logName.FindStringSubmatch(entry.Name()); match != nil {
			port, _ := strconv.Atoi(match[1])
			ports = append(ports, port)
		}
	}
	return slices.Compact(ports)
}

// prune removes the logs that were last written before a time, unless they are in use.
func (l logs) prune(before time.Time, inUse map[string]bool) {
	folders, _ := os.ReadDir(l.dir)
	for _, folder := range slices.DeleteFunc(folders, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		dir := filepath.Join(l.dir, folder.Name())
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			path := filepath.Join(dir, file.Name())
			if info, err := file.Info(); err == nil && logName.MatchString(file.Name()) && info.ModTime().Before(before) && !inUse[strings.TrimSuffix(path, ".1")] {
				_ = os.Remove(path)
			}
		}
		if len(files) == 0 {
			_ = os.Remove(dir)
		}
	}
}
