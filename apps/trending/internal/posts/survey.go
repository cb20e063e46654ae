package posts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/gust-stream/gust/core/connectors/file"
)

// survey is the look at one file. It ends once it has its share of the sample
// and has seen every field that a flag names, unless what a row means depends on
// all the others: a date such as 01/02/2024 may be ambiguous, and a JSON object
// with no time counts only if no other has one.
type survey struct {
	input  *Input
	parser *Parser
	wanted int

	name        string
	rows, posts int
	impatient   bool // a pipe was still open when patience ran out
	description string
	seen        [roles]bool
	first       file.Row // the first that gave a post; the first with a time, if any
	firstErr    error

	numeric   bool
	proven    [monthFirst + 1]bool
	ambiguous error // the first fault that knowing the order would mend
}

func (s *survey) run(ctx context.Context, name string) error {
	waiting := ctx
	if patience := s.input.options.Patience; patience > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	info, err := os.Stat(name)
	isPipe, size := name == "-" || err == nil && !info.Mode().IsRegular(), 0
	for row, err := range s.input.source.Rows(waiting, name) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if s.impatient = errors.Is(err, context.DeadlineExceeded); s.impatient {
			break
		}
		// A followed file may be rotated away, or end in half a row, at this very moment.
		if s.input.options.Follow && (errors.Is(err, os.ErrNotExist) || err == nil && row.Fault != "") {
			continue
		}
		if err == nil {
			err = s.look(&row)
		}
		if err != nil {
			return err
		}
		if size += len(row.Text); s.isSatisfied() || isPipe && size > pipeLookahead {
			break
		}
	}
	return s.conclude()
}

func (s *survey) look(row *file.Row) error {
	if s.rows++; s.rows == 1 {
		s.name = row.Source
		s.input.found.Files[s.name] = traits{}
	}
	clock := &s.parser.clock
	clock.numeric = false
	posts, err := s.parser.Parse(row)
	if clock.numeric && clock.order == eitherOrder {
		s.numeric, s.proven[clock.proves] = true, true
		if IsFatal(err) {
			s.ambiguous = cmp.Or(s.ambiguous, err)
			// Look at the rest of the row all the same.
			clock.order = dayFirst
			posts, err = s.parser.Parse(row)
			clock.order = eitherOrder
		}
	}
	if IsFatal(err) {
		return err
	}
	s.firstErr = cmp.Or(s.firstErr, err)
	for _, post := range posts {
		if s.posts++; s.posts == 1 || !s.seen[roleTime] && !post.Time.IsZero() {
			s.first = *row
		}
		if len(s.input.sample) < sampleSize {
			s.input.sample = append(s.input.sample, strings.Clone(post.Text))
		}
		s.noteRounded(row, &post)
		s.input.found.Dated = s.input.found.Dated || !post.Time.IsZero()
		for r, name := range s.parser.chosen(row) {
			s.seen[r] = s.seen[r] || name != ""
		}
	}
	return nil
}

var rounded = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)

// noteRounded warns of the first id that has lost its last digits, as a long one
// does in a spreadsheet. It is no error, since counts of posts stay right.
func (s *survey) noteRounded(row *file.Row, post *Post) {
	warn := func(r role, value, harm string) {
		if s.input.warnings[r] == "" && rounded.MatchString(value) {
			s.input.warnings[r] = fmt.Sprintf("warning: %s:%d: the %s %s looks rounded by a spreadsheet, so %s: save the column as text, or give another with --%[3]s-field",
				row.Source, row.Line, roleNames[r], quote(value), harm)
		}
	}
	warn(roleAuthor, post.Author, "different authors may count as one")
	if s.input.schema.named[roleID] != "" {
		warn(roleID, post.ID, "different posts may be left out as repeats")
	}
}

// unseen returns a role whose flag names a field that no row had, or roles.
func (s *survey) unseen() role {
	for r, name := range s.input.schema.named {
		if name != "" && !s.seen[r] {
			return role(r)
		}
	}
	return roles
}

func (s *survey) isSatisfied() bool {
	return s.posts >= s.wanted && s.knowsIfDated() && !s.numeric && s.unseen() == roles
}

func (s *survey) knowsIfDated() bool {
	isTable := s.first.Layout != ""
	return s.seen[roleTime] || isTable || s.input.format == file.Lines || s.input.options.TimeField == "none"
}

func (s *survey) conclude() error {
	if s.posts == 0 {
		if s.firstErr == nil || s.impatient {
			return nil
		}
		hint := ""
		if errors.Is(s.firstErr, errEmptyTime) {
			hint = "; choose another field with --time-field, or give --time-field none"
		}
		return fmt.Errorf("no row can be read, of %d: %w%s", s.rows, s.firstErr, hint)
	}
	if r := s.unseen(); r != roles && !s.impatient {
		return fmt.Errorf("%s: %w", s.name, s.input.schema.missing(r, paths(s.first.Text)))
	}
	found := traits{Dated: s.seen[roleTime], Undated: !s.seen[roleTime]}
	switch day, month := s.proven[dayFirst], s.proven[monthFirst]; {
	case day && !month:
		found.Order = dayFirst
	case month && !day:
		found.Order = monthFirst
	case s.ambiguous != nil:
		return s.ambiguous
	}
	s.input.found.Files[s.name] = found
	s.parser.source = "" // so that it takes up the order
	_, _ = s.parser.Parse(&s.first)
	s.description = s.parser.Chosen(&s.first)
	return nil
}
