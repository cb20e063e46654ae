// Package posts turns the rows of people's exports into posts.
//
// A row's fields, whether a table's columns or an object's keys, make a header.
// The header identifies its platform, which is an entry in platforms.yaml. The platform says
// which field has which role. A JSON object with no text may be a document that
// holds posts.
//
// What a row means depends on that row and its table's header alone, never on
// the rows that a parser saw before. So the answer is the same in any order
// and at any parallelism, and rows from Kafka or HTTP need no file to look at.
// The exceptions are the [Findings]. They are decided before anything is counted, and a row that contradicts
// them is always reported.
package posts

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core/connectors/file"
)

// Options are the command line's flags about input. The zero value reads
// common exports.
type Options struct {
	Format   string // Format is json, csv, tsv, or lines for a post's text on each line.
	Encoding string
	Follow   bool
	Shared   bool // Shared says that other processes will do the reading, so Open refuses pipes.
	Durable  bool // Durable says that the run may resume an earlier one.

	Platform  string   // Platform is one of PlatformNames, or "none". If it is empty, it is detected.
	PostsPath string   // PostsPath is where a JSON document holds its posts.
	Members   []string // Members holds globs for an archive's members or a workbook's sheets.
	NoHeader  bool     // NoHeader says that a table's first row is a post.

	// A field is a column or its number, a dotted path, "none", or empty for the usual names.
	TextField, TimeField, AuthorField, IDField string
	// SegmentFields are columns or dotted paths, whose values are a post's Segments.
	SegmentFields []string

	// TimeFormat is a strftime format, a Go layout, day-first, month-first, year-first, unix, unix-ms or excel.
	TimeFormat string
	Year       int    // Year is used for the times that have no year.
	TZ         string // TZ is an IANA name or an offset, for the times that have no zone.

	Verbatim    bool          // Verbatim keeps the text as it is, without decoding HTML.
	PipeTimeout time.Duration // PipeTimeout is how long Open waits for a pipe's first posts. Zero means no limit.
	Stdin       io.Reader     // Stdin defaults to os.Stdin.
}

// Post is one post. Its strings share memory with many other rows: clone
// those that are kept.
type Post struct {
	Text   string
	Time   time.Time // Time is zero if the row has no time field.
	Author string    // Author is an id or a handle, if the row has one. Compare authors by [AuthorKey].
	Name   string    // Name is the author's display name.
	ID     string
	Repost bool
	Tags   string        // Tags holds the tags that the post lists in a field, one on each line.
	Rules  topics.Syntax // Rules is the tag syntax of the post's platform, if that is known.
	// Segments has a line "FIELD:VALUE" for each value of each segment field, from [SegmentKey].
	Segments string

	// Revisable says that an edit or a deletion may name the post, by ID.
	Revisable bool
	// Version orders the edits of one ID: the highest one counts. It is zero for an original.
	Version int64
	// Deleted makes this a notice that the post with this ID is gone. The only other fields set are ID and
	// Revisable.
	Deleted bool
}

// IsBareRepost reports whether the post only repeats another one, with no words of its own. A repost on Weibo
// has its author's own words, unless they are the app's default text.
func (p *Post) IsBareRepost() bool {
	return p.Repost && p.Rules != topics.Weibo || isDefaultRepostText(p.Text)
}

// isDefaultRepostText reports whether a text's own words are only those that Weibo's app fills in.
func isDefaultRepostText(text string) bool {
	for _, words := range [...]string{"转发微博", "轉發微博", "Repost"} {
		if rest, found := strings.CutPrefix(text, words); found {
			rest = strings.TrimLeft(rest, " 。.")
			return rest == "" || strings.HasPrefix(rest, "//@")
		}
	}
	return false
}

// A fatalError is caused by the flags rather than by one row. Continuing would skip or misread much of the
// file.
type fatalError struct{ error }

func (f fatalError) Unwrap() error { return f.error }

func fatalf(format string, args ...any) error { return fatalError{fmt.Errorf(format, args...)} }

// IsFatal reports whether an error is a problem with the input that must end the run.
func IsFatal(err error) bool { return err != nil && errors.As(err, new(fatalError)) }

// explain adds the flag that fixes an error of the file source.
func explain(err error) error {
	switch {
	case err == nil:
	case errors.Is(err, file.ErrMembers):
		return fmt.Errorf("%w; choose one with --member NAME", err)
	case errors.Is(err, file.ErrEncoding):
		return fmt.Errorf("%w; name the file's encoding with --encoding, such as gb18030, big5, shift_jis, windows-1252, utf-16le or utf-16be", err)
	}
	return err
}

// quote formats a user's text for a message. It truncates the text, and escapes control characters.
func quote(s string) string {
	if short := fmt.Sprintf("%.60s", s); short != s {
		s = short + "…"
	}
	return strconv.Quote(s)
}
