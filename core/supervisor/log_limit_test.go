package supervisor

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
)

func TestALongLogTakesSeveralReads(t *testing.T) {
	l := logs{t.TempDir(), 1 << 30}
	server := httptest.NewServer(l.handler())
	defer server.Close()
	var place []LogPart
	read := func() string {
		parts, err := ReadLogs(t.Context(), web.NewClient(security.Policy{}), server.Listener.Addr().String(), "t", 0, place)
		if err != nil {
			t.Fatal(err)
		}
		place = parts
		return parts[0].Text
	}
	appendLog(t, l, "t", 1, "old\n")
	read()
	written := strings.Repeat(strings.Repeat("x", 1023)+"\n", 4097)
	appendLog(t, l, "t", 1, written)
	if first, second := read(), read(); len(first) != 4<<20 || first+second != written {
		t.Errorf("the reads gave %d and %d of %d bytes", len(first), len(second), len(written))
	}
}
