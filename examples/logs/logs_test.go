package logs_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type bucket struct {
	Start  time.Time `json:"window_start"`
	Status int
}

type statusRow struct {
	bucket
	Requests, Bytes int
}

type urlRow struct {
	Rank     int
	URL      string
	Requests int
}

// count reads a log by cutting its lines at quotes, where the topology has a pattern.
func count(log string) (statuses []statusRow, top []urlRow, cut []int) {
	buckets, urls := map[bucket]statusRow{}, map[string]int{}
	for i, line := range strings.Split(strings.TrimSpace(log), "\n") {
		parts := strings.Split(strings.ReplaceAll(line, `\"`, ""), `"`)
		if len(parts) != 7 {
			cut = append(cut, i+1)
			continue
		}
		at := must(time.Parse("[02/Jan/2006:15:04:05 -0700] ", parts[0][strings.Index(parts[0], "["):]))
		numbers := strings.Fields(parts[2])
		b := bucket{at.UTC().Truncate(time.Hour), must(strconv.Atoi(numbers[0]))}
		size, _ := strconv.Atoi(numbers[1])
		buckets[b] = statusRow{b, buckets[b].Requests + 1, buckets[b].Bytes + size}
		if request := strings.Fields(parts[1]); len(request) > 1 {
			urls[request[1]]++
		}
	}
	statuses = slices.SortedFunc(maps.Values(buckets), func(a, b statusRow) int { return 1000*a.Start.Compare(b.Start) + a.Status - b.Status })
	ranked := slices.Sorted(maps.Keys(urls))
	slices.SortStableFunc(ranked, func(a, b string) int { return urls[b] - urls[a] })
	for i, url := range ranked[:min(10, len(ranked))] {
		top = append(top, urlRow{i + 1, url, urls[url]})
	}
	return statuses, top, cut
}

func expect[T any](t *testing.T, caller drpc.Caller, function, args string, want []T) {
	t.Helper()
	var got []T
	if err := json.Unmarshal([]byte(must(caller.Call(t.Context(), function, args)).Result), &got); err != nil {
		t.Fatal(err)
	}
	if len(want) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("%s %s gave\n%v, want\n%v", function, args, got, want)
	}
}

func check(t *testing.T, vars map[string]string, log string, cutLine int) {
	registry, dir := launch.Registry(), t.TempDir()
	file := must(flux.Load("logs.yaml", registry, flux.Options{Vars: vars}))
	topology, server := must(registry.Build(file.Topology, file.Resources)), must(drpc.NewServer(drpc.ServerConfig{}))
	server.Embed(topology)
	w := must(worker.Start(t.Context(), topology, worker.Options{DataDir: dir}))
	defer func() { _ = w.Close() }()
	ended := make(chan error, 1)
	go func() { ended <- w.Wait() }()
	select {
	case <-w.Processed():
	case err := <-ended:
		t.Fatal(err)
	}

	statuses, top, cut := count(log)
	expect(t, server, "top-urls", "", top)
	expect(t, server, "statuses", "", statuses)
	expect(t, server, "statuses", string(must(json.Marshal(map[string]any{"window_start": statuses[0].Start, "status": statuses[0].Status}))), statuses[:1])
	expect(t, server, "statuses", `{"status": 404}`, slices.DeleteFunc(statuses, func(r statusRow) bool { return r.Status != 404 }))

	var dead []int
	for _, name := range must(filepath.Glob(filepath.Join(dir, "store", "dead-letters", "*.jsonl"))) {
		for line := range strings.Lines(string(must(os.ReadFile(name)))) {
			var letter struct{ Values struct{ Line int } }
			if err := json.Unmarshal([]byte(line), &letter); err != nil {
				t.Fatal(err)
			}
			dead = append(dead, letter.Values.Line)
		}
	}
	if want := []int{cutLine}; !slices.Equal(cut, want) || !slices.Equal(dead, want) {
		t.Errorf("the lines %v are cut and %v are dead letters, want %v", cut, dead, want)
	}
}

func TestSample(t *testing.T) { check(t, nil, string(must(os.ReadFile("sample.log"))), 7) }

func TestRealLog(t *testing.T) {
	path := testenv.Data(t, "access-combined-2015.log.gz")
	log := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(string(must(os.ReadFile(path))))))))
	check(t, map[string]string{"log": path}, string(log), 8899)
}
