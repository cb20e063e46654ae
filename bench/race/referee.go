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

// A referee paces a job and takes its results, so that one clock times every system.
// Each worker process connects to it, and each message is a line of a text and a number:
//
//	to a worker    until N      spouts may emit the lines before number N
//	               at N         report every count from N up; the worker repeats this line
//	from a worker  hello PID
//	               KEY COUNT    a result
type referee struct {
	listener net.Listener
	began    time.Time
	messages chan message
	closed   chan struct{}

	mu sync.Mutex
	// pids holds the process id of each connected worker.
	pids      map[net.Conn]int
	until, at int64
}

type message struct {
	text    string
	number  int64
	arrived time.Time
}

func newReferee() (*referee, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:7000")
	if err != nil {
		return nil, err
	}
	r := &referee{listener: listener, began: time.Now(), messages: make(chan message, 1<<17), closed: make(chan struct{}), pids: map[net.Conn]int{}}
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
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		text, digits, _ := strings.Cut(lines.Text(), " ")
		number, _ := strconv.ParseInt(digits, 10, 64)
		if text == "hello" {
			r.mu.Lock()
			r.pids[conn] = int(number)
			_, _ = fmt.Fprintf(conn, "at %d\nuntil %d\n", r.at, r.until)
			r.mu.Unlock()
			continue
		}
		select {
		case r.messages <- message{text, number, time.Now()}:
		case <-r.closed:
			return
		}
	}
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

// reportFrom returns once every worker has the new count. It fails if a result is still on its way.
func (r *referee) reportFrom(count int64) error {
	for waiting := len(r.tell("at", &r.at, count)); waiting > 0; {
		m, err := r.receive()
		switch {
		case err != nil:
			return err
		case m.text != "at":
			return fmt.Errorf("one result too many: %s %d", m.text, m.number)
		case m.number == count:
			waiting--
		}
	}
	return nil
}

func (r *referee) result() (m message, err error) {
	for m.text = "at"; m.text == "at" && err == nil; {
		m, err = r.receive()
	}
	return m, err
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
