package trending

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/core"
)

// Losses describes, one line each, the rows that a run did not count and those whose time was ambiguous. The
// error is set if most rows could not be read.
func Losses(s Status) (lines []string, err error) {
	if valid := s.Posts + s.Repeats + s.Filtered + s.Deleted; s.Skipped > valid {
		err = fmt.Errorf("most rows could not be read: %s of %s were skipped", withCommas(s.Skipped), withCommas(s.Skipped+valid))
		lines = append(lines, "warning: "+err.Error())
	}
	if s.Skipped > 0 {
		lines = append(lines, "skipped "+plural(s.Skipped, "row")+":")
		for _, fault := range s.Faults {
			lines = append(lines, "  "+fault)
		}
		if more := s.Skipped - int64(len(s.Faults)); more > 0 {
			lines = append(lines, "  and "+withCommas(more)+" more")
		}
	}
	if s.Repeats > 0 {
		lines = append(lines, "left out "+plural(s.Repeats, "row")+" whose id came before")
	}
	if s.Repeats > s.Posts+s.Deleted {
		lines = append(lines, "warning: most rows repeat an id; check that --id-field names the post's own")
	}
	if s.Doubted > 0 {
		lines = append(lines, "note: "+s.Doubt+" (posts in such an hour: "+withCommas(s.Doubted)+")")
	}
	if s.Edited+s.Deleted > 0 {
		lines = append(lines, "edits replaced "+plural(s.Edited, "post")+", and deletions removed "+withCommas(s.Deleted))
	}
	if s.Ahead > 0 {
		lines = append(lines, "warning: "+plural(s.Ahead, "post")+" dated ahead of the clock: check --tz, or give a later --at")
	}
	for _, field := range s.SegmentsFull {
		lines = append(lines, fmt.Sprintf("note: the segment field %q has more than %s values: all are counted, but not all are listed", field, withCommas(bolts.MaxSegmentValues)))
	}
	if s.Posts+s.Deleted == 0 && s.Skipped > 0 {
		err = errors.New("no row could be counted")
	}
	return lines, err
}

// Explain returns a run's error. If bad input caused it, Explain drops the engine's description of the tuple,
// because the input's error already names the file and the line.
func Explain(err error) error {
	if failure, ok := errors.AsType[*core.Failure](err); ok && posts.IsFatal(failure.Err) {
		return failure.Err
	}
	return err
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return withCommas(n) + " " + noun + "s"
}

// withCommas formats a count with commas between the thousands.
func withCommas(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
