//go:build integration

package kafka

import (
	"errors"
	"fmt"
	"testing"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

// awaitReplicas waits until partition 0 has this leader, and this many replicas in sync.
func (tp topic) awaitReplicas(leader *kafkatest.Broker, inSync int) {
	tp.t.Helper()
	eventually(tp.t, func() error {
		return broker.Admin(func(a sarama.ClusterAdmin) error {
			topics, err := a.DescribeTopics([]string{tp.name})
			if err != nil || len(topics[0].Partitions) == 0 {
				return errors.Join(err, errors.New("the topic is not described"))
			}
			if p := topics[0].Partitions[0]; p.Leader != leader.ID || len(p.Isr) != inSync {
				return fmt.Errorf("the partition is %+v", p)
			}
			return nil
		})
	})
}

// Two brokers take turns to lead a partition while the other is down, so each lacks what the other was given:
//
//	first:   common 0-9   early 10-29
//	second:  common 0-9   late 10-49
func TestUncleanElections(t *testing.T) {
	var replicas [2]*kafkatest.Broker
	for i := range replicas {
		replica, err := broker.Join()
		check(t, err)
		defer replica.Close()
		defer replica.Stop()
		replicas[i] = replica
	}
	first, second := replicas[0], replicas[1]
	tp, enabled := topic{t, "unclean"}, "true"
	check(t, broker.Admin(func(a sarama.ClusterAdmin) error {
		return a.CreateTopic(tp.name, &sarama.TopicDetail{
			NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: map[int32][]int32{0: {first.ID, second.ID}},
			ConfigEntries: map[string]*string{"unclean.leader.election.enable": &enabled},
		}, false)
	}))
	defer tp.delete() // a partition without a leader would stall the other tests' clients
	address := func(group, options string) string {
		return fmt.Sprintf("kafka://%s/%s?group=%s&%s", broker.Addr, tp.name, group, options)
	}
	checkpointed := func() setup { return setup{guarantee: core.ExactlyOnce, dataDir: t.TempDir()} }

	tp.awaitReplicas(first, 2)
	common := tp.produce("common", 10)
	unharmed := checkpointed()
	unharmed.readAll(t, address("unharmed", "")).want(common)
	second.Stop()
	tp.awaitReplicas(first, 1)
	early := tp.produce("early", 20)

	waiting, following := setup{}.start(t, address("waiting", "")), setup{}.start(t, address("following", "on-loss=earliest"))
	waiting.want(common, early)
	following.want(common, early)
	stopped := map[string]setup{"checkpoint": checkpointed(), "group": {}}
	for group, s := range stopped {
		s.readAll(t, address(group, "")).want(common, early)
	}
	idle := checkpointed()
	idle.readAll(t, address("idle", "start=latest")).want()

	first.Stop()
	check(t, second.Restart())
	tp.awaitReplicas(second, 1)
	late := tp.produce("late", 40) // the log has grown past every position

	const loss = "unclean/0: the log was cut back to offset 10, as by an unclean election, so the records that had offsets 10 to 29 are lost"
	for group, s := range stopped {
		_, err := s.try(t, address(group, ""))
		wantError(t, err, loss, "on-loss=earliest")
		r := s.readAll(t, address(group, "on-loss=earliest"))
		r.want(late)
		r.awaitLog(loss)
	}
	idle.readAll(t, address("idle", "on-loss=earliest")).want(late)
	unharmed.readAll(t, address("unharmed", "")).want(late)
	following.want(common, early, late)
	following.awaitLog(loss)
	waiting.awaitLog(loss)
	waiting.drain()
	waiting.want(common, early)

	// The first broker's epoch ends at offset 30, but its log and the one that was read diverge at 10.
	second.Stop()
	check(t, first.Restart())
	tp.awaitReplicas(first, 1)
	last := tp.produce("last", 30)
	for group, s := range stopped {
		s.readAll(t, address(group, "on-loss=earliest")).want(early, last)
	}
	following.want(common, early, late, early, last)
	following.drain()
	r := unharmed.start(t, address("unharmed", "on-loss=latest"))
	r.awaitLog("offsets 10 to 49 are lost")
	r.want(tp.produce("new", 3))
	r.drain()
}

// These are the group's offset and metadata as versions with no leader epochs commit them.
func TestAPositionWithNoEpochResumes(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	values := tp.produce("v", 10)
	config := kafkatest.Config()
	client, err := sarama.NewClient([]string{broker.Addr}, config)
	check(t, err)
	defer func() { _ = client.Close() }()
	request := sarama.NewOffsetCommitRequest(config, tp.name)
	request.AddBlockWithLeaderEpoch(tp.name, 0, 7, -1, 0, `{"version":1,"offset":7,"topicId":"","originalPartitions":1}`)
	eventually(t, func() error {
		coordinator, err := client.Coordinator(tp.name)
		if err == nil {
			_, err = coordinator.CommitOffset(request)
		}
		return errors.Join(err, tp.hasGroupOffset(7))
	})
	setup{}.readAll(t, tp.address("")).want(values[7:])
}
