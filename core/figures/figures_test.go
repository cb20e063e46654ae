package figures

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestQuantilesAgreeWithASort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		h, all := Histogram{}, make([]time.Duration, 100)
		for i := range all {
			all[i] = time.Duration(random.Int64N(1 << random.IntN(42)))
			bucket := BucketOf(all[i])
			h[bucket]++
			if all[i] >= Bound(bucket) || bucket > 0 && all[i] < Bound(bucket-1) {
				t.Fatalf("%d is not within bucket %d", all[i], bucket)
			}
		}
		slices.Sort(all)
		for share, want := range map[float64]time.Duration{0.5: all[49], 0.99: all[98], 1: all[99]} {
			if got := h.Quantile(share); max(got-want, want-got) > want/8 {
				t.Fatalf("the quantile %v is %v, want %v", share, got, want)
			}
		}
	}
}

func TestOnlyWhatIsNewIsRecent(t *testing.T) {
	at := time.Unix(1000, 0)
	task := func(id int, over time.Duration, n int64) Task {
		return Task{ID: id, Total: Totals{Over: over, Executed: n, Received: []int64{n}, Latency: Histogram{5: 7, 9: n}}}
	}
	now := Worker{At: at, Tasks: []Task{task(1, time.Minute, 30), task(2, 3*time.Second, 30), task(3, time.Minute, 30)}}
	now.Compare(Worker{At: at.Add(-10 * time.Second), Tasks: []Task{task(1, 50*time.Second, 10), task(2, time.Second, 10)}})
	for i, want := range []int64{20, 30, 30} { // the second has opened again since
		if r := now.Tasks[i].Recent; r.Executed != want || r.Received[0] != want || r.Latency[9] != want {
			t.Errorf("task %d: %+v", i+1, r)
		}
	}
}

func TestAdviceFitsTheGraph(t *testing.T) {
	busy := Totals{Over: 10 * time.Second, Busy: 9 * time.Second, Executed: 100}
	for want, tasks := range map[string][]Task{
		`rebalance t -e 'it'\''s=2'`: {{ID: 1, Component: "it's", Head: "it's", Fill: 1, Recent: busy}},
		"give it a shuffle grouping": {{ID: 1, Component: "lines", Spout: true}, {ID: 2, Component: "split", Head: "lines", Recent: busy}},
		"rebalance t -e parse=2":     {{ID: 1, Component: "parse", Head: "parse"}, {ID: 2, Component: "split", Head: "parse", Recent: busy}},
		"all grouping":               {{ID: 1, Component: "copy", Head: "copy", Fill: 1, Recent: busy, Inputs: []Input{{All: true}}}},
		"rebalance t -e join=2":      {{ID: 1, Component: "join", Head: "join", Fill: 1, Recent: busy.Plus(Totals{Received: []int64{1, 99}}), Inputs: []Input{{All: true}, {}}}},
		"global grouping":            {{ID: 1, Component: "sum", Head: "sum", Fill: 1, Recent: busy, Inputs: []Input{{Global: true}}}},
		"finished no batch":          {{ID: 1, Component: "a", Recent: Totals{Over: busy.Over, Busy: busy.Over}}},
	} {
		if got := Diagnose("t", []Worker{{Tasks: tasks}}); len(got) != 1 || !strings.Contains(got[0].Text, want) || (got[0].Tasks > 0) != strings.HasPrefix(want, "rebalance") {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
	if got := Diagnose("t", []Worker{{Tasks: []Task{{Component: "keeps-up", Head: "keeps-up", Recent: busy}}}}); got != nil {
		t.Errorf("got %+v", got)
	}
}
