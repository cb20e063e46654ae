package ledger

import (
	"fmt"
	"strings"
	"testing"
)

func TestALedgerHoldsOnlySoManyTrees(t *testing.T) {
	const limit = 16_777_216
	l := New[struct{}](3)
	l.slots = make([]slot[struct{}], limit-1, limit) // These count as taken, and their pages are never touched.
	if root := l.Open(struct{}{}, 1); Slot(root) != limit-1 || Spout(root) != 3 || !l.IsOpen(root) {
		t.Fatalf("the last tree has the root %x", root)
	}
	defer func() {
		if p := recover(); !strings.Contains(fmt.Sprint(p), "too many tuples are pending") {
			t.Errorf("one more tree gave %v", p)
		}
	}()
	l.Open(struct{}{}, 1)
}
