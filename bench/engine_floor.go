package main

import (
	"math/rand/v2"
	"sync"
	"time"
)

// The floor of the pipeline: three goroutines that trade recycled batches of 256
// over channels, with the same fields in each tuple, and do nothing else.

const (
	bareBatch = 256
	bareQueue = 16
)

type bareTuple struct {
	value      event
	root, edge uint64
}

type bareAck struct{ root, edges uint64 }

// A bareLink is a channel of full batches, and a channel that returns the empty ones.
type bareLink[T any] struct{ full, empty chan []T }

func newBareLink[T any](batches int) bareLink[T] {
	l := bareLink[T]{make(chan []T, batches), make(chan []T, batches)}
	for range batches {
		l.empty <- make([]T, 0, bareBatch)
	}
	return l
}

func barePipeline(tuples int64, tracked bool) (float64, error) {
	first, second := newBareLink[bareTuple](bareQueue), newBareLink[bareTuple](bareQueue)
	acks := newBareLink[bareAck](8 * bareQueue) // That is more than can be in flight, so it never blocks.
	var sum int64
	var stages sync.WaitGroup
	began := time.Now()
	stages.Go(func() { bareSpout(tuples, tracked, first, acks) })
	stages.Go(func() { bareRelay(tracked, first, second, acks) })
	stages.Go(func() { sum = bareSink(tracked, second, acks) })
	stages.Wait()
	return float64(time.Since(began)) / float64(tuples), checkSum(sum, tuples)
}

func bareSpout(tuples int64, tracked bool, out bareLink[bareTuple], acks bareLink[bareAck]) {
	// Roots are numbered in order, and fewer than 65,536 are ever open, so a ring buffer is enough.
	trees, open := make([]uint64, 1<<16), 0
	settle := func(batch []bareAck) {
		for _, a := range batch {
			sum := &trees[uint16(a.root)]
			*sum ^= a.edges
			if *sum == 0 {
				open--
			}
		}
		acks.empty <- batch[:0]
	}
	for n := int64(0); n < tuples; {
		batch := <-out.empty
		for ; n < tuples && len(batch) < bareBatch; n++ {
			t := bareTuple{value: event{"key", n}}
			if tracked {
				t.root, t.edge = uint64(n), rand.Uint64()
				trees[uint16(t.root)] = t.edge
				open++
			}
			batch = append(batch, t)
		}
		out.full <- batch
		for len(acks.full) > 0 {
			settle(<-acks.full)
		}
	}
	close(out.full)
	for open > 0 {
		settle(<-acks.full)
	}
}

func bareRelay(tracked bool, in, out bareLink[bareTuple], acks bareLink[bareAck]) {
	defer close(out.full)
	for batch := range in.full {
		next := <-out.empty
		var acked []bareAck
		if tracked {
			acked = <-acks.empty
		}
		for _, t := range batch {
			if tracked {
				child := rand.Uint64()
				acked, t.edge = append(acked, bareAck{t.root, t.edge ^ child}), child
			}
			next = append(next, t)
		}
		in.empty <- batch[:0]
		out.full <- next
		if tracked {
			acks.full <- acked
		}
	}
}

func bareSink(tracked bool, in bareLink[bareTuple], acks bareLink[bareAck]) (sum int64) {
	for batch := range in.full {
		var acked []bareAck
		if tracked {
			acked = <-acks.empty
		}
		for _, t := range batch {
			sum += t.value.N
			if tracked {
				acked = append(acked, bareAck{t.root, t.edge})
			}
		}
		in.empty <- batch[:0]
		if tracked {
			acks.full <- acked
		}
	}
	return sum
}
