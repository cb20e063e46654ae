package avro

import (
	"fmt"
	"time"

	hamba "github.com/hamba/avro/v2"

	"github.com/gust-stream/gust/core/connectors/schema/internal/codec"
)

const day = 24 * time.Hour

// A clock gives the meaning of the number in a date or time type. The zero value is for a plain number.
type clock struct {
	unit      time.Duration
	timeOfDay bool // timeOfDay is true if the number counts from midnight, and not from 1970.
}

var clocks = map[hamba.LogicalType]clock{
	hamba.Date:       {unit: day},
	hamba.TimeMillis: {time.Millisecond, true}, hamba.TimeMicros: {time.Microsecond, true},
	hamba.TimestampMillis: {unit: time.Millisecond}, hamba.LocalTimestampMillis: {unit: time.Millisecond},
	hamba.TimestampMicros: {unit: time.Microsecond}, hamba.LocalTimestampMicros: {unit: time.Microsecond},
}

const timeOfDayLayout = "15:04:05.999999"

func clockOf(s hamba.Schema) clock {
	primitive, ok := s.(*hamba.PrimitiveSchema)
	if !ok {
		return clock{}
	}
	if logical := primitive.Logical(); logical != nil {
		return clocks[logical.Type()]
	}
	// Hamba does not know these two types from Avro 1.12.
	name, _ := primitive.Prop("logicalType").(string)
	if s.Type() == hamba.Long && (name == "timestamp-nanos" || name == "local-timestamp-nanos") {
		return clock{unit: time.Nanosecond}
	}
	return clock{}
}

// value returns what a number stands for.
func (c clock) value(n int64) (any, error) {
	switch {
	case c.unit == 0:
		return n, nil
	case c.unit == day:
		return time.Unix(n*int64(day/time.Second), 0).UTC(), nil
	case c.timeOfDay && (n < 0 || n >= int64(day/c.unit)):
		return nil, fmt.Errorf("%d is not a time of day", n)
	}
	perSecond := int64(time.Second / c.unit)
	at := time.Unix(n/perSecond, n%perSecond*int64(c.unit)).UTC()
	if c.timeOfDay {
		return at.Format(timeOfDayLayout), nil
	}
	return at, nil
}

// number is the reverse of value, and rounds down to the unit. A value that is already a number is unchanged.
func (c clock) number(value any) (int64, error) {
	if text, ok := value.(string); ok && c.timeOfDay {
		at, err := time.Parse(timeOfDayLayout, text)
		if err != nil {
			return 0, fmt.Errorf("%.60q is not a time of day such as 13:05:00", text)
		}
		return int64(at.Sub(at.Truncate(day)) / c.unit), nil
	}
	at, ok := value.(time.Time)
	switch {
	case !ok || c.unit == 0 || c.timeOfDay:
		return codec.As[int64](value)
	case c.unit == day:
		return at.Truncate(day).Unix() / int64(day/time.Second), nil
	}
	perSecond := int64(time.Second / c.unit)
	n := at.Unix()*perSecond + int64(at.Nanosecond())/int64(c.unit)
	if back, _ := c.value(n); !back.(time.Time).Equal(at.Truncate(c.unit)) {
		return 0, fmt.Errorf("%v is out of the type's range", at)
	}
	return n, nil
}
