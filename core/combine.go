package core

// combineBatch is the most input tuples whose sums [Combine] keeps before it emits them.
const combineBatch = 8192

// Combine returns a bolt that adds up the tuples with equal keys, and emits their sums. Subscribe it with
// [None] in front of a keyed bolt. That bolt then gets one tuple for many, which spares the network and relieves a hot key.
//
// Each sum starts as the zero O. The sums are emitted, in the order of their first tuples, after a few thousand
// tuples, before each watermark and each checkpoint, and whenever the input is empty. So nothing waits for a timer,
// and nothing is stored. The next bolt must give the same result however the tuples are divided among sums.
// In front of a window, put the start of the window in the key.
//
// Under at least once, each tuple is emitted as a sum of its own, so that it can be replayed alone.
// All of the bolt's tasks share the functions.
func Combine[I any, K comparable, O any](key func(I) K, add func(sum *O, in I)) BoltSpec {
	return BoltSpec{
		Reads:   FieldsOf[I](),
		Streams: []Stream{StreamOf[O](DefaultStream)},
		Open: func(t *Task) (Bolt, error) {
			out := Output[O](t, DefaultStream)
			if !t.ExactlyOnce() {
				sum := new(O)
				return Bolt{Execute: Each(t, func(in I) error {
					*sum = *new(O)
					add(sum, in)
					out.Emit(*sum)
					return nil
				})}, nil
			}
			places, sums, tuples := map[K]int{}, []O(nil), 0
			flush := func() error {
				for i := range sums {
					out.Emit(sums[i])
				}
				clear(places)
				clear(sums)
				sums, tuples = sums[:0], 0
				return nil
			}
			return Bolt{Idle: flush, Flush: flush, CatchUp: flush, Execute: Each(t, func(in I) error {
				k := key(in)
				at, found := places[k]
				if !found {
					at, sums = len(sums), append(sums, *new(O))
					places[k] = at
				}
				add(&sums[at], in)
				tuples++
				if tuples < combineBatch {
					return nil
				}
				return flush()
			})}, nil
		},
	}
}
