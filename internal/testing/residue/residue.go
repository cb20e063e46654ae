// Package residue tells a test which of Gust's files still hold a text, after
// unpacking them. It has decoders of its own, and shares no code with the writers.
package residue

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4/table"
	"github.com/klauspost/compress/s2"
)

// patience is how long AwaitStored and AwaitGone wait. It is far above what a loaded machine needs.
const patience = 2 * time.Minute

const searchPause = 50 * time.Millisecond

// Find is Search for a test.
func Find(t testing.TB, text string, folders ...string) []string {
	t.Helper()
	files, err := Search(text, folders...)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Search returns the files below the folders that hold text: as raw bytes, in the S2
// blocks of a delta file or an export, in a manifest's JSON strings or their base64,
// or in the keys of a table. A topology may be running: a file that vanishes is skipped.
func Search(text string, folders ...string) (files []string, err error) {
	for _, folder := range folders {
		if _, err := os.Stat(folder); err != nil {
			return nil, err // A wrong path must not look like a clean folder.
		}
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			var data []byte
			if err == nil && entry.Type().IsRegular() {
				data, err = os.ReadFile(path)
			}
			if holds(data, []byte(text)) || filepath.Ext(path) == ".sst" && tableHolds(data, []byte(text)) {
				files = append(files, path)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// AwaitStored returns once a file below the folders holds text, or else fails the test.
// While a topology runs, one search can miss a text that a merge moves to a new file.
func AwaitStored(t testing.TB, text string, folders ...string) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for Find(t, text, folders...) == nil {
		if time.Now().After(deadline) {
			t.Fatalf("%q is in no file", text)
		}
		time.Sleep(searchPause)
	}
}

// AwaitGone returns once no file below the folders holds text, or else fails the test.
func AwaitGone(t testing.TB, text string, folders ...string) {
	t.Helper()
	deadline := time.Now().Add(patience)
	// One search can miss a text that a merge moves to a new file, so two in a row must agree.
	for clean := 0; clean < 2; {
		files := Find(t, text, folders...)
		if len(files) == 0 {
			clean++
			continue
		}
		if time.Now().After(deadline) {
			t.Fatalf("%q is still in %q", text, files)
		}
		clean = 0
		time.Sleep(searchPause)
	}
}

// holds chooses the decoder by a file's first line, since the name of a file in .partial/ does not show its kind.
func holds(data, text []byte) bool {
	if bytes.Contains(data, text) {
		return true
	}
	switch header, rest, _ := bytes.Cut(data, []byte("\n")); string(header) {
	case "gust-delta 1", "gust-delta 2":
		return blocksHold(rest, text)
	case "gust-export 1", "gust-export 2":
		files, summary, _ := bytes.Cut(rest, []byte("gust-summary 1\n"))
		for _, file := range bytes.Split(files, []byte("gust-delta "))[1:] {
			if _, blocks, _ := bytes.Cut(file, []byte("\n")); blocksHold(blocks, text) {
				return true
			}
		}
		return jsonHolds(summary, text)
	case "gust-manifest 1", "gust-manifest 2":
		return jsonHolds(rest, text)
	}
	return false
}

// blocksHold reads up to the first block that is cut short. No record spans two blocks.
func blocksHold(blocks, text []byte) bool {
	const blockHeader, indexFlag = 8, 1 << 31
	for len(blocks) >= blockHeader {
		end := blockHeader + int(binary.LittleEndian.Uint32(blocks)&^indexFlag)
		if end > len(blocks) {
			return false
		}
		records, _ := s2.Decode(nil, blocks[blockHeader:end])
		if bytes.Contains(records, text) {
			return true
		}
		blocks = blocks[end:]
	}
	return false
}

// jsonHolds searches the strings of the JSON values that data starts with. What a
// string holds in base64 may be JSON again.
func jsonHolds(data, text []byte) bool {
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		s, _ := token.(string)
		decoded, _ := base64.StdEncoding.DecodeString(s)
		if bytes.Contains([]byte(s), text) || bytes.Contains(decoded, text) || len(decoded) > 0 && jsonHolds(decoded, text) {
			return true
		}
	}
}

// tableHolds searches a table's entries, since a table stores only the part of a key
// that differs from an earlier one.
func tableHolds(data, text []byte) (found bool) {
	defer func() { _ = recover() }() // Badger panics on a table that is half written.
	opened, err := table.OpenInMemoryTable(data, 0, &table.Options{})
	if err != nil {
		return false
	}
	entries := opened.NewIterator(table.NOCACHE)
	defer func() { _ = entries.Close() }()
	for entries.Rewind(); entries.Valid() && !found; entries.Next() {
		found = bytes.Contains(entries.Key(), text) || bytes.Contains(entries.Value().Value, text)
	}
	return found
}
