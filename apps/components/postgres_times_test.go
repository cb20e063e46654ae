//go:build integration

package components_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/pgtest"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

// timeColumns has each kind of column, the field that fills it, and what PostgreSQL
// itself makes of the text w in the parser's zone.
var timeColumns = []struct{ name, kind, field, want string }{
	{"d", "date", "at", "w::date"},
	{"t", "time", "at", "w::timestamptz::time"},
	{"tz", "timetz", "at", "w::timestamptz::timetz"},
	{"ts", "timestamp", "at", "w::timestamptz::timestamp"},
	{"tstz", "timestamptz", "at", "w::timestamptz"},
	{"dom", "day", "at", "w::date"},
	{"ds", "date[]", "pair", "ARRAY[w, w]::date[]"},
	{"doms", "day[]", "pair", "ARRAY[w, w]::day[]"},
	{"times", "time[]", "pair", "ARRAY[w, w]::timestamptz[]::time[]"},
	{"tzs", "timetz[]", "pair", "ARRAY[w, w]::timestamptz[]::timetz[]"},
	{"tss", "timestamp[][]", "pairs", "ARRAY[[w, w]]::timestamptz[]::timestamp[]"},
	{"tstzs", "timestamptz[]", "pair", "ARRAY[w, w]::timestamptz[]"},
	{"dr", "daterange", "pair", "daterange(w::date, w::date, '[]')"},
	{"tsr", "tsrange", "pair", "tsrange(w::timestamptz::timestamp, w::timestamptz::timestamp, '[]')"},
	{"tstzr", "tstzrange", "pair", "tstzrange(w::timestamptz, w::timestamptz, '[]')"},
	{"dm", "datemultirange", "pairs", "datemultirange(daterange(w::date, w::date, '[]'))"},
}

func TestTimesInPostgres(t *testing.T) {
	db := pgtest.Start(t)
	var definitions, columns, keys, checks []string
	for _, c := range timeColumns {
		definitions = append(definitions, c.name+" "+c.kind)
		columns = append(columns, c.name+": "+c.field)
		keys = append(keys, c.name)
		checks = append(checks, fmt.Sprintf("CASE WHEN %[1]s IS DISTINCT FROM %[2]s THEN ' %[1]s=' || coalesce(%[1]s::text, '') END", c.name, c.want))
	}
	db.Query(`CREATE DOMAIN day AS date; CREATE TABLE times (w text PRIMARY KEY, ` + strings.Join(definitions, ", ") + `);
		CREATE TABLE copies (LIKE times INCLUDING ALL);
		ALTER ROLE gust SET timezone = 'Pacific/Chatham'; ALTER ROLE gust SET datestyle = 'SQL, DMY'`)
	direct := fmt.Sprintf("url: '%s'", db.URL)
	pooled := fmt.Sprintf("url: '%s'", db.StartPooler(2))
	load := func(r *rig, lines ...string) error {
		return worker.Run(r.Context(), must(r.build(lines...)), r.options())
	}

	// Sao Paulo skipped the midnight of 4 November 2018, and Berlin 02:30 on 31 March 2024.
	texts := []string{"0001-01-01", "1883-01-01 12:00", "2018-11-04", "2024-01-02", "2024-03-31 02:30", "2024-07-01 23:59:59.999999"}
	const lists = "map, set: {pair: '[at, at]', pairs: '[[at, at]]'}, parallelism: 2"
	for zone, url := range map[string]string{"Europe/Berlin": direct, "America/Sao_Paulo": pooled, "Pacific/Kiritimati": direct, "UTC": pooled} {
		t.Run(zone, func(t *testing.T) {
			db.Query("TRUNCATE times, copies")
			parser := "regex, pattern: '(?P<w>(?P<at>.+))', types: {at: time}, zone: " + zone
			wrongCells := func(table string) []string {
				return db.Query(fmt.Sprintf(`SET timezone = '%s'; SELECT concat(w, %s) FROM %s ORDER BY w`, zone, strings.Join(checks, ", "), table))
			}

			// The tuples cross between two workers.
			r := newRig(t, strings.Join(texts, "\n"))
			cluster := workertest.Start(t, 2, func() *core.Topology {
				return must(r.build(parser, lists, "postgres-upsert, parallelism: 2, by: w, table: times, key: w, columns: {w: w, "+strings.Join(columns, ", ")+"}, "+url))
			})
			for _, w := range cluster.Workers {
				<-w.Processed()
			}
			cluster.Close()
			r.same(wrongCells("times"), texts...)

			// Every column is a key that matches, and what is looked up can be written again.
			r = newRig(t, strings.Join(texts, "\n"))
			if err := load(r, parser, lists,
				"postgres-lookup, table: times, missing: reject, key: {"+strings.Join(columns, ", ")+"}, fields: ["+strings.Join(keys, ", ")+"], "+url,
				"postgres-upsert, table: copies, key: w, columns: [w, "+strings.Join(keys, ", ")+"], "+url); err != nil {
				t.Fatal(err)
			}
			r.rejected()
			r.same(wrongCells("copies"), texts...)
		})
	}

	db.Query("CREATE TABLE days (w text PRIMARY KEY, d date, ts timestamp, tstz timestamptz, r tstzrange, span interval)")
	const berlin = "regex, pattern: '(?P<w>(?P<at>.+))', types: {at: '%Y-%m-%d'}, zone: Europe/Berlin"

	t.Run("what a lookup gives", func(t *testing.T) {
		db.Query(`INSERT INTO days VALUES ('2024-01-02', '2024-01-02', '2024-01-02 10:00', '2024-01-02 10:00Z', '[2024-01-02 10:00:00.5Z,infinity)', '1 day 2 hours'),
			('2024-01-03', 'infinity', '0044-03-15 BC', '1800-01-01Z', '[0044-03-15 00:00Z BC,)', NULL)`)
		r := newRig(t, "2024-01-02\n2024-01-03")
		r.same(r.run(berlin, "postgres-lookup, table: days, key: w, fields: [d, ts, tstz, r, span], "+direct, "map, set: {same: d == at}, fields: [same, d, ts, tstz, r, span]"),
			`{"same":true,"d":"2024-01-01T23:00:00Z","ts":"2024-01-02T09:00:00Z","tstz":"2024-01-02T10:00:00Z","r":"[\"2024-01-02 10:00:00.5+00\",infinity)","span":"1 day 02:00:00"}`,
			`{"same":false,"d":"infinity","ts":"-0043-03-14T23:06:32Z","tstz":"1800-01-01T00:00:00Z","r":"[\"0044-03-15 00:00:00+00 BC\",)","span":null}`)
	})

	t.Run("a window of whole days keeps its day", func(t *testing.T) {
		const newYork = "regex, pattern: '(?P<w>(?P<at>.+))', types: {at: time}, zone: America/New_York"
		for _, offset := range []string{"0s", "5h"} { // days in UTC, and days in New York
			db.Query("TRUNCATE days")
			r := newRig(t, "2024-01-02 10:00")
			if err := load(r, newYork, "event-time, time: at", "window, by: w, time: at, size: 24h, offset: "+offset,
				"postgres-upsert, table: days, key: w, columns: {w: w, d: window_start, ts: window_start}, "+direct); err != nil {
				t.Fatal(err)
			}
			r.same(db.Query("SELECT d = '2024-01-02' AND ts = '2024-01-02 00:00' FROM days"), "t")
		}
	})

	t.Run("the zone is never guessed", func(t *testing.T) {
		const tokyo = "regex, id: tokyo, from: in, pattern: '(?P<w>(?P<at>.+))', types: {at: time}, zone: Asia/Tokyo"
		write := func(options string, parsers ...string) error {
			db.Query("TRUNCATE days")
			return load(newRig(t, "2024-01-02"), append(parsers, "postgres-upsert, table: days, key: w, "+options+", "+direct)...)
		}
		if err := write("from: [regex, tokyo], columns: {w: w, d: at}", berlin, tokyo); err == nil || !strings.Contains(err.Error(), `set "zone"`) {
			t.Errorf("two zones for a date gave %v", err)
		}
		if err := write("columns: {w: w, d: day}", berlin, "map, set: {day: date(w)}"); err == nil || !strings.Contains(err.Error(), `set "zone"`) {
			t.Errorf("a date that an expression read in UTC, behind a parser in Berlin, gave %v", err)
		}
		if err := write("from: [regex, tokyo], columns: {w: w, tstz: at}", berlin, tokyo); err != nil {
			t.Errorf("two zones for a timestamptz gave %v", err)
		}
		if err := write("zone: UTC, columns: {w: w, ts: at}", berlin); err != nil {
			t.Fatal(err)
		}
		newRig(t, "").same(db.Query("SELECT ts = '2024-01-01 23:00' FROM days"), "t")
	})
}
