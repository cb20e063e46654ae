//go:build integration

package main_test

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// The shop's topics have this many partitions each.
const partitions = 3

var opening = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

type order struct {
	ID       int       `json:"order"`
	Customer string    `json:"customer"`
	Time     time.Time `json:"time"`
}

type payment struct {
	ID    int       `json:"payment"`
	Order int       `json:"order"`
	Cents int       `json:"cents"`
	Time  time.Time `json:"time"`
}

// A message is a record for Kafka. Its value is written as JSON, unless it is text.
type message struct {
	topic     string
	partition int
	value     any
}

// A shop makes up orders and payments, one minute at a time. A minute's messages are
// shuffled, so they are out of order by less than the minute that the job allows.
type shop struct {
	random *rand.Rand
	minute int
	due    map[int][]payment // by minute

	// These have been handed out.
	orders    []order
	payments  []payment
	malformed int
}

func newShop(seed uint64) *shop {
	return &shop{random: rand.New(rand.NewPCG(seed, 0)), due: map[int][]payment{}}
}

// countryOf returns "" for a customer that the service does not know.
func countryOf(customer string) string {
	return map[byte]string{'1': "Norway", '2': "China", '3': "Peru", '4': "Côte d'Ivoire"}[customer[len(customer)-1]]
}

// next returns the messages of the given number of further minutes.
func (s *shop) next(minutes int) (messages []message) {
	for range minutes {
		messages = append(messages, s.nextMinute()...)
	}
	return messages
}

func (s *shop) nextMinute() (messages []message) {
	add := func(topic string, value any) {
		messages = append(messages, message{topic, s.random.IntN(partitions), value})
	}
	for range 6 {
		add("orders", s.placeOrder())
	}
	for _, p := range s.due[s.minute] {
		s.payments = append(s.payments, p)
		add("payments", p)
	}
	if s.minute%50 == 7 {
		add("orders", `{"order": 1, "customer": "cut off`)
		add("payments", `{"payment": 1, "order": 1, "cents": "a lot", "time": "2026-03-01T09:30:00Z"}`)
		s.malformed += 2
	}
	s.minute++
	s.random.Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
	return messages
}

// placeOrder also plans the order's payments. Some are at the very ends of its hour, and some are too late.
func (s *shop) placeOrder() order {
	o := order{
		ID:       len(s.orders) + 1,
		Customer: fmt.Sprintf("customer %d-%d", s.random.IntN(8), s.random.IntN(5)),
		Time:     opening.Add(time.Duration(60*s.minute+s.random.IntN(60)) * time.Second),
	}
	s.orders = append(s.orders, o)
	for i := range s.random.IntN(4) {
		wait := time.Duration(s.random.IntN(70*60)) * time.Second
		if s.random.IntN(10) == 0 {
			wait = []time.Duration{0, time.Hour, time.Hour + time.Second}[s.random.IntN(3)]
		}
		p := payment{ID: 10*o.ID + i, Order: o.ID, Cents: 1 + s.random.IntN(10000), Time: o.Time.Add(wait)}
		if s.random.IntN(50) == 0 {
			p.Order = -o.ID // There is no such order.
		}
		minute := int(p.Time.Sub(opening) / time.Minute)
		s.due[minute] = append(s.due[minute], p)
	}
	return o
}

// closing returns messages that end the hour of every order so far. They make no rows themselves.
func (s *shop) closing() (messages []message) {
	later := opening.Add(time.Duration(s.minute)*time.Minute + 2*time.Hour)
	for partition := range partitions {
		messages = append(messages,
			message{"orders", partition, order{ID: 1 << 30, Customer: "the last", Time: later}},
			message{"payments", partition, payment{ID: 1, Order: -1, Cents: 1, Time: later}})
	}
	return messages
}

// An entry is what a row of the ledger must say, whatever the order of the rows.
type entry struct {
	Order, Payment, Cents int
	Customer, Country     string
}

// ledger is the plain computation. It maps each entry to the minute in which its payment was sent,
// or to the minute of the closing if the order is unpaid.
func (s *shop) ledger() map[entry]int {
	byOrder := map[int][]payment{}
	for _, p := range s.payments {
		byOrder[p.Order] = append(byOrder[p.Order], p)
	}
	entries := map[entry]int{}
	for _, o := range s.orders {
		paid := false
		for _, p := range byOrder[o.ID] {
			if wait := p.Time.Sub(o.Time); 0 <= wait && wait <= time.Hour {
				entries[entry{o.ID, p.ID, p.Cents, o.Customer, countryOf(o.Customer)}] = int(p.Time.Sub(opening) / time.Minute)
				paid = true
			}
		}
		if !paid {
			entries[entry{o.ID, 0, 0, o.Customer, countryOf(o.Customer)}] = s.minute
		}
	}
	return entries
}
