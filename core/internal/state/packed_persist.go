package state

import "slices"

// evictBytes is the most that one eviction takes, unless it is asked for more. An eviction takes half
// of the table if it can, since the store writes many sorted records far more cheaply than a few.
const evictBytes = 32 << 20

// evict frees about the given number of bytes or more, from the oldest records on.
func (p *packed) evict(bytes int) {
	if p.log.mostlyGarbage() {
		p.sweep()
		return
	}
	chunks, size := 0, 0
	for goal := max(bytes, min(p.log.bytes/2, evictBytes)); chunks < len(p.log.chunks) && size < goal; chunks++ {
		size += len(p.log.chunks[chunks].data)
	}
	logged, fresh := p.newRun(), p.newRun()
	end, taken := p.log.first+uint32(chunks), map[*cell[row]]bool{}
	for range chunks {
		p.dropOldest(func(r *cell[row], _ ref, _ record) {
			if !taken[r] {
				taken[r] = true
				p.takeBefore(end, r, logged, fresh)
			}
		})
	}
	for _, run := range []*sortedRun{logged, fresh} {
		share := int(int64(size) * int64(len(run.refs)) / int64(max(1, len(logged.refs)+len(fresh.refs))))
		p.keeper.check(p.name, p.keeper.writeSorted(run, share, run == fresh))
		p.keeper.Beat()
	}
}

// takeBefore removes a row's records in the chunks before end. Those that the store lacks go to one of the runs.
func (p *packed) takeBefore(end uint32, r *cell[row], logged, fresh *sortedRun) {
	r.value.removeFunc(func(old ref) bool {
		if uint32(old>>32)-p.log.first >= end-p.log.first {
			return false
		}
		if old&refUnlogged != 0 {
			fresh.refs = append(fresh.refs, old)
		} else if old&refUnstored != 0 {
			logged.refs = append(logged.refs, old)
		}
		p.log.discard(old)
		p.charge(-refBytes)
		p.spilled, r.value.whole = true, false
		return true
	})
	logged.endRow(r)
	fresh.endRow(r)
}

// sweep frees the memory of records that were deleted or replaced, a step at a time.
// It moves the live records of the oldest chunks to the end of the log.
func (p *packed) sweep() {
	for i := 0; i < stepBytes/maxChunk && p.log.mostlyGarbage(); i++ {
		p.dropOldest(func(r *cell[row], old ref, entry record) {
			at, found := r.value.seek(&p.log, entry.subkey())
			if !found || *r.value.ref(at)&^refFlags != old {
				return
			}
			current := r.value.ref(at)
			*current = p.append(entry.key(), entry.subkey(), entry.stored()) | *current&refFlags
			p.log.discard(old)
		})
	}
	p.flush()
}

func (p *packed) flush() { p.keeper.check(p.name, p.keeper.write()) }

// dropOldest drops the oldest chunk. It first calls visit for each record whose key has a row,
// until all are discarded.
func (p *packed) dropOldest(visit func(*cell[row], ref, record)) {
	p.charge(-len(p.log.chunks[0].data))
	p.log.visitOldest(func(old ref, entry record) {
		if len(entry.stored()) == 0 { // The record only stands for its row: see load.
			p.log.discard(old)
		}
		key := entry.key()
		if r := p.rows.find(key.Hash, key.Text); r != nil {
			visit(r, old, entry)
			p.dropIfEmpty(r)
		}
	})
}

// newRun returns an empty run for records that are in the log now.
func (p *packed) newRun() *sortedRun {
	return &sortedRun{prefix: p.prefix, log: log{chunks: slices.Clone(p.log.chunks), first: p.log.first}}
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
		p.run = p.newRun()
		p.run.refs, p.run.rows = make([]ref, 0, min(p.writes, p.log.live/recordHeader/4)), make([]runRow, 0, len(p.changed))
	}
	for work := 0; work < stepRefs && p.journaled < len(p.changed); p.journaled++ {
		work += 8 + p.journalRow(p.changed[p.journaled])
	}
	if p.journaled < len(p.changed) {
		return true
	}
	if len(p.run.rows) > 0 {
		p.keeper.Journal.AppendSorted(p.run.open)
	}
	clear(p.changed)
	p.changed, p.run = p.changed[:0], nil
	p.writes, p.journaled = 0, 0
	return false
}

// journalRow adds a row's unlogged records to the snapshot, and returns how many records it has looked at.
func (p *packed) journalRow(r *cell[row]) (visited int) {
	r.flags &^= unlogged
	for _, refs := range r.value.pages {
		visited += len(refs)
		for i, current := range refs {
			if current&refUnlogged != 0 {
				p.run.refs = append(p.run.refs, current)
				refs[i] = current&^refUnlogged | refKnown
			}
		}
	}
	p.run.endRow(r)
	return visited
}
