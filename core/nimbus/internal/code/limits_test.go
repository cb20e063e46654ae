package code

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/memtest"
	"github.com/gust-stream/gust/storage/blob"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// checking returns the check of an archive whose entries hold "x", whatever their headers claim.
func checking(t *testing.T, entries int, header zip.FileHeader) func() error {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for i := range entries {
		h := header
		h.Name, h.CRC32, h.CompressedSize64 = strconv.Itoa(i), 0x8cdc1683, 1
		must(io.WriteString(must(w.CreateRaw(&h)), "x"))
	}
	must(0, w.Close())
	file := must(os.Create(filepath.Join(t.TempDir(), "a.zip")))
	t.Cleanup(func() { _ = file.Close() })
	must(data.WriteTo(file))
	return func() error { return CheckArchive(file, 1<<20) }
}

func TestLimitsOfAnArchive(t *testing.T) {
	memtest.Refused(t, "unpacks to more than", 1<<20, checking(t, 2, zip.FileHeader{UncompressedSize64: 1 << 63}))
	memtest.Refused(t, "unpacks to more than", 1<<20, checking(t, 3, zip.FileHeader{UncompressedSize64: 1 << 19}))
	memtest.Refused(t, "is damaged", 1<<20, checking(t, 1, zip.FileHeader{}))
	memtest.Proportional(t, 200, func(n int) func() error { return checking(t, n, zip.FileHeader{UncompressedSize64: 1}) })
}

func TestUploadsGiveWayOldestFirst(t *testing.T) {
	for size, room := range map[int]int{0: maxUploads, 100: sizeInLimit} {
		dir := filepath.Join(t.TempDir(), "inbox")
		inbox, now := must(OpenInbox(dir, 100)), time.Now()
		var locations []string
		for range room + 1 {
			now = now.Add(time.Second)
			locations = append(locations, must(inbox.Begin(now)))
			must(0, inbox.Append(locations[len(locations)-1], make([]byte, size), now))
		}
		first, second := inbox.Finish(locations[0], now), inbox.Finish(locations[1], now)
		if files := len(must(os.ReadDir(dir))); first == nil || second != nil || files != room {
			t.Errorf("uploads of %d bytes: %d files; the first gave %v, the second %v", size, files, first, second)
		}
	}
}

func TestDownloadsAreLimited(t *testing.T) {
	library := NewLibrary(blob.NewMemory())
	serve := func() error { _, err := library.Serve(io.NopCloser(strings.NewReader("")), time.Now()); return err }
	for range maxDownloads {
		must(0, serve())
	}
	memtest.Refused(t, "2048 downloads", 64<<10, serve)
}
