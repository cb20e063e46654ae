package posts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/core/connectors/file"
)

// A schema is the platforms and the fields that the flags allow.
type schema struct {
	usual     *platform
	platforms []*platform // platforms lists the platforms that may be recognised.
	forced    *platform   // forced is set by --platform.
	flags     [roles]string
	segments  names
	moreTimes names // moreTimes holds the names in Findings.TimeFields.

	postsPath string
	lists     [][]string      // lists holds the paths of the posts in a document.
	wanted    map[string]bool // wanted holds the keys of the fields that the scanner picks.
	inside    map[string]bool // inside holds the keys of the objects that contain wanted fields.
}

func newSchema(o *Options, moreTimes []string) (*schema, error) {
	if o.TextField == "none" {
		return nil, errors.New("--text-field cannot be none: topics come from the text")
	}
	s := &schema{usual: table().Usual, postsPath: o.PostsPath, wanted: map[string]bool{}, inside: map[string]bool{}}
	s.flags = [roles]string{roleText: o.TextField, roleTime: o.TimeField, roleAuthor: o.AuthorField, roleID: o.IDField}
	if err := s.choosePlatforms(strings.ToLower(o.Platform)); err != nil {
		return nil, err
	}
	var err error
	if s.segments, err = segmentNames(o.SegmentFields); err != nil {
		return nil, err
	}
	s.want(s.segments...)
	for _, field := range moreTimes {
		s.moreTimes = append(s.moreTimes, newName(field))
	}
	s.want(s.moreTimes...)
	for _, p := range s.all() {
		s.want(p.allNames()...)
	}
	for _, flag := range s.flags {
		s.want(newName(flag))
	}
	for _, list := range s.fileLists() {
		s.lists = append(s.lists, strings.Split(list.Path, "."))
	}
	return s, nil
}

func (s *schema) choosePlatforms(flag string) error {
	all := table().Platforms
	switch i := slices.IndexFunc(all, func(p *platform) bool { return p.Name == flag }); {
	case flag == "":
		s.platforms = all
	case i >= 0:
		s.platforms, s.forced = all[i:i+1], all[i]
	case flag != "none":
		return fmt.Errorf("--platform %s is not known: use %s or none", quote(flag), strings.Join(PlatformNames(), ", "))
	}
	return nil
}

func (s *schema) all() []*platform { return append(slices.Clone(s.platforms), s.usual) }

// gather concatenates the same list of every platform.
func (s *schema) gather(list func(*platform) []string) (all []string) {
	for _, p := range s.all() {
		all = append(all, list(p)...)
	}
	return all
}

func (s *schema) want(list ...name) {
	for _, n := range list {
		s.wanted[n.nested], s.wanted[n.flat] = true, true
		for i, c := range n.nested {
			if c == '.' {
				s.inside[n.nested[:i]] = true
			}
		}
	}
}

// wants tells the scanner which fields of an object to pick.
func (s *schema) wants(path []string) (wanted, enter bool) {
	key := keyOf(path)
	inner, wrapped := unwrap(key)
	return s.wanted[key] || wrapped && s.wanted[inner],
		s.inside[key] || wrapped && s.inside[inner] || slices.Contains(envelopes, key)
}

// named reports whether a flag names the role's field.
func (s *schema) named(r role) bool { return s.flags[r] != "" && s.flags[r] != "none" }

// fileLists tells the file source where to cut a document that is too long for a row.
func (s *schema) fileLists() []file.List {
	links := map[string]map[string]string{}
	for _, p := range s.all() {
		for _, path := range p.Posts {
			if links[path] == nil {
				links[path] = p.Links
			}
		}
	}
	if s.postsPath != "" {
		return []file.List{{Path: s.postsPath, Links: links[s.postsPath]}}
	}
	var lists []file.List
	for _, path := range slices.Sorted(maps.Keys(links)) {
		lists = append(lists, file.List{Path: path, Links: links[path]})
	}
	return lists
}

// textNames returns the names by which a table's header is recognised.
func (s *schema) textNames() []string {
	if _, err := strconv.Atoi(s.flags[roleText]); err != nil && s.named(roleText) {
		return []string{s.flags[roleText]}
	}
	var list []string
	for _, n := range slices.Concat(s.usual.Fields[roleFull], s.usual.Fields[roleText]) {
		list = append(list, n.text)
	}
	return list
}

// rowKeys returns the keys that show a JSON object to be a post, so that its lists are not read.
func (s *schema) rowKeys() []string {
	if s.postsPath != "" {
		return nil
	}
	return slices.DeleteFunc(s.textNames(), isResponseText)
}

// isResponseText reports whether APIs use this key for the status of a call.
func isResponseText(key string) bool { return key == "message" || key == "msg" }

// A layout says how to read the rows that have one header.
type layout struct {
	*header
	platform    *platform // platform is schema.usual if no platform was recognised.
	of          [roles][]int
	tags        []boundTags
	skips       []boundCondition
	events      []boundEvent
	segments    [][]int // segments holds the indexes of each segment field.
	hasEntities bool    // hasEntities says that the text has HTML entities such as &amp;.
	isNotice    bool    // isNotice says that a row with no text is a notice, and not an error.
	// saysKind says that a field gives the row's kind, so the row is a post unless it is skipped.
	saysKind     bool
	hasOuterTime bool // hasOuterTime says that the row has a time outside any envelope.
	// isResponse says that the row is an API's response, whose own text is ignored if it holds posts.
	isResponse bool
}

type (
	boundTags struct {
		at   int
		path string
	}
	boundCondition struct {
		at int
		condition
	}
)

// layoutOf returns the layout of a header. If the header identifies no platform, layoutOf uses that of the
// row's document, which may be nil.
func (s *schema) layoutOf(h *header, document *platform) *layout {
	l := &layout{header: h, platform: cmp.Or(s.forced, document, s.usual)}
	if i := slices.IndexFunc(s.platforms, func(p *platform) bool { return h.matchesSigns(p.Signs) }); i >= 0 {
		l.platform = s.platforms[i]
	}
	for r := range roles {
		l.of[r] = s.indexes(h, l.platform, r)
	}
	if l.of[roleClock] != nil && l.of[roleTime] != nil && l.of[roleClock][0] == l.of[roleTime][0] {
		l.of[roleClock] = nil
	}
	for field, path := range l.platform.Tags {
		if at := h.find(field); at != nil && !s.named(roleText) {
			l.tags = append(l.tags, boundTags{at[0], path})
		}
	}
	slices.SortFunc(l.tags, func(a, b boundTags) int { return a.at - b.at })
	l.skips = h.bindConditions(slices.Concat(l.platform.Skip, s.usual.Skip))
	l.events = s.bindEvents(l)
	for _, field := range s.segments {
		l.segments = append(l.segments, h.findFlag(field))
	}
	// A table with no platform is usually a few columns of an export. It has lost the columns that identify
	// the platform, but its text still has entities.
	l.hasEntities = l.platform.uses(markupEntities) || l.of[roleEncoded] != nil || h.isTable && l.platform == s.usual && s.platforms != nil
	l.saysKind = slices.ContainsFunc(l.skips, func(c boundCondition) bool { return c.differs })
	l.isNotice = slices.ContainsFunc(s.all(), func(p *platform) bool { return h.matchesSigns(p.Notices) })
	isOuter := func(i int) bool { return !strings.Contains(h.names[i], ".") }
	l.hasOuterTime = slices.ContainsFunc(l.of[roleTime], isOuter)
	l.isResponse = l.of[roleText] != nil && isResponseText(h.names[l.of[roleText][0]]) && h.matchesSigns(s.usual.Responses) &&
		!s.named(roleText) && !slices.ContainsFunc(slices.Concat(l.of[roleAuthor], l.of[roleID]), isOuter)
	return l
}

// bindConditions finds each condition's field in the header. It leaves out the conditions whose fields are
// missing.
func (h *header) bindConditions(list []condition) (bound []boundCondition) {
	for _, c := range list {
		if at := h.find(c.field); at != nil {
			bound = append(bound, boundCondition{at[0], c})
		}
	}
	return bound
}

// disabledBy maps a role to the role whose flag turns it off. That flag replaces the field that the role
// belongs to.
var disabledBy = map[role]role{
	roleFull: roleText, roleTitle: roleText, roleTagCell: roleText, roleReceived: roleTime, roleClock: roleTime, roleName: roleAuthor,
}

func (s *schema) indexes(h *header, p *platform, r role) []int {
	if owner, has := disabledBy[r]; s.flags[r] == "none" || has && s.flags[owner] != "" {
		return nil
	}
	if s.named(r) {
		return h.findFlag(newName(s.flags[r]))
	}
	switch r {
	case roleText: // A post may have only a title.
		return slices.Concat(h.find(p.Fields[r]...), h.find(s.usual.Fields[r]...), h.find(p.Fields[roleTitle]...))
	case roleTime:
		return h.find(slices.Concat(p.Fields[r], s.usual.Fields[r], s.moreTimes)...)
	case roleOwnID:
		r = roleID
	}
	own := h.find(p.Fields[r]...)
	if p.Fields[r] != nil && (r == roleFull || own != nil && r != roleRepost) {
		return own
	}
	return append(own, h.find(s.usual.Fields[r]...)...)
}
