package components_test

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/components"
	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A visit is a request for a page. An empty page stands for null.
type visit struct {
	at         int // seconds
	name, page string
}

// inTimeOrder returns each name's visits by time, and by arrival where times are equal.
func inTimeOrder(visits []visit) map[string][]visit {
	sorted := slices.Clone(visits)
	slices.SortStableFunc(sorted, func(a, b visit) int { return cmp.Compare(a.at, b.at) })
	byName := map[string][]visit{}
	for _, v := range sorted {
		byName[v.name] = append(byName[v.name], v)
	}
	return byName
}

// firstAndLast returns the row of a window that holds these visits, which are in order.
func firstAndLast(start int, visits []visit) string {
	var first, last string
	for _, v := range visits {
		first, last = cmp.Or(first, v.page), cmp.Or(v.page, last)
	}
	return strings.Join([]string{visits[0].name, stamp(start), first, last}, " ")
}

func plainSessions(visits []visit, gap int) (rows []string) {
	for _, own := range inTimeOrder(visits) {
		from := 0
		for i := range own {
			if i+1 == len(own) || own[i+1].at-own[i].at >= gap {
				rows = append(rows, firstAndLast(own[from].at, own[from:i+1]))
				from = i + 1
			}
		}
	}
	return rows
}

func plainSliding(visits []visit, size, slide int) (rows []string) {
	for _, own := range inTimeOrder(visits) {
		windows := map[int][]visit{}
		for _, v := range own {
			for start := v.at - v.at%slide; start+size > v.at; start -= slide {
				windows[start] = append(windows[start], v)
			}
		}
		for start, held := range windows {
			rows = append(rows, firstAndLast(start, held))
		}
	}
	return rows
}

// checkFirstAndLast compares windows of one shape with the rows of a plain computation.
func checkFirstAndLast(t *testing.T, visits []visit, shape string, want []string) {
	t.Helper()
	var input strings.Builder
	for _, v := range visits {
		fmt.Fprintf(&input, "%d %s %s\n", v.at, v.name, v.page)
	}
	r := newRig(t, input.String())
	topology := must(r.build(`regex, pattern: '(?P<at>\d+) (?P<name>\S+) (?P<page>.+)?', types: {at: unix}`,
		"event-time, time: at, delay: 2m",
		"window, by: name, parallelism: 2, time: at, aggregates: {f: first(page), l: last(page)}, "+shape,
		`map, fields: row, set: {row: 'join([name, window_start.Format("2006-01-02T15:04:05Z"), f ?? "", l ?? ""], " ")'}`,
		toFile+", format: lines, parallelism: 1"))
	if err := worker.Run(t.Context(), topology, r.options()); err != nil {
		t.Fatal(err)
	}
	got := slices.Sorted(slices.Values(r.lines("out")))
	wrong := slices.DeleteFunc(slices.Clone(want), func(row string) bool {
		_, found := slices.BinarySearch(got, strings.TrimSpace(row))
		return found
	})
	if len(got) != len(want) || len(wrong) > 0 {
		t.Errorf("%s: got %d rows for %d, and lack %d, such as %q", shape, len(got), len(want), len(wrong), wrong[:min(3, len(wrong))])
	}
}

func TestFirstAndLastGoByEventTime(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		var visits []visit
		for i := range 1500 {
			// The disorder exceeds the gap, so sessions merge. Many times are equal.
			v := visit{at: 1000 + i/2 - random.IntN(60), name: fmt.Sprint("n", random.IntN(6))}
			if random.IntN(5) > 0 {
				v.page = fmt.Sprint("p", random.Int())
			}
			visits = append(visits, v)
		}
		checkFirstAndLast(t, visits, "gap: 6s", plainSessions(visits, 6))
		checkFirstAndLast(t, visits, "size: 20s", plainSliding(visits, 20, 20))
		checkFirstAndLast(t, visits, "size: 50s, slide: 20s", plainSliding(visits, 50, 20))
	}
}

func TestLandingPagesOfARealAccessLog(t *testing.T) {
	log := must(os.Open(testenv.Data(t, "access-combined-2015.log.gz")))
	defer func() { _ = log.Close() }()
	var visits []visit
	for lines := bufio.NewScanner(must(gzip.NewReader(log))); lines.Scan(); {
		words := strings.Fields(lines.Text())
		at := must(time.Parse("[02/Jan/2006:15:04:05-0700]", words[3]+words[4]))
		visits = append(visits, visit{at: int(at.Unix()), name: words[0], page: words[6]})
	}
	sessions := plainSessions(visits, 1800)
	if len(sessions) != 3052 {
		t.Fatalf("the log has %d sessions, want 3052", len(sessions))
	}
	checkFirstAndLast(t, visits, "gap: 30m", sessions)
}

func TestAggregatesStoredWithoutTimesResume(t *testing.T) {
	r := &rig{T: t, dir: t.TempDir()}
	if err := os.CopyFS(r.dir, os.DirFS("testdata/open-windows")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(r.dir)
	// The stored rows are a prefix of the input, and counts show that none is read twice.
	r.write("in", string(must(os.ReadFile("in")))+"15,grows,g15\n14,grows,g14\n18,bridged,b18\n30,bridged,b30\n12,new,n12\n10,new,n10\n")
	classes := registry.New()
	components.Register(classes)
	file := must(flux.Load("t.yaml", classes, flux.Options{Vars: map[string]string{"follow": "false"}}))
	options := r.options()
	options.DataDir = r.dir
	if err := worker.Run(t.Context(), must(classes.Build(file.Topology, file.Resources)), options); err != nil {
		t.Fatal(err)
	}
	want := []string{"name,n,f,l"}
	for range 3 { // Each name has one session and two sliding windows.
		want = append(want, "quiet,2,q10,q12", "grows,4,g10,g15", "bridged,4,b10,b30", "new,2,n10,n12")
	}
	r.same(slices.Sorted(slices.Values(r.lines("out"))), slices.Sorted(slices.Values(want))...)
}
