package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/IBM/sarama"
)

// Kafka forgets a group's offsets some time after their last commit, so idle
// partitions are committed again.
const recommitInterval = 10 * time.Minute

// A group is a consumer group used only to store offsets: no task joins it.
type group struct {
	name        string
	cluster     *cluster
	coordinator string // coordinator is empty until it is found, and after any error.
}

func (g *group) find() error {
	if g.coordinator != "" {
		return nil
	}
	answer, err := callAny(g.cluster, (*sarama.Broker).FindCoordinator, &sarama.FindCoordinatorRequest{Version: 2, CoordinatorKey: g.name})
	if err != nil {
		return err
	}
	if answer.Err != sarama.ErrNoError {
		return answer.Err
	}
	g.coordinator = answer.Coordinator.Addr()
	return nil
}

// with runs request once the coordinator is known, and names the group in its error.
func (g *group) with(request func() error) error {
	err := g.find()
	if err == nil {
		err = request()
	}
	if err == nil {
		return nil
	}
	g.coordinator = ""
	if errors.Is(err, sarama.ErrUnknownMemberId) {
		return fmt.Errorf("group %s is in use by other consumers; stop them, or choose another with group=NAME", g.name)
	}
	return fmt.Errorf("group %s: %w", g.name, err)
}

// load returns the offsets that the group has, whoever committed them.
func (g *group) load(ids []partitionID) (positions, error) {
	request := sarama.NewOffsetFetchRequest(g.cluster.config.Version, g.name, nil)
	for _, id := range ids {
		request.AddPartition(id.topic, id.index)
	}
	found := positions{}
	return found, g.with(func() error {
		answer, err := call(g.cluster, g.coordinator, (*sarama.Broker).FetchOffset, request)
		if err != nil {
			return err
		}
		if code := answer.GroupError(); code != sarama.ErrNoError {
			return code
		}
		for _, id := range ids {
			switch block := answer.GetBlock(id.topic, id.index); {
			case block == nil:
				return sarama.ErrIncompleteResponse
			case block.Err != sarama.ErrNoError:
				return block.Err
			case block.Offset >= 0:
				p, _ := decodePosition([]byte(block.Metadata)) // The metadata of other clients does not decode, and is ignored.
				if p.Offset != block.Offset || p.Epochs.last() == unknown {
					p = p.at(block.Offset)
					p.Epochs.add(block.LeaderEpoch, block.Offset)
				}
				found[id] = p
			}
		}
		return nil
	})
}

func (g *group) commit(ps positions) error {
	if len(ps) == 0 {
		return nil
	}
	request := sarama.NewOffsetCommitRequest(g.cluster.config, g.name)
	for id, p := range ps {
		request.AddBlockWithLeaderEpoch(id.topic, id.index, p.Offset, p.Epochs.last(), 0, string(p.encode()))
	}
	return g.with(func() error {
		answer, err := call(g.cluster, g.coordinator, (*sarama.Broker).CommitOffset, request)
		if err != nil {
			return err
		}
		for _, codes := range answer.Errors {
			for _, code := range codes {
				// The reader reports a deleted topic.
				if code != sarama.ErrNoError && code != sarama.ErrUnknownTopicOrPartition {
					return code
				}
			}
		}
		return nil
	})
}

// follow commits the newest positions from updates, with retries, and makes a
// last attempt when updates is closed.
func (g *group) follow(ctx context.Context, updates <-chan positions, report func(error)) {
	var want, have positions
	var retry <-chan time.Time
	backOff := newBackOff()
	for open := true; open && ctx.Err() == nil; {
		var update positions
		select {
		case update, open = <-updates:
			if open {
				want = update
			}
		case <-retry:
			have = nil
		}
		if maps.Equal(want, have) {
			continue
		}
		if err := g.commit(want); err != nil {
			report(err)
			retry = time.After(backOff.NextBackOff())
			continue
		}
		backOff.Reset()
		have = want
		retry = time.After(recommitInterval)
	}
}
