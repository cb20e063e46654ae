package container

import (
	"bufio"
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// This file has the checks that the library lacks. It allocates whatever size a page
// declares, and running out of memory is not a panic that can be caught. Each large
// size is stored twice, so a damaged one is found by comparing them.

// smallPage is the size, in bytes or in values, up to which a page is not checked.
// Some writers get their totals a little wrong.
const smallPage = 4 << 20

var errPageSize = errors.New("a page declares an impossible size")

func checkCodecs(metadata *format.FileMetaData) error {
	for _, group := range metadata.RowGroups {
		for _, chunk := range group.Columns {
			if chunk.MetaData.Codec == format.LZO {
				return errors.New("the Parquet file is compressed with LZO, which is not supported: export it with Snappy or zstd")
			}
		}
	}
	return nil
}

// checkPageSizes compares the header of each page with the totals of its column chunk.
func checkPageSizes(data *io.SectionReader, chunk *format.ColumnMetaData) error {
	offset := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	end := min(offset+chunk.TotalCompressedSize, data.Size())
	buffer := bufio.NewReaderSize(nil, 512)
	for offset < end {
		buffer.Reset(io.NewSectionReader(data, offset, end-offset))
		reader := new(thrift.CompactProtocol).NewReader(buffer)
		var page format.PageHeader
		if thrift.NewDecoder(reader).Decode(&page) != nil || page.CompressedPageSize < 0 {
			return nil // The library finds the same error, and reports it.
		}
		values := max(page.DataPageHeader.V.NumValues, page.DataPageHeaderV2.V.NumValues)
		if exceeds(page.CompressedPageSize, end-offset) ||
			exceeds(page.UncompressedPageSize, chunk.TotalUncompressedSize) ||
			exceeds(values, chunk.NumValues) ||
			exceeds(page.DictionaryPageHeader.V.NumValues, int64(page.UncompressedPageSize)) {
			return errPageSize
		}
		offset += int64(reader.BytesRead()) + int64(page.CompressedPageSize)
	}
	return nil
}

func exceeds(size int32, total int64) bool { return int64(size) > max(total, smallPage) }

// These codecs compare the size in the compressed data with that in the page's
// header, which is the size of dst.
type (
	checkedSnappy struct{ compress.Codec }
	checkedZstd   struct{ compress.Codec }
)

func (c checkedSnappy) Decode(dst, src []byte) ([]byte, error) {
	if size, err := snappy.DecodedLen(src); err == nil && size > max(cap(dst), smallPage) {
		return nil, errPageSize
	}
	return c.Codec.Decode(dst, src)
}

func (c checkedZstd) Decode(dst, src []byte) ([]byte, error) {
	var frame zstd.Header
	if frame.Decode(src) == nil && frame.FrameContentSize > uint64(max(cap(dst), smallPage)) {
		return nil, errPageSize
	}
	return c.Codec.Decode(dst, src)
}

// A checkedGroup has the checksums of its dictionaries verified. The library's row
// reader starts by seeking to row 0, and a seek loads the dictionary with no check.
// The pages are at row 0 already, so these wrappers leave the seek out.
type (
	checkedGroup struct{ parquet.RowGroup }
	checkedChunk struct{ parquet.ColumnChunk }
	checkedPages struct{ parquet.Pages }
)

func (g checkedGroup) ColumnChunks() []parquet.ColumnChunk {
	var chunks []parquet.ColumnChunk
	for _, chunk := range g.RowGroup.ColumnChunks() {
		chunks = append(chunks, checkedChunk{chunk})
	}
	return chunks
}

func (c checkedChunk) Pages() parquet.Pages { return checkedPages{c.ColumnChunk.Pages()} }

func (checkedPages) SeekToRow(int64) error { return nil }
