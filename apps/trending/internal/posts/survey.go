package posts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
	"github.com/gust-stream/gust/core/connectors/file"
)

// A survey examines the first rows of one file. It ends once it has its share of the sample and has seen every
// field that a flag names. It reads on if the meaning of a row depends on all the other rows: a date such as
// 01/02/2024 may be ambiguous, and a JSON object with no time counts only if no other object has a time.
type survey struct {
	input  *Input
	parser *Parser
	wanted int

	name                 string
	rows, posts, skipped int
	deletions            int  // deletions counts the deletion notices, which posts does not include.
	timedOut             bool // timedOut says that a pipe was still open when Options.PipeTimeout expired.
	firstErr             error
	noText               error // noText is the error about a missing text that keepsLookingForText chose.
	noTextIsSure         bool
	timeAdvice           string // timeAdvice is added to firstErr, if that error is about a time.
	firstNotice          error  // firstNotice says what the first row lacks, if it was treated as a notice.
	observed             int    // observed counts the posts so far, including those of the current row.
	seen                 [roles]bool
	first                file.Row // first is the first row that gave a post with a time, or else any post.
	isTable              bool

	numeric   bool
	proven    [dates.MonthFirst + 1]bool
	ambiguous error // ambiguous is the first error that knowing the order of day and month would fix.

	// timeLike counts the fields' values that look like times, minus those that do not.
	timeLike   map[string]int
	timeFields []field

	hasTags     bool   // hasTags says that some post has a tag.
	taggedField string // taggedField is the first field that has a tag, while no post's text has one.
}

const (
	sampleSize = 2000
	// searchedPosts is how many posts are searched for fields that look like the time or the text.
	searchedPosts = 50
	// pipeLookahead limits the bytes that are examined in a pipe, because its rows are kept in memory until
	// the spout has read them.
	pipeLookahead = 64 << 20
)

func (s *survey) run(ctx context.Context, name string) error {
	waiting := ctx
	if timeout := s.input.options.PipeTimeout; timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	s.parser, s.timeLike = s.input.Parser(), map[string]int{}
	s.parser.observe = s.observe
	info, err := os.Stat(name)
	isPipe, size := name == "-" || err == nil && !info.Mode().IsRegular(), 0
	for row, err := range s.input.source.Rows(waiting, name) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.timedOut = errors.Is(err, context.DeadlineExceeded)
		if s.timedOut {
			break
		}
		// A followed file may be rotated away, or end in half a row, at this very moment.
		if s.input.options.Follow && (errors.Is(err, os.ErrNotExist) || err == nil && row.Fault != "") {
			continue
		}
		if err == nil {
			err = s.examine(&row)
		}
		if err != nil {
			return err
		}
		size += len(row.Text)
		if s.isSatisfied() || isPipe && size > pipeLookahead {
			break
		}
	}
	return s.conclude()
}

func (s *survey) examine(row *file.Row) error {
	s.rows++
	if s.rows == 1 {
		s.name, s.isTable = row.Source, row.Layout != ""
		s.input.found.Files[s.name] = fileTraits{}
	}
	wasDated := s.seen[roleTime]
	result, err := s.parser.Parse(row)
	if errors.Is(err, dates.ErrOrder) {
		// Parse again with a guessed order, to examine the rest of the row.
		s.ambiguous, s.timeAdvice = cmp.Or(s.ambiguous, err), ""
		s.parser.times.Order = dates.DayFirst
		result, err = s.parser.Parse(row)
		s.parser.times.Order = dates.EitherOrder
	}
	if s.posts == 0 && s.keepsLookingForText(err, result.Skipped) {
		return nil
	}
	if err != nil {
		return err
	}
	s.skipped += len(result.Skipped)
	if s.firstErr == nil && s.skipped > 0 {
		s.firstErr = fmt.Errorf("%w%s", result.Skipped[0], s.timeAdvice)
	}
	if s.rows == 1 && !s.isTable && len(result.Posts)+len(result.Skipped) == 0 {
		s.firstNotice = s.parser.locate(s.parser.missing(roleText))
	}
	all := len(result.Posts)
	result.Posts = slices.DeleteFunc(result.Posts, func(post Post) bool { return post.Deleted })
	if len(result.Posts) > 0 && (s.posts == 0 || s.seen[roleTime] && !wasDated) {
		s.first = *row
	}
	s.posts += len(result.Posts)
	s.deletions += all - len(result.Posts)
	for i := range result.Posts {
		s.input.note(row, &result.Posts[i])
	}
	return nil
}

// keepsLookingForText records the best of the first errors about a missing text. A row with a tag gives the
// most reliable advice. It reports whether a table's error should wait for such a row.
func (s *survey) keepsLookingForText(err error, skipped []Fault) bool {
	faults := []error{err}
	for _, fault := range skipped[:min(len(skipped), searchedPosts)] {
		faults = append(faults, fault)
	}
	for _, fault := range faults {
		if m, ok := errors.AsType[missingField](fault); ok && m.role == roleText && !s.noTextIsSure && s.rows <= searchedPosts {
			s.noTextIsSure = m.record.showsTag()
			if s.noTextIsSure || s.noText == nil {
				s.noText = fault
			}
		}
	}
	return lacksText(err) && !s.noTextIsSure && s.rows < searchedPosts
}

func (s *survey) observe(r *record, when dates.Date, err error) {
	s.numeric = s.numeric || when.Numeric && s.input.times.Order == dates.EitherOrder
	s.proven[when.Proves] = true
	if err != nil {
		if s.firstErr == nil && s.timeAdvice == "" && len(s.parser.result.Skipped) == 0 && !errors.As(err, new(missingField)) {
			s.timeAdvice = s.adviseOnTime(r)
		}
		return
	}
	for _, role := range [...]role{roleText, roleTime, roleAuthor, roleID} {
		if !s.seen[role] {
			_, at := r.field(role)
			s.seen[role] = at >= 0 || role == roleText
		}
	}
	s.observed++
	if s.observed > searchedPosts {
		return
	}
	if id := identifier(r.value(roleID)); s.input.schema.named(roleID) && r.platform.Events != nil && id != "" && r.ownID() != "" && !r.isOwnID(id) {
		s.input.warn("%s: --id-field does not name %s's own id, so edits and deletions are not applied to these posts", s.name, r.platform.Title)
	}
	if !s.seen[roleTime] && s.input.options.TimeField == "" {
		s.searchTimes(r)
	}
	if !s.hasTags {
		s.searchTags(r)
	}
}

// searchTags looks for a tag in the text, and until there is one, in the other fields.
func (s *survey) searchTags(r *record) {
	text, _ := r.text()
	s.hasTags = strings.ContainsAny(text, "#＃") || r.listedTags() != ""
	if s.hasTags || s.taggedField != "" {
		return
	}
	fields := r.fields()
	if i := slices.IndexFunc(fields, field.hasTag); i >= 0 {
		s.taggedField = fields[i].name
	}
}

func (s *survey) searchTimes(r *record) {
	for _, f := range r.fields() {
		hasRole := func(role role) bool { return r.value(role) == f.value }
		switch {
		case isMissing(f.value) || slices.ContainsFunc([]role{roleText, roleAuthor, roleID}, hasRole):
		case !looksLikeTime(f, &s.parser.times):
			s.timeLike[f.name]--
		default:
			s.timeLike[f.name]++
			if !slices.ContainsFunc(s.timeFields, func(known field) bool { return known.name == f.name }) {
				s.timeFields = append(s.timeFields, f)
			}
		}
	}
}

// unchosenTimes returns the fields that look like times, if no time was chosen.
func (s *survey) unchosenTimes() []field {
	return slices.DeleteFunc(s.timeFields, func(f field) bool { return s.seen[roleTime] || s.timeLike[f.name] < 0 })
}

// unseen returns a role whose flag names a field that no row had, or roles.
func (s *survey) unseen() role {
	for r := range roles {
		if s.input.schema.named(r) && !s.seen[r] {
			return r
		}
	}
	return roles
}

func (s *survey) isSatisfied() bool {
	knowsIfDated := s.seen[roleTime] || s.isTable && s.posts >= searchedPosts || s.input.format == file.Lines || s.input.options.TimeField == "none"
	return s.posts >= s.wanted && knowsIfDated && !s.numeric && s.unseen() == roles
}

func (s *survey) conclude() error {
	if s.posts == 0 {
		if s.noText != nil && s.isTable {
			return s.noText
		} else if s.noText != nil && lacksText(s.firstErr) {
			s.firstErr = s.noText
		}
		if s.firstErr == nil || s.timedOut || s.deletions > s.skipped {
			return nil
		}
		return fmt.Errorf("no row can be read, of %d: %w", s.skipped, s.firstErr)
	}
	found := fileTraits{Dated: s.seen[roleTime], Undated: !s.seen[roleTime]}
	switch day, month := s.proven[dates.DayFirst], s.proven[dates.MonthFirst]; {
	case day && !month && s.numeric:
		found.Order = dates.DayFirst
	case month && !day && s.numeric:
		found.Order = dates.MonthFirst
	case s.ambiguous != nil:
		return s.ambiguous
	}
	s.input.found.Files[s.name] = found
	s.warn()
	if r := s.unseen(); r != roles && !s.timedOut {
		return fmt.Errorf("%s: %w", s.name, withFirstPost(s, func(p *Parser, _ dates.Date) error { return p.missing(r) }))
	}
	return nil
}

// adviseOnTime suggests another field for a record whose time cannot be parsed.
func (s *survey) adviseOnTime(r *record) string {
	chosen := r.value(roleTime)
	others := slices.DeleteFunc(r.fields(), func(f field) bool { return f.value == chosen })
	if flag := s.parser.likeliest(others, roleTime); flag != "" {
		return "; another field looks like times, so you may mean " + flag
	}
	return "; choose another field with --time-field, or give --time-field none to count the posts as new"
}

// withFirstPost parses the file's first post again, and calls see while that is the current record.
func withFirstPost[T any](s *survey, see func(p *Parser, when dates.Date) T) (seen T) {
	p := s.input.Parser()
	p.observe = func(_ *record, when dates.Date, err error) {
		if err == nil {
			seen, p.observe = see(p, when), nil
		}
	}
	_, _ = p.Parse(&s.first) // Any error was handled when the row was first parsed.
	return seen
}

var rounded = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)

// note keeps what one of the first posts tells about the whole input.
func (in *Input) note(row *file.Row, post *Post) {
	in.found.Dated = in.found.Dated || !post.Time.IsZero()
	in.noteSegments(post)
	if len(in.sample) < sampleSize {
		in.sample = append(in.sample, strings.Clone(post.Text))
	}
	if !slices.Contains(in.rules, post.Rules) {
		in.rules = append(in.rules, post.Rules)
	}
	// A long id loses its last digits in a spreadsheet. That is only a warning, since counts of posts stay right.
	const advice = ": save the column as text, or give another with "
	switch {
	case rounded.MatchString(post.Author):
		in.warn("%s:%d: the author %s looks rounded by a spreadsheet, so different authors may count as one"+advice+"--author-field", row.Source, row.Line, quote(post.Author))
	case strings.HasPrefix(post.Author, "{"):
		in.warn("%s:%d: the author %s is a whole record, so one author may count as several: give another with --author-field", row.Source, row.Line, quote(post.Author))
	}
	if in.schema.named(roleID) && rounded.MatchString(post.ID) {
		in.warn("%s:%d: the id %s looks rounded by a spreadsheet, so different posts may be left out as repeats"+advice+"--id-field", row.Source, row.Line, quote(post.ID))
	}
}

// warn warns about choices that may be wrong, in a file that has posts.
func (s *survey) warn() {
	in := s.input
	if _, err := strconv.Atoi(in.options.TextField); err == nil && s.isTable {
		if h := s.parser.tableLayout.header; !h.isNumbered() && !in.schema.hasUsualName(h) {
			in.warn("%s: the first row is taken for a header; if it is a post, give --no-header", s.name)
		}
	}
	if !s.hasTags && s.taggedField != "" && in.options.TextField == "" {
		in.warn("%s: the first posts have no tags, but the field %s has; if that is the text, give --text-field %s", s.name, quote(s.taggedField), shellQuote(s.taggedField))
	}
}
