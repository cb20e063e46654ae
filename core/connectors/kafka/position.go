package kafka

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

type partitionID struct {
	topic string
	index int32
}

// String returns "topic/partition", which is also the position's name in a checkpoint.
func (id partitionID) String() string { return id.topic + "/" + strconv.Itoa(int(id.index)) }

// A position is a place in one partition. Its JSON is stored in checkpoints, and
// as the metadata of the group's offset.
type position struct {
	Offset  int64  `json:"offset"` // Offset is that of the next record to process.
	TopicID string `json:"topicId"`
	// Original is how many partitions the topic had when reading first began. Any other partitions were added
	// later, so start=latest must not skip their records.
	Original int32 `json:"originalPartitions"`
	// Epochs tells which log Offset belongs to. It is empty if that is not known.
	Epochs epochHistory `json:"-"`
}

const positionVersion = 1

type storedPosition struct {
	Version int `json:"version"`
	position
	// LeaderEpochs is optional within the version: a position is valid without it.
	LeaderEpochs []epochStart `json:"leaderEpochs,omitempty"`
}

func (p position) encode() []byte {
	data, _ := json.Marshal(storedPosition{positionVersion, p, p.Epochs.list()}) // Numbers and a string always encode.
	return data
}

func decodePosition(data []byte) (position, error) {
	var stored storedPosition
	if err := json.Unmarshal(data, &stored); err != nil {
		return position{}, err
	}
	if stored.Version != positionVersion {
		return position{}, fmt.Errorf("format version %d, but this program reads version %d", stored.Version, positionVersion)
	}
	for _, start := range stored.LeaderEpochs {
		stored.Epochs.add(start.Epoch, start.Offset)
	}
	return stored.position, nil
}

type positions map[partitionID]position

func (ps positions) encode() map[string][]byte {
	saved := make(map[string][]byte, len(ps))
	for id, p := range ps {
		saved[id.String()] = p.encode()
	}
	return saved
}

func decodePositions(saved map[string][]byte) (positions, error) {
	ps := make(positions, len(saved))
	for name, data := range saved {
		topic, number, _ := strings.Cut(name, "/")
		index, err := strconv.ParseUint(number, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("the checkpoint's position %q is not that of a Kafka partition", name)
		}
		if ps[partitionID{topic, int32(index)}], err = decodePosition(data); err != nil {
			return nil, fmt.Errorf("the checkpoint's position of %s: %w", name, err)
		}
	}
	return ps, nil
}

// fillFrom adds the positions of partitions that ps lacks.
func (ps positions) fillFrom(other positions) {
	for id, p := range other {
		if _, ok := ps[id]; !ok {
			ps[id] = p
		}
	}
}

// original returns how many partitions a topic had when reading first began. If no position records that, it
// returns now, the current count.
func (ps positions) original(topic string, now int32) int32 {
	for id, p := range ps {
		if id.topic == topic && p.Original > 0 {
			now = min(now, p.Original)
		}
	}
	return now
}
