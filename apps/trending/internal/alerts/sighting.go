package alerts

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// listedTags is how many rising tags are looked at.
const listedTags = 1000

// A list is the stories or the rising tags of an hour, in one segment.
type list struct{ kind, segment string }

func (l list) key() uint64 { return hash("list", l.kind, l.segment) }

// A sighting is a story or a tag in one answer. It is never stored, since it has text.
type sighting struct {
	list
	name, title    string // name is a story's id, or a tag's key.
	from, to       time.Time
	posts, authors int64
	estimated      bool
	score          float64
	sample         *api.Post
	folded         string // folded is the folded text in which a rule's words are searched.
	identity       identity

	// These fields are set only for a story.
	spark []int64
	terms []string // terms are folded, and have no # sign.
	tags  []string // tags holds the keys of the story's tags.
}

// hash hashes some strings. The result is stored, so the function must not change.
func hash(parts ...string) uint64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}

// read returns a list, best first. The list's hour ends at the given time, or at the feed's clock if that time
// is zero.
func (l list) read(service *answers.Service, r bolts.Reader, at time.Time) ([]*sighting, error) {
	end := ""
	if !at.IsZero() {
		end = at.UTC().Format(time.RFC3339)
	}
	if l.kind == kindStory {
		answer, err := service.Stories(r, api.StoriesRequest{N: new(stories.MaxStories), At: end, Segment: l.segment})
		return l.ofStories(answer), err
	}
	answer, err := service.Trending(r, api.Request{N: new(listedTags), By: "rising", At: end, Segment: l.segment})
	return l.ofTags(answer), err
}

func (l list) ofStories(answer api.Stories) (found []*sighting) {
	// With so little to compare with, everyday talk looks like a story.
	if slices.ContainsFunc(answer.Notes, func(n api.Note) bool { return n.Code == api.NoteNoBackground || n.Code == api.NoteLittleHistory }) {
		return nil
	}
	for _, story := range answer.Stories {
		s := &sighting{
			list: l, name: story.ID, title: story.Title, from: answer.From, to: answer.To,
			posts: story.Posts, authors: story.Authors, estimated: story.Estimated, score: story.Score, spark: story.Spark,
		}
		s.identity.Marks = []uint64{hash("story", story.ID)}
		for _, post := range story.Samples {
			s.identity.Marks = append(s.identity.Marks, hash("post", post.Time.UTC().Format(time.RFC3339), post.Author, post.Text))
		}
		if len(story.Samples) > 0 {
			s.sample = &story.Samples[0]
		}
		for _, term := range story.Terms {
			term = words.Fold(strings.TrimPrefix(term, "#"))
			s.terms = append(s.terms, term)
			s.identity.Terms = append(s.identity.Terms, hash("term", term))
		}
		texts := append([]string{story.Title}, story.Terms...)
		for _, tag := range story.Tags {
			s.tags = append(s.tags, tag.Topic)
			texts = append(texts, tag.Label)
		}
		s.folded = words.Fold(strings.Join(texts, " "))
		found = append(found, s)
	}
	return found
}

func (l list) ofTags(answer api.Answer) (found []*sighting) {
	for _, topic := range answer.Topics {
		found = append(found, &sighting{
			list: l, name: topic.Topic, title: titleOf(topic.Label), from: answer.From, to: answer.To,
			posts: topic.Posts, authors: topic.Authors, estimated: topic.Estimated, score: topic.Score, sample: topic.Typical,
			folded: words.Fold(topic.Label), identity: identity{Tags: []uint64{hash("tag", topic.Topic)}},
		})
	}
	return found
}

// titleOf returns a tag as it is written in a post. A cashtag's label already has its sign.
func titleOf(label string) string {
	if strings.HasPrefix(label, "$") {
		return label
	}
	return "#" + label
}

// owns reports whether a tag is a story's own. A tag that is far larger than the
// story, such as a whole debate's, is an event of its own.
func (s *sighting) owns(tag *sighting) bool {
	return slices.Contains(s.terms, tag.folded) || slices.Contains(s.tags, tag.name) && tag.posts <= 2*s.posts
}

// A group is sightings of one event: a story with its own tags, or a tag alone.
type group []*sighting

// groupsOf puts each tag with the first story that owns it. The stories' groups come first.
func groupsOf(all []*sighting) (groups []group) {
	for _, s := range all {
		if s.kind == kindStory {
			groups = append(groups, group{s})
		}
	}
	withStory := len(groups)
	for _, s := range all {
		if s.kind == kindStory {
			continue
		}
		if i := slices.IndexFunc(groups[:withStory], func(g group) bool { return g[0].owns(s) }); i >= 0 {
			groups[i] = append(groups[i], s)
		} else {
			groups = append(groups, group{s})
		}
	}
	return groups
}

func (g group) identity() (sum identity) {
	for _, s := range g {
		sum = sum.plus(s.identity)
	}
	return sum
}
