//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/internal/nexmark"
)

// nexmarkReports collects what a Nexmark job tells the referee. The job uses the referee's link in this way:
//
//	to a worker    until N                                   sources may emit that many events of each partition
//	               at N                                      Gust takes a checkpoint, once its sources have emitted N
//	from a worker  reached,PARTITION N                       a source has emitted N events, and waits
//	               position,CHECKPOINT,PARTITION N           a complete checkpoint covers at least N events
//	               checksum,CHECKPOINT,TASK,TASKS,ROWS SUM   one sink's part of a complete checkpoint
//	               fresh,TASK MILLISECOND                    a sink has a result of the events that follow a kill
//	               closed PARTITION                          a source has ended, as it does in a rollback
type nexmarkReports struct {
	reached     [nexmark.Partitions]int64
	checkpoints map[int64]*reportedCheckpoint
	// fresh has the tasks that have reported a fresh result.
	fresh  map[int64]bool
	closed bool
}

type reportedCheckpoint struct {
	positions [nexmark.Partitions]int64
	sinks     int
	parts     map[int64]nexmark.Checksum
}

func newNexmarkReports() *nexmarkReports {
	return &nexmarkReports{checkpoints: map[int64]*reportedCheckpoint{}, fresh: map[int64]bool{}}
}

func (r *nexmarkReports) add(m message) error {
	kind, rest, _ := strings.Cut(m.text, ",")
	var n []int64
	for digits := range strings.FieldsSeq(strings.ReplaceAll(rest, ",", " ")) {
		number, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return fmt.Errorf("the job reported %q: %w", m.text, err)
		}
		n = append(n, number)
	}
	isPartition := func(number int64) bool { return 0 <= number && number < nexmark.Partitions }
	switch {
	case kind == "reached" && len(n) == 1 && isPartition(n[0]):
		r.reached[n[0]] = m.number
	case kind == "position" && len(n) == 2 && isPartition(n[1]):
		r.checkpoint(n[0]).positions[n[1]] = m.number
	case kind == "checksum" && len(n) == 4:
		c := r.checkpoint(n[0])
		c.sinks, c.parts[n[1]] = int(n[2]), nexmark.Checksum{Rows: n[3], Sum: m.number}
	case kind == "fresh" && len(n) == 1:
		r.fresh[n[0]] = true
	case kind == "closed":
		r.closed = true
	case kind != "at":
		return fmt.Errorf("the job reported %q, which has no meaning", m.text)
	}
	return nil
}

func (r *nexmarkReports) checkpoint(number int64) *reportedCheckpoint {
	if r.checkpoints[number] == nil {
		r.checkpoints[number] = &reportedCheckpoint{parts: map[int64]nexmark.Checksum{}}
	}
	return r.checkpoints[number]
}

func allAre(positions [nexmark.Partitions]int64, events int64) bool {
	return positions == [...]int64{events, events}
}

// covering returns the checksum of a checkpoint that covers that many events of each partition, once all its sinks have reported.
func (r *nexmarkReports) covering(events int64) (sum nexmark.Checksum, found bool) {
	for _, c := range r.checkpoints {
		if allAre(c.positions, events) && c.sinks > 0 && len(c.parts) == c.sinks {
			for _, part := range c.parts {
				sum.Rows += part.Rows
				sum.Sum += part.Sum
			}
			return sum, true
		}
	}
	return sum, false
}
