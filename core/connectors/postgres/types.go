package postgres

import (
	"context"
	"fmt"
	"strconv"
)

// A dataType is what encoding needs to know about a type. A domain has the dataType of its base.
type dataType struct {
	oid  uint32
	kind byte
	// element is the type of an array's items, a range's bounds or a multirange's ranges.
	element *dataType
	// delimiter comes between an array's items.
	delimiter byte
}

// The kinds are those of pg_type.typtype, with one more for arrays.
const (
	arrayKind      = 'a'
	domainKind     = 'd'
	rangeKind      = 'r'
	multirangeKind = 'm'
)

// typeQuery returns a type's kind, its delimiter, and the type that it is made of, if any.
// It reads rngmultitypid through JSON because servers before version 14 lack that column.
const typeQuery = `
SELECT CASE WHEN is_array THEN 'a' ELSE typtype::text END, typdelim, CASE
	WHEN is_array THEN typelem
	WHEN typtype = 'd' THEN typbasetype
	WHEN typtype = 'r' THEN (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
	WHEN typtype = 'm' THEN (SELECT rngtypid FROM pg_range r WHERE to_jsonb(r) ->> 'rngmultitypid' = t.oid::text)
END
FROM pg_type t, LATERAL (SELECT typinput = 'array_in'::regproc AS is_array) a WHERE t.oid = $1`

// typeOf asks the catalog, because each database gives its own OIDs to enums, domains and their arrays.
func (s *session) typeOf(ctx context.Context, oid uint32) (*dataType, error) {
	if t := s.types[oid]; t != nil {
		return t, nil
	}
	rows, err := s.query(ctx, typeQuery, fmt.Sprint(oid))
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("the type with the OID %d was dropped", oid)
	}
	kind, delimiter, inner := rows[0][0], rows[0][1], rows[0][2]
	t := &dataType{oid: oid, kind: kind[0], delimiter: delimiter[0]}
	if inner != nil {
		innerOID, err := strconv.ParseUint(string(inner), 10, 32)
		if err != nil {
			return nil, err
		}
		t.element, err = s.typeOf(ctx, uint32(innerOID))
		if err != nil {
			return nil, err
		}
	}
	if t.kind == domainKind {
		t = t.element
	}
	s.types[oid] = t
	return t, nil
}

func (s *session) setParamTypes(ctx context.Context, oids []uint32) (err error) {
	types := make([]*dataType, len(oids))
	for i, oid := range oids {
		types[i], err = s.typeOf(ctx, oid)
		if err != nil {
			return err
		}
	}
	s.paramOIDs, s.paramTypes = oids, types
	return nil
}

// innermost returns the type of the single values inside an array or a range, or else t.
func (t *dataType) innermost() *dataType {
	if t.element == nil {
		return t
	}
	return t.element.innermost()
}
