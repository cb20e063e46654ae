package file

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

const skippableFrame = "\x5a\x2a\x4d\x18\x03\x00\x00\x00abc"

// withWindow packs a text as a pipe to zstd --long does: its header asks for 2^log bytes.
func withWindow(text string, log byte) string {
	var data bytes.Buffer
	w := must(zstd.NewWriter(&data, zstd.WithWindowSize(16<<20), zstd.WithEncoderConcurrency(1)))
	must(io.WriteString(w, text[:1]))
	check(w.Flush()) // The size is now unknown to the header.
	must(io.WriteString(w, text[1:]))
	check(w.Close())
	data.Bytes()[len(zstdMagic)+1] = (log - 10) << 3
	return data.String()
}

func TestZstd(t *testing.T) {
	goroutines := runtime.NumGoroutine()
	for _, data := range []string{
		zstdPacked("a\nb\n"),
		skippableFrame + zstdPacked("a") + skippableFrame + zstdPacked("") + zstdPacked("\nb\n") + skippableFrame,
		withWindow("a\nb\n", 31),
	} {
		config := linesOf(putTemp(t, "f", data))
		memtest.Within(t, 64<<20, func() { finish(t, config, nil, "a", "b") })
		if n := runtime.NumGoroutine(); n > goroutines {
			t.Errorf("%d goroutines are left", n-goroutines)
		}
		text := must(io.ReadAll(decompressStream(strings.NewReader(data))))
		if string(text) != "a\nb\n" {
			t.Errorf("from a pipe: got %q", text)
		}
	}
	finish(t, Config{Paths: []string{"-"}, Format: Lines, Stdin: strings.NewReader(zstdPacked("a\n"))}, nil, "a")
	finish(t, linesOf(putTemp(t, "f", "P*Mx\n")), nil, "P*Mx")
}

func TestZstdRefersBackBeyondTheFirstWindow(t *testing.T) {
	noise := make([]byte, 100<<10)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	text := string(noise) + strings.Repeat("\n", firstWindow) + string(noise)
	w := must(zstd.NewWriter(nil, zstd.WithWindowSize(16<<20), zstd.WithSingleSegment(true), zstd.WithEncoderConcurrency(1)))
	for _, data := range []string{withWindow(text, 31), string(w.EncodeAll([]byte(text), nil))} {
		if len(data) > len(noise)*3/2 {
			t.Fatal("the data does not refer back")
		}
		if got, err := io.ReadAll(decompressStream(strings.NewReader(data))); err != nil || string(got) != text {
			t.Errorf("got %d bytes, %v; want %d", len(got), err, len(text))
		}
	}
}

func TestBadZstd(t *testing.T) {
	reading := func(data string) error {
		_, err := io.ReadAll(decompressStream(strings.NewReader(data)))
		return err
	}
	first := zstdPacked(strings.Repeat("row\n", 100))
	for _, data := range []string{first + zstdPacked("more\n"), first + skippableFrame, withWindow("row\n", 31)} {
		for size := 2; size < len(data); size++ {
			if data[:size] != first {
				wantError(t, reading(data[:size]), "the zstd data is cut short")
			}
		}
	}
	wantError(t, reading(first[:len(first)-4]+"1234"), "the zstd data is damaged")
	wantError(t, reading(first+"more\n"), "the zstd data is damaged")
	wantError(t, reading(withWindow("row\n", 32)), "a window of more than 2 GiB")
	_, err := readAll(t, linesOf(putTemp(t, "f", first[:len(first)-1])), nil)
	wantError(t, err, "f: the zstd data is cut short")
}

func TestFollowWaitsForTheRestOfZstd(t *testing.T) {
	dir, data := t.TempDir(), zstdPacked("a\tb,c\n1\t2,3\n")
	r := start(t, Config{Paths: []string{filepath.Join(dir, "*")}, Follow: true}, nil)
	defer r.close()
	path := put(filepath.Join(dir, "t.tsv.zst"), "")
	for _, piece := range []string{data[:2], data[2:11]} {
		extend(path, piece)
		r.expect()
	}
	extend(path, data[11:])
	if got := show(must(r.take(1))); got != "[a|b,c] 2:1|2,3" {
		t.Errorf("got %q", got)
	}
}

func TestWhatHasNoRowsIsNamed(t *testing.T) {
	tarOf := func(format tar.Format) string {
		var data bytes.Buffer
		w := tar.NewWriter(&data)
		check(w.WriteHeader(&tar.Header{Name: "posts.jsonl", Size: 3, Format: format}))
		must(fmt.Fprintln(w, "{}"))
		check(w.Close())
		return data.String()
	}
	for _, c := range [][2]string{
		{tarOf(tar.FormatGNU), "a tar archive: unpack it"},
		{compressed(tarOf(tar.FormatUSTAR)), "a tar archive: unpack it"},
		{zstdPacked(tarOf(tar.FormatPAX)), "a tar archive: unpack it"},
		{compressed(compressed("{}\n")), "compressed twice"},
		{compressed(zipOf("a.json", "{}")), "a zip archive"},
	} {
		for _, path := range []string{putTemp(t, "f", c[0]), "-"} {
			_, err := readAll(t, Config{Paths: []string{path}, Stdin: strings.NewReader(c[0])}, nil)
			wantError(t, err, c[1])
		}
	}
}

// FuzzZstd checks that a smaller window changes nothing in what the library reads.
func FuzzZstd(f *testing.F) {
	f.Add([]byte(withWindow(strings.Repeat("row\n", 100), 24))[len(zstdMagic):])
	f.Add([]byte(zstdPacked("a\n") + skippableFrame)[len(zstdMagic):])
	f.Fuzz(func(t *testing.T, rest []byte) {
		const limit = 32 << 20
		data := slices.Concat([]byte(zstdMagic), rest)
		plain := must(zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(limit)))
		want, err := io.ReadAll(io.LimitReader(plain, limit))
		if err != nil {
			return
		}
		if got, err := io.ReadAll(io.LimitReader(decompressStream(bytes.NewReader(data)), limit)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %d bytes, %v; want %d", len(got), err, len(want))
		}
	})
}
