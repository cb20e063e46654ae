//go:build integration

package postgres_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/pgtest"
)

func TestRunsThatShareAPoolerKeepToTheirTables(t *testing.T) {
	db := pgtest.Start(t)
	for _, connections := range []int{1, 3} {
		db.Query("DROP TABLE IF EXISTS a, b; CREATE TABLE a (id int PRIMARY KEY, v text CHECK (v <> 'bad')); CREATE TABLE b (LIKE a INCLUDING ALL)")
		url := db.StartPooler(connections)
		a := start(t, upsert(url, "a"))
		// The pooler replaces its connections, as it does every hour, so b is the first to use the new one.
		db.Query("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()")
		b := start(t, upsert(url, "b"))
		a.send(row{1, "a1"})
		a.settle()
		same(t, db.Query("SELECT 'a', id FROM a UNION ALL SELECT 'b', id FROM b"), "a|1")

		inA, inB := start(t, lookup(url, "a")), start(t, lookup(url, "b"))
		var bad, idsOfA, idsOfB []int
		for id := 1; id <= 20; id++ {
			bad, idsOfA, idsOfB = append(bad, -id), append(idsOfA, id), append(idsOfB, 100+id)
			a.send(row{id, fmt.Sprint("a", id)}, row{-id, "bad"})
			b.send(row{100 + id, fmt.Sprint("b", id)})
			a.settle(bad...)
			b.settle()
			inA.send(row{id, fmt.Sprint("a", id)})
			inB.send(row{id, fmt.Sprint("b", id)})
		}
		inA.settle()
		inB.settle()
		same(t, db.Query("SELECT count(*), bool_and(v = 'a' || id) FROM a"), "20|t")
		same(t, db.Query("SELECT count(*), bool_and(v = 'b' || id - 100) FROM b"), "20|t")
		same(t, inA.found, idsOfA...)
		same(t, inB.found, idsOfB...)
		for _, r := range []*run{a, b, inA, inB} {
			same(t, r.waits)
		}
	}
}

func TestAColumnsNewTypeIsUsedAtOnce(t *testing.T) {
	db := pgtest.Start(t)
	noon := time.Date(2024, 1, 2, 12, 0, 0, 0, time.UTC)
	for i, c := range []struct {
		from, to      string
		before, after any
		want          string
	}{
		{"int", "bigint", 1, 5_000_000_000, "5000000000"},
		{"real", "float8", 0.5, 0.123456789012, "0.123456789012"},
		{"date", "timestamptz", noon, noon, "2024-01-02 12:00:00+00"},
		{"text", "bytea USING v::bytea", "a", `\x`, `\x5c78`},
		{"jsonb", "text[] USING '{}'", 1, []string{"a"}, "{a}"},
	} {
		t.Run(c.from, func(t *testing.T) {
			table := fmt.Sprint("t", i)
			db.Query(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s)", table, c.from))
			writer, reader := start(t, upsert(db.URL, table)), start(t, lookup(db.URL, table))
			writer.send(row{1, c.before})
			writer.settle()
			db.Query(fmt.Sprintf("ALTER TABLE %s ALTER v TYPE %s", table, c.to))
			writer.send(row{2, c.after})
			writer.settle()
			same(t, db.Query("SELECT v FROM "+table+" WHERE id = 2"), c.want)
			reader.send(row{2, c.after})
			reader.settle()
			same(t, reader.found, 2)
		})
	}
}

func TestListsGoIntoEveryKindOfArrayAndRange(t *testing.T) {
	db := pgtest.Start(t)
	db.Query(`CREATE TYPE mood AS ENUM ('sad', 'so, "so"'); CREATE DOMAIN moods AS mood[]; CREATE DOMAIN blob AS bytea;
		CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE words AS RANGE (subtype = text)`)
	type list = []any
	for i, c := range []struct {
		column    string
		value     any
		want      string // in SQL
		encodeErr any
	}{
		{"mood[]", list{"sad", nil, `so, "so"`}, `ARRAY['sad', NULL, 'so, "so"']::mood[]`, list{"glad"}},
		{"mood[][]", list{list{"sad"}, list{nil}}, `ARRAY[['sad'], [NULL]]::mood[]`, list{list{"sad"}, "sad"}},
		{"moods", list{"sad"}, `ARRAY['sad']::mood[]`, list{1}},
		{"moods[]", list{list{"sad"}, list{"sad", "sad"}}, `ARRAY['{sad}'::moods, '{sad,sad}'::moods]`, list{"sad"}},
		{"int[][]", list{list{1, 2}, list{3, nil}}, `ARRAY[[1, 2], [3, NULL]]`, list{list{1, 2}, list{3}}},
		{"text[]", list{list{"NULL", `\`}, list{"", "{ }"}}, `ARRAY[['NULL', '\'], ['', '{ }']]`, list{"\x00"}},
		{"positive[]", list{1, 2}, `ARRAY[1, 2]::positive[]`, list{0}},
		{"positive[]", list{}, `'{}'::positive[]`, 1},
		{"blob[]", list{[]byte{0, '"'}}, `ARRAY['\x0022']::blob[]`, 1},
		{"jsonb[]", list{list{1, 2}, map[string]any{"a": "b"}}, `ARRAY['[1, 2]', '{"a": "b"}']::jsonb[]`, list{"{"}},
		{"jsonb", time.Unix(0, 0).UTC(), `'"1970-01-01T00:00:00Z"'::jsonb`, "{"},
		{"jsonb[]", list{time.Unix(0, 0).UTC()}, `ARRAY['"1970-01-01T00:00:00Z"']::jsonb[]`, list{"{"}},
		{"int4range", list{1, 5}, `int4range(1, 5, '[]')`, list{5, 1}},
		{"int4range[]", list{list{1, nil}, "(7,9)"}, `ARRAY[int4range(1, NULL), int4range(8, 9)]`, list{list{1}}},
		{"int4range[]", list{list{list{1, 2}}}, `ARRAY[[int4range(1, 3)]]`, list{1}},
		{"int4multirange", list{list{1, 2}, "[7,9)"}, `int4multirange(int4range(1, 3), int4range(7, 9))`, list{nil}},
		{"words", list{`a"\`, "b,c"}, `words('a"\', 'b,c', '[]')`, list{}},
		{"interval[]", list{90, "1h30m0s", "P1D"}, `ARRAY['90 s', '90 min', '1 day']::interval[]`, list{time.Second}},
	} {
		t.Run(c.column, func(t *testing.T) {
			table := fmt.Sprint("t", i)
			db.Query(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s)", table, c.column))
			for _, r := range []*run{start(t, upsert(db.URL, table)), start(t, lookup(db.URL, table))} {
				r.send(row{1, c.value}, row{2, c.encodeErr})
				r.settle(2)
			}
			same(t, db.Query("SELECT id, v = "+c.want+" FROM "+table), "1|t")
		})
	}

	t.Run("an array with its own delimiter", func(t *testing.T) {
		db.Query("CREATE TABLE boxes (id int PRIMARY KEY, v box[])")
		r := start(t, upsert(db.URL, "boxes"))
		r.send(row{1, list{"(1,1),(0,0)", "(2,2),(0,0)"}})
		r.settle()
		same(t, db.Query("SELECT v[2] FROM boxes"), "(2,2),(0,0)")
	})

	t.Run("lists that print alike are different keys", func(t *testing.T) {
		db.Query(`CREATE TABLE phrases (id int, v text[]); INSERT INTO phrases VALUES (1, '{a,b}'), (2, '{"a b"}')`)
		r := start(t, lookup(db.URL, "phrases"))
		r.send(row{1, list{"a", "b"}}, row{2, list{"a b"}})
		r.settle()
		same(t, r.found, 1, 2)
	})
}
