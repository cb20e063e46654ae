package file

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// A position is how far one file was read. It identifies the file by its text, so it stays valid after
// renaming, copying and compression, and on another machine.
type position struct {
	Path   string `json:"path"`
	Origin string `json:"origin,omitempty"` // Origin is the path that the file was rotated away from.
	Stream string `json:"stream,omitempty"` // Stream is the stream's id, if this is a stream.

	bookmark
	Part partPosition `json:"part,omitzero"` // Part is set in a container.

	Done       bool       `json:"done,omitempty"` // Done is true if all of the file was read.
	Lost       bool       `json:"lost,omitempty"` // Lost is true if the file disappeared while it was followed.
	SkipReason skipReason `json:"unread,omitempty"`
	fileStat              // This is from when the file was last seen.
}

// bookmark is a place between two rows of a text.
type bookmark struct {
	At   mark `json:"at,omitzero"`
	Near mark `json:"near,omitzero"` // Near is a mark shortly before At.
	cursor
}

// A skipReason says why a file is not read. The position of such a file serves only to recognise it again, and
// Done then says that At is the end of its text.
type skipReason string

const (
	skipCopy  skipReason = "copy"  // The file's text was read from another file.
	skipOther skipReason = "other" // The file was rotated before the first start, or is only named like a rotation.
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
	if !p.Started && p.SkipReason == "" {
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

// mark is an offset in a file's text, with the CRC-32C of all the text before it.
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

// A markList holds the marks at the ends of a file's first rows, and then at longer and longer intervals. They
// recognise a copy that is shorter than what was read. Each mark is stored as a varint and four bytes, because
// every checkpoint saves them.
type markList string

func (l markList) with(m mark) markList {
	return markList(binary.LittleEndian.AppendUint32(binary.AppendUvarint([]byte(l), uint64(m.Offset)), m.Sum))
}

// marks decodes the list. ok is false if the list is damaged.
func (l markList) marks() (marks []mark, ok bool) {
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

func (l markList) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(l)), nil
}

func (l *markList) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	*l = markList(data)
	if _, ok := l.marks(); err != nil || !ok {
		return errors.New("a file's marks are damaged")
	}
	return nil
}

// addMark adds the cursor to Marks, if the text has grown by a quarter since the last mark.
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

// record writes the cursor into p. Until the first row p stays at the very start, so that a layout that was
// detected from a header alone is never saved.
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
	b.UTF8Score = in.utf8ScoreUpTo(in.at)
	return b
}

// savedPositions is the stored format. Version 1 has no sources, inodes or mark lists, and no positions of
// files that are not read. Version 2 has no places inside documents or containers, and no tables without a
// header.
type savedPositions struct {
	Version int        `json:"version"`
	Sources []string   `json:"sources"` // Sources is Config.Paths, made absolute.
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
		if !p.Started && p.Size > 0 { // Only its time can identify such a file again.
			times[p.origin()] = min(times[p.origin()], p.Modified-1)
		}
	}
	return times
}
