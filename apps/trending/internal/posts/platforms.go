package posts

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/apps/trending/internal/topics"
)

// A platform is an entry in platforms.yaml.
type platform struct {
	Name  string // Name is the value for --platform.
	Title string
	// Signs identify the platform. A sign is a set of field names, and a row or a document matches if it has
	// all the fields of one sign.
	Signs []names

	Files []string          // Files holds globs for the members of the platform's archive that hold posts.
	Posts []string          // Posts holds the paths of the posts inside a document.
	Links map[string]string // Links maps a post's field to the list in its document that the field refers to.
	// Notices are the signs of rows that have no text and are not broken.
	Notices []names
	// Responses are the signs of an API's response, whose "message" or "msg" is not a post.
	Responses []names
	Skip      []condition // Skip lists conditions. A row that meets one is not a post, even if it has a text.
	// Events are the rows of its streams that edit, delete or wrap a post. The posts
	// of a platform that has some are [Post.Revisable].
	Events []event
	// IDParts are the prefixes of the owner and of the key, in an id that is built from the two.
	IDParts [2]string `yaml:"id_parts"`
	// IDAfter is the text that precedes the id in a post's URL.
	IDAfter string `yaml:"id_after"`
	// ShortAfter names the columns of a table after which a row may end.
	ShortAfter []string `yaml:"short_after"`

	Fields map[role]names  // Fields lists each role's names, in order of preference.
	Tags   map[name]string // Tags maps a list to the gjson path of the tags in it.
	// Rules is the syntax of tags in a text. If it is empty, it is chosen post by post.
	Rules  topics.Syntax
	Markup []markup
	// DeletedAuthor is the name that the platform writes for a missing author.
	DeletedAuthor string `yaml:"deleted_author"`
}

// A role is what a field is used for.
type role int

const (
	roleText       role = iota
	roleFull            // roleFull is the whole text, where the usual field is cut short or, in a repost, empty.
	roleTitle           // roleTitle is a title, which goes before the text.
	roleEscaped         // roleEscaped shows, if the field exists, that the text has \n for a line break.
	roleEncoded         // roleEncoded shows, if the field exists, that the text has entities such as &amp;.
	roleTagCell         // roleTagCell holds tags with commas between them.
	roleTime            // roleTime is when the author posted.
	roleDate            // roleDate is the day, if the time field has only a time of day.
	roleClock           // roleClock is the time of day, if the time field has only a date.
	roleZone            // roleZone is the offset of a time that has none.
	roleReceived        // roleReceived is when the server got the post. It is used if the author's time is later.
	roleAuthor          // roleAuthor is the author's id or handle.
	roleName            // roleName is the author's display name.
	roleID              // roleID is the post's id.
	roleOwnID           // roleOwnID is the platform's own id of the post, whatever --id-field says.
	roleOwner           // roleOwner and roleKey together make the post's id.
	roleKey             // roleKey names the post among its owner's posts.
	roleFirstID         // roleFirstID is the id of the first version, or a list that begins with it.
	roleEdited          // roleEdited is when the post was last edited.
	roleRepost          // roleRepost is set in a repost.
	roleOriginal        // roleOriginal is false in a repost.
	roleReferences      // roleReferences lists what a tweet retweets, quotes or answers.
	roleReplies         // roleReplies holds replies, which are read as posts too.
	roles
)

var roleNames = strings.Fields("text full title escaped encoded tag_cell time date clock zone received author name " +
	"id own_id owner key first_id edited repost original references replies")

func (r *role) UnmarshalText(text []byte) error {
	*r = role(slices.Index(roleNames, string(text)))
	if *r < 0 {
		return fmt.Errorf("unknown role %q", text)
	}
	return nil
}

// A condition is written field=values or field!=values, with | between the values,
// or as a field alone, for any value. A row that lacks the field meets none.
type condition struct {
	field   name
	values  []string
	differs bool
}

func (c *condition) UnmarshalText(text []byte) error {
	field, values, compares := strings.Cut(string(text), "=")
	field, differs := strings.CutSuffix(field, "!")
	*c = condition{newName(field), strings.Split(values, "|"), differs || !compares}
	return nil
}

type platformTable struct {
	Usual     *platform
	Platforms []*platform
}

//go:embed platforms.yaml
var platformsYAML []byte

var table = sync.OnceValue(func() (t platformTable) {
	decoder := yaml.NewDecoder(bytes.NewReader(platformsYAML))
	decoder.KnownFields(true)
	if err := decoder.Decode(&t); err != nil {
		panic(fmt.Errorf("platforms.yaml: %w", err))
	}
	return t
})

// PlatformNames returns the values that --platform takes, besides "none".
func PlatformNames() (list []string) {
	for _, p := range table().Platforms {
		list = append(list, p.Name)
	}
	slices.Sort(list)
	return list
}

// allNames returns every field that the platform may look at.
func (p *platform) allNames() names {
	all := slices.Concat(slices.Concat(p.Signs, p.Notices, p.Responses)...)
	for _, list := range p.Fields {
		all = append(all, list...)
	}
	for field := range p.Tags {
		all = append(all, field)
	}
	for _, c := range p.Skip {
		all = append(all, c.field)
	}
	for _, e := range p.Events {
		all = append(all, e.Field...)
		for _, c := range e.When {
			all = append(all, c.field)
		}
	}
	return all
}
