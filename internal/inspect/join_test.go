package inspect_test

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/internal/inspect"
)

type timed struct {
	Key       any
	Partition int
	At        time.Time
}

// A feed is one input of a join. It has a tuple each second, in two partitions in turn.
type feed struct {
	sends     func(n int) bool // nil for always
	endsAt    int
	textKeys  bool
	noTime    bool // nothing assigns its event time
	skipsIdle bool
}

func (f feed) add(top *core.Topology, id string) join.Input[timed] {
	spout := core.SpoutSpec{Streams: []core.Stream{core.StreamOf[timed](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, n, due := core.Output[timed](t, core.DefaultStream), 0, time.Now()
		return core.Spout{Next: func() error {
			if time.Now().Before(due) {
				return core.ErrIdle
			}
			n, due = n+1, due.Add(time.Second)
			time.AfterFunc(time.Second, t.Wake)
			next := timed{n, n % 2, time.Now()}
			if f.textKeys {
				next.Key = strconv.Itoa(n)
			}
			if n == f.endsAt {
				return io.EOF
			}
			if f.sends == nil || f.sends(n) {
				out.Emit(next)
			}
			return nil
		}}, nil
	}}
	at := func(t timed) time.Time { return t.At }
	if f.noTime {
		top.Spout(id, spout)
	} else {
		top.Spout("all-"+id, spout)
		top.Bolt(id, window.Assign(window.EventTime[timed]{Time: at})).From("all-"+id, core.Fields("partition")).Parallelism(3)
	}
	return join.Input[timed]{From: id, Time: at, SkipIdle: f.skipsIdle}
}

func TestTheDiagnosisSaysWhatAJoinWaitsFor(t *testing.T) {
	until := func(end int) func(int) bool { return func(n int) bool { return n < end } }
	const payments = `waiting-for-input join: join waits for its input "payments"`
	for name, c := range map[string]struct {
		orders, payments feed
		want             []string // for each finding, its start and some later words
	}{
		"healthy":                  {},
		"both are quiet":           {feed{sends: until(80)}, feed{sends: until(75)}, nil},
		"an input has ended":       {feed{}, feed{endsAt: 20}, nil},
		"a stalled one is skipped": {feed{}, feed{sends: until(20), skipsIdle: true}, nil},
		"payments stall":           {feed{}, feed{sends: until(20)}, []string{payments + ` … 2m42s behind that of "orders"`}},
		"orders stall":             {feed{sends: until(20)}, feed{}, []string{`waiting-for-input join: join waits for its input "orders"`}},
		"a stall, and then quiet":  {feed{sends: until(120)}, feed{sends: until(20)}, []string{payments}},
		"payments never start":     {feed{}, feed{sends: until(0)}, []string{payments + " … no watermark yet"}},
		"no event time":            {feed{noTime: true}, feed{noTime: true}, []string{"waiting-for-input join … nothing assigns its event time"}},
		"a partition stalls": {feed{}, feed{sends: func(n int) bool { return n < 20 || n%2 == 0 }},
			[]string{payments, "stalled-partition payments … A join waits for it"}},
		"keys of two types": {feed{}, feed{textKeys: true}, []string{`key-types join … from "orders" have the type number, and those from "payments" have text`}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				top := core.NewTopology("joined")
				spec := join.Spec[timed, timed]{Left: c.orders.add(top, "orders"), Right: c.payments.add(top, "payments")}
				top.Bolt("join", join.Interval(spec, 0, time.Minute, func(_, _ *timed, _ *core.Out[int]) {})).
					From("orders", core.Fields("key")).From("payments", core.Fields("key")).Parallelism(2)
				_, local := start(t, top, "")
				time.Sleep(3*time.Minute + time.Second/2)
				got := figures.Diagnose("joined", must(inspect.Metrics(t.Context(), []inspect.Worker{local})))
				if len(got) != len(c.want) {
					t.Fatalf("got %+v", got)
				}
				for i, f := range got {
					head, words, _ := strings.Cut(c.want[i], " … ")
					if text := fmt.Sprint(f.Kind, " ", f.Component, ": ", f.Text); !strings.HasPrefix(text, head) || !strings.Contains(text, words) {
						t.Errorf("got %s", text)
					}
				}
			})
		})
	}
}

func TestAStalledInputIsOneFindingForAllJoins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := core.NewTopology("joined")
		orders, payments := feed{}.add(top, "orders"), feed{sends: func(n int) bool { return n < 20 }}.add(top, "payments")
		addJoin := func(id string, right join.Input[timed]) {
			pass := func(left, _ *timed, out *core.Out[timed]) { out.Emit(*left) }
			top.Bolt(id, join.Interval(join.Spec[timed, timed]{Left: orders, Right: right}, 0, time.Minute, pass)).
				From("orders", core.Fields("key")).From(right.From, core.Fields("key"))
		}
		addJoin("first", payments)
		addJoin("second", payments)
		addJoin("third", join.Input[timed]{From: "first", Time: payments.Time})
		_, local := start(t, top, "")
		time.Sleep(3*time.Minute + time.Second/2)
		got := figures.Diagnose("joined", must(inspect.Metrics(t.Context(), []inspect.Worker{local})))
		if len(got) != 1 || !strings.Contains(got[0].Text, `first waits for its input "payments"`) || !strings.Contains(got[0].Text, "So does second.") {
			t.Errorf("got %+v", got)
		}
	})
}
