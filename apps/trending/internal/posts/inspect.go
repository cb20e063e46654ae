package posts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/internal/fieldname"
)

// A choice is one way of reading, and the files that it applies to.
type choice struct {
	description string
	files       []string
}

// inspect surveys each file, and records how it is read.
func (in *Input) inspect(ctx context.Context, names []string) error {
	var posts, deletions, skipped int
	var first *survey // first is the first survey that found a post.
	in.unseenSegments = slices.Clone(in.options.SegmentFields)
	var firstErr, noText, notice error
	waits := len(names) == 0 || in.options.Follow
	for _, name := range names {
		s, err := in.surveyWithTimes(ctx, name)
		if lacksText(err) && isPart(name) {
			noText = cmp.Or(noText, err)
			in.found.Files[name] = fileTraits{Unread: true}
			in.choose(name, "not read, as it has no field for the text")
			continue
		} else if err != nil && isPart(name) && len(names) > 1 {
			return fmt.Errorf("%w; --member chooses what to read", err)
		} else if err != nil {
			return err
		}
		posts, skipped, waits = posts+s.posts, skipped+s.skipped, waits || s.timedOut
		firstErr = cmp.Or(firstErr, s.firstErr)
		notice = cmp.Or(notice, s.firstNotice)
		deletions += s.deletions
		if s.posts > 0 {
			first = cmp.Or(first, s)
			in.choose(s.name, withFirstPost(s, (*Parser).describe))
		} else if s.deletions > 0 {
			in.choose(s.name, "deletion notices, and no posts")
		}
	}
	some := strings.Join(names[:min(len(names), 3)], ", ")
	switch {
	case posts > 0:
		in.warnOfSegments(first)
	case noText != nil:
		return noText
	case waits, deletions > 0: // The posts may be in a feed, or in the data folder.
	case notice != nil:
		return fmt.Errorf("no posts in %s, only empty pages and notices; if these are posts: %w", some, notice)
	default:
		return fmt.Errorf("no posts in %s: there are no rows, or only a header (--no-header reads it as a post, and --format lines reads plain text)", some)
	}
	if skipped > posts+deletions {
		in.topWarning = fmt.Sprintf("warning: most of the first rows cannot be read, %d of %d; the first: %v", skipped, skipped+posts+deletions, firstErr)
	}
	if len(in.rules) == 1 {
		in.found.Syntax = in.rules[0]
	}
	if in.found.Syntax == "" && posts > 0 {
		in.found.Syntax = topics.Detect(in.sample)
	}
	return nil
}

// isPart reports whether a name is that of an archive's member or a workbook's sheet.
func isPart(name string) bool {
	_, err := os.Stat(name)
	return errors.Is(err, syscall.ENOTDIR)
}

// surveyWithTimes surveys a file. If no time field was chosen but some field looks like one, the posts must
// not get the current time. So it chooses that field if there is no doubt, and asks the user to choose
// otherwise.
func (in *Input) surveyWithTimes(ctx context.Context, name string) (*survey, error) {
	wanted := max(1, sampleSize-len(in.sample))
	s := &survey{input: in, wanted: wanted}
	err := s.run(ctx, name)
	fields := s.unchosenTimes()
	if err != nil || len(fields) == 0 {
		return s, err
	}
	flag := cmp.Or(s.parser.likeliest(fields, roleTime), "--time-field "+shellQuote(fields[0].name))
	err = fmt.Errorf("%s: no field has a usual name for the time, but some look like times: choose one, as in %s, "+
		"or give --time-field none to count the posts as new. They are %s", s.name, flag, listFields(fields))
	if f, ok := in.schema.obviousTime(fields); ok {
		before, undated := in.found.TimeFields, in.found.Files[s.name]
		again := &survey{input: in, wanted: wanted}
		err = in.setTimeFields(append(before, f.name))
		err = cmp.Or(err, again.run(ctx, name))
		if err == nil {
			return again, nil
		}
		err = errors.Join(fmt.Errorf("the field %s looks like the time, but: %w", quote(f.name), err), in.setTimeFields(before))
		in.found.Files[s.name] = undated
	}
	if !in.options.Durable {
		return s, err
	}
	// An earlier run may have counted this file as undated, and its flags cannot change.
	in.found.Refusal = cmp.Or(in.found.Refusal, err.Error())
	in.warn("%v", err)
	return s, nil
}

// obviousTime picks the time among fields that look like times. It succeeds if one has a usual name apart from
// its symbols, or if only one can be the time of posting.
func (s *schema) obviousTime(fields []field) (field, bool) {
	var likely []field
	for _, f := range fields {
		if slices.ContainsFunc(s.usual.Fields[roleTime], func(n name) bool { return n.flat == fieldname.Fold(f.name) }) {
			return f, true
		}
		if !otherTime.MatchString(f.name) {
			likely = append(likely, f)
		}
	}
	if len(likely) != 1 {
		return field{}, false
	}
	return likely[0], timeWord.MatchString(likely[0].name) || !isNumber.MatchString(likely[0].value)
}

func (in *Input) setTimeFields(fields []string) (err error) {
	in.found.TimeFields = fields
	in.schema, err = newSchema(&in.options, fields)
	return err
}

func (in *Input) choose(file, description string) {
	i := slices.IndexFunc(in.choices, func(c choice) bool { return c.description == description })
	if i < 0 {
		i = len(in.choices)
		in.choices = append(in.choices, choice{description: description})
	}
	in.choices[i].files = append(in.choices[i].files, file)
}

// A warning is a message about the input. Warnings with the same format are of the same kind.
type warning struct{ format, text string }

// warn keeps the first warning of each kind.
func (in *Input) warn(format string, args ...any) {
	if !slices.ContainsFunc(in.warnings, func(w warning) bool { return w.format == format }) {
		in.warnings = append(in.warnings, warning{format, fmt.Sprintf(format, args...)})
	}
}

// Describe says how the files are read, in one line for each layout, with any warnings.
func (in *Input) Describe() []string {
	var lines []string
	if in.topWarning != "" {
		lines = append(lines, in.topWarning)
	}
	for _, c := range in.choices {
		files := c.files[0]
		if len(c.files) > 1 {
			files += fmt.Sprintf(" and %d more", len(c.files)-1)
		}
		lines = append(lines, files+": "+c.description)
	}
	for _, w := range in.warnings {
		lines = append(lines, "warning: "+w.text)
	}
	return lines
}

// describe says how the current record is read.
func (p *Parser) describe(when dates.Date) string {
	if p.input.format == file.Lines {
		return "a post on each line, with no time or author"
	}
	r := &p.record
	var parts []string
	add := func(label string, at int, more string) {
		if at >= 0 {
			parts = append(parts, label+" "+quote(r.names[at])+more)
		} else if label == "time" || label == "author" {
			parts = append(parts, "no "+label)
		}
	}
	index := func(role role) int {
		_, at := r.field(role)
		return at
	}
	if p.doc.list != "" {
		parts = append(parts, "posts in "+quote(p.doc.list))
	}
	_, text := r.text()
	if title := index(roleTitle); title != text {
		add("title", title, "")
	}
	add("text", text, "")
	add("time", index(roleTime), " ("+p.describeTime(when, r.names, index(roleTime))+")")
	add("author", index(roleAuthor), "")
	if p.schema.named(roleID) {
		add("id", index(roleID), "")
	}
	return p.describeFormat() + " with " + strings.Join(parts, ", ")
}

func (p *Parser) describeFormat() string {
	r, format := &p.record, "JSON"
	if r.isTable {
		separator := p.row.Layout[:1]
		format = cmp.Or(map[string]string{",": "CSV", "\t": "TSV"}[separator], "CSV separated by "+quote(separator))
		if source := strings.ToLower(p.row.Source); strings.Contains(source, ".xlsx/") || strings.HasSuffix(source, ".parquet") {
			format = "a table"
		}
	}
	if r.isNumbered() {
		format += " that has no header,"
	}
	if r.platform.Title != "" {
		return r.platform.Title + ", as " + format
	}
	return format
}

func (p *Parser) describeTime(when dates.Date, names []string, at int) string {
	description := "read in " + p.times.Zone.String()
	if when.Zoned {
		description = "with its own zone"
	} else if p.times.Zone == time.UTC {
		description += "; --tz gives another zone"
	}
	if when.Numeric {
		description = map[dates.Order]string{dates.DayFirst: "day first, ", dates.MonthFirst: "month first, "}[cmp.Or(p.times.Order, when.Proves)] + description
	}
	if at >= 0 && slices.Contains(p.input.found.TimeFields, names[at]) {
		description = "chosen as it looks like times, " + description
	}
	return description
}
