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

// A dayTable holds the small blocks of a sparse feed, with all blocks of one day in one entry.
// An entry of state costs far more than a post's records. With an entry for each minute,
// ten years of such a feed would make millions of them.
//
// A subkey is a day's first minute and a part. The part is a random number, drawn when
// the task opens, so that restarts do not make one entry grow without a bound.
// All methods work on the task's current key.
type dayTable struct {
	task  *core.Task
	table *core.Table[[]byte]
	part  uint16
	// filled caches, for some recently read days, a span that has all of the day's blocks.
	// A busy feed has such blocks only in a day's first minutes, so most reads can skip the table.
	filled map[shardDay]tally.Span
}

type shardDay struct {
	shard int
	day   int64
}

// filledDays limits the size of dayTable.filled.
const filledDays = 64 * tally.Shards

// A datedBlock is a block with its minute.
type datedBlock struct {
	minute int64
	block  []byte
}

// A blockFilter returns the records to keep of a minute's block.
type blockFilter func(minute int64, block []byte) ([]byte, error)

func openDayTable(t *core.Task, name string) *dayTable {
	return &dayTable{t, openBytes(t, name+"-by-day"), uint16(rand.Uint32()), map[shardDay]tally.Span{}}
}

// currentShard returns the shard of the task's current key. It returns 0 for the totals' key, which has no
// field.
func currentShard(t *core.Task) int {
	if key := t.Key(); len(key) > 0 {
		return int(key[0].Any().(int64))
	}
	return 0
}

// append adds a block without reading.
func (d *dayTable) append(minute int64, block []byte) {
	day := tally.Floor(minute, tally.Day)
	if len(d.filled) > 0 {
		delete(d.filled, shardDay{currentShard(d.task), day})
	}
	d.table.Merge(partKey(day, d.part), appendToDay(make([]byte, 0, len(block)+4), minute-day, block))
}

// entries yields the entries of the days that overlap a span.
func (d *dayTable) entries(span tally.Span) iter.Seq2[string, []byte] {
	return d.table.Scan(minuteKey(tally.Floor(span.From, tally.Day)), minuteKey(span.To))
}

// mayHold reports whether a span may have blocks. For a span that is longer than a live window, it returns
// true without checking.
func (d *dayTable) mayHold(span tally.Span) bool {
	if span.Len() > tally.Day+tally.Hour {
		return true
	}
	for day := tally.Floor(span.From, tally.Day); day < span.To; day += tally.Day {
		if filled := d.filledOn(day); filled.From < span.To && span.From < filled.To {
			return true
		}
	}
	return false
}

func (d *dayTable) filledOn(day int64) tally.Span {
	key := shardDay{currentShard(d.task), day}
	if filled, found := d.filled[key]; found {
		return filled
	}
	filled := tally.Span{From: AllTime.To, To: AllTime.From}
	for _, entry := range d.entries(oneMinute(day)) {
		for minute := range blocksOfDay(day, entry) {
			filled = tally.Span{From: min(filled.From, minute), To: max(filled.To, minute+1)}
		}
	}
	if len(d.filled) == filledDays {
		clear(d.filled)
	}
	d.filled[key] = filled
	return filled
}

// scan yields the blocks of a span, in the order of their minutes.
func (d *dayTable) scan(span tally.Span) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		var day int64
		var blocks []datedBlock // blocks holds the blocks of day, not yet sorted.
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
	if !d.mayHold(span) {
		return nil
	}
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
	// rewrite fails only if the filter fails.
	_ = d.rewrite(span, func(int64, []byte) ([]byte, error) { return nil, nil })
}

// filterDay returns a day's entry with keep applied to the blocks of a span. It copies
// the entry only if a block changes.
func filterDay(day int64, entry []byte, span tally.Span, keep blockFilter) ([]byte, error) {
	var kept []byte
	copied := 0 // kept is the filtered form of entry[:copied].
	for start := 0; start < len(entry); {
		minuteOfDay, block, size := firstOfDay(entry[start:])
		if span.Holds(day + minuteOfDay) {
			remaining, err := keep(day+minuteOfDay, block)
			if err != nil {
				return nil, err
			}
			if len(remaining) < len(block) {
				kept = appendToDay(append(kept, entry[copied:start]...), minuteOfDay, remaining)
				copied = start + size
			}
		}
		start += size
	}
	if copied == 0 {
		return entry, nil
	}
	return append(kept, entry[copied:]...), nil
}

// appendToDay appends a block to a day's entry. It skips an empty block.
func appendToDay(entry []byte, minuteOfDay int64, block []byte) []byte {
	if len(block) == 0 {
		return entry
	}
	entry = binary.BigEndian.AppendUint16(entry, uint16(minuteOfDay))
	return append(binary.AppendUvarint(entry, uint64(len(block))), block...)
}

// firstOfDay returns the first block of a day's entry, and how many bytes it takes there.
func firstOfDay(entry []byte) (minuteOfDay int64, block []byte, size int) {
	length, n := binary.Uvarint(entry[2:])
	size = 2 + n + int(length)
	return int64(binary.BigEndian.Uint16(entry)), entry[2+n : size : size], size
}

// blocksOfDay yields the blocks of a day's entry, each with its minute.
func blocksOfDay(day int64, entry []byte) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		for rest := entry; len(rest) > 0; {
			minuteOfDay, block, size := firstOfDay(rest)
			if !yield(day+minuteOfDay, block) {
				return
			}
			rest = rest[size:]
		}
	}
}

// interleave yields the values of two sequences in the order of their minutes. Each sequence must be sorted by
// minute.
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
