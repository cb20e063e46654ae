package bolts

import (
	"encoding/binary"
	"iter"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

// minuteKey returns a subkey that sorts in the order of minutes, also before 1970.
func minuteKey(minute int64) string { return string(appendMinute(nil, minute)) }

// partKey is the subkey of one part of a minute or a day.
func partKey(minute int64, part uint16) string {
	return string(binary.BigEndian.AppendUint16(appendMinute(make([]byte, 0, 10), minute), part))
}

func appendMinute(subkey []byte, minute int64) []byte {
	return binary.BigEndian.AppendUint64(subkey, uint64(minute)^1<<63)
}

func keyMinute(subkey string) int64 { return int64(binary.BigEndian.Uint64([]byte(subkey)) ^ 1<<63) }

func oneMinute(minute int64) tally.Span { return tally.Span{From: minute, To: minute + 1} }

// scanMinutes yields the entries of a span, each with its minute.
func scanMinutes[V any](table *core.Table[V], span tally.Span) iter.Seq2[int64, V] {
	return func(yield func(int64, V) bool) {
		for subkey, value := range table.Scan(minuteKey(span.From), minuteKey(span.To)) {
			if !yield(keyMinute(subkey), value) {
				return
			}
		}
	}
}

func deleteBefore[V any](table *core.Table[V], minute int64) {
	for subkey := range table.Scan("", minuteKey(minute)) {
		table.Delete(subkey)
	}
}
