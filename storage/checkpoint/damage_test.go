package checkpoint

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// threeCheckpoints returns a store whose nth manifest lists the first n delta files.
func threeCheckpoints(t *testing.T) (w *world, manifests, deltas []string) {
	w = newWorld(t)
	w.resume().advance(3)
	manifests, _ = w.files(manifestSuffix)
	deltas, _ = w.files(deltaSuffix)
	return w, manifests, deltas
}

// eachDamage calls check on a new store for every way to damage the chosen file: each byte is changed, and the
// file is truncated to each length, made longer, swapped and deleted.
func eachDamage(t *testing.T, choose func(manifests, deltas []string) string, check func(w *world, name string)) {
	try := func(spoil func(w *world, name string, data []byte)) {
		w, manifests, deltas := threeCheckpoints(t)
		name := choose(manifests, deltas)
		spoil(w, name, w.read(name))
		check(w, name)
		if t.Failed() {
			t.FailNow()
		}
	}
	size := 0
	try(func(w *world, name string, data []byte) { size = len(data); w.write(name, append(data, 0)) })
	try(func(w *world, name string, _ []byte) { must(t, w.store.Delete(t.Context(), name)) })
	try(func(w *world, name string, _ []byte) {
		deltas, _ := w.files(deltaSuffix)
		w.write(name, w.read(deltas[1]))
	})
	for at := 0; at < size; at += 1 + at/100 {
		// A manifest's length varies a little with the digits of its hashes.
		try(func(w *world, name string, data []byte) { w.write(name, data[:at%len(data)]) })
		try(func(w *world, name string, data []byte) { data[at%len(data)] ^= 1 << (at % 8); w.write(name, data) })
	}
}

func expectDamaged(t *testing.T, err error, name string) {
	t.Helper()
	if fault, ok := errors.AsType[*DamagedError](err); !ok || fault.File != name || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v, want damage to %s", err, name)
	}
}

func TestDamageToTheNewestCheckpoint(t *testing.T) {
	for kind, choose := range map[string]func(manifests, deltas []string) string{
		"manifest": func(manifests, _ []string) string { return manifests[2] },
		"delta":    func(_, deltas []string) string { return deltas[2] },
	} {
		t.Run(kind, func(t *testing.T) {
			eachDamage(t, choose, func(w *world, name string) {
				expectDamaged(t, w.open(Options{NoFallback: true}).restore(), name)
				c := w.resume()
				if c.id != 1<<32|2 || !strings.Contains(c.warnings.String(), name) {
					t.Errorf("restored %x with the warnings: %s", c.id, c.warnings)
				}
				w.expectNewest(c.id)
			})
		})
	}
}

func TestDamageToEveryCheckpoint(t *testing.T) {
	eachDamage(t, func(_, deltas []string) string { return deltas[0] }, func(w *world, name string) {
		before, _ := w.files("")
		c := w.open(Options{})
		expectDamaged(t, c.restore(), name)
		expectDamaged(t, c.commit(), name)
		if after, _ := w.files(""); !slices.Equal(before, after) {
			t.Errorf("a failed restore changed %q to %q", before, after)
		}
	})
}

func TestDamageThatCostsNothing(t *testing.T) {
	for _, name := range []string{latestName, claimName(1), "oldest manifest"} {
		eachDamage(t, func(manifests, _ []string) string {
			if name == "oldest manifest" {
				return manifests[0]
			}
			return name
		}, func(w *world, name string) {
			c := w.open(Options{NoFallback: true})
			if err := c.restore(); err != nil || c.id != 1<<32|3 {
				t.Errorf("with %s damaged, restored %x (%v)", name, c.id, err)
			}
		})
	}
}

func TestLosingEveryManifestIsNotAFreshStart(t *testing.T) {
	w, manifests, _ := threeCheckpoints(t)
	for _, name := range manifests {
		must(t, w.store.Delete(t.Context(), name))
	}
	expectDamaged(t, w.open(Options{}).restore(), manifests[2])
	w.write(latestName, nil)
	expectDamaged(t, w.open(Options{}).restore(), latestName)
}

func TestFallbacksSurviveRestarts(t *testing.T) {
	w, _, deltas := threeCheckpoints(t)
	for range 2 * keep {
		w.resume()
	}
	w.write(deltas[1], nil)
	if c := w.resume(); c.id != 1<<32|1 {
		t.Errorf("restored %x", c.id)
	}
}

func TestACutConnectionIsNotDamage(t *testing.T) {
	w, manifests, deltas := threeCheckpoints(t)
	for _, victim := range []string{manifests[2], deltas[2], latestName} {
		for at := range len(w.read(victim)) + 1 {
			c := w.open(Options{})
			c.view.wrap = func(name string, r io.Reader) io.Reader {
				if name != victim {
					return r
				}
				return io.MultiReader(io.LimitReader(r, int64(at)), iotest.ErrReader(io.ErrUnexpectedEOF))
			}
			if err := c.restore(); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%s cut at %d gave %v", victim, at, err)
			}
			must(t, w.store.Delete(t.Context(), claimName(c.Attempt()))) // keeps the test quick
		}
	}
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	w, manifests, _ := threeCheckpoints(t)
	must(t, w.store.Put(t.Context(), manifests[2], seal([]byte("gust-manifest 3\n"), nil)))
	if err := w.open(Options{}).restore(); !errors.Is(err, errVersion) {
		t.Errorf("got %v", err)
	}
}

// Checkpoints that depend on a damaged file must no longer be acknowledged.
func TestDamageWhileRunningStopsCommits(t *testing.T) {
	for _, missing := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			c := w.resume()
			c.advance(1)
			name := c.chain[0][0].Name
			w.write(name, []byte("garbage"))
			if missing {
				must(t, w.store.Delete(t.Context(), name))
			}
			var err error
			for i := 0; i < tierWidth && err == nil; i++ {
				c.set("key", "value")
				err = c.commit()
				synctest.Wait()
			}
			expectDamaged(t, err, name)
			expectDamaged(t, c.commit(), name)
		})
	}
}

// FuzzDelta reads its input as a file, and again as the records of a block with
// the right checksums, which mutation alone would never get past.
func FuzzDelta(f *testing.F) {
	frame := func(records []byte) []byte { return deltaOf(s2.Encode(nil, records)) }
	records := delta.AppendRecord(nil, &kv.Record{Key: []byte("a"), Value: []byte("1"), Expires: 1 << 31})
	records = delta.AppendRecord(records, &kv.Record{Key: []byte("b"), Deleted: true})
	f.Add(records)
	f.Add(frame(records))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, data := range [][]byte{input, frame(input)} {
			d := newDownload(blob.NewMemory(), file{Info: delta.Info{Size: int64(len(data)), Sum: xxh3.Hash(data)}}, io.NopCloser(bytes.NewReader(data)))
			var r kv.Record
			var last string
			err := d.Next(&r)
			for ; err == nil; err = d.Next(&r) {
				if string(r.Key) <= last {
					t.Fatalf("%q follows %q", r.Key, last)
				}
				last = string(r.Key)
			}
			if !errors.Is(err, io.EOF) {
				expectDamaged(t, err, "")
			}
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"id":1,"files":[{"name":"a","size":3,"xxh3":5}],"older":[{"manifest":"b","files":["c"]}]}` + "\nmeta"))
	f.Fuzz(func(t *testing.T, input []byte) {
		_, _ = decodeManifest(input) // must not panic
		sealed, _ := io.ReadAll(seal([]byte(manifestHeader), input))
		m, err := decodeManifest(sealed)
		if err != nil {
			return
		}
		encoded, _ := io.ReadAll(m.encode())
		again, err := decodeManifest(encoded)
		if err != nil || again.ID != m.ID || !bytes.Equal(again.meta, m.meta) ||
			!reflect.DeepEqual(again.Files, m.Files) || !reflect.DeepEqual(again.Older, m.Older) {
			t.Fatalf("%+v came back as %+v (%v)", m, again, err)
		}
	})
}
