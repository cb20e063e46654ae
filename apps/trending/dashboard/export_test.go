package dashboard

import (
	"fmt"
	"testing"

	"github.com/gust-stream/gust/apps/trending"
)

// crowded has a topic and a story with too many authors to count exactly, and a small topic that is half copies.
func crowded() string {
	lines := background() + crowd(350, 5, "few", "{} saw #Small") + crowd(351, 5, "few", "{} again #Small")
	for i := range 20 {
		lines += voices(310+i, 30, fmt.Sprint("many", i, "-"), "ferry aground #Large")
	}
	return lines
}

func TestExportsMarkEstimates(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, crowded())
	for query, want := range map[string]string{
		"by=authors":          "[topic copies estimated][large  true][small  false]",
		"by=rising&search=sm": "[topic copies estimated][small 0.5 false]",
	} {
		var got string
		for _, row := range rowsOf(t, r.ok("GET", "api/trending.csv?"+query, "")) {
			got += fmt.Sprint(append(row[1:2], row[10:]...))
		}
		equal(t, query, got, want)
	}
	equal(t, "the story", rowsOf(t, r.ok("GET", "api/stories.csv?search=ferry", ""))[1][13], "true")
}
