package trending

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/core"
)

// Losses tells of the rows that a run did not count, or counted with a doubt, a
// line each. The error is set if most rows were broken.
func Losses(s Status) (lines []string, err error) {
	if sound := s.Posts + s.Repeats + s.Filtered + s.Deleted; s.Skipped > sound {
		err = fmt.Errorf("most rows could not be read: %s of %s were skipped", grouped(s.Skipped), grouped(s.Skipped+sound))
		lines = append(lines, "warning: "+err.Error())
	}
	if s.Skipped > 0 {
		lines = append(lines, "skipped "+several(s.Skipped, "row")+":")
		for _, fault := range s.Faults {
			lines = append(lines, "  "+fault)
		}
		if more := s.Skipped - int64(len(s.Faults)); more > 0 {
			lines = append(lines, "  and "+grouped(more)+" more")
		}
	}
	if s.Repeats > 0 {
		lines = append(lines, "left out "+several(s.Repeats, "row")+" whose id came before")
	}
	if s.Repeats > s.Posts+s.Deleted {
		lines = append(lines, "warning: most rows repeat an id; check that --id-field names the post's own")
	}
	if s.Doubted > 0 {
		lines = append(lines, "note: "+s.Doubt+" (posts in such an hour: "+grouped(s.Doubted)+")")
	}
	if s.Edited+s.Deleted > 0 {
		lines = append(lines, "edits replaced "+several(s.Edited, "post")+", and deletions removed "+grouped(s.Deleted))
	}
	if s.Ahead > 0 {
		lines = append(lines, "warning: "+several(s.Ahead, "post")+" dated ahead of the clock: check --tz, or give a later --at")
	}
	for _, field := range s.SegmentsFull {
		lines = append(lines, fmt.Sprintf("note: the segment field %q has more than %s values: all are counted, but not all are listed", field, grouped(bolts.MaxSegmentValues)))
	}
	if s.Posts+s.Deleted == 0 && s.Skipped > 0 {
		err = errors.New("no row could be counted")
	}
	return lines, err
}

// Explain returns a run's error without the engine's account of the tuple, if
// the fault is in the input: that names its file and line already.
func Explain(err error) error {
	if failure, ok := errors.AsType[*core.Failure](err); ok && posts.IsFatal(failure.Err) {
		return failure.Err
	}
	return err
}

func several(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return grouped(n) + " " + noun + "s"
}

// grouped writes a count with commas.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
