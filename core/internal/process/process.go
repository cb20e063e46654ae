// Package process runs a child process that cannot outlive its parent, and cannot
// block the parent by not reading. It knows nothing of the protocol between the two.
package process

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is how long a child gets to exit at the end of its input, and again at SIGTERM.
	grace = 500 * time.Millisecond
	// tailSize is how many bytes of standard error are kept, and the longest line.
	tailSize = 4096
)

// A Process is a running child, with all the processes that the child starts.
type Process struct {
	// Output is its standard output, which ends once it has exited and all is read.
	// The caller must close it.
	Output io.ReadCloser
	// PID is its process id.
	PID int
	// Dir is a folder for the child. It is removed when the child has ended.
	Dir string

	input   *os.File
	wake    chan struct{}
	signals chan syscall.Signal
	exited  chan struct{} // exited is closed when the whole group has been killed and status is set.
	status  string
	drained chan struct{} // drained is closed at the end of the child's standard error.

	mu     sync.Mutex
	queued []byte
	tail   []byte
}

// Start starts a child. Another goroutine passes each line of its standard error to logged.
func Start(c Command, logged func(line string)) (*Process, error) {
	cmd, err := c.build()
	if err != nil {
		return nil, err
	}
	g, err := newGroup(c.Scratch)
	if err != nil {
		return nil, err
	}
	g.admit(cmd)
	// Wait would close exec's own pipes before the child's last output is read, so these are separate.
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := unpolledPipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(inR, outW, errW)
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW
		err = explain(cmd.Start(), cmd.Path)
	}
	if err != nil {
		closeAll(inW, outR, errR)
		g.end()
		return nil, err
	}
	p := &Process{
		Output: outR, PID: cmd.Process.Pid, Dir: g.dir, input: inW, wake: make(chan struct{}, 1),
		signals: make(chan syscall.Signal), exited: make(chan struct{}), drained: make(chan struct{}),
	}
	status := make(chan string)
	go func() {
		_ = cmd.Wait()
		status <- cmd.ProcessState.String()
	}()
	go p.watch(g, status)
	go p.feed()
	go p.listen(errR, logged)
	return p, nil
}

// unpolledPipe returns a pipe that Go's poller does not watch. Otherwise each of the child's
// writes would wake the poller, which slows the child down even while nobody is reading.
func unpolledPipe() (r, w *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "stdout"), os.NewFile(uintptr(ends[1]), "stdout"), nil
}

// watch is the only sender of signals to the group, so no signal is sent after the group has ended.
func (p *Process) watch(g *group, status <-chan string) {
	for {
		select {
		case s := <-p.signals:
			g.signal(s)
		case p.status = <-status:
			g.end()
			closeAll(p.input)
			close(p.exited)
			return
		}
	}
}

// Send queues a copy of data for the child's input. It never waits, so the caller
// must bound what is unread.
func (p *Process) Send(data []byte) {
	p.mu.Lock()
	p.queued = append(p.queued, data...)
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// feed writes all queued data at once. It ignores errors: a child that has
// closed its input will exit, or will time out.
func (p *Process) feed() {
	var batch []byte
	for {
		select {
		case <-p.wake:
		case <-p.exited:
			return
		}
		p.mu.Lock()
		batch, p.queued = p.queued, batch[:0]
		p.mu.Unlock()
		_, _ = p.input.Write(batch)
	}
}

func (p *Process) listen(stderr *os.File, logged func(string)) {
	defer close(p.drained)
	defer closeAll(stderr)
	r := bufio.NewReaderSize(stderr, tailSize)
	for {
		line, err := r.ReadSlice('\n')
		p.mu.Lock()
		p.tail = append(p.tail, line...)
		p.tail = p.tail[max(0, len(p.tail)-tailSize):]
		p.mu.Unlock()
		if text := strings.TrimRight(string(line), " \t\r\n"); text != "" {
			logged(text)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// Stop closes the child's input. If the child does not exit, Stop sends SIGTERM, and then kills it.
func (p *Process) Stop() {
	closeAll(p.input)
	if !within(grace, p.exited) {
		p.signal(syscall.SIGTERM)
		within(grace, p.exited)
	}
	p.Kill()
}

// Kill ends the child at once, if it has not ended. It returns how it ended, and
// the last of its standard error.
func (p *Process) Kill() (status, stderr string) {
	p.signal(syscall.SIGKILL)
	<-p.exited
	within(grace, p.drained) // A daemon that left the group may keep the pipe open.
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status, strings.TrimSpace(strings.ToValidUTF8(string(p.tail), "\ufffd"))
}

// Exits reports whether the child exits by itself within a moment.
func (p *Process) Exits() bool { return within(2*grace, p.exited) }

func (p *Process) signal(s syscall.Signal) {
	select {
	case p.signals <- s:
	case <-p.exited:
	}
}

func within(d time.Duration, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-time.After(d):
		return false
	}
}
