package components

import (
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/nearest"
)

// rowsQuery names the query by which drpc-query reads a table or a top.
const rowsQuery = "rows"

// A volume is the size of a set of rows.
type volume struct {
	Rows int
	// Bytes counts the text in the rows' values. Their JSON is longer.
	Bytes int
}

var (
	// maxAnswer limits one answer, over all tasks. No longer text fits in a Thrift frame.
	maxAnswer = volume{Rows: 100_000, Bytes: 256 << 20}
	// smallAnswer is what the tasks together may send before the size of the whole answer is known.
	smallAnswer = volume{Rows: 2000, Bytes: 2 << 20}
)

func (v volume) plus(w volume) volume { return volume{v.Rows + w.Rows, v.Bytes + w.Bytes} }

func (v volume) minus(w volume) volume { return volume{v.Rows - w.Rows, v.Bytes - w.Bytes} }

func (v volume) dividedBy(n int) volume { return volume{v.Rows / n, v.Bytes / n} }

func (v volume) exceeds(limit volume) bool { return v.Rows > limit.Rows || v.Bytes > limit.Bytes }

func volumeOf(row core.Values) volume {
	v := volume{Rows: 1}
	for _, value := range row {
		v.Bytes += textBytes(value.Any())
	}
	return v
}

// textBytes counts one byte at least for each item, so that long lists of numbers count too.
func textBytes(value any) (bytes int) {
	switch v := value.(type) {
	case string:
		return len(v)
	case []byte:
		return len(v)
	case []any:
		for _, item := range v {
			bytes += 1 + textBytes(item)
		}
	case map[string]any:
		for key, item := range v {
			bytes += len(key) + textBytes(item)
		}
	}
	return bytes
}

// A selection is what a call asks a table's tasks for.
type selection struct {
	// Where maps a field to its allowed values. A row must have one of them in each field.
	Where map[string][]core.Value
	Keyed bool // If Keyed is true, only the current key is read.
	// Spare is divided among the tasks. Each may send its part of it, beyond what
	// it has counted before. A caller that sends no Spare sets no allowance.
	Spare *volume
	// Counted holds what each task has found in the previous round, by its index.
	Counted map[int]volume
}

// A taskAnswer is one task's part of an answer.
type taskAnswer struct {
	Rows    []foundRow
	Refusal string // Refusal says what is wrong with the call.
	// Found is the volume of the rows that match. The count stops once it exceeds maxAnswer.
	Found volume
	// Withheld says that Rows is empty because Found exceeds the task's allowance.
	Withheld bool
	Task     int // Task is the task's index.
}

type foundRow struct {
	Key  core.Values
	JSON string
}

// serveRows answers drpc-query from a state. The function rows returns the current key's rows.
func serveRows[V any](t *core.Task, names []string, state *core.State[V], rows func(V) []core.Values) {
	index, tasks := t.Index()
	core.Serve(t, rowsQuery, func(s selection) (taskAnswer, error) {
		for field := range s.Where {
			if !slices.Contains(names, field) {
				return taskAnswer{Refusal: nearest.Unknown("field", field, names).Error()}, nil
			}
		}
		mine := taskAnswer{Task: index}
		add := func(value V) {
			for _, row := range rows(value) {
				if !s.matches(names, row) {
					continue
				}
				mine.Found = mine.Found.plus(volumeOf(row))
				if s.Spare != nil && mine.Found.exceeds(s.Counted[index].plus(s.Spare.dividedBy(tasks))) {
					mine.Rows = nil
					mine.Withheld = true
				} else {
					mine.Rows = append(mine.Rows, foundRow{slices.Clone(t.Key()), objectOf(names, row)})
				}
			}
		}
		if s.Keyed {
			if value, exists := state.Get(); exists {
				add(value)
			}
			return mine, nil
		}
		for _, value := range state.All() {
			add(value)
			if mine.Found.Rows > maxAnswer.Rows || mine.Withheld && mine.Found.exceeds(maxAnswer) {
				break
			}
		}
		return mine, nil
	})
}

func (s selection) matches(names []string, row core.Values) bool {
	for field, wanted := range s.Where {
		value := row[slices.Index(names, field)]
		if !slices.ContainsFunc(wanted, func(w core.Value) bool { return compare(w, value) == 0 }) {
			return false
		}
	}
	return true
}
