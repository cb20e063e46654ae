// Package nexmark holds what the Nexmark example and its benchmark share: the events of an
// online auction, the rows that each query gives, and a plain computation of those rows.
//
// The proportions, sizes and skew follow the benchmark's published defaults. The peer's generator,
// in bench/race/peers, must give the same events. The checksums of its results show whether it does.
package nexmark

import (
	"fmt"
	"math/bits"
	"time"
)

// A Person can sell and bid.
type Person struct {
	ID                                   int64
	Name, Email, CreditCard, City, State string
	Time                                 time.Time
	Extra                                string
}

// An Auction offers one item from Time until Expires.
type Auction struct {
	ID                    int64
	ItemName, Description string
	InitialBid, Reserve   int64
	Time, Expires         time.Time
	Seller, Category      int64
	Extra                 string
}

// A Bid offers a price for an auction. It may come shortly before the auction does, or after it has expired.
type Bid struct {
	Auction, Bidder, Price int64
	Channel, URL           string
	Time                   time.Time
	Extra                  string
}

// Partitions is the number of independent sequences of events. They share the event time, and no id.
const Partitions = 2

// A round is one millisecond of one partition: a person, three auctions and 46 bids.
const (
	roundEvents   = 50
	roundAuctions = 3
	// partitionRounds is the distance between the ids of two partitions. It limits the length of each.
	partitionRounds = 100_000_000
	// MaxEvents is the greatest number of events in a partition.
	MaxEvents = (partitionRounds - activePersons) * roundEvents
)

const (
	// startSeconds is one second before 2026 begins, so even a short run has two days and two windows.
	startSeconds = 1_767_225_599
	firstID      = 1000

	// Most events name one of the newest persons or auctions, or one of the next few.
	activePersons, openAuctions, lead = 1000, 100, 10
	// The first id of each hundred is hot, while that hundred is the newest.
	hotEvery = 100
	// longestAuction is in milliseconds. On average, openAuctions others begin during an auction.
	longestAuction = 2 * openAuctions / roundAuctions
)

var (
	states     = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
	cities     = []string{"Tucson", "San Diego", "Sacramento", "Nampa", "Eugene", "Salem", "Spokane", "Tacoma", "Casper", "Laramie"}
	channelsOf = []string{"web", "app", "mail", "partner"}
)

// A Generator makes events. Each depends only on its partition and its number, so a source can resume anywhere.
//
// All texts are parts of one long random text. Drawing each letter would take far longer
// than most queries do, and the benchmark would then measure the generator.
type Generator struct {
	text           string
	channels, urls []string
}

const (
	textBytes = 1 << 20
	longest   = 1024
	channels  = 10_000
)

// NewGenerator returns a generator, which any number of goroutines may share.
func NewGenerator() *Generator {
	r, letters := random(0), make([]byte, textBytes+longest)
	for i := range letters {
		letters[i] = 'a' + byte(r.below(26))
	}
	g := &Generator{text: string(letters)}
	for i := range channels {
		name := fmt.Sprint("channel-", i)
		if i < len(channelsOf) {
			name = channelsOf[i]
		}
		g.channels = append(g.channels, name)
		g.urls = append(g.urls, fmt.Sprintf("https://auctions.example.com/%s/item?query=1&channel=%d", g.text[16*i:][:16], i))
	}
	return g
}

// A Kind is the type of an event.
type Kind int

// These are the kinds of event.
const (
	IsPerson Kind = iota
	IsAuction
	IsBid
)

// KindOf returns the kind of a partition's event number n.
func KindOf(n int64) Kind {
	switch place := n % roundEvents; {
	case place == 0:
		return IsPerson
	case place <= roundAuctions:
		return IsAuction
	}
	return IsBid
}

func timeOf(n int64) time.Time {
	millis := uint64(n) / roundEvents
	return time.Unix(startSeconds+int64(millis/1000), int64(millis%1000)*int64(time.Millisecond)).UTC()
}

// Person returns an event whose kind is [IsPerson].
func (g *Generator) Person(partition int, n int64) Person {
	r := randomFor(partition, n)
	return Person{
		ID:   personID(partition, n/roundEvents),
		Name: g.letters(&r, 8, 16), Email: g.letters(&r, 12, 20), CreditCard: g.letters(&r, 19, 19),
		City: cities[r.below(int64(len(cities)))], State: states[r.below(int64(len(states)))],
		Time: timeOf(n), Extra: g.letters(&r, 108, 162),
	}
}

// Auction returns an event whose kind is [IsAuction].
func (g *Generator) Auction(partition int, n int64) Auction {
	r, round := randomFor(partition, n), n/roundEvents
	a := Auction{ID: auctionID(partition, round*roundAuctions+n%roundEvents-1), Time: timeOf(n)}
	a.ItemName = g.letters(&r, 3, 20)
	a.Description = g.letters(&r, 3, 100)
	a.InitialBid = r.price()
	a.Reserve = a.InitialBid + r.price()
	a.Expires = timeOf(n + (1+r.below(longestAuction))*roundEvents)
	a.Seller = personID(partition, r.pick(round, activePersons, 4, 0))
	a.Category = 10 + r.below(5)
	a.Extra = g.letters(&r, 312, 468)
	return a
}

// Bid returns an event whose kind is [IsBid].
func (g *Generator) Bid(partition int, n int64) (b Bid) {
	g.fillBid(&b, partition, n)
	return b
}

func (g *Generator) fillBid(b *Bid, partition int, n int64) {
	r, round := randomFor(partition, n), n/roundEvents
	b.Auction = auctionID(partition, r.pick((round+1)*roundAuctions-1, openAuctions, 2, 0))
	b.Bidder = personID(partition, r.pick(round, activePersons, 4, 1))
	b.Price = r.price()
	channel := r.below(2 * channels)
	channel = choose(channel >= channels, channel&3, channel) // Half of the bids come through the four named channels.
	b.Channel, b.URL = g.channels[channel], g.urls[channel]
	b.Time = timeOf(n)
	b.Extra = g.letters(&r, 54, 82)
}

func personID(partition int, index int64) int64 {
	return firstID + int64(partition)*partitionRounds + index
}

func auctionID(partition int, index int64) int64 {
	return firstID + int64(partition)*partitionRounds*roundAuctions + index
}

func (g *Generator) letters(r *random, least, most int64) string {
	drawn := r.next()
	start := int64(drawn % textBytes)
	return g.text[start : start+least+scale(drawn, most-least+1)]
}

// A random is a SplitMix64 generator, which is simple to repeat in Java.
type random uint64

func randomFor(partition int, n int64) random {
	return random(mix(uint64(n*Partitions + int64(partition) + 1)))
}

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	return mix(uint64(*r))
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (r *random) below(n int64) int64 { return scale(r.next(), n) }

// scale maps the high 32 bits of drawn to [0, n).
func scale(drawn uint64, n int64) int64 { return int64((drawn >> 32) * uint64(n) >> 32) }

// price is between 100 and about 100 million, and is equally likely to be in each doubling of that range.
func (r *random) price() int64 {
	drawn := r.next()
	least := int64(100) << scale(drawn, 20)
	return least + scale(bits.RotateLeft64(drawn, 32), least)
}

// pick returns the index of a person or an auction. One time in oneIn, that is any of the last few before
// newest, or of the next few. Otherwise it is the hot one, which is offset from the start of the newest hundred.
func (r *random) pick(newest, few, oneIn, offset int64) int64 {
	drawn := r.next()
	oldest := max(newest-few+1, 0)
	hot := int64(uint32(drawn))&(oneIn-1) != 0 // oneIn is a power of two.
	return choose(hot, newest/hotEvery*hotEvery+offset, oldest+scale(drawn, newest-oldest+1+lead))
}

// choose has no branch. The processor cannot predict a random one, which would cost a third of an event's time.
func choose(first bool, a, b int64) int64 {
	var mask int64
	if first {
		mask = -1
	}
	return a&mask | b&^mask
}
