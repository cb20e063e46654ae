package components

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/gust-stream/gust/apps/components/internal/hll"
	"github.com/gust-stream/gust/apps/components/internal/multiset"
	"github.com/gust-stream/gust/core"
)

// A cell is an aggregate's state: how many values it has had, and what it keeps of them.
type cell struct {
	Count int64
	// Value is the result so far, or the bytes of a set or a sketch. A set that has
	// exceeded its limit is null.
	Value core.Value
	// Detail is, for sum and avg, what rounding has left out of Value. For first and last it is the event time
	// of Value, or null if tuples are ordered by arrival.
	Detail core.Value `gust:"at"`
}

func (c cell) bytes() []byte {
	b, _ := c.Value.Any().([]byte)
	return b
}

// precedes reports whether c has an earlier event time than other. It is false
// if the times are equal or one is unknown, so that the order of arrival decides.
func (c cell) precedes(other cell) bool {
	at, known := c.Detail.Any().(time.Time)
	otherAt, otherKnown := other.Detail.Any().(time.Time)
	return known && otherKnown && at.Before(otherAt)
}

// A column computes the cell at one index in each of a task's rows of cells.
type column struct {
	aggregate
	kind  string
	place int
	input core.Value // input comes from the current tuple.

	sets      multiset.Store
	maxValues int
	exceeded  func() // exceeded reports a set that has more than maxValues values.
	// While a sliding window closes, union gathers the sets of its parts.
	union union
}

func hasSet(kind string) bool {
	return kind == countDistinct || kind == percentile || kind == approxPercentile
}

// check returns an error if add could not accept the input.
func (col *column) check() error {
	if col.input.IsNull() {
		return nil
	}
	fits := true
	switch col.kind {
	case "sum", "avg":
		fits = kindOrder(col.input.Any()) == numberKind
	case percentile, approxPercentile:
		x := col.input.Any()
		fits = kindOrder(x) == numberKind
		if fits && !isFinite(float(x)) {
			return fmt.Errorf("%s: %.60s is not a finite number", col.call, jsonOf(col.input))
		}
	case "min", "max": // Numbers in text are refused, since "9" would sort after "10".
		text, _ := col.input.Any().(string)
		_, isNumber := textAsNumber(text)
		fits = !isNumber
	}
	switch {
	case fits:
		return nil
	case col.compiled != nil:
		return fmt.Errorf("%s: %.60s is not a number", col.call, jsonOf(col.input))
	}
	return notNumber(col.Field, col.input)
}

func notNumber(field string, v core.Value) error {
	return fmt.Errorf(`field %q: %.60s is not a number: give it a type in the parser's "types"`, field, jsonOf(v))
}

// add adds the input to a cell. eventTime is null if tuples are ordered by arrival.
func (col *column) add(c cell, eventTime core.Value) cell {
	switch {
	case col.kind == "count" && col.Field == "" && col.compiled == nil:
	case col.input.IsNull():
		return c
	case col.kind == "first", col.kind == "last":
		return col.merge(c, cell{Count: 1, Value: col.input, Detail: eventTime})
	case col.kind == approxCountDistinct:
		hash := hashOf(col.input)
		c.Value = valueOf(hll.Sketch(c.bytes()).Add(binary.BigEndian.Uint64(hash[:])))
	case !hasSet(col.kind):
		return col.merge(c, cell{Count: 1, Value: col.input})
	case !c.hasExceeded():
		c.Value = col.limited(col.addToSet(c.bytes()))
	}
	c.Count++
	return c
}

// hasExceeded reports whether the cell of a set has had too many values.
func (c cell) hasExceeded() bool { return c.Count > 0 && c.Value.IsNull() }

func (col *column) addToSet(set multiset.Set) multiset.Set {
	if col.kind == countDistinct {
		key := hashOf(col.input)
		if col.sets.Has(set, key) {
			return set
		}
		return col.sets.Add(set, key, 1)
	}
	number := float(col.input.Any())
	if col.kind == approxPercentile {
		number = threeDigits(number)
	}
	return col.sets.Add(set, numberKey(number), 1)
}

func (col *column) exceeds(values int) bool {
	return col.kind != approxPercentile && values > col.maxValues
}

// limited returns a set as a cell's value, or deletes it and returns null if it is too large.
func (col *column) limited(set multiset.Set) core.Value {
	if !col.exceeds(set.Len()) {
		return valueOf(set)
	}
	col.sets.Delete(set)
	col.exceeded()
	return core.Value{}
}

// merge combines a cell with one that arrived later, or that covers a later part of the window. Afterwards,
// only the result's set is stored.
func (col *column) merge(c, later cell) cell {
	switch {
	case later.Count == 0 || col.kind == "count":
	case c.Count == 0,
		col.kind == "first" && later.precedes(c),
		col.kind == "last" && !later.precedes(c),
		col.kind == "min" && compare(later.Value, c.Value) < 0,
		col.kind == "max" && compare(later.Value, c.Value) > 0:
		c.Value, c.Detail = later.Value, later.Detail
	case col.kind == "sum", col.kind == "avg":
		c.Value, c.Detail = sum(c, later)
	case col.kind == approxCountDistinct:
		c.Value = valueOf(hll.Sketch(c.bytes()).Merge(later.bytes()))
	case !hasSet(col.kind):
	case c.hasExceeded() || later.hasExceeded():
		col.sets.Delete(c.bytes())
		col.sets.Delete(later.bytes())
		c.Value = core.Value{}
	default:
		c.Value = col.limited(col.sets.Merge(c.bytes(), later.bytes()))
	}
	c.Count += later.Count
	return c
}

// gather is like merge, for the parts of a sliding window, whose sets later windows still need. It copies their
// keys to the union, so the result's Value is just true, or null if the union exceeds the limit.
func (col *column) gather(whole, part cell) cell {
	if !hasSet(col.kind) || part.Count == 0 {
		return col.merge(whole, part)
	}
	gathered := cell{Count: whole.Count + part.Count}
	if whole.hasExceeded() || part.hasExceeded() {
		return gathered
	}
	for key, count := range col.sets.All(part.bytes()) {
		col.union.add(key, count)
		if col.exceeds(len(col.union.counts)) {
			col.exceeded()
			return gathered
		}
	}
	gathered.Value = valueOf(true)
	return gathered
}

// result returns an aggregate's value. Percentiles share a column, so percent says which one.
func (col *column) result(c cell, percent float64) core.Value {
	switch {
	case col.kind == "count":
		return valueOf(c.Count)
	case col.kind == "avg" && c.Count > 0:
		return valueOf(float(c.Value.Any()) / float64(c.Count))
	case col.kind == approxCountDistinct:
		return valueOf(hll.Sketch(c.bytes()).Estimate())
	case !hasSet(col.kind), c.hasExceeded():
		return c.Value
	}
	set := multiset.Set(c.bytes())
	values, at := set.Len(), func(rank int64) multiset.Key { return col.sets.At(set, rank) }
	if col.union.counts != nil {
		values, at = len(col.union.counts), col.union.at
	}
	switch {
	case col.kind == countDistinct:
		return valueOf(values)
	case c.Count == 0:
		return core.Value{}
	}
	return valueOf(percentileOf(percent, c.Count, at))
}
