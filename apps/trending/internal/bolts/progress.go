package bolts

import (
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
)

// Progress tells when the other bolts have received all that the totals have.
//
// Queries overtake queued tuples, so waiting for a fixed time cannot tell that. Barriers can: whatever the
// totals received before one barrier has reached every task before the next barrier begins.
type Progress struct {
	Barriers int64 // Barriers counts the barriers that the totals have passed since the start or the last rollback.
	Due      int64 // Due is the value of Barriers from which every task has the totals' latest change.
}

// Progress returns the progress of the totals.
func (r Reader) Progress() (Progress, error) {
	return askOne[Progress](r, Totals, everything, progressQuery, nil)
}

// A Revision changes with each rollback, and with each decision of a moderator.
type Revision struct {
	// Opened is when the task of the totals opened, in Unix nanoseconds.
	Opened int64
	// Decisions grows when a decision reaches the totals, and again when it has reached every task of count.
	Decisions int64
}

// Revision returns the current revision.
func (r Reader) Revision() (Revision, error) {
	revision, err := askOne[Revision](r, Totals, everything, revisionQuery, nil)
	if err != nil {
		return Revision{}, err
	}
	ofCount, err := core.Ask[int64](r.Context, r.Querier, core.Query{Component: Count, Name: revisionQuery})
	if err != nil {
		return Revision{}, err
	}
	revision.Decisions += slices.Min(ofCount)
	return revision, nil
}

// A progressCounter keeps the totals' Progress. A restored checkpoint is consistent, so at first nothing is due.
type progressCounter struct {
	task       *core.Task
	opened     time.Time
	saves, due int64
}

func (c *progressCounter) barriers() int64 {
	if !c.task.Checkpointed() {
		// Such a run has no barriers and is not exact, so each second counts as one.
		return int64(time.Since(c.opened) / time.Second)
	}
	return c.saves
}

func (c *progressCounter) changed() { c.due = c.barriers() + 2 }

func (c *progressCounter) read(struct{}) (Progress, error) { return Progress{c.barriers(), c.due}, nil }

func (b *totaller) revision(struct{}) (Revision, error) {
	actions, _ := b.audit.count.Get()
	return Revision{Opened: b.progress.opened.UnixNano(), Decisions: actions}, nil
}
