package member

import (
	"math"
	"reflect"
	"testing"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

func TestLoadsSumPartitionsAndStreams(t *testing.T) {
	none := map[string]int64{}
	got := loads(figures.Worker{Tasks: []figures.Task{
		{ID: 1, Spout: true, Metrics: []figures.Metric{{Name: figures.KafkaLag, Value: 3}, {Name: figures.KafkaLag, Value: 4}, {Name: "other", Value: 9}}},
		{ID: 2, Spout: true, Metrics: []figures.Metric{{Name: figures.Backlog}}},
		{ID: 3, Spout: true, Metrics: []figures.Metric{{Name: figures.Backlog, Value: math.NaN()}}},
		{
			ID: 4, Inputs: []figures.Input{{Source: "a"}, {Source: "b"}, {Source: "a", Stream: "late"}},
			Total: figures.Totals{Over: 9, Busy: 5, Blocked: 2, Emitted: 8, Received: []int64{1, 2, 4}}, HotKey: figures.HotKey{Key: "k", Share: 0.75},
		},
	}})
	want := []protocol.TaskLoad{
		{Task: 1, Received: none, Backlog: 7, Partitions: 2},
		{Task: 2, Received: none},
		{Task: 3, Received: none, Backlog: -1},
		{Task: 4, Over: 9, Busy: 5, Blocked: 2, Emitted: 8, Received: map[string]int64{"a": 5, "b": 2}, HotPercent: 75, Backlog: -1},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
