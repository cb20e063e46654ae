//go:build integration

package redis_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/redis"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/internal/testing/bolttest"
	"github.com/gust-stream/gust/internal/testing/redistest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func keys(t *testing.T, url, key string) redis.Keys {
	t.Helper()
	k, err := redis.NewKeys(url, key)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func lookUp(k redis.Keys, holds redis.Type, paths ...string) core.BoltSpec {
	var output lookup.Output
	for i, path := range paths {
		output.Add = append(output.Add, lookup.Field{Name: fmt.Sprint("f", i), Path: path})
	}
	return redis.Lookup(k, holds, output, lookup.Options{Ordered: true, Missing: lookup.Keep})
}

func appendTo(k redis.Keys) core.BoltSpec {
	return redis.Sink(k, redis.SinkConfig{Type: redis.List, Value: "value"})
}

func numbers(n int) (texts []string) {
	for i := range n {
		texts = append(texts, strconv.Itoa(i))
	}
	return texts
}

// stat returns a number from the server's INFO.
func stat(s *redistest.Server, name string) int {
	n, _ := strconv.Atoi(regexp.MustCompile(name + `:(\d+)`).FindStringSubmatch(s.Do("INFO")[0])[1])
	return n
}

const odd = "a b\r\nFLUSHALL\r\n*{x}\xff"

func TestLookup(t *testing.T) {
	s := redistest.Start(t)
	s.Do("MSET", "k:text", "plain", "k:empty", "", "k:"+odd, "odd", "k:3", "three", "k:json", `{"a": {"b": 1}, "c": [true]}`, "{tag}:text", "tagged")
	s.Do("HSET", "k:hash", "name", "Ada", "a.b", "dot")
	s.Do("HSET", "k:other", "x", "y")
	s.Do("SET", "k:long", strings.Repeat("x", 16<<20+1))
	k := keys(t, s.URL, "k:{value}")

	run := bolttest.Start[any](t, lookUp(k, redis.String, ""), "text", "empty", odd, 3, 3.0, "none", nil, "hash", "long")
	bolttest.Same(t, run.Finish(`key "k:hash": WRONGTYPE`, "the limit is"), "[plain]", "[]", "[odd]", "[three]", "[three]", "[<nil>]", "[<nil>]")
	run = bolttest.Start(t, lookUp(k, redis.Hash, "name", "a.b", "age"), "hash", "other", "none", "text")
	bolttest.Same(t, run.Finish("WRONGTYPE"), "[Ada dot <nil>]", "[<nil> <nil> <nil>]", "[<nil> <nil> <nil>]")
	run = bolttest.Start(t, lookUp(k, redis.JSON, "a.b", "c.0", "."), "json", "none", "text")
	bolttest.Same(t, run.Finish("not JSON"), "[1 true map[a:map[b:1] c:[true]]]", "[<nil> <nil> <nil>]")
	bolttest.Same(t, bolttest.Start(t, lookUp(keys(t, s.URL, "{{tag}}:{value}"), redis.String, ""), "text").Finish(), "[tagged]")
	bolttest.Same(t, bolttest.Start(t, lookUp(keys(t, s.URL+"/1", "k:{value}"), redis.String, ""), "text").Finish(), "[<nil>]")
}

func TestLookupIsPipelinedAndOutlastsAKill(t *testing.T) {
	s := redistest.Start(t, redistest.Durable...)
	input, set := numbers(30_000), []any{"MSET"}
	var want []string
	for _, n := range input {
		set, want = append(set, n, "v"+n), append(want, "[v"+n+"]")
	}
	s.Do(set...)
	bolt := lookUp(keys(t, s.URL, "{value}"), redis.String, "")

	before := stat(s, "total_reads_processed")
	bolttest.Same(t, bolttest.Start(t, bolt, input...).Finish(), want...)
	if reads := stat(s, "total_reads_processed") - before; reads > len(input)/2 {
		t.Errorf("Redis read %d times for %d commands", reads, len(input))
	}

	s.Do("CLIENT", "PAUSE", 60_000, "ALL") // The kill then comes while commands are under way.
	run := bolttest.Start(t, bolt, input...)
	run.AwaitMetric("lookup_calls", 1)
	s.Kill()
	run.AwaitMetric("lookup_failures", 20)
	s.Restart()
	bolttest.Same(t, run.Finish(), want...)
}

func TestSinkTypes(t *testing.T) {
	type row struct {
		ID    string
		Name  any
		Score any
	}
	s := redistest.Start(t)
	rows := []row{{"a", "Ada", 1}, {odd, odd, 2.5}, {"a", nil, 3}}
	write := func(key string, config redis.SinkConfig, causes ...string) {
		t.Helper()
		bolttest.Start(t, redis.Sink(keys(t, s.URL, key), config), rows...).Finish(causes...)
	}
	both, null := []string{"name", "score"}, `field "name": it is null`

	write("string:{id}", redis.SinkConfig{Type: redis.String, Value: "name", TTL: time.Hour}, null)
	bolttest.Same(t, s.Do("MGET", "string:a", "string:"+odd), "Ada", odd)
	write("json:{id}", redis.SinkConfig{Type: redis.JSON, Fields: both})
	bolttest.Same(t, s.Do("GET", "json:a"), `{"name":null,"score":3}`)
	write("hash:{id}", redis.SinkConfig{Type: redis.Hash, Fields: both, TTL: time.Hour})
	bolttest.Same(t, s.Do("HGETALL", "hash:a"), "score", "3")
	write("list", redis.SinkConfig{Type: redis.List, Value: "score", MaxLen: 2, TTL: time.Hour})
	bolttest.Same(t, s.Do("LRANGE", "list", 0, -1), "2.5", "3")
	write("set", redis.SinkConfig{Type: redis.Set, Value: "id"})
	bolttest.Same(t, slices.Sorted(slices.Values(s.Do("SMEMBERS", "set"))), "a", odd)
	write("stream", redis.SinkConfig{Type: redis.Stream, Fields: both, MaxLen: 2})
	entries := slices.DeleteFunc(s.Do("XRANGE", "stream", "-", "+"), regexp.MustCompile(`^\d+-\d+$`).MatchString)
	bolttest.Same(t, entries, "name", odd, "score", "2.5", "score", "3")
	write("nulls:{name}", redis.SinkConfig{Type: redis.Set, Value: "id"}, null)

	for key, expires := range map[string]bool{"string:a": true, "hash:a": true, "list": true, "json:a": false, "set": false} {
		if ttl, _ := strconv.Atoi(s.Do("TTL", key)[0]); ttl > 3600 || (ttl > 3000) != expires {
			t.Errorf("%s has the TTL %d", key, ttl)
		}
	}

	client := goredis.NewClient(&goredis.Options{Addr: s.Addr, Protocol: 2})
	defer func() { _ = client.Close() }()
	subscription := client.Subscribe(t.Context(), "news:a")
	if _, err := subscription.Receive(t.Context()); err != nil {
		t.Fatal(err)
	}
	write("news:{id}", redis.SinkConfig{Type: redis.Channel, Value: "score"})
	bolttest.Same(t, []string{(<-subscription.Channel()).Payload, (<-subscription.Channel()).Payload}, "1", "3")

	rows = append(rows, row{ID: "b", Score: "high"}, row{ID: "c", Score: math.NaN()}, row{ID: "d"})
	write("zset", redis.SinkConfig{Type: redis.SortedSet, Value: "id", Score: "score"}, `"high" is not a number`, "NaN", "<nil>")
	bolttest.Same(t, s.Do("ZRANGE", "zset", 0, -1, "WITHSCORES"), odd, "2.5", "a", "3")
}

func TestSinkRejectsOnlyTheTupleAtFault(t *testing.T) {
	s := redistest.Start(t)
	s.Do("SET", "taken", "by another program")
	bolt := redis.Sink(keys(t, s.URL, "{value}"), redis.SinkConfig{Type: redis.List, Value: "value", TTL: time.Hour})
	input := slices.Concat([]string{"taken"}, numbers(200), []string{"taken", strings.Repeat("x", 8<<20+1), "last"})
	bolttest.Start(t, bolt, input...).Finish("WRONGTYPE", "WRONGTYPE", "the limit is 16777216")
	bolttest.Same(t, slices.Concat(s.Do("DBSIZE"), s.Do("LLEN", "199"), s.Do("TTL", "taken")), "202", "1", "-1")
}

func TestSinkLosesNothingThroughKills(t *testing.T) {
	s := redistest.Start(t, redistest.Durable...)
	input, sink := numbers(40_000), appendTo(keys(t, s.URL, "list"))
	// The input stops at three places until the server is killed, while the tuples before are being written.
	gate, gated := make(chan struct{}), sink
	gated.Open = func(t *core.Task) (core.Bolt, error) {
		bolt, err := sink.Open(t)
		execute := bolt.Execute
		bolt.Execute = func(in *core.Tuple) error {
			if strings.HasSuffix(in.Get("value").String(), "0000") {
				gate <- struct{}{}
				<-gate
			}
			return execute(in)
		}
		return bolt, err
	}
	run := bolttest.Start(t, gated, input...)
	for range 3 {
		<-gate
		failures := run.Metric("sink_failures")
		s.Kill()
		gate <- struct{}{}
		run.AwaitMetric("sink_failures", failures+2)
		s.Restart()
	}
	run.Finish()
	seen := map[string]bool{}
	firsts := slices.DeleteFunc(s.Do("LRANGE", "list", 0, -1), func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
	bolttest.Same(t, firsts, input...)
}

func TestSinkWaitsForAServerThatRefusesEveryWrite(t *testing.T) {
	for cause, c := range map[string]struct{ refuse, allow []any }{
		"OOM":        {[]any{"CONFIG", "SET", "maxmemory", 1}, []any{"CONFIG", "SET", "maxmemory", 0}},
		"NOREPLICAS": {[]any{"CONFIG", "SET", "min-replicas-to-write", 1}, []any{"CONFIG", "SET", "min-replicas-to-write", 0}},
		"'rpush'":    {[]any{"ACL", "SETUSER", "default", "-rpush"}, []any{"ACL", "SETUSER", "default", "+rpush"}},
		"'multi'":    {[]any{"ACL", "SETUSER", "default", "-multi"}, []any{"ACL", "SETUSER", "default", "+multi"}},
	} {
		t.Run(cause, func(t *testing.T) {
			s := redistest.Start(t)
			s.Do(c.refuse...)
			run := bolttest.Start(t, appendTo(keys(t, s.URL, "list")), numbers(1000)...)
			run.AwaitMetric("sink_failures", 3)
			bolttest.AwaitOutage(t, run.Worker, "Redis: ", cause)
			s.Do(c.allow...)
			bolttest.AwaitNoOutage(t, run.Worker)
			run.Finish()
			bolttest.Same(t, s.Do("LRANGE", "list", 0, -1), numbers(1000)...)
			if !strings.Contains(run.Log(), cause) {
				t.Errorf("the log does not give the cause:\n%s", run.Log())
			}
		})
	}
}

func TestThePasswordComesFromTheEnvironment(t *testing.T) {
	s := redistest.Start(t)
	s.Do("ACL", "SETUSER", "gust", "on", ">old", "~*", "+@write", "+@read", "+@transaction")
	k := keys(t, "redis://gust@"+s.Addr+"?password-env=GUST_TEST_PASSWORD", "{value}")
	if err := bolttest.ErrorOf(t, appendTo(k), "a"); err == nil || !strings.Contains(err.Error(), "GUST_TEST_PASSWORD must hold") {
		t.Errorf("with no password: %v", err)
	}
	t.Setenv("GUST_TEST_PASSWORD", "hush")
	sink, read := bolttest.Start(t, appendTo(k), "a"), bolttest.Start(t, lookUp(k, redis.String, ""), "b")
	sink.AwaitMetric("sink_failures", 2)
	read.AwaitMetric("lookup_failures", 2)
	s.Do("SET", "b", "found")
	s.Do("ACL", "SETUSER", "gust", ">hush")
	sink.Finish()
	bolttest.Same(t, append(read.Finish(), s.Do("LRANGE", "a", 0, -1)...), "[found]", "a")
	if log := sink.Log() + read.Log(); strings.Contains(log, "hush") || !strings.Contains(log, "WRONGPASS") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestAKeyThatMayNotBeReadFailsNoOther(t *testing.T) {
	s := redistest.Start(t)
	s.Do("ACL", "SETUSER", "default", "resetkeys", "~*[^7]")
	output := lookup.Output{Pass: []string{"value"}, Add: []lookup.Field{{Name: "found"}}}
	bolt := redis.Lookup(keys(t, s.URL, "{value}"), redis.String, output, lookup.Options{Tries: 1, Missing: lookup.Keep})
	if rows := bolttest.Start(t, bolt, numbers(1000)...).Finish(slices.Repeat([]string{"NOPERM"}, 100)...); len(rows) != 900 {
		t.Errorf("%d rows, want 900", len(rows))
	}
}

func TestAClusterEndsTheRun(t *testing.T) {
	s := redistest.Start(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(testenv.FreePort(t)))
	s.Do("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
	err := bolttest.ErrorOf(t, appendTo(keys(t, s.URL, "{value}")), numbers(10_000)...)
	if err == nil || !strings.Contains(err.Error(), "Redis Cluster") {
		t.Errorf("got %v", err)
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // Its certificate names 127.0.0.1.
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file, port := filepath.Join(t.TempDir(), "server.pem"), strconv.Itoa(testenv.FreePort(t))
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	if err := os.WriteFile(file, append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600); err != nil {
		t.Fatal(err)
	}
	s := redistest.Start(t, "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no")
	s.Do("SET", "a", "found")
	url := "rediss://127.0.0.1:" + port
	bolttest.Same(t, bolttest.Start(t, lookUp(keys(t, url+"?tls-ca="+file, "{value}"), redis.String, ""), "a").Finish(), "[found]")

	output := lookup.Output{Add: []lookup.Field{{Name: "found"}}}
	bolttest.Start(t, redis.Lookup(keys(t, url, "{value}"), redis.String, output, lookup.Options{Tries: 1}), "a").Finish("unknown authority")
}
