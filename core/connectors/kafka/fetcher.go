package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

const (
	fetchVersion   = 12          // the first that checks leader epochs; older brokers get an older one
	fetchWait      = time.Second // how long a broker holds a fetch that finds nothing
	partitionBytes = 1 << 20
	fetchBytes     = 8 << 20
	// A fetch names topics, not their ids. So records are passed on only if the id was
	// confirmed within idTrust: too short to delete, create and refill a topic.
	idTrust = 100 * time.Millisecond
)

// A chunk is one partition's share of a fetch. The first after a cursor is
// placed has no records: it only tells the position.
type chunk struct {
	id      partitionID
	batches []*sarama.RecordBatch // none is empty
	after   position              // where the partition stands once they are processed
}

// A fetcher reads the task's partitions that one broker leads. A partition
// that fails backs off alone, while the others go on.
type fetcher struct {
	*reader
	cluster   *cluster
	leader    string
	cursors   []*cursor
	confirmed time.Time // when the topics' ids were last checked
}

func (f *fetcher) run(ctx context.Context) {
	for ctx.Err() == nil {
		f.cursors = slices.DeleteFunc(f.cursors, (*cursor).finished)
		if len(f.cursors) == 0 {
			return
		}
		due := f.due(ctx)
		if len(due) == 0 {
			first := slices.MinFunc(f.cursors, func(a, b *cursor) int { return a.retryAt.Compare(b.retryAt) })
			sleep(ctx, time.Until(first.retryAt))
			continue
		}
		chunks, err := f.fetch(ctx, due)
		if err != nil {
			f.fail(ctx, err, due...)
		} else if len(chunks) > 0 {
			f.deliver(ctx, chunks)
		}
	}
}

// due returns the cursors that are placed and not backing off.
func (f *fetcher) due(ctx context.Context) (due []*cursor) {
	now := time.Now()
	for _, c := range f.cursors {
		if c.retryAt.After(now) {
			continue
		}
		if !c.placed {
			err := f.place(f.cluster, f.leader, c)
			if _, silent := errors.AsType[*brokerError](err); silent {
				f.fail(ctx, err, f.cursors...)
				return nil
			} else if err != nil {
				f.fail(ctx, err, c)
				continue
			}
		}
		due = append(due, c)
	}
	return due
}

func (f *fetcher) fail(ctx context.Context, err error, cursors ...*cursor) {
	if ctx.Err() != nil {
		return
	}
	if _, lost := errors.AsType[*lossError](err); lost && f.bounded {
		f.send(ctx, delivery{err: err}) // waiting would keep a finite run from ever ending
	}
	f.report(err)
	now := time.Now()
	for _, c := range cursors {
		c.retryAt = now.Add(c.backOff.NextBackOff())
	}
	f.resurvey()
}

func (f *fetcher) fetch(ctx context.Context, due []*cursor) (chunks []chunk, err error) {
	request := &sarama.FetchRequest{
		Version: fetchVersion, SessionEpoch: -1, Isolation: sarama.ReadCommitted,
		MinBytes: 1, MaxBytes: fetchBytes, MaxWaitTime: int32(fetchWait.Milliseconds()),
	}
	for _, c := range due {
		if !c.told {
			chunks = append(chunks, chunk{id: c.id, after: c.position})
		}
		addFetch(request, c.id, c.position, c.maxBytes)
	}
	if len(chunks) > 0 {
		return chunks, nil
	}
	answer, err := ask(f.cluster, f.leader, (*sarama.Broker).Fetch, request)
	if err != nil {
		return nil, err
	}
	if answer.ErrorCode != 0 {
		return nil, fmt.Errorf("broker %s: %w", f.leader, sarama.KError(answer.ErrorCode))
	}
	for _, c := range due {
		block := answer.GetBlock(c.id.topic, c.id.index)
		switch {
		case block == nil: // throttled; sarama delays the next request
		case block.Err == sarama.ErrOffsetOutOfRange, diverges(block):
			c.placed, c.retryAt = false, time.Now().Add(c.backOff.NextBackOff()) // placing names what is lost
			f.resurvey()
		case block.Err != sarama.ErrNoError:
			f.fail(ctx, fmt.Errorf("%v: %w", c.id, block.Err), c)
		default:
			if ch := c.read(block); ch.after != c.position {
				chunks = append(chunks, ch)
			}
		}
	}
	return f.confirm(chunks)
}

// read leaves the cursor where it is: it moves once the spout has the chunk.
func (c *cursor) read(block *sarama.FetchResponseBlock) chunk {
	ch := chunk{id: c.id, after: c.position}
	ch.batches, ch.after.Offset = committedRecords(block, c.Offset, c.stop)
	ch.after.Epochs.addFetched(block, c.Offset, ch.after.Offset)
	if ch.after.Offset == c.Offset && (block.Partial || len(block.RecordsSet) > 0) {
		c.maxBytes = min(2*c.maxBytes, fetchBytes) // the next batch did not fit
	}
	c.backOff.Reset()
	return ch
}

// confirm drops the chunks that may stem from a recreated topic.
func (f *fetcher) confirm(chunks []chunk) ([]chunk, error) {
	if len(chunks) == 0 || time.Since(f.confirmed) < idTrust {
		return chunks, nil
	}
	asked := time.Now()
	layout, err := f.cluster.layout(f.topics)
	if err != nil {
		return nil, err
	}
	f.confirmed = asked
	replaced := func(id partitionID, p position) bool { return layout[id.topic].id != p.TopicID }
	for _, c := range f.cursors {
		if c.placed && replaced(c.id, c.position) {
			c.retryAt, f.confirmed = asked.Add(c.backOff.NextBackOff()), time.Time{}
			f.resurvey()
		}
	}
	return slices.DeleteFunc(chunks, func(ch chunk) bool { return replaced(ch.id, ch.after) }), nil
}

func (f *fetcher) deliver(ctx context.Context, chunks []chunk) {
	sent := slices.Clone(chunks) // the spout consumes its copy
	if !f.send(ctx, delivery{chunks: sent}) {
		return
	}
	for _, ch := range chunks {
		c := f.all[ch.id]
		c.position, c.told = ch.after, true
		if c.finished() && f.unfinished.Add(-1) == 0 {
			f.resurvey()
		}
	}
}
