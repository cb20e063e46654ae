package live

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/livetest"
)

func TestMain(m *testing.M) {
	// Parallel tests cannot set a variable themselves. They mostly wait, so all may run at once.
	if err := errors.Join(os.Setenv(TokenVariable, livetest.Token), flag.Set("test.parallel", "32")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A rig runs a spout in the real engine, into a bolt whose state is the list of
// its rows. That bolt removes no repeat.
type rig struct {
	t       *testing.T
	address Address
	once    bool
	dataDir string
	worker  *worker.Worker
	fail    atomic.Bool // the next row rolls the run back

	mutex sync.Mutex
	rows  []string
	log   bytes.Buffer
}

func newRig(t *testing.T, source string) *rig {
	t.Helper()
	a, err := Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return &rig{t: t, address: a, dataDir: t.TempDir()}
}

func (r *rig) Write(p []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.log.String()
}

func (r *rig) openList(t *core.Task) (core.Bolt, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.rows = nil
	if saved := t.Restored()["rows"]; saved != nil {
		if err := json.Unmarshal(saved, &r.rows); err != nil {
			return core.Bolt{}, err
		}
	}
	add := core.Each(t, func(row file.Row) error {
		if r.fail.Swap(false) {
			return errors.New("a failure that the test asked for")
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.rows = append(r.rows, row.Text+row.Fault)
		return nil
	})
	return core.Bolt{Execute: add, Save: func(uint64) (map[string][]byte, error) {
		saved, err := json.Marshal(r.got())
		return map[string][]byte{"rows": saved}, err
	}}, nil
}

func (r *rig) start() *rig {
	r.t.Helper()
	topology := core.NewTopology("live").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, 100)
	topology.Spout(r.address.ID(), Spout(r.address, r.once)).Parallelism(2)
	topology.Bolt("list", core.BoltSpec{Open: r.openList}).From(r.address.ID(), core.Shuffle())
	w, err := worker.Start(context.Background(), topology, worker.Options{DataDir: r.dataDir, Logger: slog.New(slog.NewTextHandler(r, nil))})
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = w.Close() })
	r.worker = w
	return r
}

func (r *rig) stop() {
	r.t.Helper()
	if err := r.worker.Close(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) got() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.rows)
}

func (r *rig) feed() api.Feed {
	r.t.Helper()
	feed, err := Ask(r.t.Context(), r.worker, r.address)
	if err != nil {
		r.t.Fatal(err)
	}
	return feed
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("still waiting for %s, with %d rows and the log:\n%s", what, len(r.got()), r.logged())
		}
	}
}

func (r *rig) awaitStream(s *livetest.Server) {
	r.t.Helper()
	r.await("a connection", func() bool { return s.Streams() == 1 && r.feed().Connected })
}

func (r *rig) awaitGap(cause string) (gap api.Gap) {
	r.t.Helper()
	r.await("a gap with "+cause, func() bool {
		gaps := r.feed().Gaps
		i := slices.IndexFunc(gaps, func(g api.Gap) bool { return strings.Contains(g.Cause, cause) })
		if i >= 0 {
			gap = gaps[i]
		}
		return i >= 0
	})
	return gap
}

// awaitRows checks the rows, once there are enough.
func (r *rig) awaitRows(want ...string) {
	r.t.Helper()
	r.await("the rows", func() bool { return len(r.got()) >= len(want) })
	if got := r.got(); !slices.Equal(got, want) {
		r.t.Fatalf("got %d rows, want %d:\n%.300q\n%.300q", len(got), len(want), got[:min(len(got), 9)], want[:min(len(want), 9)])
	}
}

// awaitPosts checks that each post has exactly one row, in any order.
func (r *rig) awaitPosts(posts []livetest.Post) {
	r.t.Helper()
	var got, want []string
	for _, p := range posts {
		want = append(want, p.ID)
	}
	r.await("the posts", func() bool { return len(r.got()) >= len(want) })
	for _, row := range r.got() {
		parts := gjson.GetMany(row, "commit.rkey", "payload.@fromstr.id", "id")
		got = append(got, parts[0].Str+parts[1].Str+parts[2].Str)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		r.t.Fatalf("got %d rows of %d posts, want each of %d once:\n%s", len(got), len(slices.Compact(got)), len(want), r.logged())
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func expectError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}
