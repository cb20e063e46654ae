package jar

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/workerlog"
)

// workerLogs copies the local workers' warnings and errors to the terminal. Java tasks print there themselves.
type workerLogs struct {
	nimbus *client.Client
	web    web.Client
	out    io.Writer
	// all lets every line through, for when the Java tasks have moved to JVMs that print to these logs.
	all bool
	// crashed is set once a log has reported a crash of Java tasks.
	crashed atomic.Bool

	mu     sync.Mutex
	places map[string][]workerlog.LogPart // places has the read positions in each topology's logs.
}

// routine matches a record below the level of warnings, in text or JSON.
var routine = regexp.MustCompile(`^\S+ \S+ (INFO|DEBUG) |^\{.*"level":"(INFO|DEBUG)"`)

// exitRecord matches the records that say why a worker has ended. The Supervisor in this process prints that itself.
var exitRecord = regexp.MustCompile(`^\S+ \S+ ERROR (stopped cause=|from the Supervisor: )`)

// firstLines bounds what is read of a log that is seen for the first time.
const firstLines = 1000

func newWorkerLogs(nimbus *client.Client, policy security.Policy, out io.Writer) *workerLogs {
	return &workerLogs{nimbus: nimbus, web: web.NewClient(policy), out: out, places: map[string][]workerlog.LogPart{}}
}

// follow adds a topology, and skips what earlier runs have left in its logs.
func (w *workerLogs) follow(ctx context.Context, topology string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.places[topology]; !known {
		w.read(ctx, topology)
	}
}

// read returns nothing if it fails, and the next call gets those lines.
func (w *workerLogs) read(ctx context.Context, topology string) []workerlog.LogPart {
	before := w.places[topology]
	w.places[topology] = before
	cluster, err := w.nimbus.List(ctx)
	if err != nil || len(cluster.Supervisors) == 0 {
		return nil
	}
	parts, err := workerlog.Read(ctx, w.web, cluster.Supervisors[0].Addr, topology, firstLines, before)
	if err != nil {
		return nil
	}
	w.places[topology] = parts
	return parts
}

func (w *workerLogs) print(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for topology := range w.places {
		for _, part := range w.read(ctx, topology) {
			for line := range strings.Lines(part.Text) {
				if strings.Contains(line, java.StoppedMessage) && !routine.MatchString(line) {
					w.crashed.Store(true)
				}
				if (w.all || !routine.MatchString(line)) && !exitRecord.MatchString(line) {
					_, _ = fmt.Fprintln(w.out, terminal.Safe(topology+": "+unfold(strings.TrimRight(line, "\r\n"))))
				}
			}
		}
	}
}

// unfold turns a record's quoted stack trace back into lines.
func unfold(record string) string {
	head, quoted, _ := strings.Cut(record, " stack=")
	if stack, err := strconv.Unquote(quoted); err == nil {
		return head + "\n" + stack
	}
	return record
}
