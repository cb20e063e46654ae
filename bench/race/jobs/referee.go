package main

import (
	"bufio"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gust-stream/gust/core"
)

const (
	// paused is the value of until that pauses the sources.
	paused = -1
	// progressStep is how many words a counting task takes in between two reports of its progress.
	progressStep = 1 << 16
)

// A referee is this process's connection to the race's referee. ../referee.go describes the protocol.
type referee struct {
	until, from, at atomic.Int64
	// spouts has a *core.Task as a key for each spout that must be woken when lines are released.
	spouts sync.Map
	outbox chan string
}

var join = sync.OnceValues(func() (*referee, error) {
	conn, err := net.Dial("tcp", "127.0.0.1:7000")
	if err != nil {
		return nil, err
	}
	r := &referee{outbox: make(chan string, 1<<17)}
	r.at.Store(math.MaxInt64)
	r.say("hello", int64(os.Getpid()))
	go r.listen(bufio.NewScanner(conn))
	go r.speak(bufio.NewWriter(conn))
	return r, nil
})

// joinAs tells the referee that a task with this role has opened.
func joinAs(role string) (*referee, error) {
	r, err := join()
	if err == nil {
		r.say(role, 0)
	}
	return r, err
}

func (r *referee) say(text string, number int64) {
	r.outbox <- text + " " + strconv.FormatInt(number, 10) + "\n"
}

func (r *referee) listen(in *bufio.Scanner) {
	for in.Scan() {
		name, text, _ := strings.Cut(in.Text(), " ")
		number, _ := strconv.ParseInt(text, 10, 64)
		switch name {
		case "at":
			r.at.Store(number)
			r.say(name, number)
		case "from":
			r.from.Store(number)
		default:
			r.until.Store(number)
			for spout := range r.spouts.Range {
				spout.(*core.Task).Wake()
			}
		}
	}
}

// speak leaves errors to the referee, which notices a missing answer.
func (r *referee) speak(out *bufio.Writer) {
	for line := range r.outbox {
		_, _ = out.WriteString(line)
		if len(r.outbox) == 0 {
			_ = out.Flush()
		}
	}
}
