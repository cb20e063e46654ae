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

// A referee is this process's connection to the race's referee. ../referee.go describes the protocol.
type referee struct {
	until, at atomic.Int64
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

func (r *referee) say(text string, number int64) {
	r.outbox <- text + " " + strconv.FormatInt(number, 10) + "\n"
}

func (r *referee) listen(in *bufio.Scanner) {
	for in.Scan() {
		name, text, _ := strings.Cut(in.Text(), " ")
		number, _ := strconv.ParseInt(text, 10, 64)
		if name == "at" {
			r.at.Store(number)
			r.say(name, number)
			continue
		}
		r.until.Store(number)
		for spout := range r.spouts.Range {
			spout.(*core.Task).Wake()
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
