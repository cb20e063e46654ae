package kafka

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLedgerAgreesWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var l ledger
	var read int64
	pending := map[uint64]int64{}
	for step := range 20000 {
		numbers := slices.Sorted(maps.Keys(pending))
		if len(numbers) == 0 || random.IntN(100) > 30+len(numbers) {
			read += random.Int64N(3) // a gap
			pending[l.add(read)] = read
			read++
		} else {
			number := numbers[random.IntN(len(numbers))]
			l.ack(number)
			delete(pending, number)
		}
		if got, want := l.done(read), slices.Min(append(slices.Collect(maps.Values(pending)), read)); got != want {
			t.Fatalf("step %d: done = %d, want %d", step, got, want)
		}
	}
}

func TestLedgerIgnoresAcksOfForgottenRecords(t *testing.T) {
	var l ledger
	old := l.add(70)
	l.forget()
	l.add(0)
	l.ack(old)
	if l.done(1) != 0 {
		t.Error("the old topic's ack settled a record of the new one")
	}
}

func TestLedgerKeepsRecordsBeforeACut(t *testing.T) {
	var l ledger
	before, cut := l.add(5), l.add(10)
	l.add(11)
	l.forgetFrom(10)
	if got := l.done(10); got != 5 {
		t.Errorf("done = %d, though offset 5 has no ack", got)
	}
	l.add(10)
	l.ack(before)
	l.ack(cut)
	if got := l.done(11); got != 10 {
		t.Errorf("done = %d, though the new record at offset 10 has no ack", got)
	}
	l.forgetFrom(0)
	if got := l.done(0); got != 0 || len(l.offsets) > 0 {
		t.Errorf("done = %d, with %v left", got, l.offsets)
	}
}
