package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// A delta file is its header line and then blocks of records in key order.
// A block is its length, its checksum, and its records compressed with S2.
// Each stands alone, so a reader can check it before it trusts any of it. The
// manifest holds the size and hash of the whole.
const (
	blockSize   = 64 << 10 // a block ends with the record that passes this
	blockHeader = 8
	// maxExpansion is above what S2 can do: five bytes repeat about 16 MiB.
	maxExpansion = 4 << 20
)

// deltaWriter writes a delta file and describes it.
type deltaWriter struct {
	out     io.Writer
	encode  encoder
	hash    *xxh3.Hasher
	records []byte
	block   []byte
	file    file
}

// An encoder writes records as one S2 block at the start of a buffer that has room for it.
type encoder func(buffer, records []byte) []byte

// uncompressed is the encoder that gives one literal. The S2 library has none.
func uncompressed(buffer, records []byte) []byte {
	const literalWithLongLength = 63 << 2
	block := append(binary.AppendUvarint(buffer[:0], uint64(len(records))), literalWithLongLength)
	return append(binary.LittleEndian.AppendUint32(block, uint32(len(records)-1)), records...)
}

// writeDelta writes all that records yields to out.
func writeDelta(out io.Writer, encode encoder, records func(add func(*kv.Record) error) error) (file, error) {
	w := deltaWriter{out: out, encode: encode, hash: xxh3.New()}
	if err := w.write([]byte(deltaHeader)); err != nil {
		return file{}, err
	}
	if err := records(w.add); err != nil {
		return file{}, err
	}
	err := w.flush()
	w.file.Sum = w.hash.Sum64()
	return w.file, err
}

func (w *deltaWriter) add(r *kv.Record) error {
	w.file.Records++
	if r.Deleted {
		w.file.Deletions++
	} else if r.Expires != 0 {
		w.file.Expiring++
		w.file.LastExpiry = max(w.file.LastExpiry, r.Expires)
	}
	if w.records = appendRecord(w.records, r); len(w.records) < blockSize {
		return nil
	}
	return w.flush()
}

func (w *deltaWriter) flush() error {
	if len(w.records) == 0 {
		return nil
	}
	w.block = resize(w.block, blockHeader+s2.MaxEncodedLen(len(w.records))+binary.MaxVarintLen32)
	packed := w.encode(w.block[blockHeader:], w.records)
	binary.LittleEndian.PutUint32(w.block, uint32(len(packed)))
	binary.LittleEndian.PutUint32(w.block[4:], crc32.Checksum(packed, castagnoli))
	w.records = w.records[:0]
	return w.write(w.block[:blockHeader+len(packed)])
}

func (w *deltaWriter) write(b []byte) error {
	_, _ = w.hash.Write(b)
	w.file.Size += int64(len(b))
	_, err := w.out.Write(b)
	return err
}

// resize returns n bytes of no particular content, in b's memory if they fit.
func resize(b []byte, n int) []byte {
	return slices.Grow(b[:0], n)[:n]
}

// deltaReader is a cursor over a delta file. It returns io.EOF only once the
// whole file has matched its description.
type deltaReader struct {
	store   blob.Store // for messages
	file    file
	in      *bufio.Reader
	hash    *xxh3.Hasher
	offset  int64
	packed  []byte
	block   []byte
	unread  []byte // the rest of block
	lastKey []byte
}

func newDeltaReader(store blob.Store, f file, in io.Reader) *deltaReader {
	return &deltaReader{store: store, file: f, in: bufio.NewReader(in), hash: xxh3.New()}
}

func (d *deltaReader) damaged(reason string) error {
	return damaged(d.store, d.file.Name, reason)
}

func (d *deltaReader) next(r *kv.Record) error {
	for len(d.unread) == 0 {
		if err := d.nextBlock(); err != nil {
			return err
		}
	}
	var ok bool
	if d.unread, ok = cutRecord(d.unread, r); !ok || len(r.Key) > kv.MaxKey || len(r.Value) > kv.MaxValue || bytes.Compare(r.Key, d.lastKey) <= 0 {
		return d.damaged("it holds a malformed or misplaced record")
	}
	d.lastKey = append(d.lastKey[:0], r.Key...)
	return nil
}

func (d *deltaReader) nextBlock() error {
	if d.offset == 0 {
		if err := d.read(int64(len(deltaHeader))); err != nil {
			return err
		}
		if string(d.packed) != deltaHeader {
			return d.damaged("it does not start as a delta file does")
		}
	}
	if d.offset == d.file.Size {
		return d.finish()
	}
	if err := d.read(blockHeader); err != nil {
		return err
	}
	size, sum := binary.LittleEndian.Uint32(d.packed), binary.LittleEndian.Uint32(d.packed[4:])
	if err := d.read(int64(size)); err != nil {
		return err
	}
	if crc32.Checksum(d.packed, castagnoli) != sum {
		return d.damaged(reasonChecksum)
	}
	n, err := s2.DecodedLen(d.packed)
	if err != nil || n > min(blockSize+maxRecord, len(d.packed)*maxExpansion) {
		return d.damaged("it holds a block of an impossible size")
	}
	if d.block, err = s2.Decode(resize(d.block, n), d.packed); err != nil {
		return d.damaged("it holds a block that does not decompress")
	}
	d.unread = d.block
	return nil
}

// read fills d.packed with the next n bytes. Only a clean end of the blob is
// damage: io.ReadFull would make it look like a connection that was cut.
func (d *deltaReader) read(n int64) error {
	if n > d.file.Size-d.offset || n > 2*maxRecord {
		return d.damaged("it holds a block of an impossible size")
	}
	// Memory follows the bytes that arrive, since no checksum covers a length.
	for d.packed = d.packed[:0]; len(d.packed) < int(n); {
		have := len(d.packed)
		if have == cap(d.packed) {
			d.packed = slices.Grow(d.packed, min(int(n)-have, max(have, 2*blockSize)))
		}
		got, err := d.in.Read(d.packed[have:min(cap(d.packed), int(n))])
		if d.packed = d.packed[:have+got]; err == nil || len(d.packed) == int(n) {
			continue
		}
		if err == io.EOF {
			return d.damaged("it is cut short")
		}
		return err
	}
	d.offset += n
	_, _ = d.hash.Write(d.packed)
	return nil
}

func (d *deltaReader) finish() error {
	switch _, err := d.in.ReadByte(); {
	case err == nil:
		return d.damaged("it is longer than it was written")
	case err != io.EOF:
		return err
	case d.hash.Sum64() != d.file.Sum:
		return d.damaged(reasonChecksum)
	}
	return io.EOF
}
