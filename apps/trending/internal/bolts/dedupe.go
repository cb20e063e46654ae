package bolts

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// A repeatRule says what happens to a row whose id and version were already seen.
type repeatRule int

const (
	countRepeats  repeatRule = iota // countRepeats counts the row again.
	reportRepeats                   // reportRepeats skips the row and reports it.
	// dropRepeats skips the row silently, since a live source repeats rows when it resumes.
	dropRepeats
)

// An identified is a post, an edit or a deletion that is sent to the task that owns its id. The struct is
// flat, because nested fields make a tuple much slower.
type identified struct {
	Key      string // Key comes from idKey.
	PlainKey bool
	Repeats  repeatRule
	Call     int64 // Call is Posted.Call, or zero if the post came from a source.

	ID, Text, Author, Name, Tags, Segments string
	Time                                   time.Time
	Rules                                  topics.Syntax
	Version                                int64
	Repost, Deleted                        bool
}

func identify(p *posts.Post, plainKey bool, repeats repeatRule, call int64) identified {
	return identified{
		Key: idKey(p.ID, plainKey), PlainKey: plainKey, Repeats: repeats, Call: call,
		ID: p.ID, Text: p.Text, Author: p.Author, Name: p.Name, Tags: p.Tags, Segments: p.Segments,
		Time: p.Time, Rules: p.Rules, Version: p.Version, Repost: p.Repost, Deleted: p.Deleted,
	}
}

func (in *identified) post() *posts.Post {
	return &posts.Post{
		ID: in.ID, Text: in.Text, Author: in.Author, Name: in.Name, Tags: in.Tags, Segments: in.Segments,
		Time: in.Time, Rules: in.Rules, Repost: in.Repost, Revisable: true,
	}
}

// idKey returns the key under which an id is remembered. It is a hash, since an id may
// hold its author's name, which an erasure could not find here. Old-format state has unhashed keys.
func idKey(id string, plain bool) string {
	if plain && len(id) <= 2*sha256.Size {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	if plain {
		return fmt.Sprintf("%x", sum)
	}
	return base64.RawStdEncoding.EncodeToString(sum[:15])
}

// An idRecord records the versions and the deletion that have arrived for one id. It does not depend on their
// order of arrival.
type idRecord struct {
	Versions []int64 // Versions holds the highest few versions, in ascending order.
	Deleted  bool
	Place    location // Place is where the highest version is stored, unless the post is deleted.
}

// keptVersions limits the versions in an idRecord. If an older version arrives again, it is not recognised as
// a repeat.
const keptVersions = 16

func (s *idRecord) latest() int64 {
	if len(s.Versions) == 0 {
		return 0
	}
	return s.Versions[len(s.Versions)-1]
}

func (s *idRecord) note(version int64) {
	if at, known := slices.BinarySearch(s.Versions, version); !known {
		s.Versions = slices.Insert(s.Versions, at, version)
		s.Versions = s.Versions[max(0, len(s.Versions)-keptVersions):]
	}
}

// A repeat tells totals that a row of a call was left out.
type repeat struct{ Call int64 }

// A deduper is a task of the dedupe bolt. It counts the highest version of each id,
// unless the id is deleted. In an endless feed it forgets an id after twice the retention. The margin is
// needed because ids expire by the clock, while posts expire only when newer posts arrive.
type deduper struct {
	*packer
	task    *core.Task
	records *core.State[idRecord]
	ids     *core.State[bool] // ids is old-format state, which records only that an id was seen.
	repeats *core.Out[repeat]
}

func (c *Config) dedupeBolt() core.BoltSpec {
	return core.BoltSpec{
		Streams: append(slices.Clone(packerStreams), core.StreamOf[repeat](repeatStream)),
		Keyed:   true,
		Open: func(t *core.Task) (core.Bolt, error) {
			var ttl time.Duration
			if c.Endless {
				ttl = 2 * time.Duration(c.Retention) * time.Minute
			}
			syntax, save := c.syntax(t, saveNothing)
			b := &deduper{
				packer: newPacker(t, c, syntax), task: t, repeats: core.Output[repeat](t, repeatStream),
				records: core.OpenState(t, core.StateSpec[idRecord]{Name: "sightings", TTL: ttl}),
				ids:     core.OpenState(t, core.StateSpec[bool]{Name: "ids", TTL: ttl}),
			}
			return core.Bolt{Execute: core.Each(t, b.take), Idle: b.flush, Flush: b.flush, Save: save}, nil
		},
	}
}

func (b *deduper) take(in identified) error {
	s, found := b.records.Get()
	switch {
	case !found && in.PlainKey && b.isOlder(), in.Deleted && s.Deleted,
		!in.Deleted && in.Repeats != countRepeats && slices.Contains(s.Versions, in.Version):
		b.repeated(&in)
		return nil
	case in.Deleted:
		b.delete(&s, in.ID)
	case s.Deleted:
		if len(s.Versions) == 0 {
			b.leftOut.Deleted++
		}
		s.note(in.Version)
	default:
		b.revise(&s, &in)
	}
	b.records.Set(s)
	return nil
}

// isOlder reports whether old-format state has counted the id. That state does not say
// where the post is, so nothing can replace it.
func (b *deduper) isOlder() bool {
	_, seen := b.ids.Get()
	return seen
}

func (b *deduper) repeated(in *identified) {
	if in.Repeats == reportRepeats {
		b.leftOut.Repeats++
	}
	if in.Call != 0 {
		b.repeats.Emit(repeat{in.Call})
	}
}

func (b *deduper) delete(s *idRecord, id string) {
	s.Deleted = true
	if len(s.Versions) == 0 {
		return
	}
	b.leftOut.Deleted++
	if s.latest() > 0 {
		b.leftOut.Edited--
	}
	b.retract(id, s.Place)
	s.Place = location{}
	b.task.Scrub()
}

func (b *deduper) revise(s *idRecord, in *identified) {
	latest := s.latest()
	if in.Version > 0 && latest == 0 {
		b.leftOut.Edited++
	}
	if in.Version > latest && len(s.Place.Minutes) > 0 {
		b.retract(in.ID, s.Place)
		// Emit now. A tuple's retractions are applied after its posts, so in one tuple they would delete the
		// edit too.
		b.emit()
		s.Place = location{}
	}
	if in.Version >= latest {
		s.Place.add(b.add(in.post()))
	}
	s.note(in.Version)
}
