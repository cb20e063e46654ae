package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gust-stream/gust/core"
)

const (
	connectTimeout = 5 * time.Second
	// tryTimeout ends the wait for a server that has stopped answering without closing the connection.
	tryTimeout   = time.Minute
	longestPause = 2 * time.Second
)

// unnamed is the name of the prepared statement that lasts only until the next is parsed.
const unnamed = ""

// A statement is SQL with a parameter for each of some columns of a table.
type statement struct {
	table   Table
	sql     string
	columns []Column
	// key holds the columns that identify a row.
	key []Column
}

// A session runs one statement, for one goroutine at a time. Values travel as text, so the server alone decides
// whether a value fits its column.
//
// It leaves nothing on the server between transactions, and parses its statement
// again in each. Behind a pooler, the next transaction may get another connection,
// where a name could stand for another client's statement. Parsing again also
// picks up a column's new type.
type session struct {
	statement
	task    *core.Task
	config  *pgconn.Config
	zone    *time.Location
	scanner *pgtype.Map

	conn       *pgconn.PgConn       // conn is nil while there is no connection.
	types      map[uint32]*dataType // types caches the types from conn's catalog, by OID.
	paramOIDs  []uint32             // paramOIDs are from the last time that the statement was described.
	paramTypes []*dataType

	// lastGood holds the values with which the statement last worked, or nil.
	lastGood core.Values
}

func openSession(t *core.Task, st statement, zone *time.Location) (*session, error) {
	config, err := pgconn.ParseConfig(st.table.url)
	if err != nil {
		return nil, core.Fatal(fmt.Errorf("postgres: %w", err))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// PgBouncer carries these two from connection to connection, and refuses most others.
	maps.Copy(config.RuntimeParams, map[string]string{"client_encoding": "UTF8", "DateStyle": "ISO"})
	s := &session{statement: st, task: t, config: config, zone: cmp.Or(zone, time.UTC), scanner: pgtype.NewMap()}
	if t.Reopened() || len(t.Restored()) > 0 {
		return s, nil
	}
	if err := s.try(t.Context(), s.plan); err != nil {
		s.close()
		return nil, fmt.Errorf("postgres: table %s: %w", st.table.name.Sanitize(), err)
	}
	return s, nil
}

// save stores a marker, from which a restarted task knows that the table once existed.
func (s *session) save(uint64) (map[string][]byte, error) {
	index, _ := s.task.Index()
	return map[string][]byte{strconv.Itoa(index): {1}}, nil
}

// plan runs EXPLAIN, which finds errors that parsing does not: a missing privilege, or a key with no unique index.
func (s *session) plan(ctx context.Context) error {
	err := s.conn.ExecParams(ctx, "EXPLAIN "+s.sql, s.nulls(), nil, nil, nil).Read().Err
	if pgErr := serverError(err); pgErr != nil && inClass(pgErr, dataException, constraintViolation) {
		return nil // A domain refuses null.
	}
	return err
}

func (s *session) nulls() [][]byte { return make([][]byte, len(s.columns)) }

// query runs SQL other than the statement, and returns its rows.
func (s *session) query(ctx context.Context, sql string, args ...string) ([][][]byte, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = append([]byte{}, arg...)
	}
	result := s.conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	return result.Rows, result.Err
}

// finish sends a pipeline and closes it. It returns the statement's description if the
// server got that far, and the rows of the last query.
func finish(pipeline *pgconn.Pipeline) (description *pgconn.StatementDescription, rows [][][]byte, err error) {
	err = pipeline.Sync()
	for synced := false; err == nil && !synced; {
		var next any
		next, err = pipeline.GetResults()
		switch next := next.(type) {
		case *pgconn.StatementDescription:
			description = next
		case *pgconn.ResultReader:
			result := next.Read()
			rows, err = result.Rows, result.Err
		default:
			synced = true
		}
	}
	return description, rows, cmp.Or(err, pipeline.Close())
}

// rollBack ends the transaction, if an error has left one open.
func (s *session) rollBack(ctx context.Context) error {
	if s.conn.IsClosed() || s.conn.TxStatus() == 'I' {
		return nil
	}
	_, err := s.query(ctx, "ROLLBACK")
	return err
}

func (s *session) connect(ctx context.Context) (err error) {
	s.conn, err = pgconn.ConnectConfig(ctx, s.config)
	if err != nil {
		return err
	}
	s.types = map[uint32]*dataType{}
	description, err := s.conn.Prepare(ctx, unnamed, s.sql, nil)
	if err != nil {
		return err
	}
	return s.setParamTypes(ctx, description.ParamOIDs)
}

// try runs work once. After a temporary failure, it drops the connection, since the next one may reach a server
// that has taken over.
func (s *session) try(ctx context.Context, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if s.conn == nil {
		err = s.connect(ctx)
	}
	if err == nil {
		err = work(ctx)
	}
	if err != nil && !isRefusal(err) {
		s.close()
	}
	return err
}

// retry runs work until it succeeds, returns a refusal or errNoZone, or ctx ends.
func (s *session) retry(ctx context.Context, work func(context.Context) error) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: longestPause}
	for tries := 1; ; tries++ {
		err := s.try(ctx, work)
		if err == nil || isRefusal(err) || errors.Is(err, errNoZone) || ctx.Err() != nil {
			if tries > 1 {
				s.task.SetOutage("PostgreSQL", nil)
			}
			if tries > 1 && ctx.Err() == nil {
				s.task.Logger().Info("PostgreSQL answers again", "tries", tries)
			}
			return err
		}
		s.task.SetOutage("PostgreSQL", err)
		if tries&(tries-1) == 0 { // The warning comes at each power of two.
			s.task.Logger().Warn("waiting for PostgreSQL", "error", err, "tries", tries)
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
		}
	}
}

func (s *session) close() {
	if s.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // Every request has been answered, or will be sent again.
	s.conn = nil
}
