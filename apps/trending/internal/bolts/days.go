package bolts

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

// A dayTable holds the small blocks of a sparse feed, with those of a day in one entry.
// An entry of state costs far more than a post's records. With an entry for each minute,
// ten years of such a feed would make millions of them.
//
// A subkey is a day's first minute and a part. The part is a random number, drawn when
// the task opens, so that restarts do not make one entry grow without a bound.
// All methods work on the key in scope.
type dayTable struct {
	table *core.Table[[]byte]
	part  uint16
}

// A datedBlock is a block with its minute.
type datedBlock struct {
	minute int64
	block  []byte
}

// A blockFilter returns the records to keep of a minute's block.
type blockFilter func(minute int64, block []byte) ([]byte, error)

func openDayTable(t *core.Task, name string) *dayTable {
	return &dayTable{openBytes(t, name+"-by-day"), uint16(rand.Uint32())}
}

// append adds a block without reading.
func (d *dayTable) append(minute int64, block []byte) {
	day := tally.Floor(minute, tally.Day)
	d.table.Merge(partKey(day, d.part), appendToDay(make([]byte, 0, len(block)+4), minute-day, block))
}

// entries yields the entries of the days that overlap a span.
func (d *dayTable) entries(span tally.Span) iter.Seq2[string, []byte] {
	return d.table.Scan(minuteKey(tally.Floor(span.From, tally.Day)), minuteKey(span.To))
}

// scan yields the blocks of a span, in the order of their minutes.
func (d *dayTable) scan(span tally.Span) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		var day int64
		var blocks []datedBlock // of that day, in the order in which they came
		yieldDay := func() bool {
			slices.SortFunc(blocks, func(a, b datedBlock) int { return cmp.Compare(a.minute, b.minute) })
			for _, b := range blocks {
				if !yield(b.minute, b.block) {
					return false
				}
			}
			blocks = blocks[:0]
			return true
		}
		for subkey, entry := range d.entries(span) {
			if keyMinute(subkey) != day && !yieldDay() {
				return
			}
			day = keyMinute(subkey)
			for minute, block := range blocksOfDay(day, entry) {
				if span.Holds(minute) {
					blocks = append(blocks, datedBlock{minute, block})
				}
			}
		}
		yieldDay()
	}
}

// rewrite replaces each block of a span with what keep returns of it.
func (d *dayTable) rewrite(span tally.Span, keep blockFilter) error {
	for subkey, entry := range d.entries(span) {
		kept, err := filterDay(keyMinute(subkey), entry, span, keep)
		if err != nil {
			return err
		}
		replace(d.table, subkey, entry, kept)
	}
	return nil
}

// delete drops the blocks of a span.
func (d *dayTable) delete(span tally.Span) {
	_ = d.rewrite(span, func(int64, []byte) ([]byte, error) { return nil, nil }) // only a filter can fail
}

// filterDay returns a day's entry with keep applied to the blocks of a span.
func filterDay(day int64, entry []byte, span tally.Span, keep blockFilter) (kept []byte, err error) {
	for minute, block := range blocksOfDay(day, entry) {
		if span.Holds(minute) {
			block, err = keep(minute, block)
		}
		if err != nil {
			return nil, err
		}
		if len(block) > 0 {
			kept = appendToDay(kept, minute-day, block)
		}
	}
	return kept, nil
}

func appendToDay(entry []byte, minuteOfDay int64, block []byte) []byte {
	entry = binary.BigEndian.AppendUint16(entry, uint16(minuteOfDay))
	return append(binary.AppendUvarint(entry, uint64(len(block))), block...)
}

// blocksOfDay yields the blocks of a day's entry, each with its minute.
func blocksOfDay(day int64, entry []byte) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		for rest := entry; len(rest) > 0; {
			size, n := binary.Uvarint(rest[2:])
			end := 2 + n + int(size)
			if !yield(day+int64(binary.BigEndian.Uint16(rest)), rest[2+n:end:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// interleave yields the values of two sequences in the order of their minutes. Each is in that order.
func interleave[V any](first, second iter.Seq2[int64, V]) iter.Seq2[int64, V] {
	return func(yield func(int64, V) bool) {
		next, stop := iter.Pull2(second)
		defer stop()
		waitingMinute, waiting, more := next()
		yieldBefore := func(end int64) bool {
			for more && waitingMinute < end {
				if !yield(waitingMinute, waiting) {
					return false
				}
				waitingMinute, waiting, more = next()
			}
			return true
		}
		for minute, value := range first {
			if !yieldBefore(minute) || !yield(minute, value) {
				return
			}
		}
		yieldBefore(AllTime.To)
	}
}
