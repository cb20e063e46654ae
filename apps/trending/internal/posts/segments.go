package posts

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
)

const (
	maxSegmentFields = 8
	maxSegmentValues = 8   // maxSegmentValues limits the values of one field in one post.
	maxSegmentBytes  = 100 // maxSegmentBytes limits the length of a value.
)

// SegmentKey returns the form in which segments are compared: a value is the same in
// any letter case, any Unicode form and any spacing, and only its first 100 bytes
// count. field is as in the flag.
func SegmentKey(field, value string) string { return field + ":" + segmentValue(value) }

func segmentValue(value string) string {
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || unicode.IsUpper(r) }) {
		isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
		value = strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFKC.String(value)), isGap), " ")
	}
	if len(value) <= maxSegmentBytes {
		return value
	}
	end := maxSegmentBytes
	for !utf8.RuneStart(value[end]) {
		end--
	}
	return strings.TrimSuffix(value[:end], " ")
}

// segmentNames checks the values of --segment-field.
func segmentNames(flags []string) (list names, err error) {
	if len(flags) > maxSegmentFields {
		return nil, fmt.Errorf("--segment-field is given %d times, and the limit is %d", len(flags), maxSegmentFields)
	}
	for _, flag := range flags {
		n := newName(flag)
		switch {
		case strings.TrimSpace(flag) == "" || strings.ContainsFunc(flag, unicode.IsControl):
			return nil, fmt.Errorf("--segment-field %s is not a field's name: give a column or a dotted path", quote(flag))
		case slices.ContainsFunc(list, func(other name) bool { return other.flat == n.flat && other.symbols == n.symbols }):
			return nil, fmt.Errorf("--segment-field %s is given twice", quote(flag))
		}
		list = append(list, n)
	}
	return list, nil
}

// checkSegmentColumns refuses a table that lacks a segment's column.
func (p *Parser) checkSegmentColumns() error {
	r := &p.record
	for i, indexes := range r.segments {
		if indexes == nil {
			return fatalf("there is no field %s, which --segment-field names. The fields are %s", quote(p.schema.segments[i].text), listFields(r.fields()))
		}
	}
	return nil
}

// segments returns the current record's [Post.Segments].
func (p *Parser) segments() string {
	r, lines := &p.record, p.segmentLines[:0]
	for i, indexes := range r.segments {
		var buffer [maxSegmentValues]string
		for _, value := range r.segmentValues(buffer[:0], indexes) {
			lines = append(append(lines, p.schema.segments[i].text...), ':')
			lines = append(append(lines, value...), '\n')
		}
	}
	p.segmentLines = lines
	return string(lines[:max(0, len(lines)-1)])
}

// segmentValues appends the different values of one field, which may be a list.
func (r *record) segmentValues(values []string, indexes []int) []string {
	for _, i := range indexes {
		cell, isScalar := r.cell(i)
		if list := r.list(i); list != "" {
			gjson.Parse(list).ForEach(func(_, item gjson.Result) bool {
				if item.Type == gjson.String {
					values = r.addSegmentValue(values, item.Str)
				} else if item.Type != gjson.JSON {
					values = r.addSegmentValue(values, item.Raw)
				}
				return len(values) < maxSegmentValues
			})
			break
		} else if isScalar {
			return r.addSegmentValue(values, cell)
		}
	}
	return values
}

func (r *record) addSegmentValue(values []string, value string) []string {
	// JSON has null for a missing value, so there "NA" is North America or Namibia.
	value = strings.TrimSpace(value)
	if isMissing(value) && (r.isTable || value != "NA") {
		return values
	}
	value = segmentValue(value)
	if value == "" || slices.Contains(values, value) {
		return values
	}
	return append(values, value)
}

// list returns a field as a JSON list, or "" if it is not a list. A table's cell may
// hold one as JSON or as Python writes it.
func (r *record) list(i int) string {
	cell := r.raw(i)
	switch {
	case !strings.HasPrefix(cell, "["):
		return ""
	case !r.isTable:
		return withoutNaN(cell)
	case strings.HasPrefix(cell, "['") && !strings.Contains(cell, `"`):
		cell = strings.ReplaceAll(cell, "'", `"`)
	}
	if !gjson.Valid(cell) {
		return ""
	}
	return cell
}

// noteSegments removes the segment fields that a post has from in.unseenSegments.
func (in *Input) noteSegments(post *Post) {
	in.unseenSegments = slices.DeleteFunc(in.unseenSegments, func(field string) bool {
		return strings.Contains("\n"+post.Segments, "\n"+field+":")
	})
}

// warnOfSegments warns about the segment fields that none of the first posts has. That is not an error, since
// later rows of JSON may have the field.
func (in *Input) warnOfSegments(first *survey) {
	if len(in.unseenSegments) == 0 {
		return
	}
	var quoted []string
	for _, field := range in.unseenSegments {
		quoted = append(quoted, quote(field))
	}
	in.warn("none of the first posts has a value in %s, which --segment-field names. The first post's fields are %s",
		strings.Join(quoted, " or "), withFirstPost(first, func(p *Parser, _ dates.Date) string { return listFields(p.record.fields()) }))
}
