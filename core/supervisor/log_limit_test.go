package supervisor

import (
	"strings"
	"testing"
)

func TestALongLogTakesSeveralReads(t *testing.T) {
	l := logs{t.TempDir(), 1 << 30}
	ask := serveLogs(t, l)
	var place []LogPart
	read := func() string {
		place = ask("t", 0, place)
		return place[0].Text
	}
	appendLog(t, l, "t", 1, "old\n")
	read()
	written := strings.Repeat(strings.Repeat("x", 1023)+"\n", 4097)
	appendLog(t, l, "t", 1, written)
	if first, second := read(), read(); len(first) != 4<<20 || first+second != written {
		t.Errorf("the reads gave %d and %d of %d bytes", len(first), len(second), len(written))
	}
}
