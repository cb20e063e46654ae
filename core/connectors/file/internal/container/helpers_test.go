package container

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An entry is a member of a zip file that a test builds.
type entry struct{ name, content string }

func zipOf(t testing.TB, entries ...entry) []byte {
	t.Helper()
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, e := range entries {
		content, err := w.Create(e.name)
		must(t, err)
		_, err = io.WriteString(content, e.content)
		must(t, err)
	}
	must(t, w.Close())
	return data.Bytes()
}

// rawZip returns an archive with one member, whose header need not be true.
func rawZip(t testing.TB, header zip.FileHeader, packed []byte) []byte {
	t.Helper()
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	header.CompressedSize64 = uint64(len(packed))
	content, err := w.CreateRaw(&header)
	must(t, err)
	_, err = content.Write(packed)
	must(t, err)
	must(t, w.Close())
	return data.Bytes()
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return data
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func partsOf(data []byte, choice Choice) ([]Part, error) {
	return Parts(bytes.NewReader(data), int64(len(data)), choice)
}

func textOf(part Part) (string, error) {
	r, err := part.Open()
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(r)
	if err != nil {
		_ = r.Close()
		return string(text), err
	}
	return string(text), r.Close()
}

// readAll returns the name and the text of each part.
func readAll(data []byte, choice Choice) ([]entry, error) {
	parts, err := partsOf(data, choice)
	if err != nil {
		return nil, err
	}
	var texts []entry
	for _, part := range parts {
		text, err := textOf(part)
		if err != nil {
			return nil, err
		}
		texts = append(texts, entry{part.Name, text})
	}
	return texts, nil
}

func wantTexts(t *testing.T, data []byte, choice Choice, want ...entry) {
	t.Helper()
	got, err := readAll(data, choice)
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func wantError(t *testing.T, data []byte, choice Choice, want string) {
	t.Helper()
	got, err := readAll(data, choice)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %.200q and error %v, want an error with %q", got, err, want)
	}
}
