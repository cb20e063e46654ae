package live

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

const (
	positionName    = "position"
	positionVersion = 1
	maxRecent       = 4096
	maxGaps         = 20
)

// A position is all that a reader needs to resume. It holds no text of a post.
//
// It is copied for each row. The copies share their slices, so a slice may grow
// at its end or lose its start, and no element may change.
type position struct {
	Version int
	Start   time.Time `json:",omitzero"` // Start is when the first run started.
	// Heard is when the server last sent anything. It is zero if no run has connected.
	Heard  time.Time `json:",omitzero"`
	Rows   int64     // Rows is the number of the last row.
	Recent marks     `json:",omitempty"` // Recent holds the marks of the latest messages, oldest first.
	Gaps   []api.Gap `json:",omitempty"`

	Jetstream cursor   `json:",omitzero"`
	Mastodon  timeline `json:",omitzero"`
	Plain     response `json:",omitzero"`
}

func decodePosition(saved []byte) (position, error) {
	p := position{Version: positionVersion}
	if saved == nil {
		return p, nil
	}
	err := json.Unmarshal(saved, &p)
	if p.Version != positionVersion {
		return p, fmt.Errorf("the saved position has version %d, and this program reads version %d", p.Version, positionVersion)
	}
	return p, err
}

// A mark stands for a message that was read.
type mark struct {
	at   int64 // at is the server's time in microseconds, or zero.
	hash uint64
}

// marks are packed when saved, since thousands go into each checkpoint.
type marks []mark

func (m marks) MarshalText() ([]byte, error) {
	var packed []byte
	var last int64
	for _, one := range m {
		packed = binary.BigEndian.AppendUint64(binary.AppendVarint(packed, one.at-last), one.hash)
		last = one.at
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

func (m *marks) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	for last := int64(0); err == nil && len(packed) > 0; {
		step, size := binary.Varint(packed)
		if size <= 0 || len(packed) < size+8 {
			return errors.New("the saved position is damaged")
		}
		last += step
		*m = append(*m, mark{last, binary.BigEndian.Uint64(packed[size:])})
		packed = packed[size+8:]
	}
	return err
}

// A progress is a position that is being advanced.
type progress struct {
	position
	seen map[uint64]int // seen counts how often each hash is in Recent.
}

func newProgress(p position) progress {
	seen := map[uint64]int{}
	for _, m := range p.Recent {
		seen[m.hash]++
	}
	return progress{p, seen}
}

// remember adds a mark. It forgets the marks before the given time and those over the limit, and returns the
// latest time among the forgotten marks.
func (p *progress) remember(m mark, before int64) (forgotten int64) {
	p.Recent = append(p.Recent, m)
	p.seen[m.hash]++
	for len(p.Recent) > maxRecent || len(p.Recent) > 0 && p.Recent[0].at < before {
		oldest := p.Recent[0]
		p.seen[oldest.hash]--
		if p.seen[oldest.hash] == 0 {
			delete(p.seen, oldest.hash)
		}
		p.Recent = p.Recent[1:]
		forgotten = max(forgotten, oldest.at)
	}
	return forgotten
}
