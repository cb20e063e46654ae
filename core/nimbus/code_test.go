package nimbus_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/simcluster"
)

func (r *rig) files(folder string) int {
	entries, err := os.ReadDir(filepath.Join(r.config.Dir, folder))
	if !os.IsNotExist(err) {
		r.must(err)
	}
	return len(entries)
}

func TestCodeIsStoredServedLostAndRemoved(t *testing.T) {
	r := start(t, nimbus.Config{UploadExpiry: 100 * time.Millisecond})
	r.join(simcluster.Machine{ID: "a", Slots: 4})
	archive := r.zipped(zip.FileHeader{Name: "resources/words.py"}, strings.Repeat("print(1)\n", 70_000))
	submit := func(replace bool) {
		r.until("an upload is used before it expires", func() bool {
			location, err := r.Upload(t.Context(), bytes.NewReader(archive))
			if err == nil {
				_, err = r.Submit(t.Context(), protocol.Submission{Topology: wordCount("wc"), Archive: location, Replace: replace})
			}
			return err == nil
		})
	}
	submit(false)
	r.must(r.submit(protocol.Submission{Topology: wordCount("other")}))
	r.until("the upload is removed", func() bool { return r.files("inbox") == 0 })
	code := r.describe("wc").Launch.Archive
	var got bytes.Buffer
	if err := r.Download(t.Context(), code, &got); err != nil || !bytes.Equal(got.Bytes(), archive) {
		t.Fatalf("got %d of %d bytes, %v", got.Len(), len(archive), err)
	}
	r.refused(r.Download(t.Context(), protocol.Code{SHA256: "../token"}, io.Discard), protocol.Invalid, "not a SHA-256")

	stored := filepath.Join(r.config.Dir, "blobs/code", code.SHA256)
	r.must(os.WriteFile(stored, archive[1:], 0o600))
	r.refused(r.Download(t.Context(), code, io.Discard), protocol.Lost, "damaged")
	if failure := r.describe("wc").Failure; !strings.Contains(failure, `the code of topology "wc" is damaged`) {
		t.Errorf("its failure is %q", failure)
	}
	r.must(os.Remove(stored))
	r.until("the loss is found", func() bool { return strings.Contains(r.describe("wc").Failure, "missing") })
	r.refused(r.Download(t.Context(), code, io.Discard), protocol.Lost, "missing")
	if failure := r.describe("other").Failure; failure != "" {
		t.Errorf("the other's failure is %q", failure)
	}

	submit(true)
	r.must(r.Download(t.Context(), code, io.Discard))
	r.until("it is fixed", func() bool { return r.describe("wc").Failure == "" })
	others := filepath.Join(r.config.Dir, "blobs/code/-main.go") // it is listed first
	r.must(os.WriteFile(others, nil, 0o600))
	r.kill("wc")
	r.until("the code is removed", func() bool { _, err := os.Stat(stored); return err != nil })
	r.must(os.Remove(others))
}

func TestBadUploads(t *testing.T) {
	const limit = 4096
	r := start(t, nimbus.Config{MaxUpload: limit})
	link := zip.FileHeader{Name: "resources/link"}
	link.SetMode(fs.ModeSymlink)
	good := r.zipped(zip.FileHeader{Name: "resources/a"}, "content")
	onDisk := filepath.Join(t.TempDir(), "good.zip")
	r.must(os.WriteFile(onDisk, good, 0o600))
	try := func(location, want string) {
		t.Helper()
		_, err := r.Submit(t.Context(), protocol.Submission{Topology: wordCount("wc"), Archive: location})
		r.refused(err, protocol.Invalid, want)
	}
	try(onDisk, "not a location that beginFileUpload gave")
	for _, name := range []string{"../a", "resources/../../a", "/a", `resources\..\..\a`} {
		try(r.upload(r.zipped(zip.FileHeader{Name: name}, "")), "not a path within")
	}
	try(r.upload(r.zipped(link, "..")), "a link or a device")
	try(r.upload(r.zipped(zip.FileHeader{Name: "a", Method: zip.Deflate}, strings.Repeat("0", limit+1))), "unpacks to more than 4096 bytes")
	try(r.upload(good[:len(good)-9]), "not a whole zip")
	try(r.upload(nil), "not a whole zip")
	try(r.upload(bytes.Replace(good, []byte("content"), []byte("CONTENT"), 1)), `"resources/a" is damaged`)
	_, err := r.Upload(t.Context(), bytes.NewReader(make([]byte, limit+1)))
	r.refused(err, protocol.Invalid, "over the limit of 4096 bytes")
	if r.files("blobs/code") > 0 {
		t.Error("refused code was stored")
	}

	first := r.upload(good)
	for range 5 {
		r.upload(make([]byte, limit))
	}
	try(first, "it has expired")
	if n := r.files("inbox"); n != 4 {
		t.Errorf("the inbox has %d files", n)
	}
}

func TestProgramsAreInspected(t *testing.T) {
	r := start(t, nimbus.Config{})
	r.join(simcluster.Machine{ID: "a", Slots: 2})
	self, err := os.ReadFile(os.Args[0])
	r.must(err)
	_, err = r.Submit(t.Context(), protocol.Submission{Topology: wordCount("wc"), Program: r.upload([]byte("#!/bin/sh\n"))})
	r.refused(err, protocol.Invalid, "not a Go executable")

	if platform, err := protocol.Inspect(bytes.NewReader(self)); err != nil || platform != protocol.Platform {
		t.Errorf("this program is for %q, %v", platform, err)
	}
	version := []byte(protocol.Version)
	other := bytes.Clone(version)
	other[len(other)-2] = '0'
	for want, mark := range map[string][]byte{`it speaks "gust-protocol/0"`: other, "must call launch.Main": bytes.ToUpper(version)} {
		if _, err := protocol.Inspect(bytes.NewReader(bytes.ReplaceAll(self, version, mark))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
