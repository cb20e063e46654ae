package kafka

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"
)

const layoutInterval = 2 * time.Second

// A delivery holds the records of one fetch, or the error that says why no more will come. That error is io.EOF
// at the end of a bounded read.
type delivery struct {
	chunks []chunk
	err    error
}

// A reader fetches one task's partitions in the background.
//
//   - Each partition's chunks reach the spout in order, without gap or overlap,
//     except where on-loss allows a jump.
//   - There is one fetcher per leader. When the layout changes, all are stopped
//     before any cursor is touched, and new ones are started.
//   - No outage ends the reader. It reports the error and retries.
type reader struct {
	Address
	config *sarama.Config
	owns   func(partitionID) bool
	log    *slog.Logger
	report func(error)
	wake   func()

	// known holds every task's stored positions. Missing positions come from fallback, if that is set.
	known    positions
	fallback func([]partitionID) (positions, error)
	stops    map[partitionID]int64 // stops says where a bounded read ends, once that is decided.

	out        chan delivery
	refresh    chan struct{}
	layout     map[string]topicLayout
	original   map[string]int32 // See position.Original.
	all        map[partitionID]*cursor
	unfinished atomic.Int32
}

// owner returns the task that reads a partition. Partitions are assigned round-robin, so a new partition moves
// no other.
func (a Address) owner(id partitionID, tasks int) int {
	topic, found := slices.BinarySearch(a.topics, id.topic)
	if !found {
		return unknown
	}
	return (topic + int(id.index)) % tasks
}

// placeAll places every cursor, or returns the error that prevents it. Calling it is optional, but it must come
// before run.
func (r *reader) placeAll(cl *cluster) error {
	layout, err := cl.wholeLayout(r.topics)
	if err != nil {
		return err
	}
	if err := r.adopt(layout); err != nil {
		return err
	}
	for leader, cursors := range r.byLeader() {
		for _, c := range cursors {
			if leader == "" {
				return errNoLeader(c.id)
			}
			if c.placed {
				continue
			}
			if err := r.place(cl, leader, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func errNoLeader(id partitionID) error { return fmt.Errorf("%v: %w", id, sarama.ErrLeaderNotAvailable) }

// run follows the cluster's layout until ctx ends or a bounded read is complete.
func (r *reader) run(ctx context.Context, cl *cluster) {
	stop := r.startFetchers(ctx)
	defer func() { stop() }()
	for outage := false; !r.complete(); {
		layout, err := cl.layout(r.topics)
		if outage && err == nil {
			r.log.Info("kafka: the cluster answers again")
		}
		outage = err != nil
		if err == nil && !maps.EqualFunc(layout, r.layout, topicLayout.equal) {
			stop()
			err = r.adopt(layout)
			stop = r.startFetchers(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		r.reportProblems(layout, err)
		if r.complete() {
			break
		}
		select {
		case <-r.refresh:
		case <-time.After(layoutInterval):
		case <-ctx.Done():
			return
		}
	}
	r.send(ctx, delivery{err: io.EOF})
}

func (r *reader) complete() bool {
	whole := !slices.ContainsFunc(r.topics, func(topic string) bool { return len(r.layout[topic].leaders) == 0 })
	return r.bounded && whole && r.unfinished.Load() == 0
}

func (r *reader) reportProblems(layout map[string]topicLayout, err error) {
	if err != nil {
		r.report(err)
	}
	for name, topic := range layout {
		if topic.err != nil {
			r.report(topic.err)
		}
		for i, leader := range topic.leaders {
			if id := (partitionID{name, int32(i)}); leader == "" && r.owns(id) {
				r.report(errNoLeader(id))
			}
		}
	}
}

// refreshLayout asks run to read the layout again now.
func (r *reader) refreshLayout() {
	select {
	case r.refresh <- struct{}{}:
	default:
	}
}

// adopt makes sure that each of the task's partitions in layout has a cursor.
func (r *reader) adopt(layout map[string]topicLayout) error {
	var ids []partitionID
	for name, topic := range layout {
		for i := range topic.leaders {
			ids = append(ids, partitionID{name, int32(i)})
		}
	}
	unplaced := func(id partitionID) bool {
		_, known := r.known[id]
		return r.owns(id) && !known && r.all[id] == nil
	}
	if r.fallback != nil && slices.ContainsFunc(ids, unplaced) {
		more, err := r.fallback(ids)
		if err != nil {
			return err
		}
		r.known.fillFrom(more)
	}
	for name, topic := range layout {
		if _, ok := r.original[name]; !ok && topic.err == nil {
			r.original[name] = r.known.original(name, int32(len(topic.leaders)))
		}
	}
	for _, id := range slices.DeleteFunc(ids, func(id partitionID) bool { return !r.owns(id) }) {
		c := r.all[id]
		if c == nil {
			c = r.newCursor(id)
			r.all[id] = c
		}
		if live := layout[id.topic].id; live != c.liveID {
			c.liveID = live
			c.placed = false
		}
		c.retryAt = time.Time{}
	}
	r.layout = layout
	return nil
}

func (r *reader) newCursor(id partitionID) *cursor {
	c := &cursor{id: id, position: position{Offset: unknown}, stop: unknown, maxBytes: partitionBytes, backOff: newBackOff()}
	if p, ok := r.known[id]; ok {
		c.position = p
	}
	if stop, ok := r.stops[id]; ok {
		c.stop = stop
	} else if r.bounded && r.stops != nil {
		c.stop = 0 // The partition was added after the bounded read began.
	}
	c.Original = r.original[id.topic]
	return c
}

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, MaxInterval: 3 * time.Second, Multiplier: 2}
}

// byLeader groups the unfinished cursors by their leader. The key "" means no leader.
func (r *reader) byLeader() map[string][]*cursor {
	groups := map[string][]*cursor{}
	for id, c := range r.all {
		if leaders := r.layout[id.topic].leaders; int(id.index) < len(leaders) && !c.finished() {
			groups[leaders[id.index]] = append(groups[leaders[id.index]], c)
		}
	}
	return groups
}

func (r *reader) startFetchers(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	r.unfinished.Store(0)
	for leader, cursors := range r.byLeader() {
		r.unfinished.Add(int32(len(cursors)))
		if leader == "" {
			continue
		}
		f := &fetcher{reader: r, leader: leader, cursors: cursors, cluster: newCluster(ctx, r.config, []string{leader})}
		f.cluster.config.Net.ReadTimeout = dataTimeout
		running.Go(func() {
			defer f.cluster.close()
			f.run(ctx)
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *reader) send(ctx context.Context, d delivery) bool {
	select {
	case r.out <- d:
		r.wake()
		return true
	case <-ctx.Done():
		return false
	}
}
