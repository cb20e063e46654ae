package bolts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/posts"
)

// LeftOut describes the rows that were not counted, and those whose time was ambiguous.
type LeftOut struct {
	Skipped, Repeats int64
	Filtered         int64   // Filtered counts the valid posts that a flag or a moderator left out.
	Faults           []Fault // Faults holds the errors of the first skipped rows.
	Doubted          int64   // Doubted counts the posts whose time could have been read another way.
	Doubts           []Fault // Doubts holds the details of the first doubted post.

	Edited  int64 // Edited is the number of posts whose counted version is an edit.
	Deleted int64 // Deleted counts the posts that arrived and also have a deletion notice.
}

// A Fault says what is wrong with a row.
type Fault struct {
	Source  string
	Line    int64
	Message string
}

func (f Fault) compare(other Fault) int {
	return cmp.Or(strings.Compare(f.Source, other.Source), cmp.Compare(f.Line, other.Line))
}

const (
	keptFaults = 5
	keptDoubts = 1
)

func (l *LeftOut) isEmpty() bool {
	return l.Skipped+l.Repeats+l.Filtered+l.Doubted+l.Deleted == 0 && l.Edited == 0
}

func (l *LeftOut) add(other LeftOut) {
	l.Skipped, l.Repeats = l.Skipped+other.Skipped, l.Repeats+other.Repeats
	l.Filtered, l.Doubted = l.Filtered+other.Filtered, l.Doubted+other.Doubted
	l.Edited, l.Deleted = l.Edited+other.Edited, l.Deleted+other.Deleted
	l.Faults = firstFaults(keptFaults, l.Faults, other.Faults...)
	l.Doubts = firstFaults(keptDoubts, l.Doubts, other.Doubts...)
}

func (l *LeftOut) skip(fault posts.Fault) {
	l.Skipped++
	l.Faults = addFault(keptFaults, l.Faults, fault)
}

func (l *LeftOut) doubt(fault posts.Fault) {
	l.Doubted++
	l.Doubts = addFault(keptDoubts, l.Doubts, fault)
}

// addFault adds a fault to kept. Formatting its message can be slow, so that is done only if the fault is
// kept.
func addFault(limit int, kept []Fault, fault posts.Fault) []Fault {
	if len(kept) == limit && kept[limit-1].compare(Fault{Source: fault.Source, Line: fault.Line}) <= 0 {
		return kept
	}
	return firstFaults(limit, kept, Fault{strings.Clone(fault.Source), fault.Line, fault.Error()})
}

// firstFaults keeps the first faults by source and line, so that the order of arrival does not matter.
func firstFaults(limit int, kept []Fault, more ...Fault) []Fault {
	if len(more) == 0 {
		return kept
	}
	all := slices.Concat(kept, more)
	slices.SortStableFunc(all, Fault.compare)
	return all[:min(len(all), limit)]
}
