package state

import (
	"slices"
	"sort"
)

// A row lists the records of one key of a packed table, in the order of their subkeys.
// The list is cut into pages, so that an insertion moves little however long the row is.
type row struct {
	pages [][]ref // No page is empty.
	// whole says that the store has no entry of the key that the row lacks.
	whole bool
	// large says that the key has too many stored entries to load.
	large bool
	// Most rows are short, and then need no memory but these two.
	firstPage [1][]ref
	firstRefs [4]ref
}

const pageRefs = 512

// A place is a position in a row. The place after the last ref has the page len(pages).
type place struct{ page, index int }

func (r *row) empty() bool       { return len(r.pages) == 0 }
func (r *row) has(at place) bool { return at.page < len(r.pages) }
func (r *row) ref(at place) *ref { return &r.pages[at.page][at.index] }

func (r *row) after(at place) place {
	if at.index+1 == len(r.pages[at.page]) {
		return place{at.page + 1, 0}
	}
	return place{at.page, at.index + 1}
}

// seek returns the place of a subkey, or else that of the first subkey above it.
func (r *row) seek(l *log, subkey string) (at place, found bool) {
	endsBelow := func(page int) bool { return l.record(r.pages[page][len(r.pages[page])-1]).subkey() < subkey }
	if r.empty() || endsBelow(len(r.pages)-1) { // Most entries are written in order.
		return place{len(r.pages), 0}, false
	}
	at.page = sort.Search(len(r.pages)-1, func(page int) bool { return !endsBelow(page) })
	refs := r.pages[at.page]
	if first := l.record(refs[0]).subkey(); first >= subkey { // Most are also scanned and deleted in order.
		return at, first == subkey
	}
	at.index = sort.Search(len(refs)-1, func(i int) bool { return l.record(refs[i]).subkey() >= subkey })
	return at, l.record(refs[at.index]).subkey() == subkey
}

func (r *row) insert(at place, added ref) {
	last := len(r.pages) - 1
	switch {
	case r.empty():
		r.pages = append(r.firstPage[:0], append(r.firstRefs[:0], added))
	case r.has(at):
		refs := slices.Insert(r.pages[at.page], at.index, added)
		r.pages[at.page] = refs
		if len(refs) > pageRefs {
			half := len(refs) / 2
			r.pages[at.page] = refs[:half]
			r.pages = slices.Insert(r.pages, at.page+1, slices.Clone(refs[half:]))
		}
	case len(r.pages[last]) < pageRefs:
		r.pages[last] = append(r.pages[last], added)
	default:
		r.pages = append(r.pages, []ref{added})
	}
}

func (r *row) remove(at place) {
	switch refs := r.pages[at.page]; {
	case len(refs) == 1:
		r.pages = slices.Delete(r.pages, at.page, at.page+1)
	case at.index == 0:
		r.pages[at.page] = refs[1:]
	default:
		r.pages[at.page] = slices.Delete(refs, at.index, at.index+1)
	}
}

// removeFunc removes the refs for which gone returns true. It calls gone once for each, in order.
func (r *row) removeFunc(gone func(ref) bool) {
	for i, refs := range r.pages {
		r.pages[i] = slices.DeleteFunc(refs, gone)
	}
	r.pages = slices.DeleteFunc(r.pages, func(refs []ref) bool { return len(refs) == 0 })
}
