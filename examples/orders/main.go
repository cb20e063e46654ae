// Orders keeps a ledger of orders and payments, from Kafka to Kafka. See orders.yaml for the setup.
//
//	go run ./examples/orders kafka://127.0.0.1:9092 http://127.0.0.1:8000 --data-dir state
package main

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/core/connectors/rest"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/core/window"
)

// An event is an order, or a payment for one.
type event struct {
	Order, Payment, Cents, Partition int
	Customer                         string
	Time                             time.Time
}

// A row is an order with one of its payments. If none came within an hour, Payment is 0.
type row struct {
	Order, Payment, Cents, Total int
	Customer, Country            string
}

type account struct{ Cents int }

type record struct {
	Key   string
	Value row // The Kafka bolt writes Value as JSON.
}

func parse(r kafka.Record, out *core.Out[event]) error {
	var e event
	if err := json.Unmarshal([]byte(r.Value), &e); err != nil {
		return core.Reject(err)
	}
	e.Partition = r.Partition
	out.Emit(e)
	return nil
}

func pair(order, payment *event, out *core.Out[row]) {
	payment = cmp.Or(payment, &event{})
	out.Emit(row{Order: order.Order, Customer: order.Customer, Payment: payment.Payment, Cents: payment.Cents})
}

func add(r row, a *account, out *core.Out[record]) error {
	a.Cents += r.Cents
	r.Total = a.Cents
	out.Emit(record{Key: r.Customer, Value: r})
	return nil
}

func read(t *core.Topology, id string, topic kafka.Address) join.Input[event] {
	times := window.EventTime[event]{Time: func(e event) time.Time { return e.Time }, Delay: time.Minute, Idle: 5 * time.Second}
	t.Spout(id+"-records", kafka.Spout(topic))
	t.Bolt(id+"-events", core.Func(parse)).From(id+"-records", core.None())
	t.Bolt(id, window.Assign(times)).From(id+"-events", core.Fields("partition"))
	return join.Input[event]{From: id, Time: times.Time}
}

func topology(orders, payments kafka.Address, enrich, ledger core.BoltSpec) *core.Topology {
	t := core.NewTopology("orders").Set(core.Guarantee, core.ExactlyOnce)
	inputs := join.Spec[event, event]{Kind: join.LeftOuter, Left: read(t, "orders", orders), Right: read(t, "payments", payments)}
	t.Bolt("paid", join.Interval(inputs, 0, time.Hour, pair)).Parallelism(2).
		From("orders", core.Fields("order")).From("payments", core.Fields("order"))
	t.Bolt("enrich", enrich).From("paid", core.Shuffle()).Parallelism(2)
	t.Bolt("totals", core.Keyed("account", add)).From("enrich", core.Fields("customer")).Parallelism(2)
	t.Bolt("ledger", ledger).From("totals", core.Fields("key")).Parallelism(2)
	return t
}

func main() {
	root := &cobra.Command{Use: "orders KAFKA SERVICE", Args: cobra.ExactArgs(2)}
	flags := launch.NewFlags(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		orders, ordersErr := kafka.Parse(args[0] + "/orders")
		payments, paymentsErr := kafka.Parse(args[0] + "/payments")
		ledger, ledgerErr := kafka.Parse(args[0] + "/ledger?transactional")
		service, serviceErr := rest.NewEndpoint(rest.Request{URL: args[1] + "/customers/{customer}"})
		if err := cmp.Or(ordersErr, paymentsErr, ledgerErr, serviceErr); err != nil {
			return err
		}
		fields := lookup.Output{Pass: []string{"order", "customer", "payment", "cents", "total"}, Add: []lookup.Field{{Name: "country"}}}
		enrich := rest.Lookup(service, fields, lookup.Options{Timeout: time.Second, Missing: lookup.Keep})
		return launch.Run(cmd.Context(), topology(orders, payments, enrich, kafka.Bolt(ledger)), flags)
	}
	launch.Execute(root)
}
