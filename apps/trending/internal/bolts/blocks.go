package bolts

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math/rand/v2"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

const (
	// partBytes is about the most that one block of a split log holds.
	partBytes = 8 << 20
	// blockCost stands for the work of reading a block, however small it is.
	blockCost = 256
)

// A blockLog is a table of blocks by minute, to which records are appended without reading.
//
// A file with no times has all its posts in one minute, and a value of state has a limit.
// So in a split log a subkey is a minute and a part. The part is a random number, drawn again
// after each partBytes, which bounds a block with no stored size. Older state has no parts.
type blockLog struct {
	task      *core.Task
	table     *core.Table[[]byte]
	partBytes int // zero if a minute is one block
	part      uint16
	room      int // the bytes that may still go to the part
}

func openBlockLog(t *core.Task, name string) *blockLog {
	concat := func(sum, delta []byte) []byte { return append(sum, delta...) }
	return &blockLog{task: t, table: core.OpenTable(t, core.StateSpec[[]byte]{Name: name, Merge: concat})}
}

func (c *Config) openSplitLog(t *core.Task, name string) *blockLog {
	l := openBlockLog(t, name)
	l.partBytes = cmp.Or(c.PartBytes, partBytes)
	return l
}

// append adds records to a minute. Like all methods except of, it works on the key in scope.
func (l *blockLog) append(minute int64, records []byte) {
	subkey := appendMinute(make([]byte, 0, 10), minute)
	if l.partBytes > 0 {
		if l.room <= 0 {
			l.part, l.room = uint16(rand.Uint32()), l.partBytes
		}
		l.room -= len(records)
		subkey = binary.BigEndian.AppendUint16(subkey, l.part)
	}
	l.table.Merge(string(subkey), records)
}

// scan yields the blocks of a span, each with its subkey, in the order of their minutes.
func (l *blockLog) scan(span tally.Span) iter.Seq2[string, []byte] {
	return l.table.Scan(minuteKey(span.From), minuteKey(span.To))
}

// minute yields the blocks of one minute.
func (l *blockLog) minute(minute int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, block := range l.scan(tally.Span{From: minute, To: minute + 1}) {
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
		for subkey, block := range l.scan(span) {
			visit(keyMinute(subkey), block)
		}
		return nil
	}
}

// rewrite replaces each block of a minute with the records that keep returns of it.
func (l *blockLog) rewrite(minute int64, keep func(block []byte) ([]byte, error)) error {
	for subkey, block := range l.scan(tally.Span{From: minute, To: minute + 1}) {
		kept, err := keep(block)
		if err != nil {
			return err
		}
		l.replace(subkey, block, kept)
	}
	return nil
}

// replace stores what is kept of a block, unless that is all of it.
func (l *blockLog) replace(subkey string, block, kept []byte) {
	switch len(kept) {
	case len(block):
	case 0:
		l.table.Delete(subkey)
	default:
		l.table.Set(subkey, kept)
	}
}

// readNewest reads the newest blocks of a span until it has read some bytes, and returns how
// many of those are left. It reads a few older blocks too.
//
// A table is scanned only forwards. So this reads a little from the span's start. If that is
// not all, it does the same with the later half of the rest, and then with the earlier half.
func (l *blockLog) readNewest(span tally.Span, bytes int, read func(minute int64, block []byte) error) (left int, err error) {
	const little = 32 << 10
	if bytes <= 0 || span.Len() == 0 {
		return bytes, nil
	}
	spent, last, rest := 0, span.From, tally.Span{}
	for subkey, block := range l.scan(span) {
		minute := keyMinute(subkey)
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

// minuteKey is a subkey that sorts as minutes do, before the epoch too.
func minuteKey(minute int64) string { return string(appendMinute(nil, minute)) }

func appendMinute(subkey []byte, minute int64) []byte {
	return binary.BigEndian.AppendUint64(subkey, uint64(minute)^1<<63)
}

func keyMinute(subkey string) int64 { return int64(binary.BigEndian.Uint64([]byte(subkey)) ^ 1<<63) }

func deleteBefore[V any](table *core.Table[V], minute int64) {
	for subkey := range table.Scan("", minuteKey(minute)) {
		table.Delete(subkey)
	}
}
