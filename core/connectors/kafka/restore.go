package kafka

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/core"
)

// restore writes the restored checkpoint's records to Kafka, and chooses the task's outbox.
func (w *exactWriter) restore(p *publisher) error {
	finished, err := finishRestored(w.task, p)
	if err != nil {
		return err
	}
	index, _ := w.task.Index()
	prefix := p.address.groupOr(w.task.Topology(), w.task.Component()) + "-"
	own, reusable := finished[index]
	// After a rewind, the lost checkpoints may have given the next numbers to other pages.
	rewinds, _ := strconv.ParseBool(fmt.Sprint(w.task.Config(core.AllowRewind)))
	if !reusable || rewinds || own.Topic != w.topic || !strings.HasPrefix(own.ID, prefix) {
		own = outbox{Version: outboxVersion, ID: prefix + strings.ToLower(rand.Text()[:16]), Topic: w.topic}
	}
	err = p.cluster.atStart(p.ctx, func() error {
		if _, err := p.cluster.wholeLayout([]string{w.topic}); err != nil {
			return err
		}
		if err := p.attach(own); err != nil {
			return err
		}
		w.rules = p.producer.rules
		return p.commit(nil, max(p.marker, own.Written))
	})
	if err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	w.outbox = own
	w.committed = own.Written
	return nil
}

// finishRestored writes the restored outboxes to Kafka in full. It returns the outboxes that can take more pages.
func finishRestored(t *core.Task, p *publisher) (map[int]outbox, error) {
	outboxes, err := decodeOutboxes(t.Restored())
	if err != nil {
		return nil, core.Fatal(fmt.Errorf("kafka: %w", err))
	}
	for _, owner := range slices.Sorted(maps.Keys(outboxes)) {
		o := outboxes[owner]
		for err == nil && (p.producer == nil || p.producer.id != o.ID || len(o.pages) > 0) {
			err = p.cluster.atStart(p.ctx, func() (err error) {
				o, err = finishSome(t, p, o)
				return err
			})
		}
		if errors.Is(err, errNoMarker) {
			return nil, core.Fatal(fmt.Errorf("kafka: %w", err))
		}
		if err != nil {
			return nil, fmt.Errorf("kafka: %w", err)
		}
		// A marker past the end was written by a later run than this checkpoint's, as after a restore from a backup.
		outboxes[owner] = o
		if p.marker != o.end() {
			delete(outboxes, owner)
		}
	}
	return outboxes, nil
}

// finishSome commits at most one transaction of a restored outbox, and returns what is left.
func finishSome(t *core.Task, p *publisher, o outbox) (outbox, error) {
	if err := p.attach(o); err != nil {
		return o, err
	}
	o = o.after(p.marker)
	switch {
	case len(o.pages) == 0:
		return o, nil
	case p.marker >= o.Written:
		marker, err := p.publish(o)
		return o.after(marker), err
	case p.address.onDoubt == stopOnDoubt:
		return o, doubtError(o)
	}
	t.Logger().Error("kafka: a marker has expired or was deleted, so on-doubt decides about its records",
		"group", o.ID, "topic", o.Topic, "bytes", o.size(), "on-doubt", p.address.onDoubt)
	if p.address.onDoubt == skipOnDoubt {
		return o.after(o.end()), nil
	}
	return o, p.commit(nil, o.Written)
}
