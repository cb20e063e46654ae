package kafka

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/IBM/sarama"
)

// After an unclean election, a partition's new leader may lack the end of the log, and gives those offsets to
// new records. Offsets alone cannot show that. But every record carries the epoch of the leader that wrote it,
// and two logs agree up to a record that has the same offset and epoch in both (KIP-320). So each fetch names
// the epoch of its position. If the position is past the end of that epoch in the leader's log, the leader
// answers with that end.

// An epochStart says that the records from Offset on were read in a leader's Epoch.
type epochStart struct {
	Epoch  int32 `json:"epoch"`
	Offset int64 `json:"from"`
}

// maxEpochs limits a position's size. If a new leader lacks more epochs than this, the divergence is still
// found, but its offset may be placed too late.
const maxEpochs = 8

// An epochHistory holds the latest epochs that a position has passed, oldest first. The last epoch alone would
// detect a divergence. The others locate it when the new leader has more records of an older epoch than were
// read. It is an array so that positions can be copied and compared.
type epochHistory struct {
	starts [maxEpochs]epochStart
	length int
}

func (h epochHistory) list() []epochStart { return h.starts[:h.length] }

// last returns the newest epoch, or unknown.
func (h epochHistory) last() int32 {
	if h.length == 0 {
		return unknown
	}
	return h.starts[h.length-1].Epoch
}

func (h *epochHistory) dropLast() {
	h.length--
	h.starts[h.length] = epochStart{}
}

// add records that the records from offset on have this epoch. An unknown epoch empties the history.
func (h *epochHistory) add(epoch int32, offset int64) {
	for h.length > 0 && h.last() > epoch {
		h.dropLast()
	}
	if epoch < 0 || epoch == h.last() {
		return
	}
	if h.length == maxEpochs {
		copy(h.starts[:], h.starts[1:])
		h.length--
	}
	h.starts[h.length] = epochStart{Epoch: epoch, Offset: offset}
	h.length++
}

// addFetched records the epochs of a block that has moved a position from one offset to another. Every batch
// counts, also transaction markers and aborted records.
func (h *epochHistory) addFetched(block *sarama.FetchResponseBlock, from, to int64) {
	for _, set := range block.RecordsSet {
		batch := set.RecordBatch
		if from < to && batch != nil && batch.LastOffset() >= from {
			h.add(batch.PartitionLeaderEpoch, from)
			from = batch.LastOffset() + 1
		}
	}
	if from < to { // The block had messages in the old formats, or batches that compaction has emptied.
		h.add(unknown, from)
	}
}

// rewound returns the position at an earlier offset of the same log.
func (p position) rewound(offset int64) position {
	p.Offset = offset
	for p.Epochs.length > 0 && p.Epochs.starts[p.Epochs.length-1].Offset > offset {
		p.Epochs.dropLast()
	}
	return p
}

// cutBack moves p back to exclude the records that a leader does not have. epoch is the leader's newest epoch
// that is not after p's, and end is where that epoch ends in the leader's log.
func (p position) cutBack(epoch int32, end int64) position {
	for _, start := range p.Epochs.list() {
		if start.Epoch > epoch {
			end = min(end, start.Offset)
		}
	}
	p = p.rewound(min(end, p.Offset))
	for p.Epochs.length > 0 && p.Epochs.last() > epoch {
		p.Epochs.dropLast()
	}
	if p.Epochs.length == 0 {
		p.Epochs.add(epoch, p.Offset)
	}
	return p
}

// addFetch asks for the records from p on, provided that the leader's log agrees with p.
//
// Sarama encodes the request's last fetched epoch, but has no way to set it, and no
// OffsetForLeaderEpoch request. So this sets the private field, and a test guards that.
func addFetch(request *sarama.FetchRequest, id partitionID, p position, maxBytes int32) {
	request.AddBlock(id.topic, id.index, p.Offset, maxBytes, unknown)
	blocks := reflect.ValueOf(request).Elem().FieldByName("blocks")
	block := blocks.MapIndex(reflect.ValueOf(id.topic)).MapIndex(reflect.ValueOf(id.index))
	field := block.Elem().FieldByName("lastFetchedEpoch")
	reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().SetInt(int64(p.Epochs.last()))
}

func diverges(block *sarama.FetchResponseBlock) bool {
	return block.DivergingEpoch != nil && block.DivergingEpoch.EndOffset >= 0
}

var errUnknownEpoch = errors.New("the leader does not know the position's epoch")

// commonPosition returns the last position up to p at which the leader's log is
// the one that was read. It looks no further back than the log's first offset.
func (c *cluster) commonPosition(leader string, id partitionID, p position, first int64) (position, error) {
	for p.Epochs.last() != unknown && p.Offset >= first {
		request := &sarama.FetchRequest{Version: fetchVersion, SessionEpoch: -1, MaxBytes: 1}
		addFetch(request, id, p, 1)
		answer, err := call(c, leader, (*sarama.Broker).Fetch, request)
		if err != nil {
			return p, err
		}
		block := answer.GetBlock(id.topic, id.index)
		switch {
		case block == nil && answer.ThrottleTime > 0:
			continue // Sarama delays the next request.
		case block == nil:
			return p, fmt.Errorf("%v: %w", id, sarama.ErrIncompleteResponse)
		case block.Err == sarama.ErrOffsetOutOfRange:
			return p, errUnknownEpoch
		case block.Err != sarama.ErrNoError:
			return p, fmt.Errorf("%v: %w", id, block.Err)
		case !diverges(block):
			return p, nil
		}
		earlier := p.cutBack(block.DivergingEpoch.Epoch, block.DivergingEpoch.EndOffset)
		if earlier == p {
			return p, fmt.Errorf("%v: the leader reports a divergence after offset %d, which was not read", id, p.Offset)
		}
		p = earlier
	}
	return p, nil
}
