package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// pagesPerTransaction keeps a transaction short, so that it does not expire behind a backlog.
const pagesPerTransaction = 16

var errNoMarker = errors.New("its marker has expired or was deleted")

// A publisher moves the committed pages of outboxes to Kafka, each page once.
// It belongs to one goroutine at a time.
type publisher struct {
	address Address
	ctx     context.Context
	cluster *cluster

	producer   *producer // producer is nil until the first fence, and after an error.
	marker     int64     // marker is the value that the producer has last read or committed.
	lastFailed bool      // lastFailed is true if the last transaction failed. The next one is then small.
}

func newPublisher(ctx context.Context, a Address, base *sarama.Config) *publisher {
	a.transactionTimeout = cmp.Or(a.transactionTimeout, time.Minute)
	config := *base
	config.Net.ReadTimeout = dataTimeout
	return &publisher{address: a, ctx: ctx, cluster: newCluster(ctx, &config, a.brokers)}
}

// attach makes sure that the publisher holds the outbox's newest epoch, and knows its marker.
func (p *publisher) attach(o outbox) error {
	if p.producer != nil && p.producer.id == o.ID {
		return nil
	}
	p.producer = nil
	next := &producer{ctx: p.ctx, cluster: p.cluster, id: o.ID, topic: o.Topic, compression: p.address.compression}
	err := next.fence(p.address.transactionTimeout)
	if err != nil {
		return fmt.Errorf("transactional id %s: %w", o.ID, err)
	}
	if p.marker, err = next.marker(); err != nil {
		return err
	}
	// A topic that is gone has no marker either, and the missing marker is the error to report.
	if next.rules, err = p.cluster.rules(o.Topic); err != nil && !errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return err
	}
	p.producer = next
	return nil
}

// publish commits one transaction, with the outbox's first pages that are not yet in Kafka, and returns the
// marker. With no such page it commits the marker again, which renews it.
func (p *publisher) publish(o outbox) (marker int64, err error) {
	if err := p.attach(o); err != nil {
		return 0, err
	}
	if p.marker < o.Written {
		return 0, errNoMarker
	}
	limit := int64(pagesPerTransaction)
	if p.lastFailed {
		limit = 1
	}
	pages := o.after(p.marker).upTo(p.marker + limit).pages
	err = p.commit(pages, p.marker+int64(len(pages)))
	return p.marker, err
}

// commit writes the pages and the marker in one transaction. The publisher must be attached.
func (p *publisher) commit(pages []page, marker int64) error {
	began, id := time.Now(), p.producer.id
	err := p.producer.commit(pages, marker)
	p.lastFailed = err != nil
	if err == nil {
		p.marker = marker
		return nil
	}
	p.producer = nil
	fenced := errors.Is(err, sarama.ErrProducerFenced) || errors.Is(err, sarama.ErrInvalidProducerEpoch) || errors.Is(err, sarama.ErrInvalidTxnState)
	switch timeout := p.address.transactionTimeout; {
	case fenced && time.Since(began) >= timeout:
		return fmt.Errorf("a transaction of %s expired after %v: %w", id, timeout, err)
	case fenced:
		return fmt.Errorf("a transaction of %s expired, or another process took its id: %w", id, err)
	case refused(err):
		return fmt.Errorf("the topic refuses a record that is already in a checkpoint; change its max.message.bytes or cleanup.policy so that it accepts the record: %w", err)
	}
	return fmt.Errorf("a transaction of %s failed: %w", id, err)
}

// doubtError explains errNoMarker to the user, for an outbox that has pages.
func doubtError(o outbox) error {
	count := 0
	for _, p := range o.pages {
		records, _ := p.records() // The count is only for the message.
		count += len(records)
	}
	return fmt.Errorf("cannot tell whether topic %s has the last %d records of group %s, since %w; "+
		"add on-doubt=resend to the address to write them and risk duplicates, or on-doubt=skip to risk their loss", o.Topic, count, o.ID, errNoMarker)
}
