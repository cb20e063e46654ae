package postgres

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// These methods make a writer a diagnoser.

func (w *writer) trial(ctx context.Context, row [][]byte) error {
	var transaction pgconn.Batch
	add := func(sql string, params [][]byte) { transaction.ExecParams(sql, params, nil, nil, nil) }
	add("BEGIN", nil)
	add("SET LOCAL lock_timeout = '1s'", nil) // Another client may hold a control's row.
	add(w.sql, row)
	add("SET CONSTRAINTS ALL IMMEDIATE", nil)
	add("ROLLBACK", nil)
	err := w.conn.ExecBatch(ctx, &transaction).Close()
	return errors.Join(err, w.rollBack(ctx))
}

// byTable reports whether a constraint or a policy gave the error, outside any trigger.
func byTable(pgErr *pgconn.PgError) bool {
	return pgErr.Where == "" && (inClass(pgErr, constraintViolation) || pgErr.Routine == policyRoutine)
}

// policyQuery returns the columns that are read by the policies which let this role insert.
const policyQuery = `
SELECT attname, false FROM pg_policy p
JOIN pg_depend ON classid = 'pg_policy'::regclass AND objid = p.oid AND refobjid = polrelid
JOIN pg_attribute ON attrelid = polrelid AND attnum = refobjsubid
WHERE polrelid = $1::regclass AND polpermissive AND polcmd IN ('*', 'a')
AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)`

// constraintQuery returns the columns of a constraint or a unique index, and whether a sequence fills each.
const constraintQuery = `
SELECT attname, attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%'
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum
WHERE nspname = $1 AND relname = $2 AND attnum IN (
	SELECT unnest(conkey) FROM pg_constraint WHERE conrelid = c.oid AND conname = $3
	UNION SELECT unnest(indkey::int2[]) FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid AND i.relname = $3)`

// A rule is a constraint or the table's policies, as an error names it.
type rule struct{ code, schema, table, constraint string }

// inspect blames a row that breaks a rule about a column that it sets.
func (w *writer) inspect(ctx context.Context, pgErr *pgconn.PgError) (found verdict, err error) {
	var columns [][][]byte
	broken := rule{pgErr.Code, pgErr.SchemaName, pgErr.TableName, pgErr.ConstraintName}
	switch {
	case !byTable(pgErr):
	case slices.Contains(w.broken, broken):
		return rowsFault, nil
	case pgErr.Code == insufficientPrivilege:
		columns, err = w.query(ctx, policyQuery, w.table.name.Sanitize())
	case pgErr.ConstraintName != "":
		columns, err = w.query(ctx, constraintQuery, pgErr.SchemaName, pgErr.TableName, pgErr.ConstraintName)
	case w.sets(pgErr.ColumnName):
		return rowsFault, nil // The row lacks a value.
	case pgErr.ColumnName == "" && pgErr.DataTypeName == "":
		return rowsFault, nil // The row fits no partition, or is outside a view.
	}
	for _, column := range columns {
		name, fromSequence := string(column[0]), string(column[1]) == "t"
		if w.sets(name) {
			found = rowsFault
		} else if fromSequence && pgErr.Code == uniqueViolation {
			return notRowsFault, err // The sequence is behind the table, and the next try takes another number.
		}
	}
	if found == rowsFault {
		w.broken = append(w.broken, broken)
	}
	return found, err
}

func (w *writer) sets(column string) bool {
	return slices.ContainsFunc(w.columns, func(c Column) bool { return c.Name == column })
}

// afterTriggerQuery returns a row if an error's context names the function of a trigger
// that runs after both inserts and updates. The bits are BEFORE (2), INSERT (4) and UPDATE (16).
const afterTriggerQuery = `
SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
WHERE tgrelid = $1::regclass AND tgtype & 22 = 20 AND strpos($2, proname || '(') > 0`

// lastResort tries rows that are not known to be good: some that wait to be written, and a row of nulls.
func (w *writer) lastResort(ctx context.Context, pgErr *pgconn.PgError, common bool) (verdict, error) {
	w.fill()
	others := w.pending[1:]
	for _, i := range rand.Perm(len(others))[:min(len(others), maxControls)] {
		row, err := w.encodeRow(w.valuesOf(others[i]))
		if err == nil && w.trial(ctx, row) == nil {
			w.lastGood = w.valuesOf(others[i])
			return rowsFault, nil
		}
	}

	err := w.trial(ctx, w.nulls())
	ofNulls := serverError(err)
	switch {
	case err != nil && ofNulls == nil:
		return undecided, err
	case ofNulls != nil && (sameOrigin(ofNulls, pgErr) || describesServer(ofNulls)):
		return notRowsFault, nil
	case !common:
		return rowsFault, nil
	case pgErr.Where == "" || ofNulls != nil && !byTable(ofNulls):
		return notRowsFault, nil
	}
	// A trigger refused the stored rows too, while the nulls got as far as the constraints.
	// So it refuses updates, or certain values, unless it runs too late to have seen the nulls.
	late, err := w.query(ctx, afterTriggerQuery, w.table.name.Sanitize(), pgErr.Where)
	if len(late) > 0 {
		return notRowsFault, err
	}
	return rowsFault, err
}
