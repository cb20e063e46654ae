package kafka

import (
	"slices"
	"testing"

	"github.com/IBM/sarama"
)

func batchOf(producer int64, first int64, deltas ...int64) *sarama.Records {
	b := &sarama.RecordBatch{FirstOffset: first, ProducerID: producer, IsTransactional: producer > 0, LastOffsetDelta: int32(deltas[len(deltas)-1])}
	for _, delta := range deltas {
		b.Records = append(b.Records, &sarama.Record{OffsetDelta: delta})
	}
	return &sarama.Records{RecordBatch: b}
}

func marker(producer, offset int64, kind sarama.ControlRecordType) *sarama.Records {
	set := batchOf(producer, offset, 0)
	set.RecordBatch.Control, set.RecordBatch.Records[0].Key = true, []byte{0, 0, 0, byte(kind)}
	return set
}

// legacy returns one compressed message of the old formats.
func legacy(version int8, last int64, inner ...int64) *sarama.Records {
	set := &sarama.MessageSet{}
	for _, offset := range inner {
		set.Messages = append(set.Messages, &sarama.MessageBlock{Offset: offset, Msg: &sarama.Message{Version: version}})
	}
	wrapper := &sarama.MessageBlock{Offset: last, Msg: &sarama.Message{Version: version, Set: set}}
	return &sarama.Records{MsgSet: &sarama.MessageSet{Messages: []*sarama.MessageBlock{wrapper}}}
}

func TestCommittedRecords(t *testing.T) {
	type sets = []*sarama.Records
	cut := batchOf(0, 2, 5)
	cut.RecordBatch.PartialTrailingRecord, cut.RecordBatch.Records = true, nil
	compacted := batchOf(0, 0, 2, 9)
	compacted.RecordBatch.Records = compacted.RecordBatch.Records[:1]
	for name, c := range map[string]struct {
		sets             sets
		aborted          []*sarama.AbortedTransaction
		from, stop, next int64
		want             []int64
	}{
		"nothing":             {from: 4, stop: unbounded, next: 4},
		"within a batch":      {sets: sets{batchOf(0, 10, 0, 1, 2, 3)}, from: 11, stop: 13, next: 13, want: []int64{11, 12}},
		"a compacted tail":    {sets: sets{compacted}, from: 3, stop: unbounded, next: 10},
		"a batch cut short":   {sets: sets{batchOf(0, 0, 0, 1), cut}, stop: unbounded, next: 2, want: []int64{0, 1}},
		"formats before 0.11": {sets: sets{legacy(0, 5, 4, 5), legacy(1, 9, 0, 2)}, from: 5, stop: unbounded, next: 10, want: []int64{5, 7, 9}},
		"interleaved transactions": {
			sets: sets{
				batchOf(1, 0, 0), batchOf(2, 1, 0), marker(1, 2, sarama.ControlRecordAbort), batchOf(1, 3, 0),
				marker(2, 4, sarama.ControlRecordCommit), batchOf(2, 5, 0), marker(1, 6, sarama.ControlRecordCommit), marker(2, 7, sarama.ControlRecordAbort),
			},
			aborted: []*sarama.AbortedTransaction{{ProducerID: 2, FirstOffset: 5}, {ProducerID: 1, FirstOffset: 0}},
			stop:    unbounded, next: 8, want: []int64{1, 3},
		},
	} {
		batches, next := committedRecords(&sarama.FetchResponseBlock{RecordsSet: c.sets, AbortedTransactions: c.aborted}, c.from, c.stop)
		var got []int64
		for _, batch := range batches {
			for _, record := range batch.Records {
				got = append(got, batch.FirstOffset+record.OffsetDelta)
			}
		}
		if !slices.Equal(got, c.want) || next != c.next {
			t.Errorf("%s: got %v and next %d, want %v and %d", name, got, next, c.want, c.next)
		}
	}
}

// This goes over the wire, because it guards our use of a private field that sarama sets in decoding.
func TestEmptiedBatchesAreSkipped(t *testing.T) {
	emptied := &sarama.Records{RecordBatch: &sarama.RecordBatch{Version: 2, FirstOffset: 10, LastOffsetDelta: 4}}
	broker := sarama.NewMockBroker(t, 1)
	defer broker.Close()
	broker.Returns(&sarama.FetchResponse{Version: 4, Blocks: map[string]map[int32]*sarama.FetchResponseBlock{
		"t": {0: {RecordsSet: []*sarama.Records{emptied}}},
	}})
	config := sarama.NewConfig()
	config.ApiVersionsRequest = false
	cl := newCluster(t.Context(), config, nil)
	defer cl.close()
	answer, err := call(cl, broker.Addr(), (*sarama.Broker).Fetch, &sarama.FetchRequest{Version: 4})
	if err != nil {
		t.Fatal(err)
	}
	if batches, next := committedRecords(answer.GetBlock("t", 0), 10, unbounded); len(batches) != 0 || next != 15 {
		t.Errorf("got %d batches and next %d, want none and 15", len(batches), next)
	}
}
