package ledger

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A tree is a naive model of a ledger entry: it counts its tuples one by one.
type tree struct {
	root    uint64
	unheard int // tuples whose ack has not reached the spout
	age     int
	open    bool
}

type message struct {
	tree  *tree
	edges uint64
}

// Tuples are acked and acks arrive in any order, among failures, time-outs,
// replays and reused slots. Each result must match the model's.
func TestLedgerAgreesWithExplicitTrees(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := New[int](7)
		var trees []*tree
		var tuples, acks []message
		completed := 0

		take := func(from *[]message) message {
			i := random.IntN(len(*from))
			m := (*from)[i]
			*from = slices.Delete(*from, i, i+1)
			return m
		}
		emit := func(tr *tree, children int) (edges uint64) {
			for range children {
				edge := random.Uint64()
				tuples, edges = append(tuples, message{tr, edge}), edges^edge
				tr.unheard++
			}
			return edges
		}
		plant := func(root uint64) {
			tr := &tree{root: root, open: true}
			trees = append(trees, tr)
			if l.Ack(root, emit(tr, 1+random.IntN(3))) || Spout(root) != 7 {
				t.Fatalf("seed %d: the new tree %x is complete, or not the spout's", seed, root)
			}
		}
		settle := func(tr *tree, replay bool) {
			tr.open = false
			if replay {
				plant(l.Reopen(tr.root))
			} else {
				l.Release(tr.root)
			}
		}

		for range 4000 {
			switch roll := random.IntN(200); {
			case roll < 10:
				plant(l.Open(0, 0))
			case roll == 10:
				var want []uint64
				var expired []*tree
				for _, tr := range trees {
					tr.age++
					if tr.open && tr.age > TicksPerTimeout {
						want, expired = append(want, tr.root), append(expired, tr)
					}
				}
				got := l.Tick()
				slices.Sort(got)
				if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
					t.Fatalf("seed %d: expired %x, want %x", seed, got, want)
				}
				for _, tr := range expired {
					settle(tr, false)
				}
			case roll < 14 && len(tuples) > 0:
				tr := take(&tuples).tree
				if got := l.Fail(tr.root); got != tr.open {
					t.Fatalf("seed %d: Fail said %v", seed, got)
				} else if got {
					settle(tr, random.IntN(2) == 0)
				}
			case roll < 16 && len(tuples) > 0:
				take(&tuples) // lost
			case roll < 110 && len(tuples) > 0:
				m := take(&tuples)
				acks = append(acks, message{m.tree, m.edges ^ emit(m.tree, []int{0, 0, 0, 1, 2}[random.IntN(5)])})
			case len(acks) > 0:
				m := take(&acks)
				m.tree.unheard--
				if got := l.Ack(m.tree.root, m.edges); got != (m.tree.open && m.tree.unheard == 0) {
					t.Fatalf("seed %d: Ack said %v of %+v", seed, got, *m.tree)
				} else if got {
					completed++
					settle(m.tree, false)
				}
			}
		}
		open := slices.DeleteFunc(trees, func(tr *tree) bool { return !tr.open })
		if l.Len() != len(open) || len(slices.Collect(l.All)) != len(open) || completed < 50 {
			t.Fatalf("seed %d: %d trees are kept, want %d; %d completed", seed, l.Len(), len(open), completed)
		}
	}
}
