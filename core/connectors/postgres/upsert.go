package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gust-stream/gust/core"
)

// UpsertConfig describes an [Upsert].
type UpsertConfig struct {
	Columns []Column
	// Key names the Columns that make up the primary key, or a unique index.
	Key []string
	// Version, if set, names one of Columns, whose value grows with each change of a row. An older row then
	// never overwrites a newer one, which could otherwise happen in a replay.
	Version string
	// Batch is the maximum number of rows in one transaction. The default is 500, and the limit is 65,536.
	Batch int
	// Zone is the zone in which a time is written to a column of the type date, time, timetz or timestamp. The
	// default is UTC.
	Zone *time.Location
}

// Upsert returns a bolt that inserts or updates a row for each tuple, in the order of arrival. A tuple is acked
// once its row is committed, so under either guarantee a row may be written again, but is never lost.
func Upsert(table Table, config UpsertConfig) core.BoltSpec {
	return core.BoltSpec{Reads: fieldsOf(config.Columns), Open: func(t *core.Task) (core.Bolt, error) {
		if len(config.Key) == 0 || config.Batch < 0 {
			return core.Bolt{}, errors.New("an upsert needs a Key, and takes no negative Batch")
		}
		key := slices.DeleteFunc(slices.Clone(config.Columns), func(c Column) bool { return !slices.Contains(config.Key, c.Name) })
		s, err := openSession(t, statement{table, config.sql(table), config.Columns, key}, config.Zone)
		if err != nil {
			return core.Bolt{}, err
		}
		ctx, cancel := context.WithCancel(t.Context())
		w := &writer{session: s, queue: make(chan *core.Held, min(cmp.Or(config.Batch, 500), 1<<16))}
		var running sync.WaitGroup
		running.Go(func() { w.run(ctx) })
		return core.Bolt{Execute: w.execute, Save: s.save, Stateless: true, Close: func() error {
			cancel()
			running.Wait()
			s.close()
			return nil
		}}, nil
	}}
}

func fieldsOf(columns []Column) (fields []core.Field) {
	for _, c := range columns {
		if f := (core.Field{Name: c.Field}); !slices.Contains(fields, f) {
			fields = append(fields, f)
		}
	}
	return fields
}

func valuesOf(in *core.Tuple, columns []Column) core.Values {
	values := make(core.Values, len(columns))
	for i, c := range columns {
		values[i] = in.Get(c.Field)
	}
	return values
}

func (c UpsertConfig) sql(table Table) string {
	var params, key, updates []string
	for i, column := range c.Columns {
		name := quote(column.Name)
		params = append(params, fmt.Sprint("$", i+1))
		if !slices.Contains(c.Key, column.Name) {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	for _, name := range c.Key {
		key = append(key, quote(name))
	}
	sql := fmt.Sprintf("INSERT INTO %s AS stored (%s) VALUES (%s) ON CONFLICT (%s) DO ",
		table.name.Sanitize(), columnList(c.Columns), strings.Join(params, ", "), strings.Join(key, ", "))
	if len(updates) == 0 {
		return sql + "NOTHING"
	}
	sql += "UPDATE SET " + strings.Join(updates, ", ")
	if c.Version != "" {
		sql += fmt.Sprintf(" WHERE stored.%[1]s IS NULL OR stored.%[1]s <= excluded.%[1]s", quote(c.Version))
	}
	return sql
}

// A writer commits all tuples that were queued while it committed the previous batch. So an idle task writes at
// once, and a busy task writes in bulk. It needs no Flush.
type writer struct {
	*session
	queue chan *core.Held
	// pending holds the tuples that have left the queue and are not yet settled, oldest first.
	pending []*core.Held
	// broken holds the rules that rows of this batch were blamed for breaking. Asking
	// the catalog about each of many bad rows would take longer than writing them.
	broken []rule
}

func (w *writer) execute(in *core.Tuple) error {
	for _, c := range w.key {
		// A unique index lets nulls repeat, so each replay would add a row.
		if in.Get(c.Field).IsNull() {
			return core.Reject(fmt.Errorf("postgres: the key %q is null", c.Name))
		}
	}
	select {
	case w.queue <- w.task.Hold():
	case <-w.task.Context().Done():
	}
	return nil
}

func (w *writer) valuesOf(held *core.Held) core.Values { return valuesOf(&held.Tuple, w.columns) }

func (w *writer) run(ctx context.Context) {
	for ctx.Err() == nil {
		if len(w.pending) == 0 {
			select {
			case first := <-w.queue:
				w.pending = append(w.pending, first)
			case <-ctx.Done():
				return
			}
		}
		w.fill()
		w.broken = nil
		w.write(ctx, len(w.pending))
	}
}

// fill moves tuples from the queue until a whole batch is pending.
func (w *writer) fill() {
	for len(w.queue) > 0 && len(w.pending) < cap(w.queue) {
		w.pending = append(w.pending, <-w.queue)
	}
}

// write settles the first n pending tuples. If one row may have caused an error, write splits the batch in half
// until that row is alone. A deferred constraint does not say which row broke it.
func (w *writer) write(ctx context.Context, n int) {
	err := w.retry(ctx, func(ctx context.Context) error {
		rows, err := w.commit(ctx, w.pending[:n])
		suspected, isSuspect := errors.AsType[suspectError](err)
		switch {
		case !isSuspect:
			return err
		case n > 1:
			return refusal{err}
		}
		return w.blame(ctx, w, rows[0], suspected.PgError)
	})
	switch {
	case ctx.Err() != nil: // The task is ending, and its tuples will be replayed.
		return
	case err == nil:
		w.lastGood = w.valuesOf(w.pending[n-1])
	case n > 1 && isRefusal(err):
		w.write(ctx, n/2)
		if ctx.Err() == nil {
			w.write(ctx, n-n/2)
		}
		return
	}
	for _, held := range w.pending[:n] {
		if err == nil {
			held.Ack()
		} else {
			held.Fail(failure(err))
		}
	}
	clear(w.pending[:n])
	w.pending = w.pending[n:]
}

// commit writes tuples in one transaction, and returns the parameters that it sent.
func (w *writer) commit(ctx context.Context, batch []*core.Held) (rows [][][]byte, err error) {
	defer func() { err = cmp.Or(w.rollBack(ctx), err) }()
	if err := w.begin(ctx); err != nil {
		return nil, err
	}
	// COMMIT goes out with the rows, so that a worker which freezes holds no row's lock.
	var transaction pgconn.Batch
	for i, held := range batch {
		row, err := w.encodeRow(w.valuesOf(held))
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
		if i == 0 {
			transaction.ExecParams(w.sql, row, w.paramOIDs, nil, nil)
		} else {
			transaction.ExecPrepared(unnamed, row, nil, nil)
		}
	}
	transaction.ExecParams("COMMIT", nil, nil, nil, nil)
	return rows, suspect(w.conn.ExecBatch(ctx, &transaction).Close())
}

// begin opens a transaction, and learns the columns' types. Parsing takes a lock
// that keeps them from changing until the transaction ends.
func (w *writer) begin(ctx context.Context) error {
	pipeline := w.conn.StartPipeline(ctx)
	pipeline.SendQueryParams("BEGIN", nil, nil, nil, nil)
	pipeline.SendPrepare(unnamed, w.sql, nil)
	description, _, err := finish(pipeline)
	if err != nil {
		return err
	}
	return w.setParamTypes(ctx, description.ParamOIDs)
}
