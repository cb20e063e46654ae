package delta

import (
	"encoding/binary"

	"github.com/gust-stream/gust/storage/kv"
)

// A record starts with three varints: the key's length, doubled, plus one if
// the record is a deletion; the value's length; and the expiry. The key and
// the value follow. Journals and delta files share this encoding.

const maxRecord = 3*binary.MaxVarintLen64 + kv.MaxKey + kv.MaxValue

// AppendRecord encodes a record at the end of b.
func AppendRecord(b []byte, r *kv.Record) []byte {
	if r.Deleted {
		b = binary.AppendUvarint(b, uint64(len(r.Key))<<1|1)
		return append(append(b, 0, 0), r.Key...)
	}
	b = binary.AppendUvarint(b, uint64(len(r.Key))<<1)
	b = binary.AppendUvarint(b, uint64(len(r.Value)))
	b = binary.AppendUvarint(b, uint64(r.Expires))
	return append(append(b, r.Key...), r.Value...)
}

// CutRecord decodes the record that starts b into r, which then points into b.
func CutRecord(b []byte, r *kv.Record) (rest []byte, ok bool) {
	var fields [3]uint64
	for i := range fields {
		v, n := binary.Uvarint(b)
		if n <= 0 {
			return nil, false
		}
		fields[i], b = v, b[n:]
	}
	keyLen, valueLen := fields[0]>>1, fields[1]
	if keyLen > uint64(len(b)) || valueLen > uint64(len(b))-keyLen {
		return nil, false
	}
	r.Key, r.Value = b[:keyLen], b[keyLen:keyLen+valueLen]
	r.Deleted, r.Expires = fields[0]&1 == 1, int64(fields[2])
	return b[keyLen+valueLen:], true
}
