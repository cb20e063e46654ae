package state

import (
	"strconv"
	"testing"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/kv"
)

// BenchmarkTimers keeps 100,000 timers set. Each operation sets one twice and fires the first.
func BenchmarkTimers(b *testing.B) {
	const pending = 100_000
	keys := make([]tuple.Key, pending)
	for i := range keys {
		text := "user" + strconv.Itoa(i)
		keys[i] = tuple.Key{Text: text, Hash: tuple.Hash(text)}
	}
	for _, c := range []struct {
		name           string
		budget, atOnce int
	}{{"fit/spread", 1 << 30, 1}, {"fit/together", 1 << 30, pending}, {"spill/spread", 4 << 20, 1}, {"spill/together", 4 << 20, pending}} {
		b.Run(c.name, func(b *testing.B) {
			fatal := func(err error) { b.Fatal(err) }
			k := NewKeeper(Config{Component: "c", Tasks: 1, Store: kv.NewMemory(), Budget: c.budget, Misuse: fatal, Broken: fatal})
			timers, err := OpenTimers(k, "__clock")
			if err != nil {
				b.Fatal(err)
			}
			set := func(i int) {
				k.Key, k.HasKey, k.Written = keys[i%pending], true, false
				timers.Set(int64(i/c.atOnce), "")
				timers.Set(int64(i/c.atOnce), "")
				if k.NeedsTrim() {
					k.Trim()
				}
			}
			for i := range pending {
				set(i)
			}
			b.ReportAllocs()
			for i := pending; b.Loop(); i++ {
				set(i)
				timers.Pop(int64(i))
			}
		})
	}
}
