package file

import (
	"strings"
	"testing"
)

func TestAHeaderIsLookedForInTheFirstHundredLines(t *testing.T) {
	for titles, wantFound := range map[int]bool{95: true, 100: false} {
		path := putTemp(t, "t.csv", strings.Repeat("A title\n", titles)+"name,text\n"+strings.Repeat("ann,hello\n", 10))
		rows := must(readAll(t, Config{Paths: []string{path}, Columns: []string{"text"}}, nil))
		if layout := rows[len(rows)-1].Layout; (layout == ",name,text") != wantFound {
			t.Errorf("below %d titles, the layout is %q", titles, layout)
		}
	}
}
