package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/nexmark"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestTheProgramPrintsAQuerysRows(t *testing.T) {
	program := testenv.Build(t, "examples/nexmark")
	query, _ := nexmark.Find("q5")
	var want []string
	query.Plain(nexmark.Events{Generator: nexmark.NewGenerator(), Each: 10_000}, func(row nexmark.Row) {
		item := row.(*nexmark.HotItem)
		want = append(want, fmt.Sprintf(`{"auction":%d,"bids":%d}`+"\n", item.Auction, item.Bids))
	})
	slices.Sort(want)
	out, err := exec.Command(program, "Q5", "--events", "20000").Output()
	if err != nil || len(want) == 0 || !slices.Equal(slices.Sorted(strings.Lines(string(out))), want) {
		t.Fatalf("got %v and\n%s\nwant %q", err, out, want)
	}
	for args, cause := range map[string]string{"q6": `no query "q6"`, "q5 --events 3": "give a multiple of 2", "q5 --events=-2": "from 0 to"} {
		out, err := exec.Command(program, strings.Fields(args)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), cause) {
			t.Errorf("%s: got %v and %q", args, err, out)
		}
	}
}
