package nexmark

import "time"

// A Row is one result of a query.
//
// Some queries replace their earlier results. Their rows have a Change, which is 1 for a row
// that is added and -1 for one that is withdrawn. The result is the rows that remain.
type Row interface {
	// hash covers the row's numbers and times, and the lengths of its texts. It leaves out
	// the columns that depend on how a tie is broken, since SQL does not define that.
	hash() (hash uint64, change int64)
}

// A Converted row is a bid with its price in thousandths of a euro. Query 1 gives it.
type Converted struct {
	Auction, Bidder, Price int64
	Time                   time.Time
	Extra                  string
}

// A Passed row is a bid without its channel. Query 0 gives it.
type Passed Converted

// A Selected row is a bid on one of a few auctions. Query 2 gives it.
type Selected struct{ Auction, Price int64 }

// A Suggestion is an auction with its seller. Query 3 gives it.
type Suggestion struct {
	Name, City, State string
	Auction           int64
}

// An Average is the mean of a category's winning prices, rounded down. Query 4 gives it.
type Average struct{ Category, Price, Change int64 }

// A HotItem is an auction with the most bids of a window. Query 5 gives it.
type HotItem struct{ Auction, Bids int64 }

// A Highest row is the highest bid of its window. Query 7 gives it.
type Highest Converted

// A NewSeller has joined and opened an auction in the same window. Query 8 gives it.
type NewSeller struct {
	ID    int64
	Name  string
	Start time.Time
}

// A Winner is an auction with its highest valid bid so far. Query 9 gives it.
type Winner struct {
	Auction       `gust:",inline"`
	Bidder, Price int64
	BidTime       time.Time
	BidExtra      string
	Change        int64
}

// A Session is a run of one person's bids. Query 11 gives it.
type Session struct {
	Bidder, Bids int64
	Start, End   time.Time
}

// A Report counts a day's bids, and its distinct bidders and auctions. Query 15 gives it.
type Report struct {
	Day                                             string
	Bids, LowBids, MiddleBids, HighBids             int64
	Bidders, LowBidders, MiddleBidders, HighBidders int64
	Items, LowItems, MiddleItems, HighItems         int64
	Change                                          int64
}

// A Latest row is a person's last bid on an auction. Query 18 gives it.
type Latest struct {
	Bid    `gust:",inline"`
	Change int64
}

// A Ranked row is one of an auction's ten highest bids. The highest has rank 1. Query 19 gives it.
type Ranked struct {
	Bid          `gust:",inline"`
	Rank, Change int64
}

// An Expanded row is a bid with its auction. Query 20 gives it.
type Expanded struct {
	Bid                   `gust:",inline"`
	ItemName, Description string
	InitialBid, Reserve   int64
	Opened, Expires       time.Time
	Seller, Category      int64
	AuctionExtra          string
}

// hashOf is simple enough to repeat in Java, and cheap beside the queries.
func hashOf(columns ...int64) (hash uint64) {
	for _, c := range columns {
		hash = hash*0x9e3779b97f4a7c15 + uint64(c)
	}
	return mix(hash)
}

func size(text string) int64 { return int64(len(text)) }

func (r *Converted) hash() (uint64, int64) {
	return hashOf(r.Auction, r.Bidder, r.Price, r.Time.UnixMilli(), size(r.Extra)), 1
}

func (r *Passed) hash() (uint64, int64)   { return (*Converted)(r).hash() }
func (r *Highest) hash() (uint64, int64)  { return (*Converted)(r).hash() }
func (r *Selected) hash() (uint64, int64) { return hashOf(r.Auction, r.Price), 1 }
func (r *Average) hash() (uint64, int64)  { return hashOf(r.Category, r.Price), r.Change }
func (r *HotItem) hash() (uint64, int64)  { return hashOf(r.Auction, r.Bids), 1 }
func (r *Ranked) hash() (uint64, int64)   { return hashOf(r.Auction, r.Price, r.Rank), r.Change }

func (r *Suggestion) hash() (uint64, int64) {
	return hashOf(size(r.Name), size(r.City), size(r.State), r.Auction), 1
}

func (r *NewSeller) hash() (uint64, int64) {
	return hashOf(r.ID, size(r.Name), r.Start.UnixMilli()), 1
}

func (r *Winner) hash() (uint64, int64) {
	return hashOf(r.ID, size(r.ItemName), size(r.Description), r.InitialBid, r.Reserve, r.Time.UnixMilli(), r.Expires.UnixMilli(),
		r.Seller, r.Category, size(r.Extra), r.Price, r.BidTime.UnixMilli()), r.Change
}

func (r *Session) hash() (uint64, int64) {
	return hashOf(r.Bidder, r.Bids, r.Start.UnixMilli(), r.End.UnixMilli()), 1
}

func (r *Report) hash() (uint64, int64) {
	return hashOf(size(r.Day), r.Bids, r.LowBids, r.MiddleBids, r.HighBids, r.Bidders, r.LowBidders, r.MiddleBidders, r.HighBidders,
		r.Items, r.LowItems, r.MiddleItems, r.HighItems), r.Change
}

func (r *Latest) hash() (uint64, int64) {
	return hashOf(r.Auction, r.Bidder, r.Time.UnixMilli()), r.Change
}

func (r *Expanded) hash() (uint64, int64) {
	return hashOf(r.Auction, r.Bidder, r.Price, size(r.Channel), size(r.URL), r.Time.UnixMilli(), size(r.Extra),
		size(r.ItemName), size(r.Description), r.InitialBid, r.Reserve, r.Opened.UnixMilli(), r.Expires.UnixMilli(),
		r.Seller, r.Category, size(r.AuctionExtra)), 1
}
