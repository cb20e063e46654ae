package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
)

// A Record is what the spout emits.
type Record struct {
	Topic      string
	Partition  int
	Offset     int64
	Time       time.Time // Time is the timestamp that the producer or the broker set.
	Key, Value string    // Key and Value may hold any bytes. Each is empty if it is absent.
	Tombstone  bool      // Tombstone is true if the value is absent. See the option tombstones.
}

// A RecordWithHeaders is what the spout emits if its address has the option headers.
type RecordWithHeaders struct {
	Record `gust:",inline"`
	// Headers has the last value of each name. A value may hold any bytes. An absent value is empty.
	Headers map[string]string
}

// Spout returns a spout that emits the committed records of the address's topics, each as a [Record]. It keeps
// the order within each partition, and supports both at least once and exactly once.
func Spout(a Address) core.SpoutSpec {
	var firstOpens sync.Map // firstOpens maps a task's id to its *firstOpen.
	stream := core.StreamOf[Record](core.DefaultStream)
	if a.headers {
		stream = core.StreamOf[RecordWithHeaders](core.DefaultStream)
	}
	return core.SpoutSpec{
		Streams: []core.Stream{stream},
		Open: func(t *core.Task) (core.Spout, error) {
			if !t.Reopened() {
				firstOpens.Delete(t.ID())
			}
			b, _ := firstOpens.LoadOrStore(t.ID(), new(firstOpen))
			s, err := openSpout(a, t, b.(*firstOpen))
			if err != nil {
				return core.Spout{}, core.Fatal(fmt.Errorf("kafka: %w", err))
			}
			return core.Spout{Next: s.next, Ack: s.ack, Save: s.save, Committed: s.committed, Close: s.close}, nil
		},
	}
}

// A firstOpen holds the offsets that a task's first Open chose. It outlives rollbacks, which must not move
// "latest" or the end of a bounded read.
type firstOpen struct {
	starts positions
	stops  map[partitionID]int64
}

const (
	commitInterval = time.Second     // commitInterval applies under at least once.
	lastCommitWait = 3 * time.Second // lastCommitWait is short, so that an outage does not delay the end of a run.
)

// A spout is one task. Its fields belong to the task's goroutine, which shares
// only channels with the reader and the group.
type spout struct {
	emitter
	task *core.Task

	saved   map[uint64]positions // saved holds each checkpoint's positions until it commits.
	updates chan positions       // updates takes positions to the group. Only the newest update waits in it.

	stopReading, stopGroup context.CancelFunc
	running                sync.WaitGroup
}

func openSpout(a Address, t *core.Task, b *firstOpen) (*spout, error) {
	r, err := newReader(a, t)
	if err != nil {
		return nil, err
	}
	s := &spout{emitter: newEmitter(t, r), task: t, saved: map[uint64]positions{}, updates: make(chan positions, 1)}
	var reading, committing context.Context
	reading, s.stopReading = context.WithCancel(t.Context())
	committing, s.stopGroup = context.WithCancel(context.Background())
	cl := newCluster(reading, r.config, a.brokers)
	name := a.groupOr(t.Topology(), t.Component())
	stored := &group{name: name, cluster: cl}
	if !t.ExactlyOnce() {
		r.fallback = stored.load
	}

	if t.Reopened() {
		s.resume(r, b)
	} else if err := s.begin(r, stored, b); err != nil {
		s.stopReading()
		s.stopGroup()
		cl.close()
		return nil, err
	}

	s.running.Go(func() {
		defer cl.close()
		r.run(reading, cl)
	})
	s.running.Go(func() { s.lag.run(reading, t, newCluster(reading, r.config, a.brokers), a.topics) })
	s.running.Go(func() {
		g := &group{name: name, cluster: newCluster(committing, r.config, a.brokers)}
		defer g.cluster.close()
		g.follow(committing, s.updates, r.report)
	})
	if !t.ExactlyOnce() {
		s.scheduleCommit(reading)
	}
	return s, nil
}

func newReader(a Address, t *core.Task) (*reader, error) {
	config, err := a.clientConfig()
	if err != nil {
		return nil, err
	}
	restored, err := decodePositions(t.Restored())
	index, tasks := t.Index()
	return &reader{
		Address: a, config: config, known: restored,
		owns: func(id partitionID) bool { return a.owner(id, tasks) == index },
		log:  t.Logger(), report: reporter(t.Logger()), wake: t.Wake,
		out: make(chan delivery, 1), refresh: make(chan struct{}, 1),
		original: map[string]int32{}, all: map[partitionID]*cursor{},
	}, err
}

// begin decides where each partition starts before anything is emitted. Under exactly once the engine's first
// checkpoint makes that durable, and under at least once the group does.
func (s *spout) begin(r *reader, g *group, b *firstOpen) error {
	return g.cluster.atStart(s.task.Context(), func() error {
		if err := r.placeAll(g.cluster); err != nil {
			return err
		}
		b.starts, b.stops = positions{}, map[partitionID]int64{}
		for id, c := range r.all {
			b.starts[id], b.stops[id], s.partition(id).position = c.position, c.stop, c.position
		}
		r.stops = b.stops
		if s.task.ExactlyOnce() || r.start == sarama.OffsetOldest {
			return nil
		}
		return g.commit(b.starts)
	})
}

// resume sends no request to the cluster, so that a rollback succeeds during an outage.
func (s *spout) resume(r *reader, b *firstOpen) {
	r.stops = b.stops
	if s.task.ExactlyOnce() {
		r.known.fillFrom(b.starts)
	}
	for id, p := range r.known {
		if r.owns(id) {
			s.partition(id).position = p
		}
	}
}

// save stores each partition's position. Under at least once it stores the end of the acked prefix, although
// the engine also keeps unacked tuples. The engine replays those without their ids, so the spout could not tell
// when the group may move past them.
func (s *spout) save(checkpoint uint64) (map[string][]byte, error) {
	done := s.done()
	if s.task.ExactlyOnce() {
		s.saved[checkpoint] = done
	}
	return done.encode(), nil
}

func (s *spout) committed(checkpoint uint64) error {
	if done, ok := s.saved[checkpoint]; ok {
		s.commit(done)
	}
	maps.DeleteFunc(s.saved, func(n uint64, _ positions) bool { return n <= checkpoint })
	return nil
}

func (s *spout) scheduleCommit(ctx context.Context) {
	time.AfterFunc(commitInterval, func() {
		s.task.Post(func() error {
			if ctx.Err() == nil {
				s.commit(s.done())
				s.scheduleCommit(ctx)
			}
			return nil
		})
	})
}

func (s *spout) commit(done positions) {
	select {
	case <-s.updates:
	default:
	}
	s.updates <- done
}

func (s *spout) close() error {
	s.stopReading()
	if !s.task.ExactlyOnce() {
		s.commit(s.done())
	}
	close(s.updates)
	defer s.stopGroup()
	defer time.AfterFunc(lastCommitWait, s.stopGroup).Stop()
	s.running.Wait()
	return nil
}

// reporter returns a function that logs errors which are being retried. It logs each message at most twice a minute.
func reporter(log *slog.Logger) func(error) {
	var recent sync.Map
	return func(err error) {
		text := err.Error()
		if _, seen := recent.LoadOrStore(text, true); seen {
			return
		}
		time.AfterFunc(30*time.Second, func() { recent.Delete(text) })
		if _, lost := errors.AsType[*lossError](err); lost {
			log.Error("kafka: " + text)
		} else {
			log.Warn("kafka: " + text)
		}
	}
}
