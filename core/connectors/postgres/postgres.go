// Package postgres connects topologies to a table in PostgreSQL: [Upsert] writes to the table, and [Lookup]
// reads from it.
//
// Each task has one connection, which may go through a pooler in transaction mode. A new run ends at once if
// the database or the table is not as described. After that, a task retries every failure until it ends. The
// exception is a failure that a tuple's own values caused: that tuple becomes a dead letter.
//
// A tuple's time is an instant, and has no zone. Columns of the types date, time, timetz and timestamp hold
// what a clock shows, so each bolt has a Zone that says where that clock is. The zones of the server and of the
// process have no effect.
package postgres

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// A Table names a table and its database. It contains no secret.
type Table struct {
	url  string
	name pgx.Identifier
}

// NewTable validates a URL such as postgres://user@host:5432/database?sslmode=require, and does no I/O. The
// password comes from PGPASSWORD or a password file where the tasks run. name may begin with a schema and a
// dot.
func NewTable(address, name string) (Table, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" { // err is not returned, since it would quote a password.
		return Table{}, errors.New("want a URL such as postgres://user@127.0.0.1:5432/database")
	}
	if _, has := u.User.Password(); has || u.Query().Has("password") || u.Query().Has("sslpassword") {
		return Table{}, errors.New("it holds a password, which anyone who can see the topology could read: put that in PGPASSWORD or ~/.pgpass where the tasks run")
	}
	return Table{address, strings.SplitN(name, ".", 2)}, nil
}

// A Column is a table's column, and the field of the tuple that maps to it.
type Column struct{ Name, Field string }

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func columnList(columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quote(c.Name)
	}
	return strings.Join(names, ", ")
}

// UnknownZone is a Zone for a bolt whose times come from several zones. The bolt ends
// the run if a time meets a column that needs a zone, rather than guess one.
var UnknownZone = time.FixedZone("unknown", 0)
