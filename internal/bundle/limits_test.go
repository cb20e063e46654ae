package bundle_test

import (
	"archive/zip"
	"bytes"
	"strconv"
	"strings"
	"testing"
)

// claiming returns an archive of empty resources, each of which claims a size.
func claiming(t *testing.T, files int, size uint64) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i := range files {
		_, err := w.CreateRaw(&zip.FileHeader{Name: "resources/" + strconv.Itoa(i), UncompressedSize64: size})
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

func wantTooLarge(t *testing.T, archive []byte) {
	t.Helper()
	if files, err := unpack(t, archive); files != "" || err == nil || !strings.Contains(err.Error(), "more than 4 GiB or 200000 files") {
		t.Errorf("got the files %.80q and %v", files, err)
	}
}

func TestResourcesOverTheSizeLimitAreNotWritten(t *testing.T) {
	wantTooLarge(t, claiming(t, 5, 1<<30))
	wantTooLarge(t, claiming(t, 2, 1<<63)) // Their sum wraps to 0.
	// At the limit it begins to unpack, and finds that the sizes are false.
	if _, err := unpack(t, claiming(t, 4, 1<<30)); err == nil || !strings.Contains(err.Error(), `unpacking "resources/0"`) {
		t.Errorf("got %v", err)
	}
}
