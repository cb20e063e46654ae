package kafka

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/IBM/sarama"
)

// A modelLog holds the epoch of each record, by offset.
type modelLog []int32

func (l modelLog) fetch(from int64) *sarama.FetchResponseBlock {
	block := new(sarama.FetchResponseBlock)
	for offset := from; offset < int64(len(l)); offset++ {
		set := batchOf(0, offset, 0)
		set.RecordBatch.PartitionLeaderEpoch = l[offset]
		block.RecordsSet = append(block.RecordsSet, set)
	}
	return block
}

// endOf answers as a leader does: with its newest epoch up to the given one, and where that ends.
func (l modelLog) endOf(epoch int32) (int32, int64) {
	end, _ := slices.BinarySearch(l, epoch+1)
	if end == 0 {
		return epoch, 0
	}
	return l[end-1], int64(end)
}

// Three replicas lead in random order, and now and then one copies part of the leader's log.
func TestDivergenceAgreesWithComparingTheLogs(t *testing.T) {
	divergences := 0
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var replicas [3]modelLog
		var read modelLog
		c := &cursor{stop: unbounded, backOff: newBackOff()}
		for epoch := range int32(maxEpochs) {
			leader := &replicas[random.IntN(len(replicas))]
			*leader = append(*leader, slices.Repeat(modelLog{epoch}, random.IntN(5))...)
			log := *leader
			if follower := &replicas[random.IntN(len(replicas))]; follower != leader {
				*follower = slices.Clone(log[:random.IntN(len(log)+1)])
			}

			common := 0
			for common < min(len(read), len(log)) && read[common] == log[common] {
				common++
			}
			for c.Epochs.last() != unknown {
				known, end := log.endOf(c.Epochs.last())
				if known == c.Epochs.last() && end >= c.Offset {
					break
				}
				c.position = c.cutBack(known, end)
			}
			if c.Offset != int64(common) {
				t.Fatalf("seed %d: after reading %v, the log %v is read from %d, want %d", seed, read, log, c.Offset, common)
			}
			if common < len(read) {
				divergences++
			}

			// The position is saved with some records not yet acked, and restored.
			read = slices.Clone(log[:common+random.IntN(len(log)-common+1)])
			saved := c.read(log.fetch(c.Offset)).after.rewound(int64(len(read))).encode()
			var err error
			if c.position, err = decodePosition(saved); err != nil {
				t.Fatal(err)
			}
		}
	}
	if divergences < 500 {
		t.Errorf("only %d divergences were tried", divergences)
	}
}

func TestOnlyTheLatestEpochsAreKept(t *testing.T) {
	var h epochHistory
	for epoch := range int32(3 * maxEpochs) {
		h.add(epoch, int64(epoch))
	}
	if list := h.list(); len(list) != maxEpochs || list[0].Epoch != 2*maxEpochs || h.last() != 3*maxEpochs-1 {
		t.Errorf("kept %v", list)
	}
}

// An old epoch at an offset beyond its end would look like a divergence.
func TestRecordsWithNoEpochClearTheHistory(t *testing.T) {
	var h epochHistory
	h.add(3, 0)
	h.addFetched(&sarama.FetchResponseBlock{}, 10, 15) // as for emptied batches
	if h.last() != unknown {
		t.Errorf("kept %v", h.list())
	}
}

// This guards our use of a private field of sarama's.
func TestAFetchCarriesItsEpoch(t *testing.T) {
	broker := sarama.NewMockBroker(t, 1)
	defer broker.Close()
	broker.Returns(&sarama.FetchResponse{Version: fetchVersion})
	config := sarama.NewConfig()
	config.ApiVersionsRequest = false
	cl := newCluster(t.Context(), config, nil)
	defer cl.close()

	p := position{Offset: 7}
	p.Epochs.add(42, 5)
	request := &sarama.FetchRequest{Version: fetchVersion}
	addFetch(request, partitionID{"t", 0}, p, 1)
	if _, err := call(cl, broker.Addr(), (*sarama.Broker).Fetch, request); err != nil {
		t.Fatal(err)
	}
	blocks := reflect.ValueOf(broker.History()[0].Request).Elem().FieldByName("blocks")
	block := blocks.MapIndex(reflect.ValueOf("t")).MapIndex(reflect.ValueOf(int32(0)))
	if got := block.Elem().FieldByName("lastFetchedEpoch").Int(); got != 42 {
		t.Errorf("the broker got the epoch %d", got)
	}
}
