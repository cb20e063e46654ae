package posts

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
	"github.com/gust-stream/gust/apps/trending/internal/jsonpick"
	"github.com/gust-stream/gust/core/connectors/file"
)

// A Result is what one row holds: usually one post, none for a stream's notice,
// and many for a document. A notice of a deletion is a post that is [Post.Deleted].
type Result struct {
	Posts   []Post
	Skipped []Fault // Skipped has a fault for each post that is broken.
	Doubts  []Fault // Doubts has a fault for each post whose time could have been read another way.
}

// A Fault is an error at one line of a source.
type Fault struct {
	Source string
	Line   int64
	Err    error
}

func (f Fault) Error() string { return fmt.Sprintf("%s:%d: %v", f.Source, f.Line, f.Err) }

func (f Fault) Unwrap() error { return f.Err }

// Parser turns rows into posts. It belongs to one goroutine.
type Parser struct {
	input  *Input
	schema *schema
	// times follows the flags about times, and parses the posts' own times. serverTimes ignores those flags.
	times, serverTimes dates.Reader

	source string
	// isFile says that the source is a file or a pipe, and not a feed that must continue after bad rows.
	isFile bool
	traits fileTraits

	row    *file.Row
	result Result
	fatal  error
	doc    document
	record record

	tableHeader string
	table       file.Table
	tableLayout *layout
	objects     objectLayouts

	segmentLines []byte

	// observe, if set, is called for each record that has a text, with the result of parsing its time.
	observe func(r *record, when dates.Date, err error)
}

// Parser returns a new parser.
func (in *Input) Parser() *Parser {
	p := &Parser{input: in, schema: in.schema, times: in.times, serverTimes: dates.Reader{Zone: time.UTC}}
	p.objects.scanner = jsonpick.New(in.schema.wants)
	p.record.scanner = p.objects.scanner
	return p
}

// Parse reads a row. The result is reused by the next call. An error must end the run.
func (p *Parser) Parse(row *file.Row) (*Result, error) {
	if row.Source != p.source {
		p.source = row.Source
		p.traits, p.isFile = p.input.found.Files[row.Source]
		if !p.isFile {
			p.traits.Order = p.input.found.orderOfOrigin(row.Source)
		}
		p.times.Order = cmp.Or(p.input.times.Order, p.traits.Order)
	}
	p.row, p.fatal, p.doc = row, nil, document{}
	p.result = Result{Posts: p.result.Posts[:0]}
	switch {
	case p.traits.Unread:
	case row.Fault != "":
		p.fail(rowFault(row))
	case row.Layout != "":
		p.fail(p.readTableRow(row))
	case !p.isFile && len(row.Text) > file.MaxRowSize:
		p.fail(errors.New("the row is longer than the limit of 1 MiB"))
	case !p.isFile && !utf8.ValidString(row.Text):
		p.fail(errors.New("the bytes are not UTF-8"))
	case p.input.format == file.Lines:
		p.record.layout, p.record.cells = plainLine(), append(p.record.cells[:0], row.Text)
		p.fail(p.add(row.Text))
	default:
		p.fail(p.readObject(row.Text, 0))
	}
	return &p.result, p.fatal
}

// fail records a post's error. It does nothing if err is nil.
func (p *Parser) fail(err error) {
	switch {
	case err == nil:
	case IsFatal(err) && p.isFile:
		p.fatal = cmp.Or[error](p.fatal, p.locate(err))
	default: // One producer's row must not stop a feed for everyone.
		p.result.Skipped = append(p.result.Skipped, p.locate(err))
	}
}

func (p *Parser) locate(err error) Fault { return Fault{p.row.Source, p.row.Line + p.doc.lines, err} }

func (p *Parser) readTableRow(row *file.Row) error {
	cells, err := p.table.Split(row)
	if row.Layout != p.tableHeader {
		p.tableHeader = row.Layout
		p.tableLayout = p.schema.layoutOf(headerOf(p.table.Columns()), nil)
	}
	r := &p.record
	r.layout, r.cells = p.tableLayout, cells
	for _, needed := range [...]role{roleText, roleTime, roleAuthor, roleID} {
		if r.of[needed] == nil && (needed == roleText || p.schema.named(needed)) {
			return fatalError{p.missing(needed)}
		}
	}
	if r.segments != nil {
		err = cmp.Or(p.checkSegmentColumns(), err)
	}
	if err != nil || r.isSkipped() {
		return err
	}
	if r.events != nil {
		if done, err := p.readEvent(0); done {
			return err
		}
	}
	text, _ := r.text()
	return p.add(text)
}

// add makes a post of the current record.
func (p *Parser) add(text string) error {
	r := &p.record
	repost := r.isRepost()
	if r.of[roleReferences] != nil {
		text, repost = p.followRetweet(text, repost)
	}
	// A platform's repost of a picture has an empty text too, and is a post.
	if repost && text == "" && r.platform == p.schema.usual && r.of[roleFull] == nil {
		return nil
	}
	id := identity{id: identifier(r.value(roleID))}
	if r.platform.Events != nil && !p.identify(&id) {
		return nil
	}
	var when dates.Date
	err := p.readTime(&when)
	if p.observe != nil {
		p.observe(r, when, err)
	}
	if err != nil {
		return err
	}
	p.result.Posts = append(p.result.Posts, Post{})
	post := &p.result.Posts[len(p.result.Posts)-1]
	post.ID, post.Revisable, post.Version = id.id, id.revisable, id.version
	post.Text, post.Time, post.Rules = text, when.Time, r.platform.Rules
	if !p.input.options.Verbatim {
		post.Text = r.plainText(text)
	}
	post.Tags = r.listedTags()
	if r.segments != nil {
		post.Segments = p.segments()
	}
	post.Author = identifier(r.value(roleAuthor))
	if post.Author == r.platform.DeletedAuthor {
		post.Author = ""
	}
	post.Name = r.value(roleName)
	if post.Name == "" {
		post.Name = cmp.Or(p.includedHandle(post.Author), post.Author)
	}
	post.Repost = repost || strings.HasPrefix(post.Text, "RT @")
	return nil
}
