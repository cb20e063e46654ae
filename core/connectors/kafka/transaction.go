package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// A producer writes transactions to one topic, at one epoch of a transactional id. After any error it must be
// dropped. The next epoch then ends any transaction that this producer has left open.
//
// It sends Kafka's requests itself. Sarama's producer retries and raises its epoch
// in the background, so its caller cannot tell under which epoch a marker was read.
type producer struct {
	ctx         context.Context
	cluster     *cluster
	id, topic   string
	compression sarama.CompressionCodec
	rules       topicRules

	coordinator string
	markers     group
	producerID  int64
	epoch       int16
	sequences   map[int32]int32 // sequences holds the sequence number of each partition's next record.
}

// fence takes the id's next epoch. When it returns, every earlier transaction of the id
// is committed or aborted, and no earlier producer can commit another.
func (p *producer) fence(timeout time.Duration) error {
	found, err := callAny(p.cluster, (*sarama.Broker).FindCoordinator,
		&sarama.FindCoordinatorRequest{Version: 2, CoordinatorKey: p.id, CoordinatorType: sarama.CoordinatorTransaction})
	if err != nil {
		return err
	}
	if found.Err != sarama.ErrNoError {
		return found.Err
	}
	p.coordinator = found.Coordinator.Addr()
	p.markers = group{name: p.id, cluster: p.cluster}
	p.sequences = map[int32]int32{}
	request := &sarama.InitProducerIDRequest{Version: 1, TransactionalID: &p.id, TransactionTimeout: timeout}
	return p.whenReady(func() error {
		answer, err := call(p.cluster, p.coordinator, (*sarama.Broker).InitProducerID, request)
		if err != nil {
			return err
		}
		p.producerID, p.epoch = answer.ProducerID, answer.ProducerEpoch
		return errorOf(answer.Err)
	})
}

// whenReady repeats a request while the broker is still ending the last transaction.
func (p *producer) whenReady(request func() error) error {
	for wait := time.Millisecond; ; wait *= 2 {
		err := request()
		busy := errors.Is(err, sarama.ErrConcurrentTransactions) || errors.Is(err, sarama.ErrUnstableOffsetCommit)
		if !busy || wait > requestTimeout || !sleep(p.ctx, wait) {
			return err
		}
	}
}

func errorOf(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}

// firstError returns the first error of a partition. It prefers a real error to one which only says that the
// partition was not tried.
func firstError(topics map[string][]*sarama.PartitionError) error {
	var err error
	for _, partitions := range topics {
		for _, p := range partitions {
			if err == nil || errors.Is(err, sarama.ErrOperationNotAttempted) {
				err = cmp.Or(errorOf(p.Err), err)
			}
		}
	}
	return err
}

// marker returns the marker of the last committed transaction, or a negative number if Kafka has none.
func (p *producer) marker() (marker int64, err error) {
	request := sarama.NewOffsetFetchRequest(p.cluster.config.Version, p.id, map[string][]int32{p.topic: {0}})
	request.RequireStable = true
	read := func() error {
		answer, err := call(p.cluster, p.markers.coordinator, (*sarama.Broker).FetchOffset, request)
		if err != nil {
			return err
		}
		block := answer.GetBlock(p.topic, 0)
		if block == nil {
			return cmp.Or(errorOf(answer.GroupError()), sarama.ErrIncompleteResponse)
		}
		marker = block.Offset
		if block.Metadata != markerMetadata {
			marker = unknown // Somebody has reset the group's offsets.
		}
		return cmp.Or(errorOf(answer.GroupError()), errorOf(block.Err))
	}
	err = p.markers.with(func() error { return p.whenReady(read) })
	return marker, err
}

const markerMetadata = `{"version":1,"gust":"marker"}`

// commit writes the pages' records and a marker in one transaction. After an error, only the marker tells
// whether the transaction committed.
func (p *producer) commit(pages []page, marker int64) error {
	if err := p.send(pages, marker); err != nil {
		return err
	}
	if err := p.mark(marker); err != nil {
		return err
	}
	// A copy of this request that arrived late would commit half of the next transaction, so call must not repeat it.
	var failed error
	endOnce := func(b *sarama.Broker, request *sarama.EndTxnRequest) (answer *sarama.EndTxnResponse, _ error) {
		if failed == nil {
			answer, failed = b.EndTxn(request)
		}
		return answer, failed
	}
	answer, err := call(p.cluster, p.coordinator, endOnce,
		&sarama.EndTxnRequest{Version: 1, TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, TransactionResult: true})
	if err != nil {
		return err
	}
	return errorOf(answer.Err)
}

func (p *producer) mark(marker int64) error {
	err := p.whenReady(func() error {
		answer, err := call(p.cluster, p.coordinator, (*sarama.Broker).AddOffsetsToTxn,
			&sarama.AddOffsetsToTxnRequest{Version: 1, TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, GroupID: p.id})
		if err != nil {
			return err
		}
		return errorOf(answer.Err)
	})
	if err != nil {
		return err
	}
	request := &sarama.TxnOffsetCommitRequest{
		Version: 2, TransactionalID: p.id, GroupID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch,
		Topics: map[string][]*sarama.PartitionOffsetMetadata{p.topic: {{Offset: marker, LeaderEpoch: unknown, Metadata: new(markerMetadata)}}},
	}
	return p.markers.with(func() error {
		answer, err := call(p.cluster, p.markers.coordinator, (*sarama.Broker).TxnOffsetCommit, request)
		if err != nil {
			return err
		}
		return firstError(answer.Topics)
	})
}

// send adds the pages' records to the transaction.
func (p *producer) send(pages []page, marker int64) error {
	if len(pages) == 0 {
		return nil
	}
	layout, err := p.cluster.wholeLayout([]string{p.topic})
	if err != nil {
		return err
	}
	leaders := layout[p.topic].leaders
	queues, err := partitionRecords(pages, int32(len(leaders)), marker)
	if err != nil {
		return err
	}
	request := &sarama.AddPartitionsToTxnRequest{
		Version: 1, TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch,
		TopicPartitions: map[string][]int32{p.topic: slices.Collect(maps.Keys(queues))},
	}
	err = p.whenReady(func() error {
		answer, err := call(p.cluster, p.coordinator, (*sarama.Broker).AddPartitionsToTxn, request)
		if err != nil {
			return err
		}
		return firstError(answer.Errors)
	})
	for err == nil && len(queues) > 0 {
		err = p.produce(queues, leaders)
	}
	return err
}

// partitionRecords places keys as Kafka's Java client does. The records of a page
// that have no key stay together, and pages take the partitions in turn.
func partitionRecords(pages []page, partitions int32, end int64) (map[int32][]*sarama.Record, error) {
	if partitions == 0 {
		return nil, sarama.ErrLeaderNotAvailable
	}
	queues, byKey := map[int32][]*sarama.Record{}, sarama.NewMurmur2Partitioner("")
	var keyed sarama.ProducerMessage
	for i, p := range pages {
		records, err := p.records()
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			index := int32((end - int64(len(pages)-i)) % int64(partitions))
			if r.Key != nil {
				keyed.Key = sarama.ByteEncoder(r.Key)
				index, _ = byKey.Partition(&keyed, partitions) // Bytes always encode.
			}
			queues[index] = append(queues[index], r)
		}
	}
	return queues, nil
}

// produce sends the next batch of each queue, in one request to each leader.
func (p *producer) produce(queues map[int32][]*sarama.Record, leaders []string) error {
	requests, sent := map[string]*sarama.ProduceRequest{}, map[string][]int32{}
	for index, queue := range queues {
		leader := leaders[index]
		if leader == "" {
			return fmt.Errorf("%v: %w", partitionID{p.topic, index}, sarama.ErrLeaderNotAvailable)
		}
		if requests[leader] == nil {
			requests[leader] = &sarama.ProduceRequest{Version: 7, TransactionalID: &p.id, RequiredAcks: sarama.WaitForAll, Timeout: int32(dataTimeout.Milliseconds())}
		}
		batch := p.nextBatch(index, queue)
		requests[leader].AddBatch(p.topic, index, batch)
		sent[leader] = append(sent[leader], index)
		queues[index] = queue[len(batch.Records):]
		if len(queues[index]) == 0 {
			delete(queues, index)
		}
	}
	for leader, request := range requests {
		answer, err := call(p.cluster, leader, (*sarama.Broker).Produce, request)
		if err != nil {
			return err
		}
		for _, index := range sent[leader] {
			code := sarama.ErrIncompleteResponse
			if block := answer.GetBlock(p.topic, index); block != nil {
				code = errorOf(block.Err)
			}
			if code != nil {
				return fmt.Errorf("%v: %w", partitionID{p.topic, index}, code)
			}
		}
	}
	return nil
}

// nextBatch takes as many records as are sure to fit the topic's limit, and at least one.
func (p *producer) nextBatch(index int32, queue []*sarama.Record) *sarama.RecordBatch {
	// Compression makes random bytes a little longer.
	room := p.rules.maxBatchBytes/10*8 - batchOverhead
	now := time.Now().Truncate(time.Millisecond)
	batch := &sarama.RecordBatch{
		Version: 2, IsTransactional: true, ProducerID: p.producerID, ProducerEpoch: p.epoch, FirstSequence: p.sequences[index],
		FirstTimestamp: now, MaxTimestamp: now, Codec: p.compression, CompressionLevel: sarama.CompressionLevelDefault,
	}
	n := 0
	for ; n < len(queue) && (n == 0 || recordSize(queue[n]) <= room); n++ {
		room -= recordSize(queue[n])
		queue[n].OffsetDelta = int64(n)
	}
	if room < 0 {
		batch.Codec = sarama.CompressionNone
	}
	batch.Records, batch.LastOffsetDelta = queue[:n], int32(n-1)
	p.sequences[index] = (batch.FirstSequence + int32(n)) & (1<<31 - 1) // Kafka's sequences wrap to 0.
	return batch
}
