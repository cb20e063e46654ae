package kafka

import (
	"maps"
	"testing"
)

func TestStoredPositions(t *testing.T) {
	const stored = `{"version":1,"offset":7,"topicId":"abc","originalPartitions":3}`
	want := positions{{"a.b", 12}: {Offset: 7, TopicID: "abc", Original: 3}}
	if got := string(want.encode()["a.b/12"]); got != stored {
		t.Errorf("encoded as %s, want %s", got, stored)
	}
	if got, err := decodePositions(map[string][]byte{"a.b/12": []byte(stored)}); err != nil || !maps.Equal(got, want) {
		t.Errorf("decoded as %v, %v", got, err)
	}
	_, err := decodePositions(map[string][]byte{"a/0": []byte(`{"version":2}`)})
	wantError(t, err, "a/0", "version 2")
	_, err = decodePositions(map[string][]byte{"posts.csv": []byte(stored)})
	wantError(t, err, "not that of a Kafka partition")
}

func TestStoredEpochs(t *testing.T) {
	const stored = `{"version":1,"offset":7,"topicId":"abc","originalPartitions":3,"leaderEpochs":[{"epoch":0,"from":0},{"epoch":2,"from":5}]}`
	p, err := decodePosition([]byte(stored))
	if err != nil || p.Epochs.last() != 2 || string(p.encode()) != stored {
		t.Errorf("came back as %s, %v", p.encode(), err)
	}
}
