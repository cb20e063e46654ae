package join

import (
	"fmt"
	"math"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/eventtime"
)

// Table returns a bolt that pairs each left tuple with the row that its key had at the tuple's event time. The
// right input is the table's changes: each replaces its key's row from its own time on, or deletes the row if
// deleted is set and returns true. Of two changes with the same time, the one that arrives later wins. The kind
// must be [Inner] or [LeftOuter].
//
// emit is called once the watermark has passed the left tuple. Its pointers follow the same rules as in
// [Interval]. A bolt downstream can use the left tuple's time as its event time.
//
// A late change goes to [LateRight], but it is also applied, because its row would otherwise stay wrong for
// ever. It takes effect from the watermark that made it late, unless the key then has a newer row or a newer
// deletion. A deletion is remembered for a day of event time.
//
// A table that changes rarely holds the watermark back, so it needs [Input.SkipIdle].
func Table[L, R, O any](spec Spec[L, R], deleted func(R) bool, emit func(left *L, row *R, out *core.Out[O])) core.BoltSpec {
	var invalid error
	switch {
	case emit == nil:
		invalid = errNoEmit
	case spec.Kind != Inner && spec.Kind != LeftOuter:
		invalid = fmt.Errorf("a join with a table is inner or left outer, not %v", spec.Kind.name())
	}
	return bolt(spec, "with a table", invalid, func(j *joiner[L, R], out *core.Out[O]) method[L, R] {
		t := &table[L, R]{
			joiner: j, deleted: deleted, emit: func(l *L, r *R) { emit(l, r, out) },
			waiting: core.OpenTable(j.task, core.StateSpec[L]{Name: "left"}),
			changes: core.OpenTable(j.task, core.StateSpec[version[R]]{Name: "changes"}),
			rows:    core.OpenState(j.task, core.StateSpec[version[R]]{Name: "rows"}),
		}
		return method[L, R]{
			left:  handlers[L]{add: t.addLeft, unmatched: func(_ int64, l L) { t.emit(j.left.lend(l), nil) }},
			right: handlers[R]{add: func(at int64, r R) { t.addChange(at, at, r) }, late: t.addChange},
			timer: t.timer,
		}
	})
}

// A table replays both inputs in the order of event time. Each tuple waits in state,
// with a timer whose tag names it. So a key keeps one row, and nothing is ever scanned.
type table[L, R any] struct {
	*joiner[L, R]
	deleted func(R) bool
	emit    func(*L, *R)

	waiting *core.Table[L]
	changes *core.Table[version[R]] // changes holds the changes that the watermark has not passed yet.
	rows    *core.State[version[R]] // rows holds the table as of the watermark, with the recent deletions.
}

type version[R any] struct {
	Row     R
	At      int64
	Deleted bool
}

// A key's timers with the same time fire in the order of their tags, so changes come first.
const changeTag, forgetTag, leftTag = "c", "f", "l"

// deletionsKept is how long a deleted row stays in state, so that an older change
// that comes late does not bring it back. Kafka keeps a tombstone for as long.
const deletionsKept = int64(24 * time.Hour)

func (t *table[L, R]) addLeft(at int64, l L) {
	subkey := string(t.left.subkey(at))
	t.waiting.Set(subkey, l)
	setTimer(t.task, at+1, leftTag+subkey)
}

// addChange stores a change whose event time is at. It takes effect at the time since.
func (t *table[L, R]) addChange(at, since int64, r R) {
	deleted := t.deleted != nil && t.deleted(*t.right.lend(r))
	subkey := string(t.right.subkey(since))
	t.changes.Set(subkey, version[R]{r, at, deleted})
	setTimer(t.task, min(since, math.MaxInt64-1)+1, changeTag+subkey)
}

func (t *table[L, R]) timer(now int64, tag string) {
	switch kind, subkey := tag[:1], tag[1:]; kind {
	case changeTag:
		t.apply(now, subkey)
	case forgetTag:
		t.forget(subkey)
	default:
		t.match(subkey)
	}
}

func (t *table[L, R]) apply(now int64, subkey string) {
	change, waits := t.changes.Get(subkey)
	t.changes.Delete(subkey)
	switch row, found := t.rows.Get(); {
	case !waits: // An upgrade has dropped the change.
	case found && row.At > change.At:
	case change.Deleted:
		t.rows.Set(change)
		setTimer(t.task, min(now, math.MaxInt64-deletionsKept)+deletionsKept, forgetTag+eventtime.Subkey(change.At))
	default:
		t.rows.Set(change)
	}
}

// forget drops the deletion that has the time at, unless another change has replaced it.
func (t *table[L, R]) forget(at string) {
	row, found := t.rows.Get()
	if found && row.Deleted && eventtime.Subkey(row.At) == at {
		t.rows.Delete()
	}
}

func (t *table[L, R]) match(subkey string) {
	l, waits := t.waiting.Get(subkey)
	t.waiting.Delete(subkey)
	switch row, found := t.rows.Get(); {
	case !waits: // An upgrade has dropped the tuple.
	case found && !row.Deleted:
		t.emit(t.left.lend(l), t.right.lend(row.Row))
	case t.left.outer:
		t.emit(t.left.lend(l), nil)
	}
}
