package stories

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// In a small feed a story is a few dozen posts, and the term that it was named
// after can drop out of it. There, finding stories is cheap. So an answer also
// finds those of earlier windows, follows each story back through them, and keeps
// the id that the story had when it was first listed.

const (
	// followedPosts is the largest baseline at which stories are followed back.
	followedPosts = 150_000
	// Earlier windows end at each multiple of a slice's length, for followedWindows windows back.
	followedWindows = 6
	// maxGap is how many windows back a story's parent may be. The story may be missing from those in between.
	maxGap = 8
	// sameStory is the share of voices that two listings of one story have in common.
	sameStory = 0.4
	// goodShare is the share of a story's voices that must use a name for it to count as the story's name too.
	goodShare = 0.2
	// keptGenerations limits a Finder's cache.
	keptGenerations = 1024
)

// A generation is the stories of one window, reduced to what is needed to follow them back.
type generation struct {
	window  tally.Span
	stories []ancestor
}

type ancestor struct {
	id     ID
	since  int64
	voices map[uint32]int64 // voices maps each voice's sample key to its minute.
	names  []postlog.Key    // names holds the story's main names.
	words  []postlog.Key    // words holds the terms that at least goodShare of the voices have.
}

// A generationName holds everything that a generation depends on. Posts are added, retracted
// or expired, and never changed, so those numbers are the version.
type generationName struct {
	window           tally.Span
	posts, retracted int64
	moderation       uint64
}

func generationOf(window tally.Span, stories []*Story) *generation {
	g := &generation{window: window}
	for _, s := range stories {
		a := ancestor{id: s.ID, since: s.Since, voices: map[uint32]int64{}, names: s.names()}
		for key, uses := range s.words().uses {
			if uses >= goodShare*s.words().size() {
				a.words = append(a.words, key)
			}
		}
		for p := range s.words().posts {
			a.voices[p.sampleKey] = tally.MinuteOf(p.Unix)
		}
		g.stories = append(g.stories, a)
	}
	return g
}

// A family is the generations before one answer, found as they are needed.
type family struct {
	*Finder
	latest      *finder
	moderation  uint64
	generations []*generation // generations starts with the answer's own generation, and goes back in time.
}

// inherit gives each story the id and the start of its oldest ancestor. If two
// stories have one ancestor, the stronger takes it.
func (cache *Finder) inherit(f *finder, stories []*Story) error {
	if f.postsIn(f.before.Span) > followedPosts || f.posts > followedPosts/followedWindows {
		return nil
	}
	fam := &family{
		Finder: cache, latest: f, generations: []*generation{generationOf(f.Window, stories)},
		moderation: xxh3.HashString(fmt.Sprintf("%q %d %d %d %d", f.Hidden, f.Muted, f.Removed, f.MinVoices, f.Segment)),
	}
	taken := map[ID]bool{}
	for i, s := range stories {
		line, err := fam.ancestry(i)
		if err != nil {
			return err
		}
		for _, a := range slices.Backward(line) {
			if !taken[a.id] {
				s.ID, s.Since = a.id, a.since
				break
			}
		}
		for taken[s.ID] {
			s.ID = ID{s.ID.Hour + tally.Hour, s.lead().key}
		}
		taken[s.ID] = true
	}
	return nil
}

// ancestry returns one of the answer's stories, then its parent, and so on.
func (fam *family) ancestry(story int) ([]ancestor, error) {
	line, child := []ancestor{fam.generations[0].stories[story]}, 0
	for back := 1; back <= min(child+maxGap, followedWindows*maxSlices); back++ {
		older, err := fam.generation(back)
		if err != nil {
			return nil, err
		}
		younger := fam.generations[child]
		parent := closest(younger, story, older)
		if parent < 0 || closest(older, parent, younger) != story {
			continue
		}
		// A word such as "flooding" can carry a story from one event over to the next.
		named := line[max(0, slices.IndexFunc(line, func(a ancestor) bool { return a.names != nil }))]
		if named.lacksNamesOf(older.stories[parent]) && older.stories[parent].lacksNamesOf(named) {
			break
		}
		line = append(line, older.stories[parent])
		child, story = back, parent
	}
	return line, nil
}

// closest returns the story of one generation that has most voices in common with
// a story of another, or -1. Only the minutes that both windows hold are compared.
func closest(from *generation, story int, to *generation) (best int) {
	both := tally.Span{From: max(from.window.From, to.window.From), To: min(from.window.To, to.window.To)}
	own, most := from.stories[story], 1.0
	best = -1
	for i, other := range to.stories {
		var common float64
		for sampleKey := range own.voices {
			if _, found := other.voices[sampleKey]; found {
				common++
			}
		}
		if common > most && common >= sameStory*min(own.voicesIn(both), other.voicesIn(both)) {
			best, most = i, common
		}
	}
	return best
}

// lacksNamesOf reports whether another story has names, and the story's voices seldom use any.
func (a ancestor) lacksNamesOf(other ancestor) bool {
	return len(other.names) > 0 && !slices.ContainsFunc(other.names, func(name postlog.Key) bool { return slices.Contains(a.words, name) })
}

func (a ancestor) voicesIn(span tally.Span) (n float64) {
	for _, minute := range a.voices {
		if span.Holds(minute) {
			n++
		}
	}
	return n
}

// generation returns the generation that is the given number of steps before the answer's. The generations in
// between must have been requested first.
func (fam *family) generation(back int) (*generation, error) {
	if back < len(fam.generations) {
		return fam.generations[back], nil
	}
	q, step := *fam.latest.Query, sliceLength(fam.latest.Window)
	end := tally.Ceil(q.Window.To, step) - int64(back)*step
	q.Window = tally.Span{From: end - q.Window.Len(), To: end}
	f := newFinder(fam.latest.source, &q)
	first, last := f.totalBefore(f.before.Span.From), f.totalBefore(end)
	name := generationName{q.Window, last.Posts - first.Posts, last.Retracted - first.Retracted, fam.moderation}
	g, found := fam.earlier.Get(name)
	if !found {
		stories, _, err := f.find()
		if err != nil {
			return nil, err
		}
		// While posts arrive, the archive may not yet have all that the query says it has.
		g = generationOf(q.Window, stories)
		if f.posts == 0 || f.postsRead == name.posts {
			fam.earlier.Add(name, g)
		}
	}
	fam.generations = append(fam.generations, g)
	return g, nil
}
