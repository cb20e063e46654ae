//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	sourceMessage  = "@source"
	counterMessage = "@counter"
	countedMessage = "@counted"
	pausedMessage  = "@paused"
	// paused is the value of "until" that pauses the sources.
	paused = -1
)

// A referee paces a job and takes its results, so that one clock times every system.
// Each worker process connects to it, and each message is a line of a text and a number:
//
//	to a worker    until N      sources may emit the lines before number N; -1 pauses them
//	               from N       sources skip the lines before number N
//	               at N         report every count from N up; the worker repeats this line
//	from a worker  hello PID
//	               @source 0    a source has opened in this worker
//	               @counter 0   a counting task has opened in this worker
//	               @counted N   a counting task has taken in N more words
//	               @paused N    a source has paused, and N is its next line
//	               KEY COUNT    a result
type referee struct {
	listener net.Listener
	began    time.Time
	messages chan message
	closed   chan struct{}

	mu sync.Mutex
	// pids holds the process id of each connected worker.
	pids map[net.Conn]int
	// sources and counters hold the process ids of the workers in which such a task has opened.
	sources, counters map[int]bool
	until, from, at   int64
}

type message struct {
	text    string
	number  int64
	arrived time.Time
	// pid is the sender's process id.
	pid int
}

func (m message) isResult() bool { return m.text != "at" && !strings.HasPrefix(m.text, "@") }

func newReferee() (*referee, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:7000")
	if err != nil {
		return nil, err
	}
	r := &referee{listener: listener, began: time.Now(), messages: make(chan message, 1<<17), closed: make(chan struct{}), pids: map[net.Conn]int{}}
	r.sources, r.counters = map[int]bool{}, map[int]bool{}
	r.until = 1 // The first result shows that the job runs.
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go r.serve(conn)
		}
	}()
	return r, nil
}

func (r *referee) close() {
	_ = r.listener.Close()
	close(r.closed)
}

func (r *referee) serve(conn net.Conn) {
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.pids, conn)
		_ = conn.Close()
	}()
	pid := 0
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		text, digits, _ := strings.Cut(lines.Text(), " ")
		number, _ := strconv.ParseInt(digits, 10, 64)
		switch text {
		case "hello":
			pid = int(number)
			r.mu.Lock()
			r.pids[conn] = pid
			_, _ = fmt.Fprintf(conn, "at %d\nfrom %d\nuntil %d\n", r.at, r.from, r.until)
			r.mu.Unlock()
		case sourceMessage:
			r.mark(r.sources, pid)
		case counterMessage:
			r.mark(r.counters, pid)
		default:
			select {
			case r.messages <- message{text, number, time.Now(), pid}:
			case <-r.closed:
				return
			}
		}
	}
}

func (r *referee) mark(workers map[int]bool, pid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	workers[pid] = true
}

// busyWorkers returns the process ids, in order, of the connected workers that have both a source and a counter.
func (r *referee) busyWorkers() (pids []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, pid := range r.pids {
		if r.sources[pid] && r.counters[pid] {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// awaitWorkers waits until every worker has a source and a counter. Each source sends to every counter, so tuples
// must then cross between the workers.
func (c *cluster) awaitWorkers() (pids []int, err error) {
	c.await(func() error {
		pids = c.busyWorkers()
		if len(pids) != max(c.workers, 1) {
			return fmt.Errorf("%d workers have a source and a counter, want %d", len(pids), max(c.workers, 1))
		}
		return nil
	})
	return pids, c.err
}

// tell sets a variable in every worker, and returns their process ids. A worker that has died is noticed
// later, by its missing answer.
func (r *referee) tell(name string, variable *int64, value int64) (pids []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*variable = value
	for conn, pid := range r.pids {
		_, _ = fmt.Fprintln(conn, name, value)
		pids = append(pids, pid)
	}
	slices.Sort(pids)
	return pids
}

func (r *referee) release(until int64) (pids []int) { return r.tell("until", &r.until, until) }

// reportFrom returns once every worker has the new count. It drops the results that come before that.
func (r *referee) reportFrom(count int64) error {
	for waiting := len(r.tell("at", &r.at, count)); waiting > 0; {
		m, err := r.receiveOnly("at")
		if err != nil {
			return err
		}
		if m.number == count {
			waiting--
		}
	}
	return nil
}

// result returns the next result, and drops other messages.
func (r *referee) result() (message, error) { return r.receiveIf(message.isResult) }

// receiveOnly returns the next message with this text, and drops others.
func (r *referee) receiveOnly(text string) (message, error) {
	return r.receiveIf(func(m message) bool { return m.text == text })
}

func (r *referee) receiveIf(wanted func(message) bool) (message, error) {
	for {
		if m, err := r.receive(); err != nil || wanted(m) {
			return m, err
		}
	}
}

func (r *referee) receive() (message, error) {
	select {
	case m := <-r.messages: // A message that is already waiting needs no timer.
		return m, nil
	default:
	}
	select {
	case m := <-r.messages:
		return m, nil
	case <-time.After(waitLimit):
		return message{}, errors.New("a result is missing")
	}
}
