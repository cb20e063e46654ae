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

// When the statement fails for one row, either the row is to blame and becomes a dead
// letter, or the task waits and tries again. The SQLSTATE cannot decide this. 42501 is
// both a revoked grant and a row that a policy refuses, 22003 is both a large value and a
// sequence that has outgrown its column, and a trigger may raise any code. So a session
// looks for evidence, in this order:
//
//  1. Some errors describe the server, such as a full disk. They never blame a row, even
//     if other rows succeed: a smaller row may still fit in a page that exists.
//  2. The row is to blame if its values fail in a statement that only converts them.
//  3. It is to blame if it breaks a constraint or a policy on a column that it sets.
//  4. Otherwise other rows are tried as controls, and rolled back. The row is to blame
//     if one of them succeeds, or if none of them fails as the row did.
//
// A fault may end while the controls run, so the row must then fail once more.

// A refusal is an error for which a row's own values are to blame.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// failure returns what the engine is told of an error that ends the tries for a tuple.
func failure(err error) error {
	err = fmt.Errorf("postgres: %w", err)
	if isRefusal(err) {
		return core.Reject(err)
	}
	return err
}

// A suspicion is an error that the server gave for the statement's rows, and that one of them may have caused.
type suspicion struct{ *pgconn.PgError }

// SQLSTATE codes, and the classes that are their first two characters.
const (
	dataException         = "22"
	sequenceExhausted     = "2200H"
	constraintViolation   = "23"
	uniqueViolation       = "23505"
	insufficientPrivilege = "42501"
	syntaxError           = "42601"
)

// The server's own functions, by which an error says where it came from in any language.
const (
	raiseRoutine  = "exec_stmt_raise"
	policyRoutine = "ExecWithCheckOptions"
)

func serverError(err error) *pgconn.PgError {
	fault, _ := errors.AsType[*pgconn.PgError](err)
	return fault
}

func inClass(fault *pgconn.PgError, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(fault.Code, class) })
}

// suspect marks an error from running the statement as a suspicion, unless it describes the server.
func suspect(err error) error {
	fault := serverError(err)
	if fault == nil || describesServer(fault) {
		return err
	}
	return suspicion{fault}
}

func describesServer(fault *pgconn.PgError) bool {
	// The classes are: connection, read-only, deadlock, resources, shutdown or time-out, and I/O.
	if fault.SeverityUnlocalized == "FATAL" || inClass(fault, "08", "25", "40", "53", "57", "58", sequenceExhausted) {
		return true
	}
	if fault.Code == insufficientPrivilege {
		return fault.Routine != policyRoutine && fault.Routine != raiseRoutine
	}
	// A server that has run out of transaction ids gives the code of a value that is too large.
	return fault.Routine == "GetNewTransactionId" || fault.Routine == "GetNewMultiXactId"
}

// couldComeFromValues reports false for errors such as a missing table or a lock's time-out.
// Controls prove nothing about those, since a trigger may meet them for new rows alone.
func couldComeFromValues(fault *pgconn.PgError) bool {
	switch {
	case fault.Routine == raiseRoutine, fault.Routine == policyRoutine:
		return true
	case fault.Code == syntaxError: // It may be in a tsquery, or in a function's own SQL.
		return fault.InternalQuery == ""
	}
	// The classes are: cardinality, data, constraints, functions in other languages, limits, and PL/pgSQL.
	return inClass(fault, "21", dataException, constraintViolation, "2F", "38", "39", "54", "P0")
}

// alike reports whether two errors come from the same place. Their messages may quote different values.
func alike(a, b *pgconn.PgError) bool {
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

// A judge is a bolt's part in finding the evidence.
type judge interface {
	// trial runs the statement for a row, and leaves the table as it was.
	trial(ctx context.Context, row [][]byte) error
	// inspect decides what it can from the error and the catalog.
	inspect(ctx context.Context, fault *pgconn.PgError) (verdict, error)
	// lastResort decides when no control has succeeded. common says that one failed as the row did.
	lastResort(ctx context.Context, fault *pgconn.PgError, common bool) (verdict, error)
}

// blame returns a refusal if the row caused the fault, and otherwise an error to wait out.
func (s *session) blame(ctx context.Context, j judge, row [][]byte, fault *pgconn.PgError) error {
	found, err := s.weigh(ctx, j, row, fault)
	switch {
	case err != nil:
		return fmt.Errorf("%w; looking for the cause: %w", fault, err)
	case found == rowsFault:
		return refusal{fault}
	}
	return fault
}

func (s *session) weigh(ctx context.Context, j judge, row [][]byte, fault *pgconn.PgError) (verdict, error) {
	converted := s.conn.ExecParams(ctx, "SELECT", row, s.paramOIDs, nil, nil).Read().Err
	if unfit := serverError(converted); unfit != nil && alike(unfit, fault) {
		return rowsFault, nil
	}
	if converted != nil || !couldComeFromValues(fault) {
		return notRowsFault, converted
	}
	found, err := j.inspect(ctx, fault)
	if found != undecided || err != nil {
		return found, err
	}

	passed, common, err := s.tryControls(ctx, j, row, fault)
	if err != nil {
		return undecided, err
	}
	if !passed {
		found, err := j.lastResort(ctx, fault, common)
		if found != rowsFault || err != nil {
			return found, err
		}
	}
	if again := serverError(j.trial(ctx, row)); again != nil && again.Code == fault.Code {
		return rowsFault, nil
	}
	return notRowsFault, nil
}

// maxControls bounds each kind of control, so that a try stays cheap while a fault lasts.
const maxControls = 8

// tryControls runs the statement for rows that are known to have been good: the last
// that worked, and some that the table holds. It stops at the first that passes.
func (s *session) tryControls(ctx context.Context, j judge, row [][]byte, fault *pgconn.PgError) (passed, common bool, _ error) {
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
		common = common || alike(other, fault) || describesServer(other)
	}
	return false, common, nil
}

// sampleSQL selects parameters from the table's own rows. A null key would find no row, and so prove nothing.
func (st statement) sampleSQL() string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE ROW(%s) IS NOT NULL LIMIT %d",
		columnList(st.columns), st.table.name.Sanitize(), columnList(st.key), maxControls)
}
