package postgres

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gust-stream/gust/core"
)

var errNoZone = core.Fatal(errors.New(`its type has no time zone, and the components before this one use several: set "zone"`))

// encodeRow returns the statement's parameters as text. A nil one is NULL.
func (s *session) encodeRow(values core.Values) (params [][]byte, err error) {
	params = make([][]byte, len(values))
	for i, v := range values {
		params[i], err = s.encode(v.Any(), s.paramTypes[i])
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", s.columns[i].Name, err)
		}
	}
	return params, nil
}

// maxIntervalSeconds is about 31 years when read as seconds, and one second when read as nanoseconds.
const maxIntervalSeconds = int64(time.Second)

func (s *session) encode(value any, t *dataType) ([]byte, error) {
	switch x := value.(type) {
	case nil:
		return nil, nil
	case string:
		return encodeText([]byte(x), t), nil
	case []byte:
		return encodeText(x, t), nil
	case time.Time:
		return s.encodeTime(x, t)
	case float64:
		return strconv.AppendFloat(nil, x, 'f', -1, 64), nil
	case int64:
		// A time.Duration in a tuple is an integer too, but in nanoseconds.
		if t.oid == pgtype.IntervalOID && (x >= maxIntervalSeconds || x <= -maxIntervalSeconds) {
			return nil, refusal{fmt.Errorf("an interval takes seconds, and %d looks like nanoseconds: convert it to seconds or to text", x)}
		}
		return strconv.AppendInt(nil, x, 10), nil
	case []any:
		if t.kind == arrayKind || t.kind == multirangeKind || t.kind == rangeKind && len(x) == 2 {
			return s.encodeList(x, t)
		}
	}
	v, err := core.ValueOf(value)
	if err != nil {
		return nil, refusal{err}
	}
	text, _ := v.MarshalJSON() // Every kind of value has a form in JSON.
	return text, nil
}

func encodeText(text []byte, t *dataType) []byte {
	if t.oid == pgtype.ByteaOID {
		return hex.AppendEncode([]byte(`\x`), text)
	}
	return append([]byte{}, text...) // Empty text must not be nil.
}

// clockLayouts are for the types that hold what a calendar or a clock shows, rather than an instant.
var clockLayouts = map[uint32]string{
	pgtype.DateOID:      "2006-01-02",
	pgtype.TimestampOID: "2006-01-02 15:04:05.999999999",
	pgtype.TimeOID:      "15:04:05.999999999",
	pgtype.TimetzOID:    "15:04:05.999999999-07:00:00",
}

func (s *session) encodeTime(at time.Time, t *dataType) ([]byte, error) {
	layout, needsZone := clockLayouts[t.oid]
	switch {
	case needsZone && s.zone == UnknownZone:
		return nil, errNoZone
	case needsZone:
		return formatTime(at.In(s.zone), layout), nil
	case t.oid == pgtype.TimestamptzOID:
		return formatInstant(at), nil
	case t.oid == pgtype.JSONOID, t.oid == pgtype.JSONBOID:
		return strconv.AppendQuote(nil, at.Format(time.RFC3339Nano)), nil
	}
	return at.AppendFormat(nil, time.RFC3339Nano), nil
}

func formatInstant(at time.Time) []byte {
	return formatTime(at.UTC(), "2006-01-02 15:04:05.999999999-07")
}

// formatTime writes years as PostgreSQL does. There, Go's year 0 is 1 BC.
func formatTime(at time.Time, layout string) []byte {
	if rest, hasYear := strings.CutPrefix(layout, "2006"); hasYear && at.Year() < 1 {
		return fmt.Appendf(nil, "%04d%s BC", 1-at.Year(), at.Format(rest))
	}
	return at.AppendFormat(nil, layout)
}

// encodeList writes an array, a multirange, or a range that includes both of its bounds.
func (s *session) encodeList(list []any, t *dataType) (_ []byte, err error) {
	items := make([][]byte, len(list))
	for i, item := range list {
		items[i], err = s.encodeItem(item, t)
		if err != nil {
			return nil, err
		}
	}
	if t.kind == rangeKind {
		return fmt.Appendf(nil, "[%s,%s]", items[0], items[1]), nil
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(items, []byte{t.delimiter})), nil
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (s *session) encodeItem(item any, container *dataType) ([]byte, error) {
	switch {
	case item == nil && container.kind == rangeKind:
		return nil, nil // The range has no bound on this side.
	case item == nil:
		return []byte("NULL"), nil
	case container.kind == multirangeKind:
		return s.encode(item, container.element)
	case container.kind == arrayKind && !container.element.canHold(item):
		return s.encode(item, container) // The item is a row of a nested array.
	}
	text, err := s.encode(item, container.element)
	return []byte(`"` + escaper.Replace(string(text)) + `"`), err
}

// canHold reports false for a list that nests too deeply to be one value of the type.
func (t *dataType) canHold(value any) bool {
	list, isList := value.([]any)
	switch {
	case !isList, t.kind == arrayKind, t.oid == pgtype.JSONOID, t.oid == pgtype.JSONBOID:
		return true
	case t.element == nil:
		return false
	}
	return !slices.ContainsFunc(list, func(item any) bool { return !t.element.canHold(item) })
}
