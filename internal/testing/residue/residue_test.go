package residue

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFindsATextThatNoFileHoldsAsItIs(t *testing.T) {
	text, dir := strings.Repeat("<again>", 40)+"!", t.TempDir()
	store, err := blob.Open(dir)
	must(t, err)
	log, err := checkpoint.Open(t.Context(), store, checkpoint.Options{})
	must(t, err)
	journal := log.NewJournal()
	must(t, journal.Append(kv.Record{Key: []byte("key"), Value: []byte(text)}))
	saved, _ := json.Marshal([]string{text})
	meta, _ := json.Marshal(map[string][]byte{"saved": saved})
	must(t, log.Commit(t.Context(), checkpoint.Checkpoint{ID: 1, Meta: meta}, []*checkpoint.Delta{journal.Cut()}))
	must(t, log.Close())
	var export bytes.Buffer
	must(t, checkpoint.Export(t.Context(), store, "", &export))
	must(t, os.WriteFile(filepath.Join(dir, "state.export"), export.Bytes(), 0o600))

	// The second key shares most of its bytes with the first.
	working, err := kv.OpenBadger(dir)
	must(t, err)
	defer func() { must(t, working.Close()) }()
	must(t, working.Load(func(add func(kv.Record) error) error {
		must(t, add(kv.Record{Key: []byte(text[:100])}))
		return add(kv.Record{Key: []byte(text)})
	}))
	must(t, os.WriteFile(filepath.Join(dir, "half-written.sst"), []byte("\x00\x00\xff\xff\xff"), 0o600))

	var kinds []string
	for _, file := range Find(t, text, dir) {
		kinds = append(kinds, filepath.Ext(file))
		if raw, _ := os.ReadFile(file); bytes.Contains(raw, []byte(text)) {
			t.Errorf("%s holds the text as it is, so it tests no unpacking", file)
		}
	}
	if want := []string{".sst", ".delta", ".manifest", ".export"}; !slices.Equal(kinds, want) {
		t.Errorf("found it in %q, want %q", kinds, want)
	}
	if files := Find(t, text+"?", dir); len(files) > 0 {
		t.Errorf("found another text in %q", files)
	}
}
