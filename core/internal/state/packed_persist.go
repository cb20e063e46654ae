package state

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gust-stream/gust/storage/kv"
)

// evict frees about the given number of bytes, from the oldest records on.
func (p *packed) evict(bytes int) {
	for goal := max(p.used-bytes, 0); p.used > goal; {
		p.retireOldest(p.log.mostlyGarbage())
	}
	p.flush()
}

// sweep frees the memory of records that were deleted or replaced, a step at a time.
func (p *packed) sweep() {
	for i := 0; i < stepBytes/maxChunk && p.log.mostlyGarbage(); i++ {
		p.retireOldest(true)
	}
	p.flush()
}

func (p *packed) flush() { p.keeper.check(p.name, p.keeper.write()) }

// retireOldest drops the oldest chunk. Its entries move to the end of the log if keep is set, and otherwise to the store.
func (p *packed) retireOldest(keep bool) {
	p.charge(-len(p.log.chunks[0].data))
	p.log.visitOldest(func(old ref, entry record) {
		key := entry.key()
		r := p.rows.find(key.Hash, key.Text)
		if len(entry.stored()) == 0 { // The record only stands for its row: see load.
			p.log.discard(old)
		}
		if r == nil {
			return
		}
		at, found := r.value.seek(&p.log, entry.subkey())
		switch {
		case !found || *r.value.ref(at)&^refFlags != old:
		case keep:
			current := r.value.ref(at)
			*current = p.append(key, entry.subkey(), entry.stored()) | *current&refFlags
			p.log.discard(old)
		default:
			p.writeBack(entry, *r.value.ref(at))
			p.remove(r, at)
			p.spilled, r.value.whole = true, false
		}
		p.dropIfEmpty(r)
	})
}

func (p *packed) writeBack(entry record, flags ref) {
	k := p.keeper
	if flags&refUnstored == 0 {
		return
	}
	p.key = appendStoredKey(p.key[:0], p.prefix, entry.key(), entry.subkey())
	change := kv.Record{Key: p.key, Value: entry.stored()}
	if flags&refUnlogged != 0 && k.Journal != nil {
		k.check(p.name, k.Journal.Append(change))
	}
	k.queue(change)
	if len(k.arena) > writeBytes {
		p.flush()
	}
}

// stepRefs bounds the work of one step of a snapshot.
const stepRefs = 1 << 16

// journalChanges lists some of the changed records, and reports whether any are left. The last step gives
// the list to the journal. The records are sorted and copied later, by the goroutine that uploads them.
func (p *packed) journalChanges() (more bool) {
	p.flush()
	if len(p.changed) == 0 {
		return false
	}
	if p.run == nil {
		p.run = &sortedRun{prefix: p.prefix, refs: make([]ref, 0, min(p.writes, p.used/refBytes)), rows: make([]runRow, 0, len(p.changed))}
	}
	for work := 0; work < stepRefs && p.journaled < len(p.changed); p.journaled++ {
		work += 8 + p.run.add(p.changed[p.journaled])
	}
	if p.journaled < len(p.changed) {
		return true
	}
	if len(p.run.rows) > 0 {
		p.run.log = log{chunks: slices.Clone(p.log.chunks), first: p.log.first}
		p.keeper.Journal.AppendSorted(p.run.open)
	}
	clear(p.changed)
	p.changed, p.run = p.changed[:0], nil
	p.writes, p.journaled = 0, 0
	return false
}

// A sortedRun is the records that a packed table has changed between two checkpoints.
type sortedRun struct {
	prefix []byte
	log    log
	refs   []ref
	rows   []runRow
	id     []byte
	warmth byte // warmth keeps the compiler from dropping warm's loads.
}

// A runRow is the part of a run's refs that belongs to one key.
type runRow struct {
	head       uint64 // head is the first bytes of the key's ids, which decide most comparisons.
	start, end int
}

// add takes a row's unlogged records, and returns how many records it has looked at.
func (s *sortedRun) add(r *cell[row]) (visited int) {
	r.flags &^= unlogged
	start := len(s.refs)
	for _, refs := range r.value.pages {
		visited += len(refs)
		for i, current := range refs {
			if current&refUnlogged != 0 {
				s.refs = append(s.refs, current)
				refs[i] = current&^refUnlogged | refKnown
			}
		}
	}
	if len(s.refs) > start {
		s.id = appendID(s.id[:0], keyOfRow(r), "")
		s.rows = append(s.rows, runRow{headOf(textOf(s.id)), start, len(s.refs)})
	}
	return visited
}

func (s *sortedRun) open() (next func(*kv.Record) bool) {
	var key, other []byte
	slices.SortFunc(s.rows, func(a, b runRow) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		key = appendID(key[:0], s.log.record(s.refs[a.start]).key(), "")
		other = appendID(other[:0], s.log.record(s.refs[b.start]).key(), "")
		return bytes.Compare(key, other)
	})
	rows, taken := s.rows, 0
	batch, at := make([]record, 0, 64), 0
	return func(r *kv.Record) bool {
		if at == len(batch) {
			for batch, at = batch[:0], 0; len(rows) > 0 && len(batch) < cap(batch); {
				batch = append(batch, s.log.record(s.refs[rows[0].start+taken]))
				taken++
				if rows[0].start+taken == rows[0].end {
					rows, taken = rows[1:], 0
				}
			}
			s.warm(batch)
		}
		if at == len(batch) {
			return false
		}
		entry := batch[at]
		at++
		key = appendStoredKey(key[:0], s.prefix, entry.key(), entry.subkey())
		*r = kv.Record{Key: key, Value: entry.stored()}
		return true
	}
}

// warm reads records in a tight loop. They lie all over the log, and the processor then waits for many at once.
func (s *sortedRun) warm(batch []record) {
	const cacheLine = 64
	var sum byte
	for _, entry := range batch {
		sum += entry[0]
	}
	for _, entry := range batch {
		for at := min(entry.size(), 8*cacheLine) - 1; at > 0; at -= cacheLine {
			sum += entry[at]
		}
	}
	s.warmth += sum
}
