package components_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/components"
	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/worker"
)

func TestJSON(t *testing.T) {
	r := newRig(t, `{"id": 9007199254740993, "user": {"name": "é\ud83d\ude00"}, "@at": 1431857103.5, "a.b": [1, 2.5, {"c": 123456789012345678901234567890}]}
{"id": "7", "user": "not an object", "a": {"b": {}}}
{"id": "seven"}
{"id": 7.5}
{"user": {}}
{"id": 1, "a.b": `+strings.Repeat("[", 70)+strings.Repeat("]", 70)+`}
{"id": 8, "cut
`)
	r.same(r.run("json, fields: [id, name: user.name, at: '@at', more: a.b, typo], types: {id: int, at: unix}, required: id, keep: line"),
		`{"id":9007199254740993,"name":"é😀","at":"2015-05-17T10:05:03.5Z","more":[1,2.5,{"c":123456789012345678901234567890}],"typo":null,"line":1}`,
		`{"id":7,"name":null,"at":null,"more":{},"typo":null,"line":2}`)
	r.rejected(`"seven" is not a whole number`, `"id": 7.5 is not a whole number`, `field "id": it is missing`, "over 60 levels", "not JSON")
	if !strings.Contains(r.log.String(), "fields=[typo]") {
		t.Errorf("no warning names the field that no row has:\n%s", &r.log)
	}
}

func TestCSVHoweverItIsSaved(t *testing.T) {
	const parser = "csv, fields: [n, note, at: created_at], types: {n: int, at: time}, nulls: NULL, zone: Asia/Shanghai"
	for input, options := range map[string]string{
		"n,note,created_at\n1,\"a, b\",2020-08-14T00:30:00Z\nNULL,x,\n":                                         "",
		"\ufeffSales, 2020\r\n\r\nCreated At;N;Note;Other\r\n2020/8/14 8:30;1.0;a, b;z\r\n;;;\r\n;NULL;x;z\r\n": "",
		"z|1|a, b|2020-08-14 02:30:00 +0200\nz||x|\n":                                                           ", columns: [other, n, note, created_at], separator: '|'",
	} {
		r := newRig(t, input)
		r.same(r.run(parser+options), `{"n":1,"note":"a, b","at":"2020-08-14T00:30:00Z"}`, `{"n":null,"note":"x","at":null}`)
		r.rejected()
	}
}

func TestAmbiguousCellsAreRefused(t *testing.T) {
	r := newRig(t, "n;f;at;s\n1.000;;;\n;1,5;;\n;;01/02/2024;\n;;;1431857103000\n;NaN;;\n")
	r.same(r.run("csv, fields: [n, f, at, s], types: {n: int, f: float, at: time, s: unix}"))
	r.rejected(`"1.000" is not a whole number`, `"1,5" is not a number`, "give a layout", "is not seconds since 1970", `"NaN"`)
}

func TestDecimalMarks(t *testing.T) {
	for decimal, table := range map[string]string{"comma": "n;f\n1.200;-1.234,5\n７;,5\n1;1.5\n", "point": "n;f\n1,200;-1 234.5\n7.0;.5\n1;1,5\n"} {
		r := newRig(t, table)
		r.same(r.run("csv, fields: [n, f], types: {n: int, f: float}, decimal: "+decimal), `{"n":1200,"f":-1234.5}`, `{"n":7,"f":0.5}`)
		r.rejected(`5" is not a number`)
	}
}

func TestThousandsAreNotAFraction(t *testing.T) {
	r := newRig(t, "f;x\n0.125;\n1.234 567;\n−1’234,5;\n0,125;\n")
	r.same(r.run("csv, fields: [f, x], types: {f: float, x: int}, decimal: comma"), `{"f":-1234.5,"x":null}`, `{"f":0.125,"x":null}`)
	r.rejected(`"0.125" is not a number`, `"1.234 567" is not a number`)
}

func TestALayoutMisreadsNoTime(t *testing.T) {
	r := newRig(t, `29.02.2024 10:00 CET
1.3.2023 10:00 GMT
03.07.2023 10:00 CEST
01.01.0001 00:00 UTC
29.02.2023 10:00 CET
31.04.2024 10:00 UTC
05.02.24 10:00 CET
05.02.2024 10:00 PST`)
	r.same(r.run("regex, pattern: '(?P<at>.+)', types: {at: '%d.%m.%Y %H:%M %Z'}, zone: Europe/Berlin"),
		`{"at":"2024-02-29T09:00:00Z"}`, `{"at":"2023-03-01T10:00:00Z"}`, `{"at":"2023-07-03T08:00:00Z"}`, `{"at":"0001-01-01T00:00:00Z"}`)
	r.rejected("29.02.2023", "31.04.2024", "05.02.24", "which is Europe/Berlin")
}

func TestTextIsNotMistakenForWhatItSpells(t *testing.T) {
	const table = "a,b,ok,n\n9,10,true,404\nnine,ten,maybe,1\n"
	const second = `{"a":"nine"}`
	for step, want := range map[string][]string{ // the cause, and the rows that are left
		"filter, where: a != 9":                 {`field "a" is text, and "9" is compared with a number`, second},
		"filter, where: a not in -1..9":         {"compared with a number", second},
		"filter, where: 'a in [\"nine\", 9.0]'": {"compared with a number", second},
		"filter, where: true != ok":             {"compared with a boolean", second},
		"filter, where: a < b":                  {"a number written as text", second},
		"filter, where: a != n":                 {`field "a" is text`, second},
		"table, by: a, aggregates: {m: max(b)}": {`"10" is not a number`, second},
		`filter, where: 'n == "404"'`:           {`field "n" is a number, and is compared with the text "404"` + "\n" + `field "n"`},
	} {
		r := newRig(t, table)
		r.same(r.run("csv, fields: [a, b, ok, n], types: {n: int}", step, "map, fields: a"), want[1:]...)
		r.rejected(strings.Split(want[0], "\n")...)
	}
	r := newRig(t, table)
	r.same(r.run("csv, fields: [a, b]", `filter, where: 'int(a) == 9 && a != b && b <= "11"'`), `{"a":"9","b":"10"}`)
}

func TestAHeaderIsNotReadAsARow(t *testing.T) {
	for _, lines := range [][]string{{"csv, fields: [a, b], columns: [a, b]"}, {`filter, where: text != ""`, "csv, fields: [a, b]"}} {
		r := newRig(t, "B,A\n1,2\n")
		err := worker.Run(t.Context(), must(r.build(append(lines, toFile)...)), r.options())
		if err == nil || !strings.Contains(err.Error(), "in:1: this row is a header") {
			t.Errorf("%s gave %v", lines, err)
		}
	}
}

func TestARepeatedColumnIsNamed(t *testing.T) {
	r := newRig(t, "a,b,a\n1,2,3\n")
	r.same(r.run("csv, fields: [a, b]"), `{"a":"1","b":"2"}`)
	if strings.Count(r.log.String(), "several columns") != 1 || !strings.Contains(r.log.String(), "column=a") {
		t.Errorf("the log is\n%s", &r.log)
	}
}

func TestAJSONListIsARowOnlyByPosition(t *testing.T) {
	const input = `{"a": 1}` + "\n[2, 3]\n"
	r := newRig(t, input)
	r.same(r.run("json, fields: a"), `{"a":1}`)
	r.rejected("not a JSON object")
	r = newRig(t, input)
	r.same(r.run("json, fields: {b: 1}"), `{"b":null}`, `{"b":3}`)
}

func TestAMissingColumnEndsTheRun(t *testing.T) {
	r := newRig(t, "name,price\nkite,3\n")
	err := worker.Run(t.Context(), must(r.build("csv, fields: [name, prize]", toFile)), r.options())
	if err == nil || !strings.Contains(err.Error(), `unknown column "prize": did you mean "price"?`) {
		t.Errorf("got %v", err)
	}
}

func TestRegex(t *testing.T) {
	r := newRig(t, "a=yes\nb\n?\n"+strings.Repeat("x", 2<<20)+"\n")
	r.same(r.run(`regex, pattern: '^(?P<key>\w)(=(?P<on>.*))?$', types: {"on": bool}`), `{"key":"a","on":true}`, `{"key":"b","on":null}`)
	r.rejected("does not match", "")
}

func TestFilterAndMap(t *testing.T) {
	r := newRig(t, `{"count": 3, "max": 5, "odd-name": "a"}
{"count": 1, "max": 5}
{"count": "x"}
{"count": 4, "max": 0, "odd-name": "b"}
{"count": 9, "max": 2, "odd-name": "c"}`)
	r.same(r.run(
		"json, fields: [count, max, odd-name]",
		"filter, where: count > 2",
		`map, set: {count: 'max(count, max)', rest: 'let m = max; count % m', name: 'upper($env["odd-name"])'}, fields: [name, count, rest]`,
	), `{"name":"A","count":5,"rest":0}`, `{"name":"C","count":9,"rest":1}`)
	r.rejected("string > int", `setting "rest"`)
}

func TestAFilterNeedsABoolean(t *testing.T) {
	r := newRig(t, `{"ok": true}`+"\n"+`{"ok": false}`+"\n"+`{"ok": "yes"}`)
	r.same(r.run("json, fields: ok", "filter, where: ok"), `{"ok":true}`)
	r.rejected("string")
}

func TestFilesAreNotShared(t *testing.T) {
	classes := registry.New()
	components.Register(classes)
	for text, want := range map[string]string{
		"{spouts: [{id: a, use: stdin}, {id: b, use: stdin}]}":                                                                             `"b" reads standard input too`,
		"{spouts: [{id: a, use: file-source, path: [x, '**/*.csv']}], bolts: [{id: b, use: file-sink, from: a, path: out/b.csv}]}":         `"a" would read out/b.csv`,
		"{spouts: [{id: a, use: stdin}], bolts: [{id: b, use: file-sink, from: a, path: o}, {id: c, use: file-sink, from: a, path: ./o}]}": `"c" writes o too`,
	} {
		if _, err := flux.Load(newRig(t, "").write("t.yaml", text), classes, flux.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}

func TestFaultsAreFoundBeforeTheRun(t *testing.T) {
	for line, want := range map[string]string{
		"filter, where: lin > 1":                                   `unknown field "lin": did you mean "line"?`,
		"filter, where: 'lowr(text) == 1'":                         `unknown function "lowr": did you mean "lower"?`,
		"filter, where: 1 + 1":                                     "expected bool",
		"map, set: {a: b, b: 1}":                                   `unknown field "b"`,
		"map, set: {a: '$env[text]'}":                              "takes only a field's name",
		"map, fields: txt":                                         `did you mean "text"?`,
		"regex, pattern: '(a)'":                                    "no named group",
		"json, fields: a, types: {a: flaot}":                       `did you mean "float"?`,
		"json, fields: a, types: {b: int}":                         `unknown field "b"`,
		"json, fields: a, types: {a: '%d.%Q'}":                     `unexpected format "%Q"`,
		`file-sink, path: "${here}/./in"`:                          `"in" would read`,
		"json, fields: line, keep: line":                           "declared twice",
		"window":                                                   "it needs one of",
		"window, size: 1m, slide: 2m":                              "cannot exceed the size",
		"window, size: 1m, time: line":                             "put an event-time component before them",
		"window, size: 1m, aggregates: {a: mean(line)}":            `unknown function "mean"`,
		"window, size: 1m, aggregates: {a: sum()}":                 `unknown field ""`,
		"table, by: line, grouping: partial_key":                   "needs the grouping fields or global",
		"top, of: line, n: 10001":                                  "want 1 to 10000",
		"drpc-query, of: in":                                       `unknown table, top or shell bolt with state "in"`,
		"drpc-out":                                                 `lacks the field "return-info"`,
		"stdout, format: lines":                                    "lines takes one field",
		"kafka-sink, address: 'kafka://127.0.0.1/a,b'":             "one topic",
		"postgres-upsert, url: 'postgres:///d', table: t, key: id": `unknown column "id"`,
		"postgres-upsert, url: 'postgres://u:hunter2@127.0.0.1/d', table: t, key: line": "it holds a password",
	} {
		if _, err := newRig(t, "").build(line); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want %s", line, err, want)
		}
	}
}

// Sao Paulo's clocks went from 00:00 to 01:00 on 4 November 2018.
func TestADayWithNoMidnightKeepsItsDate(t *testing.T) {
	r := newRig(t, "a,b,c\n2018-11-04,04.11.2018,04.11.2018 02:30 +0000\n2018-11-03 23:30,03.11.2018,03.11.2018 23:30 -0300\n")
	r.same(r.run("csv, fields: [a, b, c], types: {a: time, b: '%d.%m.%Y', c: '%d.%m.%Y %H:%M %z'}, zone: America/Sao_Paulo"),
		`{"a":"2018-11-04T03:00:00Z","b":"2018-11-04T03:00:00Z","c":"2018-11-04T02:30:00Z"}`,
		`{"a":"2018-11-04T02:30:00Z","b":"2018-11-03T03:00:00Z","c":"2018-11-04T02:30:00Z"}`)
}
