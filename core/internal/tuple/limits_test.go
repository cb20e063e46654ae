package tuple

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

// decodingBudget is the most that decoding so many bytes may allocate: a value for
// each, in slices that grow, and the first room of a list at every level.
func decodingBudget(size int) int { return 128*size + 2<<20 }

func TestClaimsAndNestingCostLittle(t *testing.T) {
	padding := bytes.Repeat([]byte{0xff}, 1<<20)
	claim := func(k Kind, n uint64) []byte { return binary.AppendUvarint([]byte{byte(k)}, n) }
	for name, data := range map[string][]byte{
		"string":        claim(KindString, 1<<40),
		"bytes":         claim(KindBytes, 1<<63),
		"list":          claim(KindList, 1<<20),
		"nested claims": bytes.Repeat(claim(KindMap, 1<<20), 60),
	} {
		t.Run(name, func(t *testing.T) {
			data := slices.Concat(data, padding)
			memtest.Refused(t, "corrupt", decodingBudget(0), func() error { _, _, err := Read(data); return err })
		})
	}
	endless := bytes.Repeat(claim(KindList, 1), 1<<20)
	memtest.Refused(t, "deeper than 64", 64<<10, func() error { _, _, err := Read(endless); return err })

	for count := 1; count <= 3; count++ { // rows, anchors, values
		header := make([]byte, headerBytes)
		wire.PutUint32(header[16+4*count:], 1<<32-1)
		memtest.Refused(t, "corrupt", 64<<10, func() error { _, err := new(Decoder).Batch(header, []int{1}); return err })
	}
}

func TestDecodingCostsInProportion(t *testing.T) {
	memtest.Proportional(t, 10_000, func(n int) func() error {
		b := new(Batch)
		for range n {
			b.Add(Row{}, []Value{String("word")})
		}
		b.Add(Row{}, []Value{List(make([]Value, n))})
		data := AppendBatch(nil, b)
		return func() error { _, err := new(Decoder).Batch(data, []int{1}); return err }
	})
}
