package tuple

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

// Whatever decodes must be safe to execute, and must encode to the same batch.
func FuzzBatch(f *testing.F) {
	widths := []int{2, 0, 1}
	b := &Batch{Watermark: -5, Idle: true, Mark: Barrier, Checkpoint: 9, Anchors: []Anchor{{1, 2}, {3, 4}}}
	b.Add(Row{Hash: 7, Anchors: 2}, []Value{String("word"), Int(-300)})
	b.Add(Row{Input: 1}, nil)
	b.Add(Row{Input: 2}, []Value{List([]Value{floatValue(1.5), String(string(make([]byte, 300)))})})
	for _, number := range []Value{Int(0), Int(math.MinInt64), Int(math.MaxInt64), Int(255), floatValue(-0.1), timeValue(time.Unix(-5, 6)), timeValue(time.Time{})} {
		b.Add(Row{Input: 2}, []Value{number})
	}
	whole := AppendBatch(nil, b)
	for cut := range len(whole) {
		if _, err := new(Decoder).Batch(whole[:cut], widths); err == nil {
			f.Fatalf("took the first %d of %d bytes for a batch", cut, len(whole))
		}
	}
	if got, err := new(Decoder).Batch(whole, widths); err != nil || !bytes.Equal(AppendBatch(nil, got), whole) ||
		!bytes.Equal(Append(nil, List(got.Values)), Append(nil, List(b.Values))) {
		f.Fatalf("got %+v, %v", got, err)
	}
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		var got *Batch
		var err error
		memtest.Within(t, decodingBudget(len(data)), func() { got, err = new(Decoder).Batch(data, widths) })
		if err != nil {
			return
		}
		values := 0
		for _, r := range got.Rows {
			values += widths[r.Input]
		}
		once := AppendBatch(nil, got)
		again, err := new(Decoder).Batch(once, widths)
		if values != len(got.Values) || err != nil || !bytes.Equal(AppendBatch(nil, again), once) {
			t.Fatalf("%+v came back as %+v, %v", got, again, err)
		}
	})
}
