package file

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// position is how far one file was read. It knows the file by its text, so it
// holds through renaming, copying and packing, and on another machine.
type position struct {
	Path   string `json:"path"`
	Origin string `json:"origin,omitempty"` // the path that it was rotated away from
	Stream string `json:"stream,omitempty"` // the id, if it is a stream

	bookmark
	Part partPosition `json:"part,omitzero"` // in a container

	Done   bool   `json:"done,omitempty"` // all that it held was read
	Lost   bool   `json:"lost,omitempty"` // its file disappeared while it was followed
	Unread unread `json:"unread,omitempty"`
	stamp         // from when the file was last seen
}

// bookmark is a place between two rows of a text.
type bookmark struct {
	At   mark `json:"at,omitzero"`
	Near mark `json:"near,omitzero"` // shortly before At
	cursor
}

// unread is why a file is not read. Its position only serves to know it again,
// and Done then says that At is the end of its text.
type unread string

const (
	unreadCopy  unread = "copy"  // its text was read from another file
	unreadOther unread = "other" // it was rotated before the first start, or only has a rotation's name
)

func (p *position) origin() string {
	if p.Origin != "" {
		return p.Origin
	}
	return p.Path
}

// known returns the end of the text by which the file is recognised: all that
// was returned as rows, or its head if there was no row yet.
func (p *position) known() mark {
	if !p.Started && p.Unread == "" {
		return p.Head
	}
	if p.Cut.Offset > p.At.Offset {
		return p.Cut
	}
	return p.At.join(p.Open.Text)
}

// knownHead returns a mark within the known text and within headSize.
func (p *position) knownHead() mark {
	if known := p.known(); known.Offset <= headSize {
		return known
	}
	return p.Head
}

const headSize = 4 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// mark is an offset in a file's text, with the CRC-32C of all before it.
type mark struct {
	Offset int64  `json:"offset"`
	Sum    uint32 `json:"sum"`
}

func (m mark) after(text []byte) mark {
	return mark{m.Offset + int64(len(text)), crc32.Update(m.Sum, castagnoli, text)}
}

// join returns the mark of m's text followed by next's. A CRC is linear, so
// zeros can stand in for the text.
func (m mark) join(next mark) mark {
	if next.Offset == 0 {
		return m
	}
	zeros := make([]byte, next.Offset)
	joined := m.after(zeros)
	joined.Sum ^= mark{}.after(zeros).Sum ^ next.Sum
	return joined
}

// ladder holds the marks at the ends of a file's first rows, and then of ever
// fewer rows. They recognise a copy that is shorter than what was read. Each is
// a varint and four bytes, because every checkpoint saves them.
type ladder string

func (l ladder) with(m mark) ladder {
	return ladder(binary.LittleEndian.AppendUint32(binary.AppendUvarint([]byte(l), uint64(m.Offset)), m.Sum))
}

// marks returns false if the ladder is damaged.
func (l ladder) marks() (marks []mark, ok bool) {
	for rest := []byte(l); len(rest) > 0; {
		offset, n := binary.Uvarint(rest)
		if n <= 0 || len(rest) < n+4 {
			return nil, false
		}
		marks = append(marks, mark{int64(offset), binary.LittleEndian.Uint32(rest[n:])})
		rest = rest[n+4:]
	}
	return marks, true
}

func (l ladder) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(l)), nil
}

func (l *ladder) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	*l = ladder(data)
	if _, ok := l.marks(); err != nil || !ok {
		return errors.New("a file's marks are damaged")
	}
	return nil
}

// addMark adds the cursor to the ladder, if the text has grown by a quarter since the last mark.
func (in *input) addMark() {
	here := in.offset()
	if marks, _ := in.Marks.marks(); len(marks) > 0 {
		first, last := marks[0].Offset, marks[len(marks)-1].Offset
		in.nextMark = last + (last-first)/4
	}
	if here >= in.nextMark {
		in.Marks = in.Marks.with(in.base.after(in.block[:in.at]))
	}
}

func (in *input) markHead() {
	if in.base.Offset < headSize {
		in.Head = in.base.after(in.block[:min(in.at, headSize-int(in.base.Offset))])
	}
}

// record writes the cursor into p. Until the first row it stays at the very
// start, so that a layout is never kept on the evidence of a header alone.
func (in *input) record(p *position) {
	if in.parts != nil {
		in.parts.record(p)
	} else if in.Started {
		p.bookmark = in.bookmark()
	} else if in.base.Offset == 0 && int64(len(in.block)) > p.Head.Offset {
		p.Head = mark{}.after(in.block[:min(len(in.block), headSize)])
	}
}

func (in *input) bookmark() bookmark {
	if in.doc != nil && in.doc.held != nil {
		return *in.doc.held
	}
	in.markHead()
	b := bookmark{in.base.after(in.block[:in.at]), in.last, in.cursor}
	b.Proof = in.proofUpTo(in.at)
	return b
}

// savedPositions is the stored format. Version 1 has no sources, inodes or
// ladders, and no positions of files that are not read. Version 2 has no places
// inside documents or containers, and no tables without a header.
type savedPositions struct {
	Version int        `json:"version"`
	Sources []string   `json:"sources"` // Config.Paths, made absolute
	Files   []position `json:"files"`
}

const positionsVersion = 3

// encodePositions returns where a new reader must start to return the next row.
// It encodes only the positions that have changed, since there may be thousands.
func (r *reader) encodePositions() ([]byte, error) {
	sources, err := json.Marshal(r.sources)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, t := range r.tracks {
		t.record()
		if t.encoded == nil || t.position != t.encodedFrom {
			if t.encoded, err = json.Marshal(t.position); err != nil {
				return nil, err
			}
			t.encodedFrom = t.position
		}
		size += len(t.encoded) + len(",")
	}
	data := fmt.Appendf(make([]byte, 0, size+len(sources)+64), `{"version":%d,"sources":%s,"files":[`, positionsVersion, sources)
	for i, t := range r.tracks {
		if i > 0 {
			data = append(data, ',')
		}
		data = append(data, t.encoded...)
	}
	return append(data, "]}"...), nil
}

func decodePositions(data []byte) (saved savedPositions, err error) {
	if data == nil {
		return saved, nil
	}
	if err := json.Unmarshal(data, &saved); err != nil {
		return saved, fmt.Errorf("reading the saved file positions: %w", err)
	}
	if saved.Version < 1 || saved.Version > positionsVersion {
		return saved, fmt.Errorf("the saved file positions have version %d; this program reads versions 1 to %d", saved.Version, positionsVersion)
	}
	return saved, nil
}

// readUpTo returns, for each origin in positions of version 1, the time up to
// which its rotations are not to be read. That version kept no record of them.
func (s *savedPositions) readUpTo() map[string]int64 {
	if s.Version != 1 {
		return nil
	}
	times := map[string]int64{}
	for _, p := range s.Files {
		times[p.origin()] = max(times[p.origin()], p.Modified)
	}
	for _, p := range s.Files {
		if !p.Started && p.Size > 0 { // only its time can find it again
			times[p.origin()] = min(times[p.origin()], p.Modified-1)
		}
	}
	return times
}
