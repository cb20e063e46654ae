package components

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
)

type topOptions struct {
	Of     string        `required:"true" doc:"the field to rank by: a number or a time"`
	N      int           `default:"10" doc:"how many to keep, up to 10000"`
	Lowest bool          `doc:"rank the lowest first"`
	Unique []string      `doc:"among tuples with equal values in these fields, keep only the best, such as a running count's latest"`
	Every  time.Duration `doc:"also emit a ranking that has changed, at most this often"`
	TTL    time.Duration `doc:"forget a key's ranking this long after its last change"`
}

const maxTop = 10000

// A ranker describes rankings. A row of a ranking holds the unique fields and then the others.
type ranker struct {
	topOptions
	fields []string
	of     int // of is the index of Of in a row.
	end    int // end is the index of window_end in the key, or -1 if no watermark will pass it.
}

// A ranking is a key's best rows, in order.
type ranking struct{ Rows []core.Values }

func top(o topOptions, at *registry.Site) (core.BoltSpec, error) {
	if o.N < 1 || o.N > maxTop {
		return core.BoltSpec{}, optionError("n", "want 1 to %d, not %d", maxTop, o.N)
	}
	o.Unique = without(o.Unique, at.Key...)
	r := ranker{topOptions: o, end: -1}
	r.fields = slices.Concat(o.Unique, without(at.Fields, slices.Concat(o.Unique, at.Key, passThrough)...))
	r.of = slices.Index(r.fields, o.Of)
	if hasEventTime(at) {
		r.end = slices.Index(at.Key, windowEnd)
	}
	pin(at, "the ranking", "%d of %q by %s, lowest %t, unique %q, for each %q", o.N, r.fields, o.Of, o.Lowest, o.Unique, at.Key)
	names := slices.Concat(at.Key, []string{"rank"}, r.fields)
	return core.BoltSpec{Keyed: true, Streams: emits(names), Open: func(t *core.Task) (core.Bolt, error) {
		b := &topBolt{
			ranker: r, task: t, out: core.Output[core.Values](t, core.DefaultStream),
			rankings: core.OpenState(t, core.StateSpec[ranking]{Name: "rankings", TTL: o.TTL}),
		}
		serveRows(t, names, b.rankings, b.numbered)
		return core.Bolt{Execute: b.execute, Timer: b.timer, Finish: b.finish}, nil
	}}, cmp.Or(at.Need("unique", o.Unique...), (&registry.Site{Fields: r.fields}).Need("of", o.Of), needKey(at))
}

// order compares two rows. It breaks ties by the other fields, so that the order of arrival does not matter.
func (r ranker) order(a, b core.Values) int {
	switch order := compare(a[r.of], b[r.of]); {
	case order == 0:
		return slices.CompareFunc(a, b, compare)
	case r.Lowest:
		return order
	default:
		return -order
	}
}

// insert adds row if it ranks among the best, and reports whether it did. A unique value's rank only improves,
// so a value that has dropped out does not need to be remembered.
func (r ranker) insert(rows []core.Values, row core.Values) (_ []core.Values, placed bool) {
	if len(rows) == r.N && r.order(row, rows[r.N-1]) >= 0 {
		return rows, false
	}
	if n := len(r.Unique); n > 0 {
		same := slices.IndexFunc(rows, func(other core.Values) bool { return slices.CompareFunc(other[:n], row[:n], compare) == 0 })
		if same >= 0 && r.order(row, rows[same]) >= 0 {
			return rows, false
		} else if same >= 0 {
			rows = slices.Delete(rows, same, same+1)
		}
	}
	place, _ := slices.BinarySearchFunc(rows, row, r.order)
	rows = slices.Insert(rows, place, slices.Clone(row))
	return rows[:min(len(rows), r.N)], true
}

type topBolt struct {
	ranker
	task     *core.Task
	out      *core.Out[core.Values]
	rankings *core.State[ranking]
	row      core.Values
}

func (b *topBolt) execute(in *core.Tuple) error {
	b.row = pick(b.row[:0], in, b.fields)
	switch score := b.row[b.of]; score.Any().(type) {
	case nil:
		return nil
	case int64, float64, *big.Int, time.Time:
	default: // Text is refused, since "9" would rank above "10".
		return core.Reject(notNumber(b.Of, score))
	}
	current, _ := b.rankings.Get()
	rows, placed := b.insert(current.Rows, b.row)
	if !placed {
		return nil
	}
	b.rankings.Set(ranking{rows})
	if b.end >= 0 {
		if end, ok := b.task.Key()[b.end].Any().(time.Time); ok {
			b.task.SetTimer(core.Timer{At: end, EventTime: true})
		}
	}
	if b.Every > 0 { // Equal timers count as one timer.
		b.task.SetTimer(core.Timer{At: time.Now().Truncate(b.Every).Add(b.Every)})
	}
	return nil
}

func (b *topBolt) timer(timer core.Timer) error {
	current, _ := b.rankings.Get()
	b.emit(current)
	if timer.EventTime {
		b.rankings.Delete()
	}
	return nil
}

func (b *topBolt) finish() error {
	for _, current := range b.rankings.All() {
		b.emit(current)
	}
	return nil
}

func (b *topBolt) emit(r ranking) {
	for _, row := range b.numbered(r) {
		b.out.Emit(row)
	}
}

// numbered returns the rows of the current key as they are emitted.
func (b *topBolt) numbered(r ranking) (rows []core.Values) {
	for i, row := range r.Rows {
		rows = append(rows, slices.Concat(b.task.Key(), core.Values{valueOf(i + 1)}, row))
	}
	return rows
}
