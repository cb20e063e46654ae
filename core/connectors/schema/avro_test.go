package schema_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/connectors/schema"
	"github.com/gust-stream/gust/core/connectors/schema/avro"
)

const avroFull = `{"at":"2026-03-01T12:30:05.123Z","count":-2147483648,"customer":{"friend":{"friend":null,"name":"Bo"},"name":"Ada"},` +
	`"day":"1900-02-28T00:00:00Z","extra":{"a":null,"b":2.5,"c":"x","d":{"friend":null,"name":"Cy"},"e":9007199254740993},"hash":"YWI=",` +
	`"id":9223372036854775807,"local":"9999-12-31T01:02:03Z","note":"héllo","opens":"09:05:00.25","paid":true,` +
	`"price":"1234567890123456789012345678.90","raw":"/wA=","score":1e-300,"seen":"1969-12-31T23:59:59.999999Z","state":"SHIPPED",` +
	`"tags":["a",""],"tax":"-0.005","weight":0.1}`

func TestAvroAgreesWithFastavro(t *testing.T) {
	task, codec := newTask(t), must(avro.New(schema.Config{File: "testdata/order.avsc"}))
	wantRoundTrip(t, task, codec, encoded("avro full"), avroFull)
	wantRoundTrip(t, task, codec, encoded("avro empty"), `{"at":"1970-01-01T00:00:00Z","count":0,"customer":{"friend":null,"name":""},`+
		`"day":"1970-01-01T00:00:00Z","extra":{},"hash":"AAA=","id":-9223372036854775808,"local":"1970-01-01T00:00:00Z","note":null,`+
		`"opens":"00:00:00","paid":false,"price":"-1.29","raw":"","score":0,"seen":null,"state":"NEW","tags":[],"tax":"0.000","weight":0}`)

	for whole, n := encoded("avro full"), 0; n < len(whole); n++ {
		if got, err := decodeJSON(task, codec, whole[:n]); err == nil {
			t.Fatalf("the first %d bytes were read as %s", n, got)
		}
	}
}

const (
	money  = `{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`
	nanos  = `{"type":"long","logicalType":"timestamp-nanos"}`
	chain  = `{"type":"record","name":"Link","fields":[{"name":"next","type":["null","Link"]}]}`
	shapes = `[{"type":"record","name":"Circle","fields":[{"name":"r","type":"int"}]},{"type":"record","name":"Box","fields":[{"name":"w","type":"int"}]}]`
)

type object = map[string]any

func TestAvroWrites(t *testing.T) {
	task := newTask(t)
	for _, c := range []struct {
		schema string
		value  any
		want   string
	}{
		{money, "-1.28", "\x02\x80"},
		{money, "1.280", "\x04\x00\x80"},
		{money, 0.1 + 0.2, "\x02\x1e"},
		{money, 1, "\x02\x64"},
		{nanos, time.Unix(1, 5), varints(1_000_000_005)},
		{`{"type":"long","logicalType":"timestamp-millis"}`, time.Unix(0, -1), varints(-1)},
		{`{"type":"int","logicalType":"date"}`, time.Unix(-1, 0), varints(-1)},
		{`["double","int","long"]`, 1 << 40, varints(2, 1<<40)},
		{`["long","float","double"]`, 0.0, varints(2) + strings.Repeat("\x00", 8)},
		{`["bytes","string"]`, "a", varints(1, 1) + "a"},
		{shapes, object{"w": 3}, varints(1, 3)},
		{`{"type":"record","name":"R","fields":[{"name":"a","type":"int","default":7},{"name":"b","type":["int","null"],"default":8},
			{"name":"c","type":["int","null"],"default":9},{"name":"d","type":{"type":"fixed","name":"F","size":1},"default":"\u00ff"},
			{"name":"e","type":{"type":"array","items":["null","int"]},"default":[null]},{"name":"f","type":` + money + `,"default":"\u0001"}]}`,
			object{"a": nil, "c": nil}, varints(7, 0, 8, 1) + "\xff" + varints(1, 0, 0, 1) + "\x01"},
	} {
		if got, err := encode(task, avroOf(c.schema), c.value); err != nil || got != c.want {
			t.Errorf("%v as %s: got %x, %v; want %x", c.value, c.schema, got, err, c.want)
		}
	}
}

func TestAvroRefusesWhatDoesNotFit(t *testing.T) {
	task := newTask(t)
	for _, c := range []struct {
		schema string
		value  any
		want   string
	}{
		{money, "1.234", "over 2 digits after the point"},
		{money, "100", "over 4 digits"},
		{money, math.NaN(), "not a decimal number"},
		{money, strings.Repeat("9", 2000), "over 1000 digits"},
		{nanos, time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC), "out of the type's range"},
		{`"int"`, 1 << 31, "does not fit an int"},
		{`"long"`, 1.5, "does not fit"},
		{`"long"`, nil, "missing or null"},
		{`"float"`, 1e300, "does not fit a float"},
		{`"string"`, "\xff", "not UTF-8"},
		{`{"type":"fixed","name":"F","size":2}`, "abc", "3 bytes, not 2"},
		{`{"type":"enum","name":"E","symbols":["NEW"]}`, "NEWW", `"NEW"`},
		{chain, object{"next": object{"nxt": nil}}, `field "next": Link: unknown field "nxt"`},
		{shapes, object{"h": 3}, "no branch"},
		{`{"type":"record","name":"R","fields":[{"name":"a","type":"long","default":9223372036854775807}]}`, object{}, "default is too large"},
	} {
		_, err := encode(task, avroOf(c.schema), c.value)
		wantError(t, err, deadLetter, c.want)
	}
}

// allocated returns how many bytes f has taken.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func wantCheapDeadLetter(t *testing.T, codec schema.Codec, data, want string) {
	t.Helper()
	task := newTask(t)
	if err := codec.Load(); err != nil {
		t.Fatal(err)
	}
	var err error
	if took := allocated(func() { _, err = decodeJSON(task, codec, data) }); took > 2<<20 {
		t.Errorf("%.20q took %d bytes", data, took)
	}
	wantError(t, err, deadLetter, want)
}

func TestAvroRefusesBadBytesCheaply(t *testing.T) {
	for _, c := range [][3]string{
		{`"string"`, varints(1 << 40), "ends too early"},
		{`"bytes"`, varints(-1), "not a length"},
		{`{"type":"fixed","name":"F","size":2000000000}`, "a", "ends too early"},
		{`{"type":"array","items":"null"}`, varints(1<<40, 0), "too many items"},
		{`{"type":"array","items":"null"}`, varints(math.MinInt64, 0, 0), "too many items"},
		{`{"type":"array","items":{"type":"array","items":"null"}}`, varints(100) + strings.Repeat(varints(4000, 0), 100) + varints(0), "too many items"},
		{`{"type":"map","values":"null"}`, varints(4000), "ends too early"},
		{chain, strings.Repeat(varints(1), 100_000), "over 60 levels"},
		{money, varints(100_000) + strings.Repeat("a", 100_000), "over 1000 digits"},
		{`"long"`, strings.Repeat("\xff", 11), "over 64 bits"},
		{`"int"`, varints(1 << 31), "does not fit an int"},
		{`"boolean"`, "\x02", "not a boolean"},
		{`"string"`, "\x02\xff", "not UTF-8"},
		{chain, varints(2), `field "next": there is no branch 2`},
		{`{"type":"int","logicalType":"time-millis"}`, varints(86_400_000), "not a time of day"},
		{`"long"`, withID(1, "\x02"), "5 bytes follow the value, so it was written with another schema; it may start with a schema's id"},
	} {
		wantCheapDeadLetter(t, avroOf(c[0]), c[1], c[2])
	}
}

func TestAvroReadsBlocksWithTheirSizes(t *testing.T) {
	got, err := decodeJSON(newTask(t), avroOf(`{"type":"array","items":"int"}`), varints(-2, 2, 7, 8, 1, 9, 0))
	if err != nil || got != "[7,8,9]" {
		t.Errorf("got %s, %v", got, err)
	}
}

// What decodes must encode to bytes that decode to the same value.
func fuzzRoundTrip(f *testing.F, codec schema.Codec, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
		random := rand.New(rand.NewPCG(1, 2))
		for range 500 {
			changed := []byte(seed)
			changed[random.IntN(len(seed))] = byte(random.Uint32())
			f.Add(string(changed))
		}
	}
	task := newTask(f)
	f.Fuzz(func(t *testing.T, data string) {
		var value any
		if codec.Decode(task, data, &value) != nil {
			return
		}
		again, err := encode(task, codec, value)
		if err != nil && strings.Contains(err.Error(), "digits") { // A reader does not check a decimal's precision.
			return
		}
		if got, want := must(decodeJSON(task, codec, must(again, err))), must(decodeJSON(task, codec, data)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func FuzzAvro(f *testing.F) {
	fuzzRoundTrip(f, must(avro.New(schema.Config{File: "testdata/order.avsc"})), encoded("avro full"), encoded("avro empty"))
}
