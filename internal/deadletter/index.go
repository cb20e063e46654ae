package deadletter

import (
	"context"
	"maps"
	"slices"
)

// An Index is the files of dead letters at one moment, with what replays have done to them.
// It takes one integer for each replayed dead letter. Only one goroutine may use it.
type Index struct {
	store    Store
	files    []string         // files are in order. Those whose lines are all replayed are left out.
	replayed map[string][]int // replayed has the sorted lines, by file.
	lines    map[string]int   // lines has the number of lines, by file, where it is known.
	counts   map[string]int   // counts has the number of replayed dead letters, by request.

	// New causes may be long and many, so they are read only when they are needed.
	causes map[string][]causeRange // causes has the ranges by file, oldest first.
	loaded map[string]*Record      // loaded has the records that were needed last, by name.
}

// A causeRange says that a record has new causes for some lines from first to last.
type causeRange struct {
	record      string
	first, last int
}

// Replayed returns how many dead letters the request with this id has replayed.
func (x *Index) Replayed(replay string) int { return x.counts[replay] }

// Lines returns the number of a file's lines, or 0 if nobody has read it to its end.
func (x *Index) Lines(file string) int { return x.lines[file] }

// Index reads all records.
func (s Store) Index(ctx context.Context) (*Index, error) {
	files, err := s.Blobs.List(ctx, Folder)
	if err != nil {
		return nil, err
	}
	records, err := s.Blobs.List(ctx, recordFiles)
	if err != nil {
		return nil, err
	}
	rewinds, err := s.Blobs.List(ctx, rewindFiles)
	if err != nil {
		return nil, err
	}
	for _, name := range rewinds {
		var r rewind
		if err := s.read(ctx, name, &r); err != nil {
			return nil, err
		}
		files, records = slices.DeleteFunc(files, r.undoes), slices.DeleteFunc(records, r.undoes)
	}
	x := &Index{
		store: s, replayed: map[string][]int{}, lines: map[string]int{}, counts: map[string]int{},
		causes: map[string][]causeRange{}, loaded: map[string]*Record{},
	}
	for _, name := range records {
		var r Record
		if err := s.read(ctx, name, &r); err != nil {
			return nil, err
		}
		x.add(name, r)
	}
	x.files = slices.DeleteFunc(files, func(file string) bool { return x.lines[file] > 0 && x.lines[file] == len(x.replayed[file]) })
	return x, nil
}

func (x *Index) add(name string, r Record) {
	maps.Copy(x.lines, r.Lines)
	for file, lines := range r.Replayed {
		// A record that could not be published is carried by the next checkpoint, so two may have one line.
		before := len(x.replayed[file])
		all := append(x.replayed[file], lines...)
		slices.Sort(all)
		x.replayed[file] = slices.Compact(all)
		x.counts[r.Replay] += len(x.replayed[file]) - before
	}
	for file, causes := range r.Causes {
		if lines := slices.Collect(maps.Keys(causes)); len(lines) > 0 {
			x.causes[file] = append(x.causes[file], causeRange{name, slices.Min(lines), slices.Max(lines)})
		}
	}
}

func (x *Index) isReplayed(at Position) bool {
	_, found := slices.BinarySearch(x.replayed[at.File], at.Line)
	return found
}

// newCause returns the latest cause that a replay has given a dead letter, or "".
func (x *Index) newCause(ctx context.Context, at Position) string {
	var records []string
	for _, r := range slices.Backward(x.causes[at.File]) {
		if r.first <= at.Line && at.Line <= r.last {
			records = append(records, r.record)
		}
	}
	for _, name := range records {
		if x.loaded[name] == nil {
			maps.DeleteFunc(x.loaded, func(other string, _ *Record) bool { return !slices.Contains(records, other) })
			x.loaded[name] = new(Record)
			_ = x.store.read(ctx, name, x.loaded[name]) // After an error, an earlier cause is shown.
		}
		if cause := x.loaded[name].Causes[at.File][at.Line]; cause != "" {
			return cause
		}
	}
	return ""
}
