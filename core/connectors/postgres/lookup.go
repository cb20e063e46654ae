package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gust-stream/gust/core"
)

// Missing says what happens to a tuple that matches no row.
type Missing int

// These are the values of [Missing].
const (
	Keep   Missing = iota // Keep emits the tuple with nulls.
	Drop                  // Drop acks the tuple and emits nothing.
	Reject                // Reject makes the tuple a dead letter.
)

// LookupConfig describes a [Lookup].
type LookupConfig struct {
	// Key holds the columns that must equal a tuple's fields.
	Key []Column
	// Pass names the fields to pass on. Add lists the columns to emit after them.
	Pass    []string
	Add     []Column
	Missing Missing
	// Cache is how many keys each task caches, whether they were found or not. TTL is how long it keeps them.
	// If either is 0, every tuple causes a query.
	Cache int
	TTL   time.Duration
	// Zone is the zone in which a time is matched with a column of the type date, time, timetz or timestamp,
	// and in which a date or a timestamp is read. The default is UTC.
	Zone *time.Location
}

// maxMatches limits the rows of one key, which also limits the cache's size.
const maxMatches = 1000

// Lookup returns a bolt that emits a tuple for each row that its input matches. An input that matches over
// 1,000 rows becomes a dead letter.
func Lookup(table Table, config LookupConfig) core.BoltSpec {
	var fields []core.Field
	for _, name := range config.Pass {
		fields = append(fields, core.Field{Name: name})
	}
	for _, c := range config.Add {
		fields = append(fields, core.Field{Name: c.Field})
	}
	return core.BoltSpec{
		Reads:   fieldsOf(config.Key),
		Streams: []core.Stream{{Name: core.DefaultStream, Fields: fields}},
		Open: func(t *core.Task) (core.Bolt, error) {
			if len(config.Key) == 0 || len(config.Add) == 0 {
				return core.Bolt{}, errors.New("a lookup needs a Key, and columns to Add")
			}
			s, err := openSession(t, statement{table, config.sql(table), config.Key, config.Key}, config.Zone)
			if err != nil {
				return core.Bolt{}, err
			}
			r := &reader{session: s, config: config, out: core.Output[core.Values](t, core.DefaultStream)}
			r.cache, err = simplelru.NewLRU[string, matches](max(config.Cache, 1), nil)
			return core.Bolt{Execute: r.execute, Save: s.save, Stateless: true, Close: func() error { s.close(); return nil }}, err
		},
	}
}

func (c LookupConfig) sql(table Table) string {
	var conditions []string
	for i, column := range c.Key {
		conditions = append(conditions, fmt.Sprintf("%s = $%d", quote(column.Name), i+1))
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT %d",
		columnList(c.Add), table.name.Sanitize(), strings.Join(conditions, " AND "), maxMatches+1)
}

type reader struct {
	*session
	config LookupConfig
	out    *core.Out[core.Values]
	cache  *simplelru.LRU[string, matches]
	row    core.Values
}

type matches struct {
	rows    []core.Values
	expires time.Time
}

func (r *reader) execute(in *core.Tuple) error {
	key := valuesOf(in, r.config.Key)
	rows, err := r.find(key)
	switch {
	case err != nil:
		return err
	case len(rows) > maxMatches:
		return core.Reject(fmt.Errorf("postgres: over %d rows have the key %.200s", maxMatches, fmt.Sprint(key)))
	case len(rows) == 0 && r.config.Missing == Reject:
		return core.Reject(fmt.Errorf("postgres: no row has the key %.200s", fmt.Sprint(key)))
	case len(rows) == 0 && r.config.Missing == Keep:
		rows = []core.Values{make(core.Values, len(r.config.Add))}
	}
	for _, found := range rows {
		r.row = r.row[:0]
		for _, name := range r.config.Pass {
			r.row = append(r.row, in.Get(name))
		}
		r.row = append(r.row, found...)
		r.out.Emit(r.row)
	}
	return nil
}

func (r *reader) find(key core.Values) ([]core.Values, error) {
	var name strings.Builder
	for _, v := range key {
		fmt.Fprintf(&name, "%#v,", v.Any())
	}
	if cached, found := r.cache.Get(name.String()); found && time.Now().Before(cached.expires) {
		return cached.rows, nil
	}
	var rows []core.Values
	err := r.retry(r.task.Context(), func(ctx context.Context) (err error) {
		rows, err = r.fetch(ctx, key)
		return err
	})
	if err != nil {
		return nil, failure(err)
	}
	if len(rows) > 0 {
		r.lastGood = key
	}
	if r.config.Cache > 0 {
		r.cache.Add(name.String(), matches{rows, time.Now().Add(r.config.TTL)})
	}
	return rows, nil
}

// fetch takes one round trip. It encodes the key for the types that the columns last
// had, and asks again if the reply shows that they have changed.
func (r *reader) fetch(ctx context.Context, key core.Values) ([]core.Values, error) {
	params, encodeErr := r.encodeRow(key)
	pipeline := r.conn.StartPipeline(ctx)
	pipeline.SendPrepare(unnamed, r.sql, nil)
	if encodeErr == nil {
		pipeline.SendQueryPrepared(unnamed, params, nil, nil)
	}
	description, cells, err := finish(pipeline)
	switch {
	case description == nil:
		return nil, err
	case !slices.Equal(description.ParamOIDs, r.paramOIDs):
		if err := r.setParamTypes(ctx, description.ParamOIDs); err != nil {
			return nil, err
		}
		return r.fetch(ctx, key)
	case encodeErr != nil:
		return nil, encodeErr
	case err == nil:
		return r.decodeRows(ctx, cells, description.Fields)
	}
	if suspected, isSuspect := errors.AsType[suspectError](suspect(err)); isSuspect {
		return nil, r.blame(ctx, r, params, suspected.PgError)
	}
	return nil, err
}

func (r *reader) decodeRows(ctx context.Context, cells [][][]byte, fields []pgconn.FieldDescription) ([]core.Values, error) {
	rows := make([]core.Values, len(cells))
	for i := range rows {
		rows[i] = make(core.Values, len(fields))
	}
	for j, field := range fields {
		t, err := r.typeOf(ctx, field.DataTypeOID)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			rows[i][j], err = r.decode(cells[i][j], t)
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", field.Name, err)
			}
		}
	}
	return rows, nil
}

// These methods make a reader a diagnoser. Its only evidence is the controls.

func (r *reader) trial(ctx context.Context, key [][]byte) error {
	return r.conn.ExecParams(ctx, r.sql, key, nil, nil, nil).Read().Err
}

func (r *reader) inspect(context.Context, *pgconn.PgError) (verdict, error) { return undecided, nil }

func (r *reader) lastResort(_ context.Context, _ *pgconn.PgError, common bool) (verdict, error) {
	if common {
		return notRowsFault, nil
	}
	return rowsFault, nil
}
