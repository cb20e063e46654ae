package components_test

import (
	"slices"
	"strings"
	"testing"
)

// joinInput has both sides in one file, with times in seconds.
const joinInput = `{"is": "order", "id": 1, "at": 100, "item": "tea"}
{"is": "order", "id": 2, "at": 110, "item": "jam"}
{"is": "order", "id": null, "at": 111, "item": "oil"}
{"is": "payment", "order": null, "at": 112, "cents": 1}
{"is": "payment", "order": 1, "at": 130, "cents": 500}
{"is": "payment", "order": 1.0, "at": 135, "cents": 50}
{"is": "payment", "order": 2, "at": 300, "cents": 900}
{"is": "payment", "order": 2, "at": 120, "cents": 7}
`

// joinSides returns the bolts up to "orders" and "payments", which have event time.
func joinSides(orderFields, paymentFields string) []string {
	return []string{
		`json, fields: [is, id, order, at, item, cents], types: {at: unix}`,
		`filter, id: only-orders, from: json, where: 'is == "order"'`,
		`map, id: order-fields, ` + orderFields,
		`event-time, id: orders, time: at`,
		`filter, id: only-payments, from: json, where: 'is == "payment"'`,
		`map, id: payment-fields, ` + paymentFields,
		`event-time, id: payments, time: at`,
	}
}

const (
	orderFields, paymentFields = `fields: [id, at, item]`, `fields: [order, at, cents]`
	joinBoth                   = `join, from: [{id: orders, by: id}, {id: payments, by: order}], time: at, `
)

func (r *rig) runJoin(sides []string, bolts ...string) []string {
	r.Helper()
	return slices.Sorted(slices.Values(r.run(append(sides, bolts...)...)))
}

func TestJoinInAnInterval(t *testing.T) {
	pairs := []string{`{"item":"tea","paid_cents":500}`, `{"item":"tea","paid_cents":50}`}
	lefts := []string{`{"item":"jam","paid_cents":null}`, `{"item":"oil","paid_cents":null}`}
	rights := []string{`{"item":null,"paid_cents":1}`, `{"item":null,"paid_cents":900}`}
	for kind, want := range map[string][]string{
		"inner": pairs, "left": slices.Concat(lefts, pairs), "right": slices.Concat(pairs, rights), "full": slices.Concat(lefts, pairs, rights),
	} {
		r := newRig(t, joinInput)
		r.same(r.runJoin(joinSides(orderFields, paymentFields),
			joinBoth+`between: [-5s, 1m], right_prefix: paid_, parallelism: 3, kind: `+kind,
			`file-sink, id: late, from: {id: join, stream: late-right}, grouping: global, path: "${here}/late", fields: [order, cents]`,
			`map, from: join, grouping: global, fields: [item, paid_cents]`), want...)
		r.same(r.lines("late"), `{"order":2,"cents":7}`)
	}
}

func TestJoinInWindowsSharesAKeyOfOneNameAndFeedsAWindow(t *testing.T) {
	r := newRig(t, joinInput)
	sides := joinSides(orderFields, `set: {id: order, paid: at}, fields: [id, paid, cents]`)
	sides[6] = `event-time, id: payments, time: paid, delay: 1h`
	r.same(r.runJoin(sides,
		`join, from: [orders, payments], by: id, time: [at, paid], size: 200s, kind: full`,
		`window, by: id, time: window_start, size: 200s, aggregates: {rows: count(), cents: sum(cents)}`,
		`filter, where: id != nil`,
		`map, fields: [id, rows, cents]`),
		`{"id":1,"rows":2,"cents":550}`, `{"id":2,"rows":1,"cents":7}`, `{"id":2,"rows":1,"cents":900}`)
}

func TestJoinWithATable(t *testing.T) {
	r := newRig(t, `{"is": "order", "id": 1, "at": 5, "item": "before"}
{"is": "order", "id": 1, "at": 10, "item": "first"}
{"is": "order", "id": 1, "at": 25, "item": "second"}
{"is": "order", "id": 1, "at": 35, "item": "deleted"}
{"is": "payment", "order": 1, "at": 10, "cents": 100}
{"is": "payment", "order": 1, "at": 20, "cents": 200}
{"is": "payment", "order": 1, "at": 21, "cents": true}
{"is": "payment", "order": 1, "at": 30, "cents": -1}
`)
	r.same(r.runJoin(joinSides(orderFields, paymentFields),
		joinBoth+`table: true, deleted: cents < 0, kind: left, left_prefix: order_`, `map, fields: [order_item, cents]`),
		`{"order_item":"before","cents":null}`, `{"order_item":"deleted","cents":null}`,
		`{"order_item":"first","cents":100}`, `{"order_item":"second","cents":200}`)
	r.rejected(`option "deleted"`)
}

func TestJoinWarnsOfKeysOfDifferentTypesAndRejectsAMissingTime(t *testing.T) {
	r := newRig(t, `{"is": "order", "id": 3, "at": 5, "item": "tea"}
{"is": "payment", "order": "3", "at": 10, "cents": 100}
{"is": "payment", "order": 3, "at": 11, "cents": null}
`)
	sides := joinSides(orderFields, `set: {paid: 'cents == nil ? nil : at'}, fields: [order, at, paid]`)
	r.same(r.runJoin(sides,
		`join, from: [{id: orders, by: id}, {id: payments, by: order}], time: [at, paid], between: [0s, 1h], right_prefix: p_, kind: left`,
		`map, fields: [item, p_order]`), `{"item":"tea","p_order":null}`)
	r.rejected(`field "paid": null does not have the type time`)
	if log := r.log.String(); !strings.Contains(log, "left=orders left_type=number right=payments right_type=text") {
		t.Errorf("the log has no warning: %s", log)
	}
}

func TestFaultyJoinsAreRefused(t *testing.T) {
	const prefixed = joinBoth + `right_prefix: p_, `
	for bolt, want := range map[string]string{
		joinBoth + `between: [0s, 1h]`:                                 `both inputs have the fields ["at"]: set left_prefix or right_prefix`,
		prefixed + `kind: left`:                                        `it needs one of: between, size`,
		prefixed + `between: [0s, 1h], size: 1h`:                       `it needs one of: between, size`,
		prefixed + `between: [0s, 1h], deleted: cents < 0`:             `it needs one of: between, size`,
		prefixed + `between: 1h`:                                       `want two lengths of time`,
		prefixed + `between: [0s, soon]`:                               `want two lengths of time`,
		prefixed + `between: [1h, 0s]`:                                 `the first duration cannot exceed the second`,
		prefixed + `between: [0s, 200000h]`:                            `further than 20 years`,
		prefixed + `size: 1m, slide: 1h`:                               `the slide must not exceed the size`,
		prefixed + `table: true, kind: full`:                           `a join with a table is inner or left`,
		prefixed + `table: true, deleted: item == nil`:                 `"deleted"`,
		prefixed + `table: true, skip_idle: payments`:                  `want left, right or both`,
		`join, from: orders, by: id, time: at, size: 1h`:               `it needs two inputs`,
		`join, from: [orders, payments], time: at, size: 1h`:           `the input from "orders" needs "by"`,
		`join, from: [orders, json], by: id, time: at, size: 1h`:       `wait for ever for the input from "json": put an event-time`,
		`join, from: [orders, payments], by: at, time: item, size: 1h`: `the input from "payments": unknown field "item"`,
		`join, from: [{id: orders, by: [id, item]}, {id: payments, by: at}], time: at, size: 1h, right_prefix: p_`: `its state is keyed by`,
	} {
		_, err := newRig(t, "").build(append(joinSides(orderFields, paymentFields), bolt)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", bolt, err, want)
		}
	}
}
