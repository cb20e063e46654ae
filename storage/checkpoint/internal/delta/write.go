package delta

import (
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/storage/kv"
)

// A block ends with the first record that takes it past its target size. Small blocks make a lookup
// cheap, and large ones compress better.
const (
	indexedBlock = 4 << 10
	streamBlock  = 64 << 10
)

// A Kind is a way to write a file.
type Kind int

// The kinds of file.
const (
	Plain   Kind = iota // A Plain file has no index.
	Scratch             // A Scratch file has no index and no compression, since it is soon read once and deleted.
	Indexed
)

type writer struct {
	out  io.Writer
	kind Kind
	hash *xxh3.Hasher
	// records holds the content of the next block.
	records []byte
	// lastKey points into records.
	lastKey []byte
	block   []byte
	index   indexWriter
	info    Info
}

// Write writes all that records yields, in strictly ascending keys, as one file.
func Write(out io.Writer, kind Kind, records func(add func(*kv.Record) error) error) (Info, error) {
	w := &writer{out: out, kind: kind, hash: xxh3.New()}
	header := Header
	if kind == Indexed {
		header = indexedHeader
		w.info.Salt = 1 + rand.Uint32N(math.MaxUint32)
		w.index.out = w
	}
	if err := w.write([]byte(header)); err != nil {
		return Info{}, err
	}
	if err := records(w.add); err != nil {
		return Info{}, err
	}
	err := w.flush()
	if err == nil && kind == Indexed {
		w.info.Root, err = w.index.finish()
	}
	w.info.Sum = w.hash.Sum64()
	return w.info, err
}

func (w *writer) add(r *kv.Record) error {
	w.info.Records++
	if r.Deleted {
		w.info.Deletions++
	} else if r.Expires != 0 {
		w.info.Expiring++
		w.info.LastExpiry = max(w.info.LastExpiry, r.Expires)
	}
	size := streamBlock
	if w.kind == Indexed {
		size = indexedBlock
		// A large value gets a block of its own, so that reading its neighbours does not unpack it.
		if len(r.Value) >= size {
			if err := w.flush(); err != nil {
				return err
			}
		}
		w.index.addKey(r.Key)
	}
	w.records = AppendRecord(w.records, r)
	keyEnd := len(w.records)
	if !r.Deleted {
		keyEnd -= len(r.Value)
	}
	w.lastKey = w.records[keyEnd-len(r.Key) : keyEnd]
	if len(w.records) < size {
		return nil
	}
	return w.flush()
}

func (w *writer) flush() error {
	records := w.records
	if len(records) == 0 {
		return nil
	}
	w.records = records[:0]
	at, err := w.writeBlock(records, 0)
	if err != nil || w.kind != Indexed {
		return err
	}
	var first kv.Record
	CutRecord(records, &first)
	return w.index.addBlock(entry{first: first.Key, last: w.lastKey, start: at.start, block: at}, len(records))
}

func (w *writer) writeBlock(content []byte, flags uint32) (extent, error) {
	w.block = resize(w.block, blockHeader+s2.MaxEncodedLen(len(content))+binary.MaxVarintLen32)
	encode := s2.Encode
	if w.kind == Scratch {
		encode = uncompressed
	}
	packed, start := encode(w.block[blockHeader:], content), w.info.Size
	binary.LittleEndian.PutUint32(w.block, uint32(len(packed))|flags)
	binary.LittleEndian.PutUint32(w.block[4:], w.info.checksum(packed, start))
	err := w.write(w.block[:blockHeader+len(packed)])
	return extent{start, w.info.Size}, err
}

func (w *writer) write(b []byte) error {
	_, _ = w.hash.Write(b)
	w.info.Size += int64(len(b))
	_, err := w.out.Write(b)
	return err
}

// uncompressed writes content as an S2 block of one literal. The S2 library has no such encoder.
func uncompressed(buffer, content []byte) []byte {
	const literalWithLongLength = 63 << 2
	block := append(binary.AppendUvarint(buffer[:0], uint64(len(content))), literalWithLongLength)
	return append(binary.LittleEndian.AppendUint32(block, uint32(len(content)-1)), content...)
}
