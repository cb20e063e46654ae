//go:build integration

package postgres_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/bolttest"
	"github.com/gust-stream/gust/internal/testing/pgtest"
)

// newTable makes the table t in a schema of its own, for a role that does not own it.
// It returns the table's name, and a function that runs SQL in that schema.
func newTable(db *pgtest.Server, definition string) (name string, query func(sql string) []string) {
	schema := "s" + strings.ToLower(rand.Text())
	query = func(sql string) []string { return db.Query("SET search_path = " + schema + "; " + sql) }
	query(fmt.Sprintf(`CREATE SCHEMA %[1]s; %[2]s; GRANT USAGE ON SCHEMA %[1]s TO app;
		GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA %[1]s TO app; GRANT USAGE ON ALL SEQUENCES IN SCHEMA %[1]s TO app`, schema, definition))
	return schema + ".t", query
}

func startWithRole(t *testing.T) (db *pgtest.Server, url string) {
	db = pgtest.Start(t)
	db.Query("CREATE ROLE app LOGIN")
	return db, strings.Replace(db.URL, "gust@", "app@", 1)
}

const plainTable = "CREATE TABLE t (id int PRIMARY KEY, v text); "

// trigger returns SQL that runs body for each row of t, at the given events.
func trigger(events, body string) string {
	create := "CREATE TRIGGER f " + events + " ON t"
	if events == "deferred" {
		create = "CREATE CONSTRAINT TRIGGER f AFTER INSERT OR UPDATE ON t INITIALLY DEFERRED"
	}
	return "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN " + body + "; RETURN NEW; END $$; " +
		create + " FOR EACH ROW EXECUTE FUNCTION f()"
}

func TestABadRowCostsOnlyItself(t *testing.T) {
	db, url := startWithRole(t)
	var noise strings.Builder
	for noise.Len() < 10_000 {
		noise.WriteString(rand.Text())
	}
	const security = plainTable + "ALTER TABLE t ENABLE ROW LEVEL SECURITY; "
	for name, c := range map[string]struct{ table, bad, cause string }{
		"row-level security":     {security + "CREATE POLICY p ON t USING (true) WITH CHECK (v = 'ok')", "bad", "42501"},
		"policy for a whole row": {security + "CREATE POLICY p ON t USING (t::text NOT LIKE '%bad%')", "bad", "42501"},
		"tsvector":               {"CREATE TABLE t (id int PRIMARY KEY, v tsvector)", "'", "42601"},
		"computed tsquery":       {"CREATE TABLE t (id int PRIMARY KEY, v text, q tsquery GENERATED ALWAYS AS (to_tsquery('simple', v)) STORED)", "a &", "42601"},
		"domain":                 {"CREATE DOMAIN d AS text NOT NULL CHECK (VALUE = 'ok'); CREATE TABLE t (id int PRIMARY KEY, v d)", "bad", "23514"},
		"too long":               {"CREATE TABLE t (id int PRIMARY KEY, v varchar(2))", "bad", "22001"},
		"too long for an index":  {plainTable + "CREATE INDEX ON t (v)", noise.String(), "54000"},
		"check, with a serial":   {"CREATE TABLE t (n serial PRIMARY KEY, id int UNIQUE, v text CHECK (v = 'ok'))", "bad", "23514"},
		"computed check":         {"CREATE TABLE t (id int PRIMARY KEY, v text, n int GENERATED ALWAYS AS (length(v)) STORED CHECK (n = 2))", "bad", "23514"},
		"view with a check":      {"CREATE TABLE base (id int PRIMARY KEY, v text); CREATE VIEW t AS SELECT * FROM base WHERE v = 'ok' WITH CHECK OPTION", "bad", "44000"},
		"deferred foreign key": {"CREATE TABLE p (v text PRIMARY KEY); INSERT INTO p VALUES ('ok');" +
			"CREATE TABLE t (id int PRIMARY KEY, v text REFERENCES p INITIALLY DEFERRED)", "bad", "23503"},
		"trigger":                 {plainTable + trigger("BEFORE INSERT", "IF NEW.v = 'bad' THEN RAISE 'no %', NEW.id; END IF"), "bad", "P0001"},
		"trigger with a code":     {plainTable + trigger("BEFORE INSERT", "IF NEW.v = 'bad' THEN RAISE insufficient_privilege; END IF"), "bad", "42501"},
		"trigger with a new code": {plainTable + trigger("AFTER INSERT", "IF NEW.v = 'bad' THEN RAISE SQLSTATE 'AB123'; END IF"), "bad", "AB123"},
		"deferred trigger":        {plainTable + trigger("deferred", "IF NEW.v = 'bad' THEN RAISE 'no'; END IF"), "bad", "P0001"},
	} {
		t.Run(name, func(t *testing.T) {
			table, query := newTable(db, c.table)
			r := start(t, upsert(url, table))
			r.send(row{1, c.bad}) // One row, and an empty table.
			r.settle(1)
			r.send(row{2, c.bad}, row{3, c.bad}, row{4, c.bad})
			r.settle(1, 2, 3, 4)
			r.send(row{5, c.bad}, row{6, "ok"}, row{7, "ok"}, row{8, c.bad}, row{9, "ok"})
			r.settle(1, 2, 3, 4, 5, 8)
			same(t, r.waits)
			if !strings.Contains(r.causes[0], c.cause) {
				t.Errorf("the cause is %q, want %s", r.causes[0], c.cause)
			}

			r = start(t, upsert(url, table)) // It has only the stored rows to compare with.
			r.send(row{6, c.bad}, row{10, c.bad})
			if name == "trigger with a new code" { // An update does not fire it.
				r.settle(10)
			} else {
				r.settle(6, 10)
			}
			same(t, query("SELECT id FROM t ORDER BY id"), "6", "7", "9")
		})
	}

	t.Run("a table that refuses updates", func(t *testing.T) {
		table, query := newTable(db, plainTable+trigger("BEFORE UPDATE", "RAISE 'rows are final'"))
		r := start(t, upsert(url, table))
		r.send(row{1, "a"}, row{2, "b"}, row{1, "c"})
		r.settle(1)
		same(t, query("SELECT v FROM t ORDER BY id"), "a", "b")
	})

	t.Run("a later row is the only evidence", func(t *testing.T) {
		table, query := newTable(db, plainTable+trigger("BEFORE INSERT", "IF NEW.v IS NULL THEN RAISE 'v is missing'; END IF"))
		r := start(t, upsert(url, table))
		r.send(row{1, nil})
		r.awaitRetries("v is missing")
		r.send(row{2, "ok"})
		r.settle(1)
		same(t, query("SELECT id FROM t"), "2")
	})
}

func TestAFaultOfTheServerCostsNoRow(t *testing.T) {
	db, url := startWithRole(t)
	const (
		withSerial = "CREATE TABLE t (n smallserial PRIMARY KEY, id int UNIQUE, v text)"
		withAudit  = plainTable + "CREATE TABLE audit (n smallserial, id int); "
		audit      = "INSERT INTO audit (id) VALUES (NEW.id)"
		reconnect  = "; SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = 'app'"
	)
	for name, c := range map[string]struct {
		table, pgErr, fix, cause string
		needsRows                bool // An empty table gives no evidence.
	}{
		"revoked grant":      {table: plainTable, pgErr: "REVOKE INSERT ON t FROM app", fix: "GRANT INSERT ON t TO app", cause: "42501"},
		"exhausted sequence": {table: withSerial, pgErr: "SELECT setval('t_n_seq', 32767)", fix: "SELECT setval('t_n_seq', 100)", cause: "2200H"},
		"sequence past its column": {table: withSerial + "; ALTER SEQUENCE t_n_seq AS bigint",
			pgErr: "SELECT setval('t_n_seq', 32767)", fix: "ALTER TABLE t ALTER n TYPE bigint", cause: "22003"},
		"sequence behind its column": {table: withSerial,
			pgErr: "INSERT INTO t SELECT n, -n FROM generate_series(2, 2000) n", fix: "DELETE FROM t WHERE id < 0", cause: "23505"},
		"new required column": {table: plainTable, pgErr: "ALTER TABLE t ADD w int NOT NULL DEFAULT 0; ALTER TABLE t ALTER w DROP DEFAULT",
			fix: "ALTER TABLE t ALTER w SET DEFAULT 0", cause: "23502"},
		"new column of a domain": {table: plainTable + "CREATE DOMAIN d AS int NOT NULL",
			pgErr: "ALTER TABLE t ADD w d DEFAULT 0; ALTER TABLE t ALTER w DROP DEFAULT", fix: "ALTER TABLE t ALTER w SET DEFAULT 0", cause: "23502"},
		"no policy": {table: plainTable, pgErr: "ALTER TABLE t ENABLE ROW LEVEL SECURITY", fix: "CREATE POLICY p ON t USING (true)", cause: "42501"},
		"policy that admits nothing": {table: plainTable, pgErr: "ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (false)",
			fix: "ALTER POLICY p ON t USING (true)", cause: "42501"},
		"read-only server": {table: plainTable, pgErr: "ALTER ROLE app SET default_transaction_read_only = on" + reconnect,
			fix: "ALTER ROLE app RESET ALL", cause: "25006"},
		"revoked grant in a trigger": {table: withAudit + trigger("AFTER INSERT", audit),
			pgErr: "REVOKE INSERT ON audit FROM app", fix: "GRANT INSERT ON audit TO app", cause: "42501"},
		"exhausted sequence in a trigger": {table: withAudit + trigger("AFTER INSERT", audit),
			pgErr: "SELECT setval('audit_n_seq', 32767)", fix: "SELECT setval('audit_n_seq', 100)", cause: "2200H"},
		"missing table in a trigger": {table: withAudit + trigger("AFTER INSERT", audit),
			pgErr: "ALTER TABLE audit RENAME TO gone", fix: "ALTER TABLE gone RENAME TO audit", cause: "42P01"},
		"trigger that refuses all": {table: plainTable,
			pgErr: trigger("BEFORE INSERT", "RAISE 'closed for %', NEW.id"), fix: "DROP TRIGGER f ON t", cause: "closed for"},
		"deferred trigger that refuses all": {table: plainTable,
			pgErr: trigger("deferred", "RAISE 'closed'"), fix: "DROP TRIGGER f ON t", cause: "closed", needsRows: true},
		"check that refuses all": {table: plainTable,
			pgErr: "ALTER TABLE t ADD CONSTRAINT frozen CHECK (false) NOT VALID", fix: "ALTER TABLE t DROP CONSTRAINT frozen", cause: "23514", needsRows: true},
	} {
		for _, rows := range []int{1, 50} {
			t.Run(fmt.Sprint(name, ", ", rows), func(t *testing.T) {
				table, query := newTable(db, c.table)
				r := start(t, upsert(url, table))
				r.send(row{0, "first"})
				r.settle()
				if rows > 1 { // This task has written nothing, as after a rollback.
					r = start(t, upsert(url, table))
					if !c.needsRows {
						query("DELETE FROM t")
					}
				}
				query(c.pgErr)
				for id := range rows {
					r.send(row{id + 1, "ok"})
				}
				r.awaitRetries(c.cause)
				bolttest.AwaitOutage(t, r.worker, "PostgreSQL: ", c.cause)
				query(c.fix)
				r.settle()
				bolttest.AwaitNoOutage(t, r.worker)
				same(t, query("SELECT count(*) FROM t WHERE v = 'ok'"), fmt.Sprint(rows))
			})
		}
	}
}

// On a full disk, a small row still fits in a page that exists, while a larger one does not.
func TestAFullDiskCostsNoRow(t *testing.T) {
	db := pgtest.Start(t)
	db.AddSmallDisk()
	db.Query("SET default_tablespace = small; CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE filler (v text) WITH (autovacuum_enabled = off)")
	r := start(t, upsert(db.URL, "t"))
	r.send(row{0, "first"})
	r.settle()
	db.Query("DO $$ BEGIN INSERT INTO filler SELECT repeat('x', 1000) FROM generate_series(1, 10000); EXCEPTION WHEN disk_full THEN NULL; END $$")
	for id := 1; id <= 200; id++ {
		r.send(row{id, strings.Repeat("x", 1000)})
	}
	r.awaitRetries("53100")
	db.Query("DROP TABLE filler")
	r.settle()
	same(t, db.Query("SELECT count(*) FROM t"), "201")
}

func TestALookupBlamesOnlyABadKey(t *testing.T) {
	db, url := startWithRole(t)

	t.Run("tsvector", func(t *testing.T) {
		table, _ := newTable(db, "CREATE TABLE t (id int, v tsvector); INSERT INTO t VALUES (7, 'ok')")
		r := start(t, lookup(url, table))
		r.send(row{1, "'"}, row{2, "ok"})
		r.settle(1)
		same(t, r.found, 7)
	})

	const view = `CREATE TABLE base (v int, n int); INSERT INTO base VALUES (1, 0), (2, 10), (3, 5); CREATE TABLE rate (n int); INSERT INTO rate VALUES (1);
		CREATE SEQUENCE asked MAXVALUE 1000; CREATE VIEW t AS SELECT v, 10 / n / (SELECT n FROM rate) AS id FROM base`
	for cause, c := range map[string]struct{ pgErr, fix string }{
		"42501": {"REVOKE SELECT ON t FROM app", "GRANT SELECT ON t TO app"},
		"2200H": {"SELECT setval('asked', 1000); CREATE OR REPLACE VIEW t AS SELECT v, v - 1 + 0 * nextval('asked')::int AS id FROM base", "SELECT setval('asked', 1)"},
		"22012": {"UPDATE rate SET n = 0", "UPDATE rate SET n = 1"},
	} {
		t.Run("a view that fails for one key, and then with "+cause, func(t *testing.T) {
			table, query := newTable(db, view)
			r := start(t, lookup(url, table))
			r.send(row{1, 1})
			r.settle(1)
			query(c.pgErr)
			r.send(row{2, 2}, row{3, 3})
			r.awaitRetries(cause)
			query(c.fix)
			r.settle(1)
			same(t, r.found, 1, 2)
		})
	}
}
