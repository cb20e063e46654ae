package cluster_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/storage/cluster"
)

// A kind is a type of store. It can create a new location for a store, and open the store at a location.
type kind struct {
	place func(*testing.T) string
	open  func(ctx context.Context, place string) (cluster.Store, error)
}

var kinds = map[string]kind{
	"embedded": {(*testing.T).TempDir, func(_ context.Context, dir string) (cluster.Store, error) { return cluster.Open(dir) }},
}

type opener func(context.Context) (cluster.Store, error)

func TestContract(t *testing.T) {
	for kind, k := range kinds {
		for name, test := range map[string]func(*testing.T, opener){
			"commits are kept": testKept, "a failed commit changes nothing": testAtomic, "one has it at a time": testExclusive,
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				place := k.place(t)
				test(t, func(ctx context.Context) (cluster.Store, error) { return k.open(ctx, place) })
			})
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, open opener) map[string][]byte {
	t.Helper()
	s, err := open(t.Context())
	must(t, err)
	records, err := s.Load(t.Context())
	must(t, err)
	must(t, s.Close())
	return records
}

func testKept(t *testing.T, open opener) {
	s, err := open(t.Context())
	must(t, err)
	want := map[string][]byte{"a": []byte("2"), "empty": {}, "topologies/话题 1": make([]byte, 5<<20)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(want["topologies/话题 1"])
	must(t, s.Commit(t.Context(), map[string][]byte{"a": []byte("1"), "b": []byte("1")}))
	must(t, s.Commit(t.Context(), want))
	must(t, s.Commit(t.Context(), map[string][]byte{"b": nil, "never there": nil}))
	must(t, s.Close())
	if got := load(t, open); !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %.20q", got)
	}
}

func testAtomic(t *testing.T, open opener) {
	s, err := open(t.Context())
	must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if s.Commit(ended, map[string][]byte{"a": {1}}) == nil || s.Commit(t.Context(), map[string][]byte{"b": {1}, "": {1}, "c": {1}}) == nil {
		t.Error("a commit that cannot be made has passed")
	}
	must(t, s.Close())
	if got := load(t, open); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func testExclusive(t *testing.T, open opener) {
	s, err := open(t.Context())
	must(t, err)
	must(t, s.Held())
	briefly, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := open(briefly); err == nil {
		t.Error("it was opened twice")
	}
	must(t, s.Close())
}

// TestMain, in a child, commits one number to two records, and prints it, for ever.
func TestMain(m *testing.M) {
	place := os.Getenv("CLUSTER_TEST_PLACE")
	if place == "" {
		os.Exit(m.Run())
	}
	s, err := kinds[os.Args[1]].open(context.Background(), place)
	for n := 1; err == nil; n++ {
		value := fmt.Appendf(nil, "%0200d", n)
		if err = s.Commit(context.Background(), map[string][]byte{"a": value, "b": value}); err == nil {
			fmt.Println(n)
		}
	}
	panic(err)
}

func TestAcknowledgedCommitsSurviveAKill(t *testing.T) {
	for kind, k := range kinds {
		place := k.place(t)
		child := exec.Command(os.Args[0], kind)
		child.Env, child.Stderr = append(os.Environ(), "CLUSTER_TEST_PLACE="+place), os.Stderr
		testenv.DieWithTest(child)
		out, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		acknowledged := 0
		for lines := bufio.NewScanner(out); lines.Scan(); {
			acknowledged++
			if acknowledged == 20 {
				must(t, child.Process.Kill())
			}
		}
		_ = child.Wait()
		got := load(t, func(ctx context.Context) (cluster.Store, error) { return k.open(ctx, place) })
		if n, _ := strconv.Atoi(string(got["a"])); n < max(acknowledged, 20) || !bytes.Equal(got["a"], got["b"]) {
			t.Errorf("%s: after %d commits it has %q", kind, acknowledged, got)
		}
	}
}
