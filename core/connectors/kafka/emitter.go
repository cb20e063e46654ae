package kafka

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"unsafe"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
)

const (
	// turnLength is how many records a partition emits in its turn. Taking turns keeps the partitions' event
	// times close.
	turnLength = 128
	// maxUnsettled limits a ledger, which keeps growing while its oldest record has no ack.
	maxUnsettled = 10_000_000
	// A tuple's id has its number in the ledger in the low numberBits bits. The bits above hold its partition's
	// slot, which counts from 1.
	numberBits = 48
)

// An emitter turns the reader's chunks into tuples, and knows how far each
// partition is processed.
type emitter struct {
	in         <-chan delivery
	out        *core.Out[Record]
	outHeaders *core.Out[RecordWithHeaders] // outHeaders replaces out if the option headers is set.
	tracked    bool                         // tracked is true if tuples are acked.
	tombstones bool

	partitions map[partitionID]*partition
	slots      []*partition
	lag        *lagMeter
	chunks     []chunk // chunks holds what is left of the current delivery.
	turn       int
	err        error // err, if set, ends the input.
}

type partition struct {
	position // The position is just after the last emitted record.
	slot     uint64
	ledger   ledger
	shown    *atomic.Int64 // shown is a copy of Offset for the lag meter.
}

func newEmitter(t *core.Task, r *reader) emitter {
	e := emitter{
		in: r.out, partitions: map[partitionID]*partition{},
		tracked: !t.ExactlyOnce(), tombstones: r.tombstones, lag: new(lagMeter),
	}
	if r.headers {
		e.outHeaders = core.Output[RecordWithHeaders](t, core.DefaultStream)
	} else {
		e.out = core.Output[Record](t, core.DefaultStream)
	}
	return e
}

func (e *emitter) partition(id partitionID) *partition {
	p := e.partitions[id]
	if p == nil {
		p = &partition{slot: uint64(len(e.slots) + 1), shown: e.lag.track(id)}
		e.partitions[id] = p
		e.slots = append(e.slots, p)
	}
	return p
}

// next gives one partition a turn. It returns nil only if it emitted, since the engine backs off when a call
// emits nothing.
func (e *emitter) next() error {
	for e.err == nil {
		if len(e.chunks) == 0 {
			select {
			case d := <-e.in:
				e.accept(d)
				continue
			default:
				return core.ErrIdle
			}
		}
		e.turn %= len(e.chunks)
		c := &e.chunks[e.turn]
		p := e.partition(c.id)
		if len(p.ledger.offsets) >= maxUnsettled {
			return core.ErrIdle // Wait for the next ack.
		}
		p.Epochs = c.after.Epochs // done leaves out the epochs that start after its offset.
		emitted := e.emitTurn(c, p)
		if len(c.batches) > 0 {
			e.turn++
		} else {
			p.position = c.after
			last := len(e.chunks) - 1
			e.chunks[e.turn] = e.chunks[last]
			e.chunks[last] = chunk{}
			e.chunks = e.chunks[:last]
		}
		p.shown.Store(p.Offset)
		if emitted {
			return nil
		}
	}
	return e.err
}

func (e *emitter) accept(d delivery) {
	e.chunks = d.chunks
	e.turn = 0
	e.err = d.err
	if d.err != nil && !errors.Is(d.err, io.EOF) {
		e.err = fmt.Errorf("kafka: %w", d.err)
	}
	for _, c := range d.chunks {
		if len(c.batches) > 0 {
			continue
		}
		// The position moves at once, so that no checkpoint finds a new partition with no position.
		p := e.partition(c.id)
		if c.after.TopicID != p.TopicID {
			p.ledger.forget() // The ledger's offsets belong to another log.
		} else if c.after.Offset < p.Offset {
			p.ledger.forgetFrom(c.after.Offset) // The log was truncated, and these offsets now belong to new records.
		}
		p.position = c.after
		p.shown.Store(p.Offset)
	}
}

func (e *emitter) emitTurn(c *chunk, p *partition) (emitted bool) {
	for left := turnLength; left > 0 && len(c.batches) > 0; {
		batch := c.batches[0]
		n := min(left, len(batch.Records))
		for _, record := range batch.Records[:n] {
			offset := batch.FirstOffset + record.OffsetDelta
			if record.Value != nil || e.tombstones {
				e.emit(c.id, p, offset, batch, record)
				emitted = true
			}
			p.Offset = offset + 1
		}
		left = left - n
		batch.Records = batch.Records[n:]
		if len(batch.Records) == 0 {
			c.batches = c.batches[1:]
		}
	}
	return emitted
}

func (e *emitter) emit(id partitionID, p *partition, offset int64, batch *sarama.RecordBatch, record *sarama.Record) {
	r := Record{
		Topic: id.topic, Partition: int(id.index), Offset: offset, Time: batch.MaxTimestamp,
		Key: asString(record.Key), Value: asString(record.Value), Tombstone: record.Value == nil,
	}
	if !batch.LogAppendTime {
		r.Time = batch.FirstTimestamp.Add(record.TimestampDelta)
	}
	var tupleID uint64 // An id of 0 means that the tuple is not tracked.
	if e.tracked {
		tupleID = p.slot<<numberBits | p.ledger.add(offset)
	}
	switch {
	case e.outHeaders != nil:
		e.outHeaders.EmitID(RecordWithHeaders{r, headersOf(record)}, tupleID)
	case e.tracked:
		e.out.EmitID(r, tupleID)
	default:
		e.out.Emit(r)
	}
}

// asString converts without a copy. That is safe, since sarama never reuses the memory that it decoded records from.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (e *emitter) ack(id uint64) {
	e.slots[id>>numberBits-1].ledger.ack(id & (1<<numberBits - 1))
}

// done returns the positions before which every record is processed. Under at least once, that means acked.
// Under exactly once, it means emitted before the next barrier.
func (e *emitter) done() positions {
	done := make(positions, len(e.partitions))
	for id, p := range e.partitions {
		done[id] = p.rewound(p.ledger.done(p.Offset))
	}
	return done
}
