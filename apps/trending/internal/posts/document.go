package posts

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/apps/trending/internal/jsonpick"
)

// A document is what the posts in one row of JSON share.
type document struct {
	platform *platform // platform is recognised from the document's own fields, or is nil.
	list     string    // list is the path of the current post.
	offset   int       // offset is where the current post begins in the row.
	lines    int64     // lines is the number of line breaks before offset.
	isEdit   bool      // isEdit says that the event that wraps the current post is an edit.
	// included holds the users and tweets that a page of Twitter's API adds, by list and id.
	included map[string]gjson.Result
}

// objectLayouts finds the layout of each JSON object. Usually that is the layout of the previous object.
type objectLayouts struct {
	scanner  *jsonpick.Scanner
	last     *layout
	fallback *platform // fallback is the fallback platform of the previous object.
	known    map[string]*layout
	key      []byte
}

const maxLayouts = 1024

func (o *objectLayouts) scan(s *schema, text string, fallback *platform) (*layout, error) {
	same, err := o.scanner.Scan(text)
	if err != nil || same && o.last != nil && fallback == o.fallback {
		return o.last, err
	}
	o.fallback = fallback
	o.key = append(o.key[:0], cmp.Or(fallback, s.usual).Name...)
	for i := range o.scanner.Len() {
		o.key = append(o.key, 0xff) // The bytes 0xff and 0xfe never occur in UTF-8.
		for _, key := range o.scanner.Path(i) {
			o.key = append(append(o.key, 0xfe), key...)
		}
	}
	o.last = o.known[string(o.key)]
	if o.last != nil {
		return o.last, nil
	}
	paths := make([][]string, o.scanner.Len())
	for i := range paths {
		paths[i] = o.scanner.Path(i)
	}
	o.last = s.layoutOf(newHeader(paths, false), fallback)
	if o.known == nil || len(o.known) == maxLayouts {
		o.known = map[string]*layout{}
	}
	o.known[string(o.key)] = o.last
	return o.last, nil
}

// readObject reads a JSON object as a post, or else as a document of posts.
func (p *Parser) readObject(object string, depth int) error {
	l, err := p.objects.scan(p.schema, object, p.doc.platform)
	if err != nil {
		return err
	}
	r := &p.record
	r.layout, r.object = l, object
	if l.events != nil {
		if done, err := p.readEvent(depth); done {
			return err
		}
	}
	text, at := r.text()
	switch named := p.schema.postsPath != ""; {
	case named && depth == 0:
		at = -1
	case r.isSkipped() && (at >= 0 || l.isNotice):
		return nil
	case at >= 0 && (!l.isResponse || hasTag.MatchString(text)):
		return p.readPost(text, depth)
	case named:
		return p.explainNoText(false, depth)
	}
	items, hasList := p.readDocument(object, depth)
	isEmptyPage := l.isNotice || hasList && l.plain["data"] != nil
	switch {
	case items > 0:
		return nil
	// The object is a post that only resembles a response.
	case at >= 0 && (l.hasOuterTime || !isEmptyPage && largestList(object) == ""):
		return p.readPost(text, depth)
	}
	return p.explainNoText(hasList, depth)
}

// explainNoText returns nil if the current record, which gave no post, is not
// broken: it is a bare repost, a notice or an empty page.
func (p *Parser) explainNoText(hasList bool, depth int) error {
	r := &p.record
	isEmpty := hasList || r.isNotice && !r.saysKind && (depth > 0 || largestList(r.object) == "")
	isKnown := r.platform != p.schema.usual || r.isResponse
	isRepost := r.isRepost() || r.retweeted().Exists()
	switch {
	case r.isSkipped(), isKnown && (isEmpty || isRepost):
		return nil
	// With a tag in some field, the record may instead be a post with an unusual text field.
	case (isRepost || isEmpty && r.of[roleTime] == nil) && !r.showsTag():
		return nil
	case p.schema.postsPath != "" && depth == 0:
		return p.missingList(r.object)
	}
	return p.missing(roleText)
}

// readPost adds the current record, and then its replies.
func (p *Parser) readPost(text string, depth int) error {
	r := &p.record
	if r.of[roleReplies] == nil {
		return p.add(text)
	}
	var replies []gjson.Result
	for _, i := range r.of[roleReplies] {
		if r.isNested(i) {
			replies = append(replies, gjson.Parse(withoutNaN(r.raw(i))).Array()...)
		}
	}
	p.fail(p.add(text))
	for _, reply := range replies {
		if reply.IsObject() {
			p.fail(p.readObject(reply.Raw, depth+1))
		}
	}
	return nil
}

// readDocument reads the posts in the current record. It reports whether the record has a list of posts, which
// may be empty.
func (p *Parser) readDocument(object string, depth int) (items int, found bool) {
	object = withoutNaN(object)
	outer := p.doc.platform
	if own := p.record.platform; own != p.schema.usual {
		p.doc.platform = own
	}
	found = walk(gjson.Parse(object), p.schema.lists, nil, func(path []string, item gjson.Result) {
		items++
		if depth == 0 {
			p.doc.lines += int64(strings.Count(object[p.doc.offset:item.Index], "\n"))
			p.doc.list, p.doc.offset = strings.Join(path, "."), item.Index
		}
		p.fail(p.readObject(item.Raw, depth+1))
	})
	p.doc.platform = outer
	return items, found
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// withoutNaN replaces the NaN and Infinity that Python writes with null, because gjson would skip the member
// that follows them.
func withoutNaN(object string) string {
	if !strings.Contains(object, "NaN") && !strings.Contains(object, "Infinity") {
		return object
	}
	return stringOrNaN.ReplaceAllStringFunc(object, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return "null"
	})
}

// walk visits the items that the lists' paths lead to, by the rules of
// [file.List], so that a document is read in the same way whatever its size. value is at path, and every
// list's path begins with path.
func walk(value gjson.Result, lists [][]string, path []string, visit func(path []string, item gjson.Result)) (found bool) {
	ends := func(list []string) bool { return len(list) == len(path) }
	switch isList := slices.ContainsFunc(lists, ends); {
	case isList && value.IsArray():
		for _, item := range value.ForEach {
			if item.Type != gjson.Null {
				visit(path, item)
			}
		}
		return true
	case value.IsArray():
		for _, item := range value.ForEach {
			found = walk(item, lists, path, visit) || found
		}
		return found
	case !value.IsObject():
		// Any object may have a null "data", so that is not an empty list.
		return isList && value.Type == gjson.Null && path[len(path)-1] != "data"
	}
	lists = slices.DeleteFunc(slices.Clone(lists), ends)
	if len(lists) == 0 {
		visit(path, value)
		return true
	}
	for key, inner := range value.ForEach {
		var below [][]string
		for _, list := range lists {
			if next := list[len(path)]; next == key.Str || next == "*" {
				below = append(below, list)
			}
		}
		found = below != nil && walk(inner, below, append(path, key.Str), visit) || found
	}
	return found
}
