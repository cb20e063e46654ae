package postgres

import (
	"math/big"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/walltime"
)

// decode converts a cell to the closest kind of value. Any other type, and a value such as the date "infinity",
// stays text.
func (s *session) decode(text []byte, t *dataType) (core.Value, error) {
	if text == nil {
		return core.Value{}, nil
	}
	switch t.oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID:
		if n, whole := new(big.Int).SetString(string(text), 10); whole {
			return core.ValueOf(n)
		}
		fallthrough
	case pgtype.Float4OID, pgtype.Float8OID:
		return decodeAs[float64](s, text, pgtype.Float8OID)
	case pgtype.BoolOID:
		return decodeAs[bool](s, text, t.oid)
	case pgtype.TimestamptzOID:
		return decodeAs[time.Time](s, text, t.oid)
	case pgtype.DateOID, pgtype.TimestampOID:
		return s.decodeWallTime(text, t.oid)
	case pgtype.ByteaOID:
		return decodeAs[[]byte](s, text, t.oid)
	}
	if t.innermost().oid == pgtype.TimestamptzOID {
		text = instantPattern.ReplaceAllFunc(text, s.inUTC)
	}
	return core.ValueOf(string(text))
}

func decodeAs[T any](s *session, text []byte, oid uint32) (core.Value, error) {
	var value T
	if s.scanner.Scan(oid, pgtype.TextFormatCode, text, &value) != nil {
		return core.ValueOf(string(text))
	}
	return core.ValueOf(value)
}

func (s *session) decodeWallTime(text []byte, oid uint32) (core.Value, error) {
	var wall time.Time
	if s.scanner.Scan(oid, pgtype.TextFormatCode, text, &wall) != nil {
		return core.ValueOf(string(text))
	}
	if s.zone == UnknownZone {
		return core.Value{}, errNoZone
	}
	return core.ValueOf(walltime.In(wall, s.zone))
}

// instantPattern matches a timestamptz in the text of an array or a range.
var instantPattern = regexp.MustCompile(`\d+-\d\d-\d\d [\d:.]+[-+][\d:]+( BC)?`)

// inUTC rewrites a timestamptz, which the server gives in its own zone. Setting the
// connection's zone instead would change what the table's defaults, triggers and views compute.
func (s *session) inUTC(text []byte) []byte {
	var at time.Time
	if s.scanner.Scan(pgtype.TimestamptzOID, pgtype.TextFormatCode, text, &at) != nil {
		return text
	}
	return formatInstant(at)
}
