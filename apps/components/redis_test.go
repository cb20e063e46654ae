//go:build integration

package components_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/redistest"
)

func TestRedisLookupAndSink(t *testing.T) {
	s := redistest.Start(t)
	s.Do("HSET", "user:ada", "town", "London", "born", "1815")
	r := newRig(t, "ada\nnobody\n")
	r.same(r.run(
		`map, set: {user: text}, fields: user`,
		`redis-lookup, url: "`+s.URL+`", key: "user:{user}", fields: {city: town, born: born}, types: {born: int}, missing: reject`,
		`redis-sink, url: "`+s.URL+`", key: "city:{city}", type: list, ttl: 1h, max_len: 10`,
		`map, id: again, from: redis-lookup, set: {next: born + 1}, fields: next`,
	), `{"next":1816}`)
	r.rejected("found nothing")
	r.same(s.Do("LRANGE", "city:London", 0, -1), `{"user":"ada","city":"London","born":1815}`)

	for line, want := range map[string]string{
		`redis-lookup, url: "redis://:x@127.0.0.1", key: k, fields: a`:                 `option "url": it holds a password`,
		`redis-lookup, url: "redis://127.0.0.1", key: "{txet}", fields: a`:             `option "key": unknown field "txet"`,
		`redis-lookup, url: "redis://127.0.0.1", key: k, type: string, fields: [a, b]`: `option "fields": a string is one field`,
		`redis-sink, url: "redis://127.0.0.1", key: k, type: zset, value: text`:        `needs a score`,
	} {
		if _, err := r.build(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
