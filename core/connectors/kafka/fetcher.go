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
	fetchVersion   = 12          // This is the first version that checks leader epochs. Older brokers get an older one.
	fetchWait      = time.Second // fetchWait is how long a broker holds a fetch that finds nothing.
	partitionBytes = 1 << 20
	fetchBytes     = 8 << 20
	// A fetch identifies topics by name, not by id. So records are passed on only if the topic's id was
	// confirmed within idMaxAge, which is too short to delete, create and refill a topic.
	idMaxAge = 100 * time.Millisecond
)

// A chunk is one partition's share of a fetch. The first chunk after a cursor is placed has no records. It only
// announces the position.
type chunk struct {
	id      partitionID
	batches []*sarama.RecordBatch // No batch is empty.
	after   position              // after is the partition's position once the batches are processed.
}

// A fetcher reads the task's partitions that one broker leads. A partition that fails backs off alone, while
// the others continue.
type fetcher struct {
	*reader
	cluster   *cluster
	leader    string
	cursors   []*cursor
	confirmed time.Time // confirmed is when the topics' ids were last checked.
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
		f.send(ctx, delivery{err: err}) // A wait would keep a finite run from ever ending.
	}
	f.report(err)
	now := time.Now()
	for _, c := range cursors {
		c.retryAt = now.Add(c.backOff.NextBackOff())
	}
	f.refreshLayout()
}

func (f *fetcher) fetch(ctx context.Context, due []*cursor) (chunks []chunk, err error) {
	request := &sarama.FetchRequest{
		Version: fetchVersion, SessionEpoch: -1, Isolation: sarama.ReadCommitted,
		MinBytes: 1, MaxBytes: fetchBytes, MaxWaitTime: int32(fetchWait.Milliseconds()),
	}
	for _, c := range due {
		if !c.announced {
			chunks = append(chunks, chunk{id: c.id, after: c.position})
		}
		addFetch(request, c.id, c.position, c.maxBytes)
	}
	if len(chunks) > 0 {
		return chunks, nil
	}
	answer, err := call(f.cluster, f.leader, (*sarama.Broker).Fetch, request)
	if err != nil {
		return nil, err
	}
	if answer.ErrorCode != 0 {
		return nil, fmt.Errorf("broker %s: %w", f.leader, sarama.KError(answer.ErrorCode))
	}
	for _, c := range due {
		block := answer.GetBlock(c.id.topic, c.id.index)
		switch {
		case block == nil: // The fetch was throttled, and sarama delays the next request.
		case block.Err == sarama.ErrOffsetOutOfRange, diverges(block):
			// Placing the cursor again reports what is lost.
			c.placed = false
			c.retryAt = time.Now().Add(c.backOff.NextBackOff())
			f.refreshLayout()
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

// read turns a block into a chunk. It does not move the cursor, which moves only when the spout has the chunk.
func (c *cursor) read(block *sarama.FetchResponseBlock) chunk {
	ch := chunk{id: c.id, after: c.position}
	ch.batches, ch.after.Offset = committedRecords(block, c.Offset, c.stop)
	ch.after.Epochs.addFetched(block, c.Offset, ch.after.Offset)
	if ch.after.Offset == c.Offset && (block.Partial || len(block.RecordsSet) > 0) {
		c.maxBytes = min(2*c.maxBytes, fetchBytes) // The next batch did not fit.
	}
	c.backOff.Reset()
	return ch
}

// confirm drops the chunks that may come from a recreated topic.
func (f *fetcher) confirm(chunks []chunk) ([]chunk, error) {
	if len(chunks) == 0 || time.Since(f.confirmed) < idMaxAge {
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
			c.retryAt = asked.Add(c.backOff.NextBackOff())
			f.confirmed = time.Time{}
			f.refreshLayout()
		}
	}
	return slices.DeleteFunc(chunks, func(ch chunk) bool { return replaced(ch.id, ch.after) }), nil
}

func (f *fetcher) deliver(ctx context.Context, chunks []chunk) {
	sent := slices.Clone(chunks) // The spout modifies its copy.
	if !f.send(ctx, delivery{chunks: sent}) {
		return
	}
	for _, ch := range chunks {
		c := f.all[ch.id]
		c.position = ch.after
		c.announced = true
		if c.finished() && f.unfinished.Add(-1) == 0 {
			f.refreshLayout()
		}
	}
}
