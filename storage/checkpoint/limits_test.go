package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/internal/testing/memtest"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// deltaOf returns a file of one block, whose checksum is right.
func deltaOf(packed []byte) []byte {
	data := binary.LittleEndian.AppendUint32([]byte(delta.Header), uint32(len(packed)))
	return append(binary.LittleEndian.AppendUint32(data, crc32.Checksum(packed, castagnoli)), packed...)
}

// exportOf wraps a delta file in a summary that matches it.
func exportOf(delta []byte, s summary) []byte {
	s.Label, s.File.Size, s.File.Sum = "话题", int64(len(delta)), xxh3.Hash(delta)
	text, _ := json.Marshal(s)
	sealed, _ := io.ReadAll(seal([]byte(summaryHeader), text))
	return binary.LittleEndian.AppendUint64(slices.Concat([]byte(exportHeader), delta, sealed), uint64(len(sealed)))
}

func eachRecord(data []byte, size int, take func(kv.Record)) error {
	d := newDownload(blob.NewMemory(), file{Info: delta.Info{Size: int64(size), Sum: xxh3.Hash(data)}}, io.NopCloser(bytes.NewReader(data)))
	for {
		var r kv.Record
		if err := d.Next(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		take(r)
	}
}

func TestClaimedSizesCostLittle(t *testing.T) {
	longKey := delta.AppendRecord(nil, &kv.Record{Key: make([]byte, kv.MaxKey+1)})
	for _, c := range []struct {
		want  string
		delta []byte
	}{
		{"cut short", binary.LittleEndian.AppendUint64([]byte(delta.Header), 500<<20)},
		{"impossible size", binary.LittleEndian.AppendUint64([]byte(delta.Header), 1<<32-1)},
		{"impossible size", deltaOf(binary.AppendUvarint(nil, 1<<31))},
		{"impossible size", deltaOf(append(binary.AppendUvarint(nil, 200<<20), 0, 'x'))},
		{"malformed", deltaOf(s2.Encode(nil, append(binary.AppendUvarint([]byte{2}, 1<<40), 0, 'k')))},
		{"malformed", deltaOf(s2.Encode(nil, longKey))},
	} {
		memtest.Refused(t, c.want, 1<<20, func() error { return eachRecord(c.delta, 1<<40, func(kv.Record) {}) })
	}
	export := binary.LittleEndian.AppendUint64(append([]byte(exportHeader), make([]byte, 8<<20)...), 8<<20)
	memtest.Refused(t, "damaged", 64<<10, func() error { return importInto(t, blob.NewMemory(), export) })
}

func TestAnImportCostsInProportion(t *testing.T) {
	memtest.Proportional(t, 200_000, func(n int) func() error {
		records := delta.AppendRecord(nil, &kv.Record{Key: []byte("k"), Value: []byte(noise(1, n))})
		export := exportOf(deltaOf(s2.Encode(nil, records)), summary{ID: 1})
		return func() error { return importInto(t, blob.NewMemory(), export) }
	})
}

// The check of a block's claimed size must pass whatever the encoder makes.
func TestTheDensestBlockIsRead(t *testing.T) {
	const size = 16 << 20
	data, got := deltaOf(s2.Encode(nil, delta.AppendRecord(nil, &kv.Record{Key: []byte("k"), Value: make([]byte, size)}))), 0
	if err := eachRecord(data, len(data), func(r kv.Record) { got = len(r.Value) }); err != nil || got != size {
		t.Errorf("%d bytes gave a value of %d: %v", len(data), got, err)
	}
}

// FuzzExport reads its input as a file, and as the records of one with the right
// checksums. A refusal must commit nothing, and the rest must export as it came.
func FuzzExport(f *testing.F) {
	records := delta.AppendRecord(nil, &kv.Record{Key: []byte("a"), Value: []byte("1"), Expires: 1 << 40})
	records = delta.AppendRecord(records, &kv.Record{Key: []byte("b"), Deleted: true})
	f.Add(records, uint32(3), uint64(7))
	f.Add(records, uint32(1<<32-1), uint64(0))
	f.Add(exportOf(deltaOf(s2.Encode(nil, records)), summary{}), uint32(0), uint64(0))
	f.Fuzz(func(t *testing.T, input []byte, attempt uint32, id uint64) {
		for _, data := range [][]byte{input, exportOf(deltaOf(s2.Encode(nil, input)), summary{Attempt: attempt, ID: id, Meta: input})} {
			store := blob.NewMemory()
			var err error
			memtest.Within(t, 256*len(data)+4<<20, func() { err = importInto(t, store, data) })
			var again bytes.Buffer
			switch exportErr := Export(t.Context(), store, "", &again); {
			case err != nil && !errors.Is(exportErr, ErrNoCheckpoint):
				t.Fatalf("after %v, an export gave %v", err, exportErr)
			case err == nil:
				must(t, exportErr)
				if want, got := lasting(t, data), lasting(t, again.Bytes()); !maps.Equal(got, want) {
					t.Fatalf("got %q, want %q", got, want)
				}
			}
		}
	})
}

// lasting returns an export's metadata, and its records that never expire.
func lasting(t *testing.T, export []byte) map[string]string {
	e, err := OpenExport(bytes.NewReader(export), int64(len(export)))
	must(t, err)
	held := map[string]string{"": string(e.summary.Meta)}
	delta := export[len(exportHeader):][:e.summary.File.Size]
	must(t, eachRecord(delta, len(delta), func(r kv.Record) {
		if !r.Deleted && r.Expires == 0 {
			held[string(r.Key)] = string(r.Value)
		}
	}))
	return held
}
