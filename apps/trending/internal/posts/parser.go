package posts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/gust-stream/gust/core/connectors/file"
)

// Parser turns rows into posts. It belongs to one goroutine.
type Parser struct {
	input *Input
	clock clock
	arena arena
	posts []Post

	source  string
	isFile  bool // the source is a file or a pipe, not a feed that outlives bad rows
	traits  traits
	layout  string
	table   file.Table
	columns columns
	root    *node
	scanner scanner
}

// fields are a row's values by role, before they are interpreted.
type fields struct {
	of    [roles]string
	dated bool // there is a time field, though it may be empty
	html  bool
}

// Parser returns a new parser.
func (in *Input) Parser() *Parser {
	return &Parser{input: in, clock: in.clock, root: in.schema.tree()}
}

// Parse returns the posts in a row: mostly one, none for a stream's notices,
// and many for a page of Twitter's API. The slice is reused by the next call.
//
// An error names the source, the line and the cause; see [IsFatal]. A page
// may give both posts and an error.
func (p *Parser) Parse(row *file.Row) ([]Post, error) {
	if row.Source != p.source {
		p.source = row.Source
		p.traits, p.isFile = p.input.found.Files[row.Source]
		if !p.isFile {
			p.traits.Order = p.input.found.orderOfOrigin(row.Source)
		}
		p.clock.order = cmp.Or(p.input.clock.order, p.traits.Order)
	}
	p.posts = p.posts[:0]
	var err error
	switch {
	case row.Fault != "":
		err = errors.New(row.Fault)
	case row.Layout != "":
		err = p.parseRecord(row)
	case len(row.Text) > file.MaxRowSize:
		err = errors.New("the row is longer than the limit of 1 MiB")
	case !p.isFile && !utf8.ValidString(row.Text):
		err = errors.New("the bytes are not UTF-8")
	case p.input.format == file.Lines:
		err = p.add(&fields{of: [roles]string{roleText: row.Text}})
	default:
		err = p.parseObject(row.Text)
	}
	if err == nil {
		return p.posts, nil
	}
	if IsFatal(err) && !p.isFile {
		err = errors.New(err.Error()) // one producer's row must not stop a feed for everyone
	}
	return p.posts, fmt.Errorf("%s:%d: %w", row.Source, row.Line, err)
}

func (p *Parser) parseRecord(row *file.Row) error {
	cells, err := p.table.Split(row)
	if row.Layout != p.layout {
		p.layout, p.columns = row.Layout, p.input.schema.columns(p.table.Columns())
	}
	var f fields
	for r, i := range p.columns.of {
		if i < 0 && (role(r) == roleText || p.input.schema.named[r] != "") {
			return fatalError{p.input.schema.missing(role(r), p.table.Columns())}
		} else if i >= 0 && err == nil {
			f.of[r] = cells[i]
		}
	}
	if err != nil {
		return err
	}
	for _, i := range p.columns.long {
		if !isMissing(cells[i]) {
			f.of[roleText] = cells[i]
			break
		}
	}
	f.dated = p.columns.of[roleTime] >= 0
	return p.add(&f)
}

func (p *Parser) parseObject(text string) error {
	if err := p.scanner.scan(text, p.root); err != nil {
		return err
	}
	special := &p.scanner.special
	if p.scanner.found[roleText].rank != noRank {
		return p.addObject(text, special[includes])
	}
	if special[notice] != "" {
		return nil
	}
	if !strings.HasPrefix(special[page], "[") {
		return p.input.schema.missing(roleText, paths(text))
	}
	var firstErr error
	included := special[includes]
	for _, tweet := range gjson.Parse(special[page]).Array() {
		err := p.scanner.scan(tweet.Raw, p.root)
		if err == nil {
			err = p.addObject(tweet.Raw, included)
		}
		if firstErr == nil || IsFatal(err) {
			firstErr = err
		}
	}
	return firstErr
}

// addObject adds the post that was just scanned.
func (p *Parser) addObject(text, included string) error {
	s, named := &p.scanner, &p.input.schema.named
	var f fields
	for r := range s.found {
		v := &s.found[r]
		if v.rank == noRank {
			// A row may lack its author or id; Open checks that some row has them.
			if role(r) == roleText || role(r) == roleTime && named[r] != "" {
				return p.input.schema.missing(role(r), paths(text))
			}
		} else if f.of[r] = v.text; v.escape {
			f.of[r] = p.arena.unescape(v.text)
		}
	}
	f.dated = s.found[roleTime].rank != noRank
	if s.special[references] != "" {
		p.followRetweet(&f, included)
	}
	if !p.input.options.Verbatim {
		if s.special[escaped] != "" && strings.Contains(f.of[roleText], "&") {
			f.of[roleText] = twitterEntities.Replace(f.of[roleText])
		}
		f.html = strings.HasSuffix(s.found[roleText].path(), "content") && strings.HasPrefix(s.found[roleAuthor].path(), "account.")
	}
	return p.add(&f)
}

// followRetweet gives a retweet of Twitter's API v2, whose own text is cut
// short, the text of the original if the row includes it.
func (p *Parser) followRetweet(f *fields, included string) {
	original := gjson.Get(p.scanner.special[references], `#(type=="retweeted")`)
	if !original.Exists() {
		return
	}
	f.of[roleRepost] = "true"
	if p.input.schema.named[roleText] != "" {
		return
	}
	id := original.Get("id").String()
	for _, tweet := range gjson.Get(included, "tweets").Array() {
		if tweet.Get("id").String() == id {
			original = tweet
		}
	}
	f.of[roleText] = cmp.Or(original.Get("note_tweet.text").Str, original.Get("text").Str, f.of[roleText])
}

func (p *Parser) add(f *fields) error {
	// A post with no time counts as new, which among old ones would move every window.
	var when time.Time
	switch {
	case !f.dated && p.traits.Dated:
		return errors.New("the row has no time, unlike others; --time-field none ignores all times")
	case f.dated:
		var err error
		if when, err = p.readTime(f); err != nil {
			return err
		}
		if p.traits.Undated { // the file has grown, or is a pipe
			return fatalf("this row has a time and the first rows had none: name the field with --time-field, or give --time-field none")
		}
	}
	p.posts = append(p.posts, Post{})
	post := &p.posts[len(p.posts)-1]
	post.Text, post.Time = f.of[roleText], when
	post.Author, post.ID = identifier(f.of[roleAuthor]), identifier(f.of[roleID])
	if (f.html || isHTML(post.Text)) && !p.input.options.Verbatim {
		post.Text = p.arena.plainText(post.Text)
	}
	if post.Name = f.of[roleName]; post.Name == "" {
		post.Name = post.Author
	}
	post.Repost = isTrue(f.of[roleRepost]) || strings.HasPrefix(post.Text, "RT @")
	return nil
}

func (p *Parser) readTime(f *fields) (time.Time, error) {
	value, day := f.of[roleTime], f.of[roleDate]
	if day != "" && day != value && isClock(value) {
		value = day + " " + value
	}
	return p.clock.read(value)
}

// isMissing recognises an empty cell, and what R, pandas and databases write for one.
func isMissing(value string) bool {
	switch value {
	case "", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", `\N`:
		return true
	}
	return false
}

func isTrue(value string) bool {
	switch value {
	case "0", "0.0", "false", "False", "FALSE", "f", "no", "No", "否":
		return false
	}
	return !isMissing(value)
}

// identifier tidies an id. Pandas writes 42.0 once a column has a gap.
func identifier(value string) string {
	if isMissing(value) {
		return ""
	}
	if value[0] == ' ' || value[len(value)-1] <= ' ' { // crawlers add a tab, to keep Excel from rounding
		value = strings.TrimSpace(value)
	}
	if whole, ok := strings.CutSuffix(value, ".0"); ok && strings.Trim(whole, "0123456789") == "" {
		return whole
	}
	return value
}

// AuthorKey is the form in which authors are compared: handles are the same in
// any letter case and any Unicode form, with or without their sign.
func AuthorKey(author string) string {
	for i := range len(author) {
		if c := author[i]; c >= utf8.RuneSelf || c-'A' < 26 {
			author = strings.ToLower(norm.NFKC.String(author))
			break
		}
	}
	return strings.TrimPrefix(author, "@")
}

// paths lists the fields of a JSON object for a message, the outer ones first.
func paths(object string) []string {
	var outer, inner []string
	for name, value := range gjson.Parse(object).ForEach {
		if !value.IsObject() {
			outer = append(outer, name.Str)
			continue
		}
		for _, path := range paths(value.Raw) {
			inner = append(inner, name.Str+"."+path)
		}
	}
	return slices.Concat(outer, inner)
}

// chosen returns the name of each role's field in the last row, or "".
func (p *Parser) chosen(row *file.Row) (names [roles]string) {
	for r := range roles {
		if row.Layout == "" {
			names[r] = p.scanner.found[r].path()
		} else if i := p.columns.of[r]; i >= 0 {
			names[r] = p.table.Columns()[i]
		}
	}
	return names
}

// Chosen describes how a row was read, which must be the last one parsed.
func (p *Parser) Chosen(row *file.Row) string {
	if p.input.format == file.Lines {
		return "a post on each line, with no time or author"
	}
	format := "JSON"
	if row.Layout != "" {
		format = cmp.Or(map[byte]string{',': "CSV", '\t': "TSV"}[row.Layout[0]], "CSV separated by "+quote(row.Layout[:1]))
	}
	names := p.chosen(row)
	parts := make([]string, 0, roles)
	for _, r := range []role{roleText, roleTime, roleAuthor, roleID} {
		switch {
		case r == roleID && p.input.schema.named[r] == "":
		case names[r] == "":
			parts = append(parts, "no "+roleNames[r])
		case r == roleTime:
			parts = append(parts, "time "+quote(names[r])+" ("+p.clock.describe()+")")
		default:
			parts = append(parts, roleNames[r]+" "+quote(names[r]))
		}
	}
	return format + " with " + strings.Join(parts, ", ")
}
