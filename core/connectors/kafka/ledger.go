package kafka

// A ledger tracks a partition's emitted records until they are acked, to find the offset before which
// everything is done. Records are numbered in the order of emission, since offsets have gaps.
type ledger struct {
	first   uint64  // first is the number of offsets[0].
	offsets []int64 // offsets starts at the oldest record with no ack. An acked record's entry is acked.
}

const acked = -1

// add adds a record, and returns its number.
func (l *ledger) add(offset int64) uint64 {
	l.offsets = append(l.offsets, offset)
	return l.first + uint64(len(l.offsets)) - 1
}

func (l *ledger) ack(number uint64) {
	if number < l.first {
		return
	}
	l.offsets[number-l.first] = acked
	for len(l.offsets) > 0 && l.offsets[0] == acked {
		l.first = l.first + 1
		l.offsets = l.offsets[1:]
	}
}

// done returns the offset of the oldest record without an ack, or read if all are acked.
func (l *ledger) done(read int64) int64 {
	if len(l.offsets) > 0 {
		return l.offsets[0]
	}
	return read
}

// forgetFrom counts the records from an offset on as acked.
func (l *ledger) forgetFrom(offset int64) {
	for i := len(l.offsets) - 1; i >= 0; i-- {
		if l.offsets[i] >= offset {
			l.ack(l.first + uint64(i))
		}
	}
}

// forget drops all records, and ignores their acks when they come.
func (l *ledger) forget() {
	l.first = l.first + uint64(len(l.offsets))
	l.offsets = nil
}
