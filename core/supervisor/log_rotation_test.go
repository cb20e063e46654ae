package supervisor

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
)

// serveLogs returns a function that asks a server of l for a topology's logs.
func serveLogs(t *testing.T, l logs) func(topology string, lines int, after []LogPart) []LogPart {
	server := httptest.NewServer(l.handler())
	t.Cleanup(server.Close)
	client := web.NewClient(security.Policy{})
	return func(topology string, lines int, after []LogPart) []LogPart {
		t.Helper()
		parts, err := ReadLogs(t.Context(), client, server.Listener.Addr().String(), topology, lines, after)
		if err != nil {
			t.Fatal(err)
		}
		return parts
	}
}

func TestALogIsReadInTheMiddleOfARotation(t *testing.T) {
	l := logs{t.TempDir(), 1 << 20}
	read := serveLogs(t, l)
	expect := func(parts []LogPart, want string) []LogPart {
		t.Helper()
		if len(parts) != 1 || parts[0].Text != want {
			t.Fatalf("got %+v, want %q", parts, want)
		}
		return parts
	}
	appendLog(t, l, "t", 1, "one\n")
	early := expect(read("t", 10, nil), "one\n")

	appendLog(t, l, "t", 1, "two\n")
	log := l.of("t", 1)
	if err := os.Rename(log.Path, log.Previous()); err != nil {
		t.Fatal(err)
	}
	early = expect(read("t", 10, early), "two\n")
	early = expect(read("t", 10, early), "")
	late := expect(read("t", 10, nil), "one\ntwo\n")

	appendLog(t, l, "t", 1, "three\n")
	expect(read("t", 10, early), "three\n")
	expect(read("t", 10, late), "three\n")
	expect(read("t", 10, nil), "one\ntwo\nthree\n")
}

func TestALogIsReadWhileItRotates(t *testing.T) {
	l := logs{t.TempDir(), 2} // every line begins a new file
	read := serveLogs(t, l)
	appendLog(t, l, "t", 1, "line 0\n")
	place := read("t", 0, nil)
	for i := 1; i <= 200; i++ {
		line := fmt.Sprintln("line", i)
		written := make(chan error, 1)
		go func() {
			file, err := l.of("t", 1).Open()
			if err == nil {
				_, err = file.WriteString(line)
				_ = file.Close()
			}
			written <- err
		}()

		var followed strings.Builder
		for done := false; !done; {
			done = len(written) > 0
			place = read("t", 0, place)
			if len(place) != 1 {
				t.Fatalf("at line %d the parts are %+v", i, place)
			}
			followed.WriteString(place[0].Text)
		}
		if err := <-written; err != nil || followed.String() != line {
			t.Fatalf("followed %q, want %q: %v", &followed, line, err)
		}
	}
}
