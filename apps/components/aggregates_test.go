package components_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/coretest"
)

// A sale with a quantity of 0 stands for one whose quantity is null.
type sale struct {
	at             int // seconds
	shop           string
	user, quantity int
	price          float64
}

const (
	parseSales     = "json, fields: [at, shop, user, price, quantity], types: {at: unix}"
	saleAggregates = "aggregates: {n: count(), users: count_distinct(user), about: approx_count_distinct(user), takings: sum(price * quantity), " +
		"mid: median(price), high: p99.5(price), low: p0(price * quantity), rough: approx_p90(price)}"
)

// sales come in bursts, and up to a minute out of order. So sessions with large sets merge.
func sales(n int) (all []sale) {
	random := rand.New(rand.NewPCG(7, 0))
	for i := range n {
		all = append(all, sale{
			at: 1000 + i/10 + i/1000*100 - 6*random.IntN(10), shop: fmt.Sprint("s", random.IntN(2)),
			user: random.IntN(900), quantity: random.IntN(5), price: math.Round(math.Exp(random.NormFloat64()*2)*1e4) / 100,
		})
	}
	return all
}

func (s sale) String() string {
	quantity := "null"
	if s.quantity > 0 {
		quantity = strconv.Itoa(s.quantity)
	}
	user := strconv.Itoa(s.user) + []string{"", ".0"}[s.at%2] // Both spellings are one user.
	return fmt.Sprintf(`{"at": %d, "shop": %q, "user": %s, "price": %.2f, "quantity": %s}`+"\n", s.at, s.shop, user, s.price, quantity)
}

func textOf(all []sale) string {
	var text strings.Builder
	for _, s := range all {
		text.WriteString(s.String())
	}
	return text.String()
}

type summary struct {
	N, Users, About                int
	Takings, Mid, High, Low, Rough float64
}

func plainPercentile(numbers []float64, percent float64) float64 {
	if len(numbers) == 0 {
		return 0
	}
	numbers = slices.Sorted(slices.Values(numbers))
	rank := percent / 100 * float64(len(numbers)-1)
	low, high := numbers[int(rank)], numbers[int(math.Ceil(rank))]
	return low + (high-low)*(rank-math.Floor(rank))
}

func summarize(all []sale) summary {
	users, total := map[int]bool{}, new(big.Float).SetPrec(500)
	var prices, amounts []float64
	for _, s := range all {
		users[s.user], prices = true, append(prices, s.price)
		amount := s.price * float64(s.quantity)
		if s.quantity > 0 {
			total, amounts = total.Add(total, big.NewFloat(amount)), append(amounts, amount)
		}
	}
	takings, _ := total.Float64()
	return summary{
		len(all), len(users), len(users),
		takings, plainPercentile(prices, 50), plainPercentile(prices, 99.5), plainPercentile(amounts, 0), plainPercentile(prices, 90),
	}
}

func (s summary) agrees(want summary) bool {
	near := func(got, want, taskAnswer float64) bool { return math.Abs(got-want) <= taskAnswer*want }
	return s.N == want.N && s.Users == want.Users && s.Takings == want.Takings && s.Low == want.Low &&
		near(s.Mid, want.Mid, 1e-9) && near(s.High, want.High, 1e-9) &&
		near(float64(s.About), float64(want.About), 0.025) && near(s.Rough, want.Rough, 0.005)
}

func ofShop(all []sale, shop string) []sale {
	return slices.DeleteFunc(slices.Clone(all), func(s sale) bool { return s.shop != shop })
}

// slidingGroups cuts sales along an axis, on which each sale has a position.
func slidingGroups(all []sale, size, slide int, place func(i int) int) (groups [][]sale) {
	for end := slide; end < 5000; end += slide {
		var held []sale
		for i, s := range all {
			if end-size <= place(i) && place(i) < end {
				held = append(held, s)
			}
		}
		if held != nil {
			groups = append(groups, held)
		}
	}
	return groups
}

func byTime(size, slide int) func([]sale) [][]sale {
	return func(all []sale) [][]sale {
		return slidingGroups(all, size, slide, func(i int) int { return all[i].at })
	}
}

func sessionGroups(all []sale) (groups [][]sale) {
	all = slices.SortedFunc(slices.Values(all), func(a, b sale) int { return cmp.Compare(a.at, b.at) })
	for i, s := range all {
		if i == 0 || s.at-all[i-1].at >= 3 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], s)
	}
	return groups
}

func TestWindowsAgreeWithPlainComputations(t *testing.T) {
	all := sales(3000)
	for shape, groupsOf := range map[string]func([]sale) [][]sale{
		"time: at, size: 100s":             byTime(100, 100),
		"time: at, size: 480s, slide: 80s": byTime(480, 80),
		"time: at, gap: 3s":                sessionGroups,
		"count: 250, every: 100":           func(all []sale) [][]sale { return slidingGroups(all, 250, 100, func(i int) int { return i }) },
	} {
		topology := must(newRig(t, "").build(parseSales, "event-time, time: at, delay: 1m", "window, by: shop, parallelism: 2, "+saleAggregates+", "+shape))
		coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
			var rows []any
			for _, s := range all {
				rows = append(rows, file.Row{Text: s.String()})
			}
			h.Feed("in", rows...)
			h.Finish()
			got := map[string][]summary{}
			for _, row := range coretest.Emitted[struct {
				Shop    string
				Summary summary `gust:",inline"`
			}](h, "window", core.DefaultStream) {
				got[row.Shop] = append(got[row.Shop], row.Summary)
			}
			for _, shop := range []string{"s0", "s1"} {
				var want []summary
				for _, group := range groupsOf(ofShop(all, shop)) {
					want = append(want, summarize(group))
				}
				if !slices.EqualFunc(got[shop], want, summary.agrees) {
					t.Errorf("%s: got\n%v, want\n%v", shape, got[shop], want)
				}
				if nodes := coretest.State[map[string][]byte](h, "window", "sets", shop); len(nodes) > 0 {
					t.Errorf("%s: closed windows have left %d nodes", shape, len(nodes))
				}
			}
		})
	}
}

func TestATableAgreesWithPlainComputationsInAnyOrder(t *testing.T) {
	all := sales(2400)
	var lasts []string
	for range 2 {
		// The second run resumes, so it reads sets and sketches from their stored bytes.
		r, bolts := newRig(t, textOf(all[:1500])), []string{parseSales, "table, " + saleAggregates}
		r.run(bolts...)
		r.write("in", textOf(all))
		rows := r.run(bolts...)
		for i := len(all) - 1; i >= 0; i -= 109 {
			var got summary
			if err := json.Unmarshal([]byte(rows[i]), &got); err != nil || !got.agrees(summarize(all[:i+1])) {
				t.Fatalf("row %d is %s, want %+v", i, rows[i], summarize(all[:i+1]))
			}
		}
		lasts = append(lasts, rows[len(rows)-1])
		slices.SortFunc(all, func(a, b sale) int { return cmp.Compare(b.price, a.price) })
	}
	if lasts[0] != lasts[1] {
		t.Errorf("two orders gave %q", lasts)
	}
}

func TestSumsOfFloatsAreRoundedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	var input strings.Builder
	var want []string
	for key := range 150 {
		total := new(big.Float).SetPrec(2200)
		for i := range 12 {
			// Powers of two that lie far apart make ties, which the smallest one decides.
			number := math.Ldexp(float64(random.IntN(7)-3), []int{0, 1, 53, 54, -53, -106, 110}[random.IntN(7)])
			text := strconv.FormatFloat(number, 'e', -1, 64)
			if i > 0 && i%3 == 0 {
				text = []string{"9007199254740993", "-9223372036854775807", "36893488147419103233"}[random.IntN(3)]
				whole, _ := new(big.Int).SetString(text, 10)
				total.Add(total, new(big.Float).SetInt(whole))
			} else {
				total.Add(total, big.NewFloat(number))
			}
			fmt.Fprintf(&input, `{"key": %d, "n": %s}`+"\n", key, text)
		}
		rounded, _ := total.Float64()
		want = append(want, fmt.Sprintf(`{"key":%d,"s":%s}`, key, must(json.Marshal(rounded))))
	}
	r := newRig(t, input.String())
	r.same(r.run("json, fields: [key, n]", "window, by: key, count: 12, aggregates: {s: sum(n)}"), want...)
}

func lastOf(rows []string) []string { return rows[max(len(rows)-1, 0):] }

func TestWhichValuesAreDistinct(t *testing.T) {
	var input strings.Builder
	groups := [][]string{
		{"2", "2.0", "2e0"}, {`"2"`}, {"2.5"}, {"0", "-0.0"}, {"true"}, {`"true"`}, {`""`},
		{"9007199254740992", "9007199254740992.0"}, {"9007199254740993"}, {"18446744073709551616", "1.8446744073709551616e19"},
		{`[1, "a"]`, `[1.0, "a"]`}, {`["a", 1]`}, {`["ab", ""]`}, {`["a", "b"]`}, {"[null]"}, {`{"a": 1, "b": 2}`, `{"b": 2.0, "a": 1}`},
	}
	for _, value := range append(slices.Concat(groups...), "null") {
		fmt.Fprintf(&input, `{"v": %s}`+"\n", value)
	}
	r := newRig(t, input.String())
	r.same(lastOf(r.run("json, fields: v", "table, aggregates: {a: count_distinct(v), b: approx_count_distinct(v)}")),
		fmt.Sprintf(`{"a":%d,"b":%[1]d}`, len(groups)))
}

func TestPercentilesOfOddInput(t *testing.T) {
	r := newRig(t, `{"n": null}`+"\n"+`{"n": -1.7976e308}`+"\n"+`{"n": "3"}`+"\n"+`{"n": 1.7976e308}`+"\n"+`{"n": 0}`+"\n"+`{"n": -12345}`+"\n")
	r.same(r.run("json, fields: n", "table, aggregates: {m: median(n), a: approx_p100(n), r: approx_median(n), i: p100(1 / n)}", "map, fields: [m, a, r]"),
		`{"m":null,"a":null,"r":null}`,
		`{"m":-1.7976e+308,"a":-1.7976931348623157e+308,"r":-1.7976931348623157e+308}`,
		`{"m":0,"a":1.7976931348623157e+308,"r":0}`,
		`{"m":-12345,"a":1.7976931348623157e+308,"r":-12300}`)
	r.rejected(`"3" is not a number`, `p100(1 / n): "+Inf" is not a finite number`)
}

func TestExpressionsInAggregates(t *testing.T) {
	r := newRig(t, `{"user-agent": 5, "user": 100, "agent": 1, "s": "ab"}`+"\n"+`{"user-agent": 2, "user": 10}`+"\n"+`{"user": "x", "agent": 1}`+"\n")
	r.same(lastOf(r.run("json, fields: [user-agent, user, agent, s]",
		`table, aggregates: {field: sum(user-agent), minus: sum(user - agent), some: 'sum(user - (agent ?? 0))', letters: 'sum(len(upper(s)))', big: 'sum(user > 50 ? 1 : 0)'}`)),
		`{"field":7,"minus":99,"some":109,"letters":2,"big":1}`)
	r.rejected("sum(user - agent): invalid operation: string - int")
}

func TestFaultyAggregatesAreRefused(t *testing.T) {
	for options, want := range map[string]string{
		"aggregates: {a: sum(lime * 2)}":           `a: unknown field "lime": did you mean "line"?`,
		"aggregates: {a: count_distict(line)}":     `did you mean "count_distinct"?`,
		"aggregates: {a: count(distinct line)}":    "write count_distinct(line)",
		"aggregates: {a: 'percentile(line, 95)'}":  "write a percentile as p95(size)",
		"aggregates: {a: p999(line)}":              "from 0 to 100",
		"aggregates: {a: median()}":                `unknown field ""`,
		"aggregates: {a: count(line > 2)}":         "write 'sum(line > 2 ? 1 : 0)'",
		"aggregates: {a: sum(line) + 1}":           "want a function of a field or an expression",
		"aggregates: {a: sum(line) / count()}":     "want a function of a field or an expression",
		"aggregates: count, renamed: {line: text}": `the input still has the field "line"`,
		"aggregates: count, renamed: {old: txet}":  `unknown field "txet"`,
		"aggregates: count, max_values: 0":         "want 1 to 10000000",
		"aggregates: count, max_values: 10000001":  "want 1 to 10000000",
		"aggregates: count, drop: count()":         "count() is still in use",
	} {
		if _, err := newRig(t, "").build("table, " + options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", options, err, want)
		}
	}
}

func numbersUpTo(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, `{"at": %d, "n": %d}`+"\n", i, i)
	}
	return text.String()
}

const parseNumbers = "json, fields: [at, n], types: {at: unix}"

func TestAnExactAggregateIsNullPastItsLimit(t *testing.T) {
	const options = "max_values: 100, aggregates: {c: count(), d: count_distinct(n), m: median(n), a: approx_median(n)}"
	const within, past = `{"c":100,"d":100,"m":49.5,"a":49.5}`, `{"c":101,"d":null,"m":null,"a":50}`
	r := newRig(t, numbersUpTo(102))
	r.same(r.run(parseNumbers, "table, "+options)[99:], within, past, `{"c":102,"d":null,"m":null,"a":50.5}`)
	if !strings.Contains(r.log.String(), "raise max_values, or use approx_count_distinct") {
		t.Errorf("the log is %s", &r.log)
	}
	r = newRig(t, numbersUpTo(101))
	r.same(r.run(parseNumbers, "window, count: 150, every: 50, "+options)[1:4], within, past, `{"c":51,"d":51,"m":75,"a":75}`)

	// The last row joins two sessions that are each within the limit.
	const middle = `{"at": 50, "n": 50}` + "\n"
	r = newRig(t, strings.Replace(numbersUpTo(101), middle, "", 1)+middle)
	r.same(r.run(parseNumbers, "event-time, time: at, delay: 1h", "window, time: at, gap: 2s, "+options, "map, fields: [c, d, m, a]"), past)
}

func TestAnExpiredKeyLeavesNoSet(t *testing.T) {
	topology := must(newRig(t, "").build("table, ttl: 1m, aggregates: {d: count_distinct(text)}"))
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		feed := func(from, to int) (distinct, nodes int) {
			for i := from; i < to; i++ {
				h.Feed("in", file.Row{Text: strconv.Itoa(i)})
			}
			for _, row := range coretest.Emitted[struct{ D int }](h, "table", core.DefaultStream) {
				distinct = row.D
			}
			return distinct, len(coretest.State[map[string][]byte](h, "table", "sets", core.Values{}))
		}
		feed(0, 200)
		for i := range 8 { // One tuple in each TTL keeps the whole set.
			h.Advance(50 * time.Second)
			if distinct, nodes := feed(i*25, i*25+1); distinct != 200 || nodes == 0 {
				t.Fatalf("a live key has %d values in %d nodes", distinct, nodes)
			}
		}
		h.Advance(61 * time.Second)
		if distinct, nodes := feed(0, 1); distinct != 1 || nodes != 0 {
			t.Errorf("a key that has come back has %d values in %d nodes", distinct, nodes)
		}
		feed(0, 200)
		h.Advance(3 * time.Minute)
		if _, nodes := feed(0, 0); nodes != 0 {
			t.Errorf("an expired key has %d nodes", nodes)
		}
	})
}

func TestATableWithATTLResumesAfterEventTime(t *testing.T) {
	const input = "at,name,n\n100,a,1\n"
	r, bolts := newRig(t, input), []string{parseEvents, "event-time, time: at", "table, ttl: 1h, aggregates: {m: median(n)}"}
	r.run(bolts...)
	r.write("in", input+"101,a,2\n")
	r.same(r.run(bolts...), `{"m":1}`, `{"m":1.5}`)
}

func TestSetsOutgrowTheCache(t *testing.T) {
	const keys, each = 10, 3000
	r := newRig(t, numbersUpTo(keys*each))
	r.settings = map[string]any{"topology.state.cache.mb": 1}
	call := r.serve(parseNumbers, "map, set: {k: n % 10}", "table, by: k, aggregates: {d: count_distinct(n), m: median(n)}", "drpc-query, id: rows, of: table")
	var want []string
	for k := range keys {
		want = append(want, fmt.Sprintf(`{"k":%d,"d":%d,"m":%d}`, k, each, k+keys*(each-1)/2))
	}
	r.same([]string{call("rows", "")}, "["+strings.Join(want, ",")+"]")
}
