package writes

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A receipt identifies a write. A life is one run of the spout, from Open to Close. Life is the life that took
// the write, and Seq is the write's number within that life, from 1.
type receipt struct {
	Life int64 `json:"life"`
	Seq  int64 `json:"seq"`
}

// A status says how far a write has come.
type status int

const (
	queued status = iota
	emitted
	committed
	rolledBack
	forgotten
)

// A journal knows the status of every receipt, even across rollbacks. It reads no clock.
//
// A spout cannot tell from its own hooks whether its last checkpoint committed:
// a rollback may come between the commit and the call of Committed. So each
// checkpoint records how many writes it holds, and the next life reads that. A
// write of an earlier life was rolled back exactly if the restored checkpoint
// does not hold it.
type journal struct {
	life                      int64
	taken, emitted, committed int64
	// saved is how many writes the last Save held, and savedIn is its checkpoint.
	saved, savedIn int64
	past           past
}

type past struct {
	Version int `json:"version"`
	// Lives holds the last committed write of each earlier life, oldest first.
	Lives []receipt `json:"lives"`
	// Trimmed is the latest life that was dropped from Lives.
	Trimmed int64 `json:"trimmed"`
}

const (
	journalVersion = 1
	keptLives      = 64
)

// openJournal begins a life. Its number should be the current time, so that later lives have higher numbers.
func openJournal(restored []byte, life int64) (*journal, error) {
	j := &journal{life: life, past: past{Version: journalVersion}}
	if restored == nil {
		return j, nil
	}
	if err := json.Unmarshal(restored, &j.past); err != nil {
		return nil, fmt.Errorf("reading the journal of durable calls: %w", err)
	}
	if j.past.Version != journalVersion {
		return nil, fmt.Errorf("the journal of durable calls has version %d, and this program reads version %d", j.past.Version, journalVersion)
	}
	for len(j.past.Lives) > keptLives {
		j.past.Trimmed, j.past.Lives = max(j.past.Trimmed, j.past.Lives[0].Life), j.past.Lives[1:]
	}
	return j, nil
}

// upcoming returns the receipt that the next call of take will return.
func (j *journal) upcoming() receipt { return receipt{j.life, j.taken + 1} }

func (j *journal) take() receipt {
	j.taken++
	return receipt{j.life, j.taken}
}

func (j *journal) save(checkpoint uint64) ([]byte, error) {
	j.saved, j.savedIn = j.emitted, int64(checkpoint)
	record := j.past
	if j.emitted > 0 {
		record.Lives = append(slices.Clip(record.Lives), receipt{j.life, j.emitted})
	}
	return json.Marshal(record)
}

func (j *journal) commit(checkpoint uint64) {
	if int64(checkpoint) >= j.savedIn {
		j.committed = j.saved
	}
}

func (j *journal) status(r receipt) status {
	if r.Life == j.life {
		switch {
		case r.Seq <= j.committed:
			return committed
		case r.Seq <= j.emitted:
			return emitted
		}
		return queued
	}
	i := slices.IndexFunc(j.past.Lives, func(last receipt) bool { return last.Life == r.Life })
	switch {
	case i >= 0 && r.Seq <= j.past.Lives[i].Seq:
		return committed
	case i < 0 && r.Life <= j.past.Trimmed:
		return forgotten
	}
	return rolledBack
}
