// Planted is a user's program with faults planted in it, for the console's tests and
// screenshots. Its topology is orders → price → totals, where price is too slow, and
// rejects or panics at some orders, with markup in the message. With --wide it has 30
// components instead. With --echo, the DRPC function NAME-echo returns its arguments.
// With --long-names, price has a name of over 200 letters.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
)

const markup = `<img src=x onerror=alert(1)><b>bold</b>`

type order struct {
	ID       int64
	Customer string
}

func main() {
	root := &cobra.Command{Use: "planted", Args: cobra.NoArgs}
	wide, echo := root.Flags().Bool("wide", false, "have 30 components"), root.Flags().Bool("echo", false, "serve the function")
	longNames := root.Flags().Bool("long-names", false, "give price a very long name")
	flags := launch.NewFlags(root)
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		t := core.NewTopology(cmp.Or(flags.Name, "orders"))
		if *wide {
			addWide(t)
		} else {
			priceID := "price"
			if *longNames {
				priceID += strings.Repeat("LongName", 25)
			}
			t.Spout("orders", orders(5))
			t.Bolt(priceID, core.Func(price)).From("orders", core.Shuffle())
			t.Bolt("totals", totals()).From(priceID, core.Fields("customer")).Parallelism(2)
		}
		if *echo {
			drpc.Handle(t, t.Name()+"-echo", func(_ *drpc.Call, args string) (string, error) { return args, nil })
		}
		flags.Console = true
		return launch.Run(cmd.Context(), t, flags)
	}
	launch.Execute(root)
}

// firstID is too large for a JavaScript number.
const firstID = 1 << 60

// orders emits a number of orders each hundredth of a second, unless backpressure slows it.
func orders(many int) core.SpoutSpec {
	return core.SpoutSpec{Streams: []core.Stream{core.StreamOf[order](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, n := core.Output[order](t, core.DefaultStream), int64(0)
		return core.Spout{Next: func() error {
			time.Sleep(10 * time.Millisecond)
			for range many {
				out.Emit(order{firstID + n, fmt.Sprintf("<i>customer %d</i>", n%997)})
				n++
			}
			return nil
		}}, nil
	}}
}

func price(o order, out *core.Out[order]) error {
	if o.ID == firstID+1 {
		return core.Reject(errors.New("rejected " + markup))
	}
	if o.ID == firstID+2 {
		panicOnce()
	}
	time.Sleep(3 * time.Millisecond)
	out.Emit(o)
	return nil
}

var panicked atomic.Bool

func panicOnce() {
	if !panicked.Swap(true) {
		panic("no price for " + markup)
	}
}

func totals() core.BoltSpec {
	return core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		state, seen := core.OpenState(t, core.StateSpec[int]{Name: "orders"}), t.Counter("orders_seen")
		return core.Bolt{Execute: core.Each(t, func(order) error {
			count, _ := state.Get()
			state.Set(count + 1)
			seen.Add(1)
			return nil
		})}, nil
	}}
}

// wideBolts has a line for each bolt, with its name and then its sources.
const wideBolts = `parse-clicks clicks
parse-orders orders
parse-payments payments
drop-bots parse-clicks
sessionize drop-bots
locate drop-bots
validate parse-orders
price validate
reserve-stock validate
match-payments price parse-payments
score-fraud match-payments locate
attribute sessionize price
funnels sessionize
top-pages drop-bots
by-region locate
revenue match-payments
refunds parse-payments
low-stock reserve-stock
alerts score-fraud low-stock
review-queue score-fraud
campaigns attribute
ledger revenue refunds
to-postgres campaigns ledger
to-kafka alerts
to-dashboard funnels top-pages by-region
archive-of-raw-orders parse-orders
audit ledger review-queue`

func addWide(t *core.Topology) {
	t.Spout("clicks", orders(12))
	t.Spout("orders", orders(4))
	t.Spout("payments", orders(3))
	for i, line := range strings.Split(wideBolts, "\n") {
		names := strings.Fields(line)
		bolt := t.Bolt(names[0], core.Func(func(o order, out *core.Out[order]) error {
			if names[0] == "score-fraud" {
				time.Sleep(2 * time.Millisecond)
			}
			if (o.ID-firstID+int64(i))%7 != 0 {
				out.Emit(o)
			}
			return nil
		})).Parallelism(1 + i%3)
		for _, source := range names[1:] {
			bolt.From(source, core.Shuffle())
		}
	}
}
