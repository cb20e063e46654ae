package checkpoint

import (
	"encoding/binary"
	"testing"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

// A sparseExport is an export whose summary has a true length and header, and zeros after that.
type sparseExport struct{ summaryLength int64 }

func (e sparseExport) size() int64 { return int64(len(exportHeader)) + e.summaryLength + lengthBytes }

func (e sparseExport) ReadAt(p []byte, at int64) (int, error) {
	clear(p)
	switch at {
	case 0:
		copy(p, exportHeader)
	case int64(len(exportHeader)):
		copy(p, summaryHeader)
	case e.size() - lengthBytes:
		copy(p, binary.LittleEndian.AppendUint64(nil, uint64(e.summaryLength)))
	}
	return len(p), nil
}

func TestASummaryOverTheLimitIsNotRead(t *testing.T) {
	open := func(e sparseExport) error {
		_, err := OpenExport(e, e.size())
		return err
	}
	memtest.Refused(t, "damaged", 64<<10, func() error { return open(sparseExport{1<<30 + 1}) })
	// The summary above was refused only because of its length.
	if read := memtest.Allocated(func() { _ = open(sparseExport{1 << 20}) }); read < 1<<20 {
		t.Errorf("of a summary within the limit, at most %d bytes were read", read)
	}
}
