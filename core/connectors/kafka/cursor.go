package kafka

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"
)

const (
	unknown   = -1
	unbounded = math.MaxInt64
)

// A cursor is how far a partition has been fetched. It belongs to the fetcher
// of the partition's leader, and to the reader while no fetcher runs.
type cursor struct {
	id        partitionID
	position         // Offset is unknown until the cursor is first placed.
	liveID    string // liveID is the topic's id in the latest layout.
	placed    bool   // placed is true once the position has been checked against the leader's log.
	stop      int64  // stop is where a bounded read ends. It is unknown until the cursor is first placed.
	announced bool   // announced is true once the spout knows this position.

	maxBytes int32
	backOff  *backoff.ExponentialBackOff
	retryAt  time.Time
}

func (c *cursor) finished() bool { return c.placed && c.announced && c.Offset >= c.stop }

// A lossError says that records which should have been read are gone.
type lossError struct{ what string }

func (e *lossError) Error() string {
	return e.what + "; to go on without them, add on-loss=earliest or on-loss=latest to the address"
}

// bounds are a partition's first offset, last stable offset and high watermark, and its leader's epoch.
type bounds struct {
	first, stable, high int64
	epoch               int32
}

// verify checks the cursor against the leader's log. It returns the earliest position that skips no remaining
// record, and a lossError if records are gone.
func (c *cursor) verify(cl *cluster, leader string, b bounds) (position, *lossError, error) {
	oldest := c.at(b.first)
	lost := func(format string, args ...any) *lossError {
		return &lossError{c.id.String() + ": " + fmt.Sprintf(format, args...)}
	}
	if c.TopicID != c.liveID && c.TopicID != "" && c.liveID != "" {
		return oldest, lost("the topic was recreated, or this is another cluster (id %s, was %s), so any records from offset %d of the old one are lost",
			c.liveID, c.TopicID, c.Offset), nil
	}
	if c.Offset < b.first {
		return oldest, lost("offsets %d to %d were deleted, by retention or by hand, before they were read", c.Offset, b.first-1), nil
	}
	common, err := cl.commonPosition(leader, c.id, c.position, b.first)
	unknownEpoch := errors.Is(err, errUnknownEpoch)
	switch {
	case err != nil && !unknownEpoch:
		return common, nil, err
	case common.Offset < c.Offset:
		loss := lost("the log was cut back to offset %d, as by an unclean election, so the records that had offsets %[1]d to %d are lost, and new ones take their place",
			common.Offset, c.Offset-1)
		if common.Offset < b.first {
			return oldest, loss, nil
		}
		return common, loss, nil
	case c.Offset > b.high:
		return oldest, lost("the log was cut back to offset %d, so records up to %d are lost", b.high, c.Offset-1), nil
	case unknownEpoch:
		return oldest, lost("the leader does not know epoch %d, in which the records before offset %d were read, so this is not the same log", c.Epochs.last(), c.Offset), nil
	}
	return common, nil, nil
}

// at returns the position after a jump to an offset, whose epoch is not known.
func (p position) at(offset int64) position {
	p.Offset, p.Epochs = offset, epochHistory{}
	return p
}

// pinEpoch ties a position with no epoch to the leader's current log, so that a truncation is detected even if
// it comes before the next record is read.
func (c *cursor) pinEpoch(cl *cluster, leader string, b bounds) error {
	if c.Epochs.last() != unknown || c.Offset == b.first {
		return nil
	}
	pinned := c.position
	pinned.Epochs.add(b.epoch, c.Offset)
	common, err := cl.commonPosition(leader, c.id, pinned, b.first)
	if errors.Is(err, errUnknownEpoch) { // A topic in an old message format keeps no epochs.
		return nil
	}
	if err == nil && common == pinned {
		c.position = pinned
	}
	return err
}

// place gives a new cursor its offset, or checks that an old cursor's offset still exists.
func (r *reader) place(cl *cluster, leader string, c *cursor) error {
	b, err := cl.bounds(leader, c.id)
	if err != nil {
		return err
	}
	if c.Offset == unknown {
		offset, err := r.startOffset(cl, leader, c, b)
		if err != nil {
			return err
		}
		c.Offset = offset
	} else if err := r.resume(cl, leader, c, b); err != nil {
		return err
	}
	c.TopicID = c.liveID
	if err := c.pinEpoch(cl, leader, b); err != nil {
		return err
	}
	if !r.bounded {
		c.stop = unbounded
	} else if c.stop == unknown {
		c.stop = b.stable
	}
	c.placed, c.announced = true, false
	return nil
}

// resume checks an old cursor, and moves it past a loss if on-loss allows that.
func (r *reader) resume(cl *cluster, leader string, c *cursor, b bounds) error {
	next, loss, err := c.verify(cl, leader, b)
	switch {
	case err != nil:
		return err
	case loss == nil:
		c.position = next
		return nil
	case r.onLoss == waitForChoice:
		return loss
	case r.onLoss == sarama.OffsetNewest:
		next = c.at(b.stable)
	}
	c.position = next
	c.stop = unknown // The old value may be an offset of the old log.
	r.report(fmt.Errorf("%s; going on from offset %d, as on-loss allows", loss.what, c.Offset))
	return nil
}

func (r *reader) startOffset(cl *cluster, leader string, c *cursor, b bounds) (int64, error) {
	switch {
	case r.start == sarama.OffsetOldest, r.start == sarama.OffsetNewest && c.id.index >= c.Original:
		return b.first, nil
	case r.start == sarama.OffsetNewest:
		return b.stable, nil
	}
	offset, err := cl.offset(leader, c.id, r.start, sarama.ReadCommitted)
	if offset == unknown {
		// Nothing is that recent. The bounds were read first, so no record is skipped.
		offset = b.stable
	}
	return offset, err
}

func (c *cluster) bounds(leader string, id partitionID) (b bounds, err error) {
	if b.first, err = c.offset(leader, id, sarama.OffsetOldest, sarama.ReadUncommitted); err != nil {
		return b, err
	}
	if b.stable, err = c.offset(leader, id, sarama.OffsetNewest, sarama.ReadCommitted); err != nil {
		return b, err
	}
	b.high, b.epoch, err = c.offsetAndEpoch(leader, id, sarama.OffsetNewest, sarama.ReadUncommitted)
	return b, err
}
