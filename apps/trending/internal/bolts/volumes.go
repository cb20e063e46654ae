package bolts

import (
	"encoding/binary"
	"iter"

	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

// Volume is how many posts a span holds.
type Volume struct {
	Posts, Tagged, Authored, Archived int64
	// Marked counts the posts that can be removed by id or by text, and not only by author.
	Marked int64
	// Retracted counts the posts that edits and deletions took out. With Posts, it shows whether a span has changed.
	Retracted int64
}

func (v Volume) plus(w Volume) Volume {
	return Volume{
		v.Posts + w.Posts, v.Tagged + w.Tagged, v.Authored + w.Authored,
		v.Archived + w.Archived, v.Marked + w.Marked, v.Retracted + w.Retracted,
	}
}

// fields returns the numbers in their stored order.
func (v *Volume) fields() [6]*int64 {
	return [...]*int64{&v.Posts, &v.Tagged, &v.Authored, &v.Archived, &v.Marked, &v.Retracted}
}

func (v Volume) encode() (block []byte) {
	for _, field := range v.fields() {
		block = binary.AppendVarint(block, *field)
	}
	return block
}

func decodeVolume(block []byte) (v Volume) {
	for _, field := range v.fields() {
		number, n := binary.Varint(block)
		*field, block = number, block[n:]
	}
	return v
}

// A volumeTable holds the volume of each minute. That is the sum of the minute's
// own entry and of its blocks in the day's entry.
type volumeTable struct {
	minutes *core.Table[Volume]
	days    *dayTable
}

func openVolumeTable(t *core.Task) volumeTable {
	const name = "volumes"
	return volumeTable{core.OpenTable(t, core.StateSpec[Volume]{Name: name, Merge: Volume.plus}), openDayTable(t, name)}
}

// add adds to a minute's volume without reading.
func (t volumeTable) add(minute int64, v Volume, byDay bool) {
	if byDay {
		t.days.append(minute, v.encode())
	} else {
		t.minutes.Merge(minuteKey(minute), v)
	}
}

func (t volumeTable) get(minute int64) Volume {
	v, _ := t.minutes.Get(minuteKey(minute))
	if !t.days.mayHold(oneMinute(minute)) {
		return v
	}
	for _, block := range t.days.scan(oneMinute(minute)) {
		v = v.plus(decodeVolume(block))
	}
	return v
}

func (t volumeTable) set(minute int64, v Volume) {
	t.days.delete(oneMinute(minute))
	t.minutes.Set(minuteKey(minute), v)
}

// scan yields each stored minute of a span once, in order.
func (t volumeTable) scan(span tally.Span) iter.Seq2[int64, Volume] {
	if !t.days.mayHold(span) {
		return scanMinutes(t.minutes, span)
	}
	byDay := func(yield func(int64, Volume) bool) {
		for minute, block := range t.days.scan(span) {
			if !yield(minute, decodeVolume(block)) {
				return
			}
		}
	}
	return func(yield func(int64, Volume) bool) {
		last, sum := int64(never), Volume{}
		for minute, v := range interleave(scanMinutes(t.minutes, span), byDay) {
			if minute != last {
				if last != never && !yield(last, sum) {
					return
				}
				last, sum = minute, Volume{}
			}
			sum = sum.plus(v)
		}
		if last != never {
			yield(last, sum)
		}
	}
}

func (t volumeTable) deleteBefore(minute int64) {
	deleteBefore(t.minutes, minute)
	t.days.delete(tally.Span{From: never, To: minute})
}
