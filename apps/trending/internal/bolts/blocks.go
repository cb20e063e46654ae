package bolts

import (
	"cmp"
	"iter"
	"maps"
	"math/rand/v2"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

const (
	// partBytes is the approximate size limit of one block in a split log.
	partBytes = 8 << 20
	// A block of up to smallBlock bytes is stored by day, until its shard has received dayBytes for that day.
	// Reading one minute reads its day's whole entry, so that entry must stay small.
	smallBlock = 512
	dayBytes   = 32 << 10
	// dayOverhead is added to each block's size. It covers the block's header, and the volume that is stored
	// with each block of posters.
	dayOverhead = 10
	// blockCost is the fixed cost of reading a block, expressed in bytes.
	blockCost = 256
)

// A blockLog is a table of blocks by minute, to which records are appended without reading.
//
// A file with no times has all its posts in one minute, and a state value has a size limit. So in a split log,
// a subkey is a minute and a part. The part is a random number that changes after every partBytes, which
// limits a block's size without storing it. Old-format state has no parts. A split log also keeps the first
// small blocks of each day in a dayTable.
type blockLog struct {
	task  *core.Task
	table *core.Table[[]byte]

	// The remaining fields are zero in a log that is not split, where a minute is one block.
	partBytes int
	part      uint16
	room      int // room is how many more bytes the current part may take.
	days      *dayTable
	dayBytes  int
	// appended counts the bytes added to each day and shard since the task opened.
	appended map[int64]*[tally.Shards]int
}

func openBytes(t *core.Task, name string) *core.Table[[]byte] {
	concat := func(sum, delta []byte) []byte { return append(sum, delta...) }
	return core.OpenTable(t, core.StateSpec[[]byte]{Name: name, Merge: concat})
}

func openBlockLog(t *core.Task, name string) *blockLog {
	return &blockLog{task: t, table: openBytes(t, name)}
}

func (c *Config) openSplitLog(t *core.Task, name string) *blockLog {
	l := openBlockLog(t, name)
	l.partBytes = cmp.Or(c.PartBytes, partBytes)
	l.dayBytes = cmp.Or(c.DayBytes, dayBytes)
	l.days = openDayTable(t, name)
	l.appended = map[int64]*[tally.Shards]int{}
	return l
}

// append adds records to a minute, and reports whether they are stored by day.
// Like every method except [blockLog.of], it works on the task's current key.
func (l *blockLog) append(minute int64, records []byte) (byDay bool) {
	if l.days == nil {
		l.table.Merge(minuteKey(minute), records)
		return false
	}
	ofDay, shard := l.appendedOn(tally.Floor(minute, tally.Day)), currentShard(l.task)
	ofDay[shard] += len(records) + dayOverhead
	if len(records) <= smallBlock && ofDay[shard] <= l.dayBytes {
		l.days.append(minute, records)
		return true
	}
	if l.room <= 0 {
		l.part, l.room = uint16(rand.Uint32()), l.partBytes
	}
	l.room -= len(records)
	l.table.Merge(partKey(minute, l.part), records)
	return false
}

func (l *blockLog) appendedOn(day int64) *[tally.Shards]int {
	bytes := l.appended[day]
	if bytes == nil {
		bytes = new([tally.Shards]int)
		l.appended[day] = bytes
	}
	return bytes
}

// scan yields the blocks of a span, in the order of their minutes.
func (l *blockLog) scan(span tally.Span) iter.Seq2[int64, []byte] {
	if l.days == nil || !l.days.mayHold(span) {
		return scanMinutes(l.table, span)
	}
	return interleave(scanMinutes(l.table, span), l.days.scan(span))
}

// minute yields the blocks of one minute.
func (l *blockLog) minute(minute int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, block := range l.scan(oneMinute(minute)) {
			if !yield(block) {
				return
			}
		}
	}
}

// of returns the log under one key.
func (l *blockLog) of(key any) tally.Log {
	return func(span tally.Span, visit func(int64, []byte)) error {
		l.task.SetKey(key)
		for minute, block := range l.scan(span) {
			visit(minute, block)
		}
		return nil
	}
}

// rewrite replaces each block of a minute with the records that keep returns of it.
func (l *blockLog) rewrite(minute int64, keep func(block []byte) ([]byte, error)) error {
	for subkey, block := range l.table.Scan(minuteKey(minute), minuteKey(minute+1)) {
		kept, err := keep(block)
		if err != nil {
			return err
		}
		replace(l.table, subkey, block, kept)
	}
	if l.days == nil {
		return nil
	}
	return l.days.rewrite(oneMinute(minute), func(_ int64, block []byte) ([]byte, error) { return keep(block) })
}

// deleteBefore drops everything before the given minute.
func (l *blockLog) deleteBefore(minute int64) {
	deleteBefore(l.table, minute)
	if l.days != nil {
		l.days.delete(tally.Span{From: never, To: minute})
		maps.DeleteFunc(l.appended, func(day int64, _ *[tally.Shards]int) bool { return day+tally.Day <= minute })
	}
}

// replace overwrites an entry with the part that is kept. It writes nothing if the whole entry is kept.
func replace(table *core.Table[[]byte], subkey string, entry, kept []byte) {
	switch len(kept) {
	case len(entry):
	case 0:
		table.Delete(subkey)
	default:
		table.Set(subkey, kept)
	}
}

// readNewest reads the newest blocks of a span until it has used up a budget of bytes, and returns what is
// left of the budget. It also reads a few older blocks.
//
// A table can be scanned only forwards. So readNewest reads a little from the span's start. If more remains,
// it calls itself on the later half of the rest, and then on the earlier half.
func (l *blockLog) readNewest(span tally.Span, bytes int, read func(minute int64, block []byte) error) (left int, err error) {
	const little = 32 << 10
	if bytes <= 0 || span.Len() == 0 {
		return bytes, nil
	}
	spent, last, rest := 0, span.From, tally.Span{}
	for minute, block := range l.scan(span) {
		if spent >= bytes || spent >= little && minute > last {
			rest = span.Since(max(minute, last+1))
			break
		}
		if err := read(minute, block); err != nil {
			return 0, err
		}
		spent, last = spent+len(block)+blockCost, minute
	}
	middle := rest.From + rest.Len()/2
	if left, err = l.readNewest(rest.Since(middle), bytes, read); err == nil {
		left, err = l.readNewest(tally.Span{From: rest.From, To: middle}, left, read)
	}
	return left - spent, err
}
