package main

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/gust-stream/gust/internal/testing/redistest"
)

var _ = register(benchmark{name: "redis-get", long: true, run: withBareHarness(benchRedisGet)})

// benchRedisGet reads one key of a bolt's live state, beside the same key from a real Redis.
func benchRedisGet(r *report, h *harness) {
	server := redistest.Start(h)
	server.Do("SET", drpcWord, drpcWord)
	gust := h.startDRPC()
	get, direct, stock := dialRedis(server.Addr), dialGo(gust.addr, "lookup"), dialStock(gust.addr, "lookup")
	latencies, _, err := drpcLatencies(get, direct, stock)
	h.must(err)
	rates, err := drpcRates(get, direct, stock)
	h.must(err)
	h.must(gust.checkDirect("lookup"))
	r.beside("One key beside Redis, Go client: median", "µs", latencies[1], latencies[0])
	r.beside("One key beside Redis, stock client: median", "µs", latencies[2], latencies[0])
	r.beside("One key beside Redis, Go client: 64 callers", "calls/s", rates[1], rates[0])
	r.beside("One key beside Redis, stock client: 64 callers", "calls/s", rates[2], rates[0])
}

// dialRedis gives all callers one client, with a connection for each of them and no time-outs.
func dialRedis(addr string) drpcDial {
	return func(callers int) (calls []func() error, hangUp func(), err error) {
		client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, PoolSize: callers, ReadTimeout: -2, WriteTimeout: -2})
		for range callers {
			calls = append(calls, func() error { return wantWord(client.Get(context.Background(), drpcWord).Result()) })
		}
		return calls, func() { _ = client.Close() }, nil
	}
}
