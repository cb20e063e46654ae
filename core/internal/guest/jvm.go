package guest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/internal/process"
	"github.com/gust-stream/gust/internal/java"
)

const (
	// dialPause is the time between tries to reach a JVM that is starting.
	dialPause = 5 * time.Millisecond
	// leastStartTime is how long a JVM may take to listen, even if its time-out for silence is shorter.
	leastStartTime = 30 * time.Second
	// stopGrace is how long worker hooks get to shut down.
	stopGrace = time.Second
)

// A jvm is one life of the worker's Java tasks. It is a child process, or a session
// in the JVM that java.AttachEnv names.
type jvm struct {
	*host
	generation int64 // generation distinguishes its rows and ids from those of earlier JVMs.
	dir        string
	socket     string
	process    *process.Process // process is nil if the worker has attached to a running JVM.
	lastOutput atomic.Pointer[string]

	ctx   context.Context // ctx ends, with the cause, when the JVM is lost or stopped.
	lose  context.CancelCauseFunc
	ready chan struct{}
	heard chan struct{} // heard is closed when the control connection has ended.
	spoke atomic.Bool

	writing sync.Mutex
	control net.Conn
}

// A crash is an exception that nothing caught, or a call that hung.
type crash struct {
	task           int // task is 0 if no task is to blame.
	summary, stack string
	executing      described
}

func (c *crash) Error() string { return c.summary }

var (
	errClosed  = errors.New("closed its connection")
	errStopped = errors.New("was stopped")
)

// start returns a JVM that has run the worker hooks. After an error, call discard.
func (h *host) start(generation int64) (*jvm, error) {
	j := &jvm{host: h, generation: generation, ready: make(chan struct{}), heard: make(chan struct{})}
	j.ctx, j.lose = context.WithCancelCause(context.Background())
	var err error
	if j.dir, err = os.MkdirTemp("", "gust-jvm-"); err != nil {
		return j, err
	}
	setup := h.setup
	setup.Session, setup.PidDir = j.dir, j.dir
	data, err := json.Marshal(setup)
	if err != nil {
		return j, err
	}
	j.socket = os.Getenv(java.AttachEnv)
	if j.socket != "" {
		j.control, _ = net.Dial("unix", j.socket) // If that JVM has gone, the worker starts its own.
	}
	if j.control == nil {
		if err := j.launch(); err != nil {
			return j, err
		}
	}
	go j.listen()
	go j.watch()
	j.send(append(beginFrame(nil, frameSetup), data...))
	select {
	case <-j.ready:
		return j, nil
	case <-j.ctx.Done():
		return j, context.Cause(j.ctx)
	case <-h.unused:
		return j, errStopped
	}
}

// launch starts the process, and connects to it.
func (j *jvm) launch() error {
	runtime, err := j.runtime()
	if err != nil {
		return err
	}
	j.socket = filepath.Join(j.dir, "socket")
	args, err := runtime.Command(j.dir, j.options, j.classpath, "gust.host.Worker", j.socket)
	if err != nil {
		return err
	}
	if j.process, err = process.Start(process.Command{Args: args, Dir: workingDir(), Scratch: j.dir}, j.printed); err != nil {
		return err
	}
	j.logger.Info("the JVM has started", "pid", j.process.PID, "options", strings.Join(config.ConcealArgs(j.options), " "))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		j.readOutput(j.process.Output)
	}()
	for deadline := time.After(max(j.silence, leastStartTime)); ; {
		if j.control, err = net.Dial("unix", j.socket); err == nil {
			return nil
		}
		select {
		case <-time.After(dialPause):
		case <-ended:
			return errClosed
		case <-j.unused:
			return errStopped
		case <-deadline:
			return fmt.Errorf("did not start to listen: %w", err)
		}
	}
}

func (j *jvm) readOutput(output io.ReadCloser) {
	defer func() { _ = output.Close() }()
	for lines := bufio.NewReader(output); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		j.printed(string(line))
	}
}

func (j *jvm) printed(line string) {
	if strings.TrimSpace(line) != "" {
		j.lastOutput.Store(&line)
		j.logger.Info("the JVM printed", "text", line)
	}
}

// send writes to the control connection. Its reader reports any fault.
func (j *jvm) send(frame []byte) {
	j.writing.Lock()
	defer j.writing.Unlock()
	_ = writeFrame(j.control, frame)
}

var levels = [...]slog.Level{slog.LevelInfo, slog.LevelWarn, slog.LevelError}

func (j *jvm) listen() {
	defer close(j.heard)
	for r := bufio.NewReader(j.control); ; {
		f, err := readFrame(r)
		if err != nil {
			j.lose(errClosed)
			return
		}
		j.spoke.Store(true)
		switch f.kind {
		case frameReady:
			close(j.ready)
		case frameLog:
			logger, level, name := j.loggerOf(f.u32()), levels[int(f.u8())%len(levels)], f.text()
			message, stack, _ := strings.Cut(f.text(), "\n")
			attrs := []any{"logger", name}
			if stack != "" {
				attrs = append(attrs, "stack", stack)
			}
			logger.Log(j.ctx, level, message, attrs...)
		case frameMetric:
			p, counter, name, statistic := j.proxy(f.u32()), f.u8() != 0, f.text(), f.text()
			if p != nil {
				p.OpenMetric(strings.Clone(name), counter, []string{"stat", statistic}).Set(math.Float64frombits(f.u64()))
			}
		case frameWake:
			if p := j.proxy(f.u32()); p != nil {
				p.notify()
			}
		case frameFatal:
			j.lose(&crash{f.u32(), f.text(), f.text(), f.described()})
		}
	}
}

// watch counts silence in ticks, so that a worker that was frozen itself does not blame its JVM.
func (j *jvm) watch() {
	ticker := time.NewTicker(j.beat())
	defer ticker.Stop()
	for silent, limit := time.Duration(0), max(j.silence, leastStartTime); silent <= limit; silent += j.beat() {
		select {
		case <-ticker.C:
		case <-j.ctx.Done():
			return
		}
		if j.spoke.Swap(false) {
			silent, limit = 0, j.silence
		}
	}
	j.lose(fmt.Errorf("gave no sign of life for %v (topology.subprocess.timeout.secs)", j.silence))
}

// broken handles the end of a task's connection. It first gives the control connection time to report the cause.
func (j *jvm) broken(err error) {
	if errors.Is(err, errCorrupt) {
		j.lose(err)
	}
	select {
	case <-j.ctx.Done():
	case <-time.After(stopGrace):
		j.lose(errClosed)
	}
}

// stop lets the JVM end by itself.
func (j *jvm) stop() {
	go j.send(beginFrame(nil, frameStop))
	select {
	case <-j.heard:
	case <-time.After(stopGrace):
	}
	if j.process != nil {
		j.process.Exits() // The user's shutdown hooks run meanwhile.
	}
}

// discard ends the JVM, and returns the cause together with how the process exited.
func (j *jvm) discard(cause error) error {
	j.lose(cause)
	if j.control != nil {
		_ = j.control.Close()
	}
	if j.process == nil {
		_ = os.RemoveAll(j.dir)
	} else {
		exited := errors.Is(cause, errClosed) && j.process.Exits()
		status, stderr := j.process.Kill()
		if exited {
			cause = fmt.Errorf("ended (%s)%s", status, j.finalOutput(status, stderr))
		}
	}
	if errors.As(cause, new(*crash)) || j.control == nil && j.process == nil {
		return cause
	}
	return fmt.Errorf("the JVM %w", cause)
}

// finalOutput returns what a JVM printed before it exited by itself, as it does for a wrong option or a full heap.
func (j *jvm) finalOutput(status, stderr string) string {
	last := j.lastOutput.Load()
	switch {
	case last == nil || strings.HasPrefix(status, "signal"):
		return ""
	case j.control == nil && stderr != "":
		return ", after printing: " + stderr
	}
	return ", after printing: " + *last
}
