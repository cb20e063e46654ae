package jar

import (
	"bufio"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/config"
)

// The JVM's events, as gust.host.submit.Submitter sends them. See also blobCall.
const (
	// mainReturned means that main has returned, and threads that are not daemons still run.
	mainReturned = "returned"
	// mainFinished means that main has returned, and only daemon threads remain.
	mainFinished = "finished"
	// exiting means that the program has called System.exit.
	exiting   = "exit"
	signalled = "signal"
)

// A jvm runs the program. It halts when its connection to this process closes, so it never outlives that.
type jvm struct {
	process *os.Process
	// events closes when the JVM has ended, and status is then set.
	events chan string
	status int
	// release lets the JVM exit, if it is waiting for its tasks to end.
	release func()
	// close kills the JVM if it still runs, and stops the front.
	close func()
}

// start runs the program, with a front that leads to the target. Settings are what Storm's
// Utils.readStormConfig finds. The end of ctx kills the JVM.
func (s *session) start(ctx context.Context, mode string, to target, settings config.Values, more ...apache.TProcessor) (*jvm, error) {
	options, err := s.stormOptions(settings)
	if err != nil {
		return nil, err
	}
	options = slices.Concat(options, strings.Fields(os.Getenv("STORM_JAR_JVM_OPTS")))
	argv, err := s.runtime.Command(s.dir, options, s.classpath(), "gust.host.submit.Submitter", append([]string{mode, s.dir, s.Class}, s.Args...)...)
	if err != nil {
		return nil, err
	}
	server, err := newFront(s, to).listen(more)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	released, release := context.WithCancel(context.Background())
	j := &jvm{events: make(chan string), release: release}
	j.close = func() {
		cancel()
		release()
		for range j.events { // The remaining events no longer matter.
		}
		running.Wait()
	}
	running.Go(func() { _ = server.Run(ctx) }) // Run fails only if its listener is closed.

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(s.dir, "events")})
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		close(j.events)
		j.close()
		return nil, err
	}
	j.process = cmd.Process
	go j.watch(cmd, listener, released)
	return j, nil
}

func (j *jvm) watch(cmd *exec.Cmd, listener *net.UnixListener, released context.Context) {
	defer close(j.events)
	var reading sync.WaitGroup
	reading.Go(func() {
		conn, err := listener.Accept()
		if err != nil { // The JVM has ended before it connected.
			return
		}
		defer func() { _ = conn.Close() }()
		defer context.AfterFunc(released, func() { _, _ = conn.Write([]byte{'\n'}) })()
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			j.events <- lines.Text()
		}
	})
	_ = cmd.Wait() // The exit status is read below.
	_ = listener.SetDeadline(time.Now())
	reading.Wait()
	_ = listener.Close()
	j.status = cmd.ProcessState.ExitCode()
	if state, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && state.Signaled() {
		j.status = 128 + int(state.Signal()) // Shells report a signal in this way.
	}
}

// terminate makes the JVM run its shutdown hooks and end. Ctrl-C reaches the JVM directly, but a signal
// that is sent only to this process does not.
func (j *jvm) terminate() { _ = j.process.Signal(syscall.SIGTERM) }
