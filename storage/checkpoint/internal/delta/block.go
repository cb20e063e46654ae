// Package delta reads and writes delta files: records in key order, which never change.
//
// A file is a header line and then blocks. Each block has a checksum of its own, so a
// reader can check it before it trusts any of it. A file of version 1 has only blocks of
// records, and is read from start to end by a [Stream].
//
// A file of version 2 also has an index, through which a [File] reads single blocks. The
// index is a tree whose nodes are blocks too, each written after all that it points to:
//
//	section | section | ... | node | section | ... | root
//
// A section is about 128 KiB of records and then the leaf that points to their blocks. The
// leaf holds a Bloom filter of their keys. A section is the unit that is fetched from the
// store, since one request for it costs little more than one for a single block.
//
// Pebble's sstable package does the same job. It is not used because it would link an
// error-reporting client and, with cgo, two C libraries. Its filter also covers a whole
// file, so a cold read of a large file would first have to fetch megabytes.
package delta

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
)

// These are the first lines of a file without an index and of a file with one. They have the same length.
const (
	Header        = "gust-delta 1\n"
	indexedHeader = "gust-delta 2\n"
	headerSize    = int64(len(Header))
)

// A block is its length, its checksum, and its content compressed with S2.
const (
	blockHeader = 8
	// indexFlag is set in the length of a block that is a node of the index.
	indexFlag = 1 << 31
	// maxContent is the most that a block holds: its target size, and one more record.
	maxContent = streamBlock + maxRecord
	// maxExpansion is above S2's highest compression ratio, at which five bytes expand to about 16 MiB.
	maxExpansion = 4 << 20
)

// The reasons that are given for damage.
const (
	ReasonChecksum = "its checksum does not match"
	ReasonShort    = "it is cut short"
	reasonSize     = "it holds a block of an impossible size"
	reasonRecord   = "it holds a malformed or misplaced record"
	reasonIndex    = "its index is malformed"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Info describes a file. A reader needs it, and the manifest keeps it.
type Info struct {
	Size int64  `json:"size"`
	Sum  uint64 `json:"xxh3"`
	// Root is the offset of the index's root, or 0 if the file has no index.
	Root int64 `json:"root,omitempty"`
	// Salt is random, and goes into each checksum together with the block's offset. So a
	// whole block from another file or another offset is not mistaken for the right one.
	Salt uint32 `json:"salt,omitempty"`

	// Compaction uses these to choose what to merge.
	Records    int64 `json:"records"`
	Deletions  int64 `json:"deletions,omitempty"`
	Expiring   int64 `json:"expiring,omitempty"`
	LastExpiry int64 `json:"lastExpiry,omitempty"`
}

// Indexed reports whether a [File] can read the file.
func (i Info) Indexed() bool { return i.Root != 0 }

// checksum returns the checksum of a block that starts at offset.
func (i Info) checksum(packed []byte, offset int64) uint32 {
	seed := uint32(0)
	if i.Salt != 0 {
		seed = i.Salt ^ uint32(offset)
	}
	return crc32.Update(seed, castagnoli, packed)
}

// intact reports whether data consists of whole blocks that belong at offset. A hole of zeros is not intact.
func (i Info) intact(data []byte, offset int64) bool {
	for len(data) > 0 {
		if len(data) < blockHeader {
			return false
		}
		end := blockHeader + int(binary.LittleEndian.Uint32(data)&^indexFlag)
		if end == blockHeader || end > len(data) || i.checksum(data[blockHeader:end], offset) != binary.LittleEndian.Uint32(data[4:]) {
			return false
		}
		data, offset = data[end:], offset+int64(end)
	}
	return true
}

// unpack decompresses a block's content into buffer's memory, or says why it cannot.
func unpack(buffer, packed []byte) (content []byte, reason string) {
	n, err := s2.DecodedLen(packed)
	if err != nil || n > min(maxContent, len(packed)*maxExpansion) {
		return nil, reasonSize
	}
	if content, err = s2.Decode(resize(buffer, n), packed); err != nil {
		return nil, "it holds a block that does not decompress"
	}
	return content, ""
}

// resize returns a slice of n bytes with undefined content, in b's memory if they fit.
func resize(b []byte, n int) []byte {
	return slices.Grow(b[:0], n)[:n]
}
