package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gust-stream/gust/core"
)

// When the statement fails for one row, either the row is to blame and becomes a dead letter, or the task waits
// and tries again. The SQLSTATE cannot decide this. 42501 is both a revoked grant and a row that a policy
// refuses, 22003 is both a large value and a sequence that has outgrown its column, and a trigger may raise any
// code. So a session looks for evidence, in this order:
//
//  1. Some errors describe the server, such as a full disk. They never blame a row, even
//     if other rows succeed: a smaller row may still fit in a page that exists.
//  2. The row is to blame if its values fail in a statement that only converts them.
//  3. It is to blame if it breaks a constraint or a policy on a column that it sets.
//  4. Otherwise other rows are tried for comparison (the controls), and rolled back. The row is to blame if
//     one of them succeeds, or if none of them fails as the row did.
//
// A temporary failure may end while the controls run, so the row is blamed only if it then fails once more.

// A refusal is an error for which a row's own values are to blame.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// failure returns the error to give the engine when a tuple will not be tried again.
func failure(err error) error {
	err = fmt.Errorf("postgres: %w", err)
	if isRefusal(err) {
		return core.Reject(err)
	}
	return err
}

// A suspectError is an error that the server gave for the statement's rows. One of the rows may have caused it.
type suspectError struct{ *pgconn.PgError }

// These are SQLSTATE codes, and classes of codes. A class is the first two characters of a code.
const (
	dataException         = "22"
	sequenceExhausted     = "2200H"
	constraintViolation   = "23"
	uniqueViolation       = "23505"
	insufficientPrivilege = "42501"
	syntaxError           = "42601"
)

// These are names of the server's own functions. An error names its function, which does not depend on the
// language of the server's messages.
const (
	raiseRoutine  = "exec_stmt_raise"
	policyRoutine = "ExecWithCheckOptions"
)

func serverError(err error) *pgconn.PgError {
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	return pgErr
}

func inClass(pgErr *pgconn.PgError, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(pgErr.Code, class) })
}

// suspect marks an error from running the statement as a suspectError, unless it describes the server.
func suspect(err error) error {
	pgErr := serverError(err)
	if pgErr == nil || describesServer(pgErr) {
		return err
	}
	return suspectError{pgErr}
}

func describesServer(pgErr *pgconn.PgError) bool {
	// The classes are: connection, read-only, deadlock, resources, shutdown or time-out, and I/O.
	if pgErr.SeverityUnlocalized == "FATAL" || inClass(pgErr, "08", "25", "40", "53", "57", "58", sequenceExhausted) {
		return true
	}
	if pgErr.Code == insufficientPrivilege {
		return pgErr.Routine != policyRoutine && pgErr.Routine != raiseRoutine
	}
	// A server that has run out of transaction ids gives the code of a value that is too large.
	return pgErr.Routine == "GetNewTransactionId" || pgErr.Routine == "GetNewMultiXactId"
}

// couldComeFromValues reports false for errors such as a missing table or a lock's time-out.
// Controls prove nothing about those, since a trigger may meet them for new rows alone.
func couldComeFromValues(pgErr *pgconn.PgError) bool {
	switch {
	case pgErr.Routine == raiseRoutine, pgErr.Routine == policyRoutine:
		return true
	case pgErr.Code == syntaxError: // It may be in a tsquery, or in a function's own SQL.
		return pgErr.InternalQuery == ""
	}
	// The classes are: cardinality, data, constraints, functions in other languages, limits, and PL/pgSQL.
	return inClass(pgErr, "21", dataException, constraintViolation, "2F", "38", "39", "54", "P0")
}

// sameOrigin reports whether two errors come from the same place. Their messages may quote different values.
func sameOrigin(a, b *pgconn.PgError) bool {
	placeA, _, _ := strings.Cut(a.Where, "\n")
	placeB, _, _ := strings.Cut(b.Where, "\n")
	return a.Code == b.Code && a.Routine == b.Routine && a.ConstraintName == b.ConstraintName && placeA == placeB
}

// A verdict says what the evidence so far shows.
type verdict int

const (
	undecided verdict = iota
	rowsFault
	notRowsFault
)

// A diagnoser is the part of the search for evidence that differs between the bolts.
type diagnoser interface {
	// trial runs the statement for a row, and leaves the table as it was.
	trial(ctx context.Context, row [][]byte) error
	// inspect decides what it can from the error and the catalog.
	inspect(ctx context.Context, pgErr *pgconn.PgError) (verdict, error)
	// lastResort decides when no control has succeeded. common is true if a control failed as the row did.
	lastResort(ctx context.Context, pgErr *pgconn.PgError, common bool) (verdict, error)
}

// blame returns a refusal if the row caused the error. Otherwise it returns an error that should be retried.
func (s *session) blame(ctx context.Context, j diagnoser, row [][]byte, pgErr *pgconn.PgError) error {
	found, err := s.diagnose(ctx, j, row, pgErr)
	switch {
	case err != nil:
		return fmt.Errorf("%w; looking for the cause: %w", pgErr, err)
	case found == rowsFault:
		return refusal{pgErr}
	}
	return pgErr
}

func (s *session) diagnose(ctx context.Context, j diagnoser, row [][]byte, pgErr *pgconn.PgError) (verdict, error) {
	converted := s.conn.ExecParams(ctx, "SELECT", row, s.paramOIDs, nil, nil).Read().Err
	if encodeErr := serverError(converted); encodeErr != nil && sameOrigin(encodeErr, pgErr) {
		return rowsFault, nil
	}
	if converted != nil || !couldComeFromValues(pgErr) {
		return notRowsFault, converted
	}
	found, err := j.inspect(ctx, pgErr)
	if found != undecided || err != nil {
		return found, err
	}

	passed, common, err := s.tryControls(ctx, j, row, pgErr)
	if err != nil {
		return undecided, err
	}
	if !passed {
		found, err := j.lastResort(ctx, pgErr, common)
		if found != rowsFault || err != nil {
			return found, err
		}
	}
	if again := serverError(j.trial(ctx, row)); again != nil && again.Code == pgErr.Code {
		return rowsFault, nil
	}
	return notRowsFault, nil
}

// maxControls limits the number of each kind of control, so that a try stays cheap while a fault lasts.
const maxControls = 8

// tryControls runs the statement for rows that are known to have been good: the last
// that worked, and some that the table holds. It stops at the first that passes.
func (s *session) tryControls(ctx context.Context, j diagnoser, row [][]byte, pgErr *pgconn.PgError) (passed, common bool, _ error) {
	var controls [][][]byte
	if last, err := s.encodeRow(s.lastGood); s.lastGood != nil && err == nil {
		controls = append(controls, last)
	}
	// If the server refuses this query, as it does for a role that may only insert, there are fewer controls.
	stored, err := s.query(ctx, s.sampleSQL())
	if err != nil && serverError(err) == nil {
		return false, false, err
	}
	for _, control := range append(controls, stored...) {
		if slices.EqualFunc(control, row, slices.Equal) {
			continue
		}
		err := j.trial(ctx, control)
		other := serverError(err)
		if other == nil {
			return err == nil, common, err
		}
		common = common || sameOrigin(other, pgErr) || describesServer(other)
	}
	return false, common, nil
}

// sampleSQL selects parameters from the table's own rows. A null key would find no row, and so prove nothing.
func (st statement) sampleSQL() string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE ROW(%s) IS NOT NULL LIMIT %d",
		columnList(st.columns), st.table.name.Sanitize(), columnList(st.key), maxControls)
}
