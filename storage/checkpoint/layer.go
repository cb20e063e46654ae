package checkpoint

import (
	"cmp"
	"slices"

	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
)

// A Range is the key groups [From, To) of one name.
//
// State that is divided among owners has keys of one form: the name and a table, each as a varint
// of its length and then its bytes; the group as two bytes, big-endian; and the rest.
type Range struct {
	Name     string
	From, To int
}

func scopeOf(ranges []Range) delta.Scope {
	converted := make([]delta.Range, len(ranges))
	for i, r := range ranges {
		converted[i] = delta.Range(r)
	}
	return delta.NewScope(converted)
}

// A file is a delta file, or the part of one that a share has taken over.
type file struct {
	Name string `json:"name"`
	delta.Info
	Written int64 `json:"written"` // in Unix seconds
	// Ranges are the keys for which the file is valid. Its other records may be out of date,
	// since another share has them and may have compacted them. Nil means all keys.
	Ranges delta.Scope `json:"ranges,omitempty"`
	// Part estimates how much of the file lies in Ranges. It is 0 if all of it does.
	Part float64 `json:"part,omitempty"`
}

func (f file) same(other file) bool {
	return f.Name == other.Name && slices.Equal(f.Ranges, other.Ranges)
}

// filter returns the scope that a reader must apply, or nil if every record is valid.
func (f file) filter() delta.Scope {
	if f.Part == 0 {
		return nil
	}
	return f.Ranges
}

// shareable reports whether a share can take a part of the file without reading all of it.
func (f file) shareable() bool { return f.Indexed() && f.Ranges != nil }

// A layer is files that have no key in common. It has several only after a rescale.
// A chain of layers is ordered from the oldest, and a later layer's record replaces an earlier one's.
type layer []file

// total describes the parts of the layer's files as if they were one file.
func (l layer) total() (sum file) {
	for _, f := range l {
		part := func(n int64) int64 { return int64(float64(n) * cmp.Or(f.Part, 1)) }
		sum.Size += part(f.Size)
		sum.Records += part(f.Records)
		sum.Deletions += part(f.Deletions)
		sum.Expiring += part(f.Expiring)
		sum.LastExpiry, sum.Written = max(sum.LastExpiry, f.LastExpiry), max(sum.Written, f.Written)
	}
	return sum
}

func totals(chain []layer) []file {
	sums := make([]file, len(chain))
	for i, l := range chain {
		sums[i] = l.total()
	}
	return sums
}

func filesOf(chain []layer) []file { return slices.Concat(chain...) }

// layersOf gives each file a layer of its own.
func layersOf(files []file) []layer {
	chain := make([]layer, len(files))
	for i, f := range files {
		chain[i] = layer{f}
	}
	return chain
}

// narrow returns the part of a chain that lies in scope. Its files must be shareable.
func narrow(chain []layer, scope delta.Scope) (narrowed []layer) {
	for _, l := range chain {
		var kept layer
		for _, f := range l {
			ranges := f.Ranges.Intersect(scope)
			if len(ranges) == 0 {
				continue
			}
			if ranges.Width() < f.Ranges.Width() {
				f.Part = cmp.Or(f.Part, 1) * float64(ranges.Width()) / float64(f.Ranges.Width())
			}
			f.Ranges = ranges
			kept = append(kept, f)
		}
		if len(kept) > 0 {
			narrowed = append(narrowed, kept)
		}
	}
	return narrowed
}

func sizeOf(files []file) int64 { return layer(files).total().Size }

func fileNames(files []file) []string {
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name
	}
	return names
}
