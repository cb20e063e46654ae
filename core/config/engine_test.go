package config_test

import (
	"math"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
)

// A value that passes the check of a file must also run, and the other way round.
func TestTheCheckAndTheEngineAcceptTheSameValues(t *testing.T) {
	for key, values := range map[string]struct{ good, bad []any }{
		core.MessageTimeout:     {[]any{30, 0.5, "30", int64(7), time.Minute}, []any{0, -1, 1e-6, 1e9, "soon", true, math.NaN(), time.Microsecond}},
		core.TickInterval:       {[]any{1, "0.25"}, []any{0, []any{1}}},
		core.CheckpointInterval: {[]any{1, 2.5, "100", time.Second}, []any{0.5, "1s"}},
		core.Guarantee:          {[]any{"at-least-once", "exactly-once"}, []any{"exactly once", "", 1}},
		core.StateCacheMB:       {[]any{1, "64", 1 << 20}, []any{0, 1.5, 1<<20 + 1}},
		core.MaxRetries:         {[]any{0, 3.0}, []any{-1}},
		core.AllowRewind:        {[]any{true, false}, []any{"yes", 1}},
		"topology.state.drop":   {[]any{"a b/c, d", []any{"a"}}, []any{3}},
	} {
		for i, value := range append(values.good, values.bad...) {
			topology := core.NewTopology("t").Set(key, value)
			topology.Spout("s", core.FromSlice([]int{1}))
			engineErr := topology.Validate()
			_, checkErr := config.Check(config.Values{key: value})
			if good := i < len(values.good); (engineErr == nil) != good || (checkErr == nil) != good {
				t.Errorf("%s = %#v should be valid: %t; the engine says %v, and the check says %v", key, value, good, engineErr, checkErr)
			}
		}
	}
}

func TestTheZeroReaderHasNoSettings(t *testing.T) {
	var r config.Reader
	if got := r.Int("topology.workers", 3, 1, 9); got != 3 || r.Err() != nil {
		t.Errorf("got %d and the error %v, want the fallback 3", got, r.Err())
	}
}
