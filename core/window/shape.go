package window

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/gust-stream/gust/internal/eventtime"
)

type kind int

const (
	byTime kind = iota + 1
	byCount
	byGap
)

// A Shape says where windows begin and end.
type Shape struct {
	kind                kind
	size, slide, offset int64
}

// Tumbling returns windows that follow each other with no overlap. They begin at multiples of size since the
// Unix epoch.
func Tumbling(size time.Duration) Shape { return Sliding(size, size) }

// Sliding returns overlapping windows, which begin at every multiple of slide since the Unix epoch. slide must
// not exceed size.
func Sliding(size, slide time.Duration) Shape {
	return Shape{kind: byTime, size: int64(size), slide: int64(slide)}
}

// Session returns windows that hold a key's tuples for as long as each tuple is less than gap from the next. A
// session ends gap after its last tuple.
func Session(gap time.Duration) Shape {
	return Shape{kind: byGap, size: int64(gap), slide: int64(gap)}
}

// TumblingCount returns windows that each hold size tuples of a key, with no overlap.
func TumblingCount(size int) Shape { return SlidingCount(size, size) }

// SlidingCount returns windows that close after every slide tuples of a key. Each holds the key's last size
// tuples, or all of them if there have been fewer.
func SlidingCount(size, slide int) Shape {
	return Shape{kind: byCount, size: int64(size), slide: int64(slide)}
}

// Offset makes tumbling or sliding time windows begin later by d. Days in
// UTC+8 are Tumbling(24 * time.Hour).Offset(-8 * time.Hour).
func (s Shape) Offset(d time.Duration) Shape {
	s.offset = int64(d)
	return s
}

// First returns the bounds of the earliest window that holds a time. It returns
// an error unless s is a valid shape of tumbling or sliding time windows.
func (s Shape) First(at time.Time) (start, end time.Time, err error) {
	if err := cmp.Or(s.check(), eventtime.Check(at)); err != nil {
		return start, end, err
	}
	if s.kind != byTime {
		return start, end, fmt.Errorf("%v have no fixed bounds in time", s)
	}
	end = eventtime.At(s.grid().firstEnd(at.UnixNano()))
	return end.Add(-time.Duration(s.size)), end, nil
}

// String describes the shape. Checkpoints store this text, to detect a change of shape.
func (s Shape) String() string {
	var size, slide any = time.Duration(s.size), time.Duration(s.slide)
	if s.kind == byCount {
		size, slide = fmt.Sprint(s.size, " tuples"), s.slide
	}
	text := fmt.Sprintf("tumbling windows of %v", size)
	if s.kind == byGap {
		text = fmt.Sprintf("sessions with a gap of %v", size)
	} else if s.size != s.slide {
		text = fmt.Sprintf("windows of %v sliding by %v", size, slide)
	}
	if s.offset != 0 {
		text += fmt.Sprintf(" offset by %v", time.Duration(s.offset))
	}
	return text
}

func (s Shape) check() error {
	switch {
	case s.kind == 0:
		return errors.New("the window has no Shape")
	case s.size <= 0 || s.slide <= 0 || s.size > int64(eventtime.Longest):
		return fmt.Errorf("%v: lengths must be positive, and at most 20 years", s)
	case s.slide > s.size:
		return fmt.Errorf("%v would leave tuples out: the slide must not exceed the size", s)
	case s.offset != 0 && s.kind != byTime:
		return fmt.Errorf("%v: only tumbling and sliding time windows have an offset", s)
	}
	return nil
}

// A grid lays tumbling or sliding windows along an axis, of time or of a key's tuple numbers. It cuts the axis
// into panes that no window's edge divides, so a tuple updates only one aggregate, even if many windows hold
// it.
type grid struct {
	size, slide int64
	pane        int64 // pane is the width of a pane.
	anEnd       int64 // anEnd is the end of any one window, which aligns the grid.
}

func (s Shape) grid() grid {
	g := grid{size: s.size, slide: s.slide, pane: s.size}
	for rest := s.slide; rest != 0; {
		g.pane, rest = rest, g.pane%rest
	}
	if s.kind == byTime {
		g.anEnd = (s.offset%s.slide + s.size) % s.slide
	}
	return g
}

// paneOf returns the start of the pane that holds at.
func (g grid) paneOf(at int64) int64 { return at - eventtime.Mod(at-g.anEnd, g.pane) }

// firstEnd returns the end of the earliest window that holds at.
func (g grid) firstEnd(at int64) int64 { return at - eventtime.Mod(at-g.anEnd, g.slide) + g.slide }
