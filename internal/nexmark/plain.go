package nexmark

import (
	"iter"
	"slices"
	"time"
)

// Queries lists the queries that Gust's example has.
var Queries = []Query{
	query("q0", "Pass through", passThrough),
	query("q1", "Currency conversion", convert),
	query("q2", "Selection", selection),
	query("q3", "Local item suggestion", suggestions),
	query("q4", "Average price for a category", averages),
	query("q5", "Hot items", hotItems),
	query("q7", "Highest bid", highest),
	query("q8", "New sellers", newSellers),
	query("q9", "Winning bids", winners),
	query("q11", "User sessions", sessions),
	query("q15", "Bidding statistics", reports),
	query("q18", "Last bid", latest),
	query("q19", "Top ten bids", topTens),
	query("q20", "Bids with their auction", expanded),
}

// Events are the first events of every partition. Each person's and each auction's events are in time order.
type Events struct {
	*Generator
	Each int64
}

func eventsOf[T any](e Events, kind Kind, generate func(int, int64) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for partition := range Partitions {
			for n := range e.Each {
				if KindOf(n) == kind && !yield(generate(partition, n)) {
					return
				}
			}
		}
	}
}

func (e Events) persons() iter.Seq[Person]   { return eventsOf(e, IsPerson, e.Person) }
func (e Events) auctions() iter.Seq[Auction] { return eventsOf(e, IsAuction, e.Auction) }
func (e Events) bids() iter.Seq[Bid]         { return eventsOf(e, IsBid, e.Bid) }

func (e Events) personsByID() map[int64]*Person {
	all := map[int64]*Person{}
	for p := range e.persons() {
		all[p.ID] = &p
	}
	return all
}

func (e Events) auctionsByID() map[int64]*Auction {
	all := map[int64]*Auction{}
	for a := range e.auctions() {
		all[a.ID] = &a
	}
	return all
}

const window, slide = 10 * time.Second, 2 * time.Second

func passThrough(e Events, yield func(Passed)) {
	for b := range e.bids() {
		yield(Passed{b.Auction, b.Bidder, b.Price, b.Time, b.Extra})
	}
}

func convert(e Events, yield func(Converted)) {
	for b := range e.bids() {
		yield(Converted{b.Auction, b.Bidder, 908 * b.Price, b.Time, b.Extra})
	}
}

func selection(e Events, yield func(Selected)) {
	for b := range e.bids() {
		if b.Auction%123 == 0 {
			yield(Selected{b.Auction, b.Price})
		}
	}
}

func suggestions(e Events, yield func(Suggestion)) {
	persons := e.personsByID()
	for a := range e.auctions() {
		if p := persons[a.Seller]; p != nil && a.Category == 10 && slices.Contains([]string{"OR", "ID", "CA"}, p.State) {
			yield(Suggestion{p.Name, p.City, p.State, a.ID})
		}
	}
}

func winners(e Events, yield func(Winner)) {
	auctions, best := e.auctionsByID(), map[int64]Bid{}
	for b := range e.bids() {
		a := auctions[b.Auction]
		if a != nil && !b.Time.Before(a.Time) && !b.Time.After(a.Expires) && b.Price > best[a.ID].Price {
			best[a.ID] = b
		}
	}
	for id, b := range best {
		yield(Winner{*auctions[id], b.Bidder, b.Price, b.Time, b.Extra, 1})
	}
}

func averages(e Events, yield func(Average)) {
	sums, counts := map[int64]int64{}, map[int64]int64{}
	winners(e, func(w Winner) {
		sums[w.Category] += w.Price
		counts[w.Category]++
	})
	for category, sum := range sums {
		yield(Average{category, sum / counts[category], 1})
	}
}

func hotItems(e Events, yield func(HotItem)) {
	bySlide := map[time.Time]map[int64]int64{}
	for b := range e.bids() {
		start := b.Time.Truncate(slide)
		if bySlide[start] == nil {
			bySlide[start] = map[int64]int64{}
		}
		bySlide[start][b.Auction]++
	}
	for start := timeOf(0).Truncate(slide).Add(slide - window); !start.After(timeOf(e.Each)); start = start.Add(slide) {
		counts, most := map[int64]int64{}, int64(0)
		for at := start; at.Before(start.Add(window)); at = at.Add(slide) {
			for auction, n := range bySlide[at] {
				counts[auction] += n
				most = max(most, counts[auction])
			}
		}
		for auction, n := range counts {
			if n == most {
				yield(HotItem{auction, n})
			}
		}
	}
}

func highest(e Events, yield func(Highest)) {
	best := map[time.Time]Bid{}
	for b := range e.bids() {
		start := b.Time.Truncate(window)
		if other := best[start]; b.Price > other.Price || b.Price == other.Price && b.Time.Before(other.Time) {
			best[start] = b
		}
	}
	for _, b := range best {
		yield(Highest{b.Auction, b.Bidder, b.Price, b.Time, b.Extra})
	}
}

func newSellers(e Events, yield func(NewSeller)) {
	persons := e.personsByID()
	for a := range e.auctions() {
		start := a.Time.Truncate(window)
		if p := persons[a.Seller]; p != nil && p.Time.Truncate(window).Equal(start) {
			yield(NewSeller{p.ID, p.Name, start})
			delete(persons, p.ID)
		}
	}
}

func sessions(e Events, yield func(Session)) {
	open := map[int64]Session{}
	for b := range e.bids() {
		s, found := open[b.Bidder]
		ended := found && !b.Time.Before(s.End)
		if ended {
			yield(s)
		}
		if ended || !found {
			s = Session{Bidder: b.Bidder, Start: b.Time}
		}
		open[b.Bidder] = Session{s.Bidder, s.Bids + 1, s.Start, b.Time.Add(window)}
	}
	for _, s := range open {
		yield(s)
	}
}

func reports(e Events, yield func(Report)) {
	type level struct {
		bids           int64
		bidders, items map[int64]bool
	}
	days := map[time.Time]*[4]level{} // The first level has all prices.
	for b := range e.bids() {
		day := b.Time.Truncate(24 * time.Hour)
		if days[day] == nil {
			days[day] = new([4]level)
			for i := range days[day] {
				days[day][i] = level{0, map[int64]bool{}, map[int64]bool{}}
			}
		}
		below, _ := slices.BinarySearch([]int64{10_000, 1_000_000}, b.Price+1)
		for _, l := range [...]*level{&days[day][0], &days[day][1+below]} {
			l.bids++
			l.bidders[b.Bidder] = true
			l.items[b.Auction] = true
		}
	}
	count := func(set map[int64]bool) int64 { return int64(len(set)) }
	for day, l := range days {
		yield(Report{
			day.Format(time.DateOnly), l[0].bids, l[1].bids, l[2].bids, l[3].bids,
			count(l[0].bidders), count(l[1].bidders), count(l[2].bidders), count(l[3].bidders),
			count(l[0].items), count(l[1].items), count(l[2].items), count(l[3].items), 1,
		})
	}
}

func latest(e Events, yield func(Latest)) {
	for partition := range Partitions {
		seen := map[[2]int64]bool{}
		for n := e.Each - 1; n >= 0; n-- {
			if KindOf(n) != IsBid {
				continue
			}
			b := e.Bid(partition, n)
			if key := [2]int64{b.Bidder, b.Auction}; !seen[key] {
				seen[key] = true
				yield(Latest{b, 1})
			}
		}
	}
}

func topTens(e Events, yield func(Ranked)) {
	type offer struct{ price, n int64 }
	for partition := range Partitions {
		offers := map[int64][]offer{}
		for n := range e.Each {
			if KindOf(n) == IsBid {
				b := e.Bid(partition, n)
				offers[b.Auction] = append(offers[b.Auction], offer{b.Price, n})
			}
		}
		for _, all := range offers {
			slices.SortStableFunc(all, func(a, b offer) int { return int(b.price - a.price) })
			for i, o := range all[:min(len(all), 10)] {
				yield(Ranked{e.Bid(partition, o.n), int64(i + 1), 1})
			}
		}
	}
}

func expanded(e Events, yield func(Expanded)) {
	auctions := e.auctionsByID()
	for b := range e.bids() {
		if a := auctions[b.Auction]; a != nil && a.Category == 10 {
			yield(Expanded{b, a.ItemName, a.Description, a.InitialBid, a.Reserve, a.Time, a.Expires, a.Seller, a.Category, a.Extra})
		}
	}
}
