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
	// Partitions take turns of so many records, which keeps their event times close.
	turnLength = 128
	// maxUnsettled bounds a ledger, which one record without an ack keeps growing.
	maxUnsettled = 10_000_000
	// A tuple's id is its partition's slot, from 1, above its number in the ledger.
	numberBits = 48
)

// An emitter turns the reader's chunks into tuples, and knows how far each
// partition is processed.
type emitter struct {
	in         <-chan delivery
	out        *core.Out[Record]
	outHeaders *core.Out[RecordWithHeaders] // in place of out, with the option headers
	tracked    bool                         // tuples are acked
	tombstones bool

	partitions map[partitionID]*partition
	slots      []*partition
	lag        *lagMeter
	chunks     []chunk // of the delivery at hand
	turn       int
	err        error // ends the input
}

type partition struct {
	position // just after what has been emitted
	slot     uint64
	ledger   ledger
	shown    *atomic.Int64 // Offset, for the lag meter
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
		e.partitions[id], e.slots = p, append(e.slots, p)
	}
	return p
}

// next gives one partition a turn. It returns nil only if it emitted, since the
// engine takes anything else for a reason to slow down.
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
			return core.ErrIdle // until the next ack
		}
		p.Epochs = c.after.Epochs // done leaves out those that lie ahead
		emitted := e.emitTurn(c, p)
		if len(c.batches) > 0 {
			e.turn++
		} else {
			p.position = c.after
			last := len(e.chunks) - 1
			e.chunks[e.turn], e.chunks[last], e.chunks = e.chunks[last], chunk{}, e.chunks[:last]
		}
		p.shown.Store(p.Offset)
		if emitted {
			return nil
		}
	}
	return e.err
}

func (e *emitter) accept(d delivery) {
	e.chunks, e.turn, e.err = d.chunks, 0, d.err
	if d.err != nil && !errors.Is(d.err, io.EOF) {
		e.err = fmt.Errorf("kafka: %w", d.err)
	}
	for _, c := range d.chunks {
		if len(c.batches) > 0 {
			continue
		}
		// The position moves at once, lest a checkpoint find a new partition without one.
		p := e.partition(c.id)
		if c.after.TopicID != p.TopicID {
			p.ledger.forget() // its offsets are those of another log
		} else if c.after.Offset < p.Offset {
			p.ledger.forgetFrom(c.after.Offset) // the log was cut, and these offsets belong to new records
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
		left, batch.Records = left-n, batch.Records[n:]
		if len(batch.Records) == 0 {
			c.batches = c.batches[1:]
		}
	}
	return emitted
}

func (e *emitter) emit(id partitionID, p *partition, offset int64, batch *sarama.RecordBatch, record *sarama.Record) {
	r := Record{
		Topic: id.topic, Partition: int(id.index), Offset: offset, Time: batch.MaxTimestamp,
		Key: share(record.Key), Value: share(record.Value), Tombstone: record.Value == nil,
	}
	if !batch.LogAppendTime {
		r.Time = batch.FirstTimestamp.Add(record.TimestampDelta)
	}
	var tupleID uint64 // 0 is none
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

// share saves a copy: sarama never reuses the memory that it decoded records from.
func share(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (e *emitter) ack(id uint64) {
	e.slots[id>>numberBits-1].ledger.ack(id & (1<<numberBits - 1))
}

// done returns the positions before which every record is processed: acked, or
// under exactly once ahead of the next barrier.
func (e *emitter) done() positions {
	done := make(positions, len(e.partitions))
	for id, p := range e.partitions {
		done[id] = p.rewound(p.ledger.done(p.Offset))
	}
	return done
}
