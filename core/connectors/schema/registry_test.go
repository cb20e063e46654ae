package schema_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gust-stream/gust/core/connectors/schema"
	"github.com/gust-stream/gust/core/connectors/schema/avro"
	"github.com/gust-stream/gust/core/connectors/schema/protobuf"
	"github.com/gust-stream/gust/internal/testing/bolttest"
	"github.com/gust-stream/gust/internal/testing/registrytest"
)

type stored = registrytest.Schema

func intercept(r *registrytest.Registry, f func(http.ResponseWriter, *http.Request) bool) {
	r.Intercept.Store(&f)
}

func TestEachValueIsReadByItsOwnSchema(t *testing.T) {
	r, task := registrytest.Start(t), newTask(t)
	const subject = "a/b ?.."
	order := func(version int) stored {
		return stored{Subject: "order", Text: `{"type":"record","name":"Order","fields":[{"name":"by","type":"User"}]}`,
			References: []registrytest.Reference{{Name: "User", Subject: subject, Version: version}}}
	}
	r.Add(stored{Subject: subject, Text: `{"type":"record","name":"User","fields":[{"name":"id","type":"int"}]}`})
	r.Add(stored{Subject: subject, Text: `{"type":"record","name":"User","fields":[{"name":"name","type":"string"}]}`})
	first, second := r.Add(order(1)), r.Add(order(2))

	codec := must(avro.New(schema.Config{Registry: r.URL + "/", Subject: "order"}))
	for range 3 {
		wantRoundTrip(t, task, codec, withID(second, "\x02a"), `{"by":{"name":"a"}}`)
		if got, err := decodeJSON(task, codec, withID(first, "\x02")); err != nil || got != `{"by":{"id":1}}` {
			t.Errorf("got %s, %v", got, err)
		}
	}
	if got := r.Requests.Load(); got != 6 {
		t.Errorf("%d requests, want one for each id and for the latest version, and one for the reference of each", got)
	}
}

func TestAFileIsRegisteredOnceWithItsImports(t *testing.T) {
	r, task := registrytest.Start(t), newTask(t)
	config := schema.Config{File: "testdata/order.proto", Registry: r.URL, Subject: "orders-value"}
	wantOrder := stored{Subject: "orders-value", Version: 1, ID: 2, Type: "PROTOBUF", Text: testFile("order.proto"),
		References: []registrytest.Reference{{Name: "shop/customer.proto", Subject: "shop/customer.proto", Version: 1}}}

	config.Message = "Refund.Line"
	if got, err := encode(task, must(protobuf.New(config)), object{"cents": 5}); err != nil || got != withID(2, encoded("protobuf nested")) {
		t.Errorf("got %x, %v; want %x", got, err, withID(2, encoded("protobuf nested")))
	}
	if all := r.Schemas(); len(all) != 2 || fmt.Sprint(all[1]) != fmt.Sprint(wantOrder) {
		t.Fatalf("the registry has %v", all)
	}

	// From now on, a user with read-only access is enough.
	intercept(r, func(w http.ResponseWriter, request *http.Request) bool {
		writes := request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/versions")
		if writes {
			registrytest.Refuse(w, 40301, "Forbidden")
		}
		return writes
	})
	config.Message = ""
	codec := must(protobuf.New(config))
	wantRoundTrip(t, task, codec, withID(2, encoded("protobuf full")), protobufFull)
	if got, err := decodeJSON(task, codec, withID(2, encoded("protobuf nested"))); err != nil || got != `{"cents":5}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMessageIndexes(t *testing.T) {
	r, task := registrytest.Start(t), newTask(t)
	id := r.Add(stored{Type: "PROTOBUF", Text: `syntax = "proto3"; import "confluent/meta.proto";
		message A { map<string, int32> m = 1 [(confluent.field_meta) = {params: [{key: "k", value: "v"}]}]; message B { bool b = 1; } }`})
	codec := must(protobuf.New(schema.Config{Registry: r.URL}))
	for indexes, want := range map[string]string{varints(0): `{"m":{}}`, varints(1, 0): `{"m":{}}`, varints(2, 0, 0): `{"b":false}`} {
		if got, err := decodeJSON(task, codec, withID(id, indexes)); err != nil || got != want {
			t.Errorf("at %x: got %s, %v; want %s", indexes, got, err, want)
		}
	}
	for indexes, want := range map[string]string{"": "does not say", varints(1 << 40): "does not say", varints(2, 0): "does not say", varints(1, 5): "no message at the indexes [5]"} {
		_, err := decodeJSON(task, codec, withID(id, indexes))
		wantError(t, err, deadLetter, want)
	}
}

func TestAValueWithNoUsableSchemaIsADeadLetter(t *testing.T) {
	r, task := registrytest.Start(t), newTask(t)
	refers := func(subject string) []registrytest.Reference {
		return []registrytest.Reference{{Name: "N", Subject: subject, Version: 1}}
	}
	var many []registrytest.Reference
	for i := range 1001 {
		many = append(many, registrytest.Reference{Name: fmt.Sprint(i), Subject: "int", Version: 1})
	}
	codec := must(avro.New(schema.Config{Registry: r.URL}))
	for data, want := range map[string]string{
		`{"json":1}`:      "does not start with a zero byte",
		"\x00\x00":        "does not start with a zero byte",
		withID(99, ""):    "Schema not found",
		withID(1<<31, ""): "not a schema's id",
		withID(r.Add(stored{Subject: "int", Text: `"int"`}), ""):                              "by schema 1: the value ends too early",
		withID(r.Add(stored{Type: "JSON", Text: "{}"}), ""):                                   "is JSON, not AVRO",
		withID(r.Add(stored{Text: "{"}), ""):                                                  "not a valid schema",
		withID(r.Add(stored{Text: `"N"`, References: refers("gone")}), ""):                    "Subject not found",
		withID(r.Add(stored{Subject: "loop", Text: `"int"`, References: refers("loop")}), ""): "refers to itself",
		withID(r.Add(stored{Text: `"int"`, References: many}), ""):                            "over 1000 references",
	} {
		_, err := decodeJSON(task, codec, data)
		wantError(t, err, deadLetter, want)
	}
}

// A lineLog passes on the log's lines, for as long as there is room.
type lineLog chan string

func (l lineLog) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func (l lineLog) await(text string) {
	for !strings.Contains(<-l, text) {
	}
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	r := registrytest.Start(t)
	id := r.Add(stored{Text: `"int"`})
	task, running := runningTask(t, io.Discard)
	var reported atomic.Value
	intercept(r, func(w http.ResponseWriter, _ *http.Request) bool {
		reported.Store(running.Figures().Tasks[0].OutageOf)
		switch r.Requests.Load() {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			registrytest.Refuse(w, 50001, "Error in the backend data store")
		case 3:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			return false
		}
		return true
	})
	if got, err := decodeJSON(task, must(avro.New(schema.Config{Registry: r.URL})), withID(id, "\x02")); err != nil || got != "1" {
		t.Errorf("got %s, %v", got, err)
	}
	if got := reported.Load(); got != "the schema registry" {
		t.Errorf("at the last try, the outage was of %q", got)
	}
	bolttest.AwaitNoOutage(t, running)
}

func TestAStopDuringAnOutageMakesNoDeadLetter(t *testing.T) {
	r, log := registrytest.Start(t), make(lineLog, 100)
	intercept(r, func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	task, w := runningTask(t, log)
	go func() {
		log.await("waiting for the schema registry")
		_ = w.Close()
	}()
	_, err := decodeJSON(task, must(avro.New(schema.Config{Registry: r.URL})), withID(1, ""))
	wantError(t, err, endsTheRun, "503")
}

func TestAMistakeAboutTheRegistryEndsTheRun(t *testing.T) {
	r, task := registrytest.Start(t), newTask(t)
	data := withID(r.Add(stored{Subject: "n", Text: `"int"`}), "\x02")
	t.Setenv("GUST_REGISTRY_PASSWORD", "right")
	t.Setenv("OTHER", "hunter2")
	intercept(r, func(w http.ResponseWriter, request *http.Request) bool {
		user, password, _ := request.BasicAuth()
		switch first, _, _ := strings.Cut(request.URL.Path[1:], "/"); {
		case first == "page":
			_, _ = w.Write([]byte("<html>"))
		case first == "huge":
			_, _ = w.Write(make([]byte, 16<<20+1))
		case first == "moved":
			http.Redirect(w, request, "/schemas/ids/1", http.StatusFound)
		case user != "me" || password != "right":
			registrytest.Refuse(w, 401, "Unauthorized")
		case request.URL.Path == "/subjects/strict/versions":
			registrytest.Refuse(w, 409, "Schema being registered is incompatible with an earlier schema")
		default:
			return false
		}
		return true
	})
	wantRoundTrip(t, task, must(avro.New(schema.Config{Registry: r.URL, User: "me", Subject: "n"})), data, "1")

	for want, config := range map[string]schema.Config{
		"401":                    {Registry: r.URL, User: "me", PasswordEnv: "OTHER"},
		"set $UNSET":             {Registry: r.URL, User: "me", PasswordEnv: "UNSET"},
		"404":                    {Registry: r.URL + "/wrong", User: "me"},
		"302":                    {Registry: r.URL + "/moved", User: "me"},
		"not that of a schema":   {Registry: r.URL + "/page"},
		"over 16 MiB":            {Registry: r.URL + "/huge"},
		"HTTP response to HTTPS": {Registry: strings.Replace(r.URL, "http", "https", 1)},
	} {
		_, err := decodeJSON(task, must(avro.New(config)), data)
		wantError(t, err, endsTheRun, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error has the password: %v", err)
		}
	}
	for want, config := range map[string]schema.Config{
		"needs a subject":   {},
		"Subject not found": {Subject: ".."},
		"incompatible":      {Subject: "strict", File: "testdata/order.avsc"},
	} {
		config.Registry, config.User = r.URL, "me"
		_, err := encode(task, must(avro.New(config)), 1)
		wantError(t, err, endsTheRun, want)
	}
}

func TestNewChecksTheConfig(t *testing.T) {
	for want, config := range map[string]schema.Config{
		"a schema file or a registry": {},
		"needs a registry":            {File: "a.avsc", Subject: "a"},
		"only Protobuf":               {File: "a.avsc", Message: "A"},
		"want a registry's URL":       {Registry: "127.0.0.1:8081"},
		"credentials do not belong":   {Registry: "http://me:hunter2@127.0.0.1:8081"},
		"needs a user":                {Registry: "http://127.0.0.1:8081", PasswordEnv: "P"},
	} {
		if _, err := avro.New(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAProgramLinksOnlyTheFormatThatItUses(t *testing.T) {
	const hamba, protocompile = "github.com/hamba/avro/v2", "github.com/bufbuild/protocompile"
	for pkg, want := range map[string][]string{"../kafka": nil, "./avro": {hamba}, "./protobuf": {protocompile}} {
		deps := strings.Fields(string(must(exec.Command("go", "list", "-deps", pkg).Output())))
		if got := slices.DeleteFunc(deps, func(dep string) bool { return dep != hamba && dep != protocompile }); !slices.Equal(got, want) {
			t.Errorf("%s links %q, want %q", pkg, got, want)
		}
	}
}
