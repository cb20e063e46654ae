//go:build integration

package components_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/pgtest"
)

func TestPostgres(t *testing.T) {
	db := pgtest.Start(t)
	url := fmt.Sprintf("url: '%s'", db.URL)
	load := func(r *rig, lines ...string) error {
		return worker.Run(r.Context(), must(r.build(lines...)), r.options())
	}

	t.Run("values and names survive the trip", func(t *testing.T) {
		db.Query(`CREATE SCHEMA s; CREATE TABLE s."Odd"" table" ("user" text PRIMARY KEY, "a""); b" numeric, f float8, ok bool, at timestamptz, doc jsonb, tags text[], raw bytea)`)
		const table = `table: 's.Odd" table'`
		r := newRig(t, `{"user": "'); DROP TABLE x; --", "n": 123456789012345678901234567890, "f": 0.1, "ok": true, "at": "2020-08-14T08:30:00+08:00", "doc": {"a": [1]}, "tags": ["x,\"y", null], "raw": "\\x"}
{"user": ""}`)
		if err := load(r, "json, fields: [user, n, f, ok, at, doc, tags, raw], types: {at: time}",
			`postgres-upsert, key: user, columns: [user, 'a"); b': n, f, ok, at, doc, tags, raw], `+table+", "+url); err != nil {
			t.Fatal(err)
		}
		r.same(db.Query(`SELECT * FROM s."Odd"" table" ORDER BY 1`), "|NULL|NULL|NULL|NULL|NULL|NULL|NULL",
			`'); DROP TABLE x; --|123456789012345678901234567890|0.1|t|2020-08-14 00:30:00+00|{"a": [1]}|{"x,\"y",NULL}|\x5c78`)
		r = newRig(t, "'); DROP TABLE x; --\n' OR ''='\n")
		r.same(r.run(`postgres-lookup, key: {user: text}, fields: [n: 'a"); b', f, ok, at, doc, raw], missing: drop, `+table+", "+url, "map, fields: [n, f, ok, at, doc, raw]"),
			`{"n":123456789012345678901234567890,"f":0.1,"ok":true,"at":"2020-08-14T00:30:00Z","doc":"{\"a\": [1]}","raw":"XHg="}`)
	})

	t.Run("a refused row is a dead letter, and its batch goes in", func(t *testing.T) {
		db.Query("CREATE TABLE counts (id int UNIQUE, n smallint CHECK (n >= 0))")
		var input strings.Builder
		for i := range 2000 {
			fmt.Fprintf(&input, "{\"id\": %d, \"n\": %d}\n", i%100, i)
			if i == 1950 {
				input.WriteString(`{"id": 1, "n": -1}` + "\n" + `{"id": 2, "n": 40000}` + "\n" + `{"id": "\u0000"}` + "\n" + `{"n": 1}` + "\n")
			}
		}
		r := newRig(t, input.String())
		if err := load(r, "json, fields: [id, n]", "postgres-upsert, table: counts, key: id, "+url); err != nil {
			t.Fatal(err)
		}
		r.same(db.Query("SELECT count(*), bool_and(n = 1900 + id) FROM counts"), "100|t")
		r.rejected("violates check constraint", "out of range", "0x00", `the key "id" is null`)
	})

	t.Run("a lookup asks once for each key", func(t *testing.T) {
		db.Query(`CREATE SEQUENCE asked; CREATE TABLE pets (owner int, pet text); INSERT INTO pets VALUES (1, 'cat'), (2, 'ant'), (2, 'bee');
			INSERT INTO pets SELECT 9, 'flea' FROM generate_series(1, 1001);
			CREATE VIEW watched AS SELECT *, (SELECT nextval('asked')) AS question FROM pets`)
		for options, want := range map[string]string{"missing: keep": "1,cat,1 2,ant,2 2,bee,2 3,, 1,cat,1", "missing: reject, cache: 0": "1,cat,1 2,ant,2 2,bee,2 1,cat,3"} {
			db.Query("ALTER SEQUENCE asked RESTART")
			r := newRig(t, "1\n2\n3\n1\nx\n9\n")
			if err := load(r, "postgres-lookup, table: watched, key: {owner: text}, fields: [pet, question], "+options+", "+url,
				toFile+", format: csv, fields: [text, pet, question]"); err != nil {
				t.Fatal(err)
			}
			r.same(r.lines("out"), strings.Fields("text,pet,question "+want)...)
			causes := []string{"invalid input syntax", "over 1000 rows"}
			if strings.Contains(options, "reject") {
				causes = append(causes, "no row has the key [3]")
			}
			r.rejected(causes...)
		}
	})

	t.Run("a new run names what is wrong", func(t *testing.T) {
		db.Query("CREATE TABLE loose (line int)")
		check := func(options, want string) {
			if err := load(newRig(t, "a"), "postgres-upsert, key: line, "+options+", "+url); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gave %v, want %s", options, err, want)
			}
		}
		check("table: absent", `relation "absent" does not exist`)
		check("table: loose", `column "text" of relation "loose" does not exist`)
		check("table: loose, columns: line", "no unique or exclusion constraint")
		db.Stop()
		check("table: loose", "connection refused")
	})
}
