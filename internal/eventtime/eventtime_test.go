package eventtime

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// Stored state has these subkeys, so their form must not change.
func TestASubkeyIsTheTimeInHexadecimal(t *testing.T) {
	random, times := rand.New(rand.NewPCG(1, 1)), []int64{math.MinInt64, -1, 0, 9, 10, math.MaxInt64}
	for range 1000 {
		times = append(times, int64(random.Uint64()))
	}
	for _, at := range times {
		if got, want := Subkey(at), fmt.Sprintf("%016x", uint64(at)^1<<63); got != want {
			t.Fatalf("%d gives %s, want %s", at, got, want)
		}
	}
}
