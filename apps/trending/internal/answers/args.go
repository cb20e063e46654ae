package answers

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/drpc"
)

const (
	maxLength = 100 * 366 * tally.Day
	maxPoints = 10_000
)

var (
	lengthPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([smhdw]) ?`)
	unitLength = map[string]float64{"s": 1.0 / 60, "m": 1, "h": tally.Hour, "d": tally.Day, "w": tally.Week}
)

// ParseLength reads a length of time such as 90m, 1h30m or 7d, as whole minutes.
func ParseLength(text string) (int64, error) {
	var minutes float64
	for rest := strings.ToLower(strings.TrimSpace(text)); rest != ""; {
		part := lengthPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%.40q is not a length of time such as 5m, 1h or 7d", text)
		}
		n, _ := strconv.ParseFloat(part[1], 64) // A number that is too large is refused below.
		minutes += n * unitLength[part[2]]
		rest = rest[len(part[0]):]
	}
	whole := math.Round(minutes)
	if whole < 1 || whole > maxLength || math.Abs(minutes-whole) > 1e-6 {
		return 0, fmt.Errorf("%.40q is not a whole number of minutes, from one minute to 100 years", text)
	}
	return int64(whole), nil
}

// ParseTime reads a time in any spelling that a post's time may have, and
// returns its minute.
func (s *Service) ParseTime(text string) (int64, error) {
	times := s.Times // The reader is copied, because only one goroutine may use it.
	when, err := times.Read(text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a time such as 2020-08-03T23:00+08:00", text)
	}
	return tally.MinuteOf(when.Unix()), nil
}

// parseCount returns the length of the list that a request asks for.
func parseCount(n *int, most int) (int, error) {
	switch {
	case n == nil:
		return defaultTopics, nil
	case *n < 1 || *n > most:
		return 0, drpc.BadArgs("n: %d is not from 1 to %d", *n, most)
	}
	return *n, nil
}

func timeOf(minute int64) time.Time { return time.Unix(60*minute, 0).UTC() }

func (s *Service) parseWindow(window, at, segment string) (q bolts.WindowQuery, err error) {
	if window != "" && !strings.EqualFold(window, "all") {
		if q.Length, err = ParseLength(window); err != nil {
			return q, drpc.BadArgs("window: %v; use \"all\" for no limit", err)
		}
	}
	if at != "" {
		minute, err := s.ParseTime(at)
		if err != nil {
			return q, drpc.BadArgs("at: %v", err)
		}
		q.At = &minute
	}
	q.Segment, err = s.ParseSegment(segment)
	return q, err
}

// ParseSegment returns the key of a segment that was typed as FIELD:VALUE, or "" for "".
func (s *Service) ParseSegment(typed string) (string, error) {
	fields := s.Config.SegmentFields
	switch {
	case typed == "":
		return "", nil
	case len(fields) == 0:
		return "", drpc.BadArgs("segment: this run has none: start it with --segment-field")
	}
	for _, field := range fields {
		// A field may have a colon in its name.
		prefix := field + ":"
		if len(typed) < len(prefix) || !strings.EqualFold(typed[:len(prefix)], prefix) {
			continue
		}
		if key := posts.SegmentKey(field, typed[len(prefix):]); key != prefix {
			return key, nil
		}
	}
	return "", drpc.BadArgs("segment: %.60q is not FIELD:VALUE with one of the fields %s", typed, strings.Join(fields, ", "))
}

var roundSteps = []int64{1, 2, 5, 10, 15, 30, tally.Hour, 2 * tally.Hour, 3 * tally.Hour, 6 * tally.Hour, 12 * tally.Hour, tally.Day}

// parseStep returns the step asked for, or else a round one that cuts the span
// into at most the given number of pieces.
func parseStep(text string, span tally.Span, pieces int64) (int64, error) {
	piecesOf := func(step int64) int64 { return (tally.Ceil(span.To, step) - tally.Floor(span.From, step)) / step }
	if text != "" {
		step, err := ParseLength(text)
		if err != nil {
			return 0, drpc.BadArgs("step: %v", err)
		}
		if n := piecesOf(step); n > maxPoints {
			return 0, drpc.BadArgs("step: %s gives %d points, and the limit is %d", text, n, maxPoints)
		}
		return step, nil
	}
	for _, step := range roundSteps {
		if piecesOf(step) <= pieces {
			return step, nil
		}
	}
	return tally.Ceil(span.Len()/(pieces-2)+1, tally.Day), nil
}
