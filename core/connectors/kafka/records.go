package kafka

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
	"sort"

	"github.com/IBM/sarama"
)

// committedRecords returns a fetched block's committed records with offsets in [from, stop), and the offset to
// fetch next. That offset is past any transaction markers, aborted records and gaps left by compaction, all of
// which sarama's own consumer hides.
func committedRecords(block *sarama.FetchResponseBlock, from, stop int64) (batches []*sarama.RecordBatch, next int64) {
	pending := block.AbortedTransactions
	slices.SortFunc(pending, func(a, b *sarama.AbortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborted := map[int64]bool{} // aborted holds the producers that are inside an aborted transaction.
	next = from
	for _, set := range block.RecordsSet {
		for _, batch := range asBatches(set) {
			if batch.PartialTrailingRecord {
				return batches, next
			}
			for ; len(pending) > 0 && pending[0].FirstOffset <= batch.LastOffset(); pending = pending[1:] {
				aborted[pending[0].ProducerID] = true
			}
			switch {
			case batch.Control:
				if isAbortMarker(batch) {
					delete(aborted, batch.ProducerID)
				}
			case !batch.IsTransactional || !aborted[batch.ProducerID]:
				trim(batch, from, stop)
				if len(batch.Records) > 0 {
					batches = append(batches, batch)
				}
			}
			next = max(next, min(batch.LastOffset()+1, stop))
		}
	}
	if len(block.RecordsSet) == 0 && !block.Partial {
		next = max(next, min(offsetAfterEmptyBatches(block), stop))
	}
	return batches, next
}

// isAbortMarker reads a control record's key: a version, then a type.
func isAbortMarker(batch *sarama.RecordBatch) bool {
	key := batch.Records[0].Key
	return len(key) >= 4 && sarama.ControlRecordType(binary.BigEndian.Uint16(key[2:])) == sarama.ControlRecordAbort
}

// trim keeps only the records in [from, stop), because brokers send whole batches.
func trim(batch *sarama.RecordBatch, from, stop int64) {
	index := func(offset int64) int {
		return sort.Search(len(batch.Records), func(i int) bool { return batch.FirstOffset+batch.Records[i].OffsetDelta >= offset })
	}
	batch.Records = batch.Records[index(from):index(stop)]
}

// offsetAfterEmptyBatches returns the offset after batches that compaction has emptied. Sarama drops them and
// keeps where they end in a private field. Without that field we would fetch them for ever.
func offsetAfterEmptyBatches(block *sarama.FetchResponseBlock) int64 {
	field := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset")
	if field.Kind() != reflect.Pointer || field.IsNil() {
		return unknown
	}
	return field.Elem().Int()
}

// asBatches returns a set's batches. It also converts messages in the formats from before Kafka 0.11, which
// brokers keep until the topic's retention ends.
func asBatches(set *sarama.Records) (batches []*sarama.RecordBatch) {
	if set.RecordBatch != nil {
		return append(batches, set.RecordBatch)
	}
	for _, wrapper := range set.MsgSet.Messages {
		inner := wrapper.Messages()
		for _, m := range inner {
			batch := &sarama.RecordBatch{
				FirstOffset:    m.Offset,
				FirstTimestamp: m.Msg.Timestamp,
				LogAppendTime:  wrapper.Msg.LogAppendTime,
				MaxTimestamp:   wrapper.Msg.Timestamp,
				Records:        []*sarama.Record{{Key: m.Msg.Key, Value: m.Msg.Value}},
			}
			if m.Msg.Version >= 1 { // Inner offsets are relative, and the wrapper has the offset of the last message.
				batch.FirstOffset += wrapper.Offset - inner[len(inner)-1].Offset
			}
			batches = append(batches, batch)
		}
	}
	return batches
}
