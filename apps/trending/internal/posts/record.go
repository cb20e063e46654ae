package posts

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/gust-stream/gust/apps/trending/internal/jsonpick"
)

// A record is one post's fields: a table's cells, or what the scanner picked from an object.
type record struct {
	*layout
	cells   []string
	object  string
	scanner *jsonpick.Scanner
}

// plainLine is the layout of a post that is only a text.
var plainLine = sync.OnceValue(func() *layout {
	return &layout{header: headerOf([]string{"text"}), platform: table().Usual, of: [roles][]int{roleText: {0}}}
})

// cell returns a field's text, unless it is null, a list or an object.
func (r *record) cell(i int) (text string, ok bool) {
	if r.isTable {
		return r.cells[i], true
	}
	return r.scanner.Text(i)
}

// raw returns a field as it is written.
func (r *record) raw(i int) string {
	if r.isTable {
		return r.cells[i]
	}
	return r.scanner.Raw(i)
}

// isNested reports whether a field is a JSON object or list. Setting the bit 0x20 turns '[' into '{'.
func (r *record) isNested(i int) bool { return !r.isTable && r.scanner.Raw(i)[0]|0x20 == '{' }

// field returns the value and the index of the role's best field. The index is -1 if there is none. A null
// field is used, as an empty value, only if no other field has a value.
func (r *record) field(role role) (value string, at int) { return r.best(r.of[role]) }

func (r *record) best(indexes []int) (value string, at int) {
	at = -1
	for _, i := range indexes {
		if value, ok := r.cell(i); ok {
			return value, i
		} else if at < 0 && !r.isNested(i) {
			at = i
		}
	}
	return "", at
}

func (r *record) value(role role) string {
	if r.of[role] == nil {
		return ""
	}
	value, _ := r.field(role)
	return value
}

// text returns the post's text as it is written, and the index of its field, or -1.
func (r *record) text() (text string, at int) {
	for _, i := range r.of[roleFull] {
		if full, _ := r.cell(i); !isMissing(full) {
			return full, i
		}
	}
	if i := r.of[roleText]; i != nil && r.platform.uses(markupPieces) && r.isNested(i[0]) {
		return joinPieces(r.raw(i[0])), i[0]
	}
	text, at = r.field(roleText)
	// Crawlers fill a missing title with the text, which they cut at 255 characters.
	if title := r.value(roleTitle); at >= 0 && !isMissing(title) && title != text && (len(title) < 255 || !strings.HasPrefix(text, title)) {
		text = strings.TrimSpace(title + "\n" + text)
	}
	return text, at
}

func (r *record) isSkipped() bool {
	for _, c := range r.skips {
		if r.meets(c) {
			return true
		}
	}
	return false
}

func (r *record) meets(c boundCondition) bool {
	value, _ := r.cell(c.at)
	return value != "" && slices.Contains(c.values, value) != c.differs
}

func (r *record) isRepost() bool {
	for _, i := range r.of[roleRepost] {
		if value, _ := r.cell(i); isTrue(value) || r.isNested(i) && len(r.raw(i)) > len("{}") {
			return true
		}
	}
	original := r.value(roleOriginal)
	return !isMissing(original) && !isTrue(original)
}

// listedTags returns the tags that the post lists itself, one on each line.
func (r *record) listedTags() string {
	var tags []string
	for _, list := range r.tags {
		if cell := r.raw(list.at); len(cell) > len("[]") && cell[0] == '[' {
			for _, tag := range gjson.Get(cell, list.path).Array() {
				if name, _, _ := strings.Cut(tag.Str, "@"); name != "" { // Telegram writes #tag@channel.
					tags = append(tags, name)
				}
			}
		}
	}
	if cell := r.value(roleTagCell); !isMissing(cell) && !strings.ContainsAny(cell, `{"`) {
		for tag := range strings.SplitSeq(cell, ",") {
			tags = append(tags, strings.Trim(tag, "[]' ")) // Python writes a list as ['a', 'b'].
		}
	}
	return strings.Join(tags, "\n")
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

// identifier normalises an id. Pandas writes 42 as 42.0 if its column has a missing value.
func identifier(value string) string {
	if isMissing(value) {
		return ""
	}
	if value[0] == ' ' || value[len(value)-1] <= ' ' { // Crawlers add a tab, to keep Excel from rounding the id.
		value = strings.TrimSpace(value)
	}
	if whole, ok := strings.CutSuffix(value, ".0"); ok && strings.Trim(whole, digits) == "" {
		return whole
	}
	return value
}

// AuthorKey returns the form in which authors are compared: handles are the same in
// any letter case and any Unicode form, with or without their @.
func AuthorKey(author string) string {
	for i := range len(author) {
		if c := author[i]; c >= utf8.RuneSelf || c-'A' < 26 {
			author = strings.ToLower(norm.NFKC.String(author))
			break
		}
	}
	return strings.TrimPrefix(author, "@")
}
