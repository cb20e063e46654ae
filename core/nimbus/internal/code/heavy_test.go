//go:build heavy

package code

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

func TestHeavyListsOfEntries(t *testing.T) {
	memtest.Refused(t, "200001 entries", 128<<20, checking(t, maxEntries+1, zip.FileHeader{}))
	memtest.Refused(t, "list of entries", 3*maxDirectory, checking(t, 1200, zip.FileHeader{Comment: strings.Repeat("x", 60_000)}))
}
