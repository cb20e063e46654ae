package core

import "github.com/gust-stream/gust/core/internal/graph"

// A Grouping says which of a bolt's tasks get each tuple of a stream. Whatever
// the grouping, tuples from one task to another arrive in order.
type Grouping struct{ g graph.Grouping }

// Shuffle sends tuples to the tasks in turn. The numbers of tuples that one sender has
// sent to each task differ by at most one.
func Shuffle() Grouping { return Grouping{graph.Grouping{Kind: graph.Shuffle}} }

// Fields sends tuples with equal values in these fields to the same task. The
// values are the key of the bolt's state. 3 and 3.0 are equal; "3" is not.
func Fields(names ...string) Grouping {
	return Grouping{graph.Grouping{Kind: graph.Fields, Fields: names}}
}

// All sends each tuple to every task.
func All() Grouping { return Grouping{graph.Grouping{Kind: graph.All}} }

// Global sends every tuple to the task with the lowest id, under the empty key.
func Global() Grouping { return Grouping{graph.Grouping{Kind: graph.Global}} }

// None leaves the choice to the engine. A bolt with this one input and no keyed
// state runs in its producer's goroutine, so it has its producer's parallelism.
// Otherwise None is Shuffle.
func None() Grouping { return Grouping{graph.Grouping{Kind: graph.None}} }

// Direct lets the sender name the task. The stream must be declared direct.
func Direct() Grouping { return Grouping{graph.Grouping{Kind: graph.Direct}} }

// LocalOrShuffle shuffles among the tasks in the sender's process, if there are any.
func LocalOrShuffle() Grouping { return Grouping{graph.Grouping{Kind: graph.LocalOrShuffle}} }

// PartialKey gives each key two tasks, and picks the one that has received
// fewer tuples from this sender, so that a hot key is shared. A key's state is then in parts, which a
// later bolt must merge; a query by key sees only one part.
func PartialKey(names ...string) Grouping {
	return Grouping{graph.Grouping{Kind: graph.PartialKey, Fields: names}}
}

// Custom lets a function choose. prepare is called once for each sending task,
// with the number of receiving tasks. The function that it returns gives the
// indexes, from 0, of the tasks that get a tuple; it must not keep the values.
func Custom(prepare func(tasks int) func(values []Value) []int) Grouping {
	return Grouping{graph.Grouping{Kind: graph.Custom, Custom: prepare}}
}
