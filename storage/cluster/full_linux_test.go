//go:build integration

package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/disktest"
	"github.com/gust-stream/gust/storage/cluster"
)

// The disk fills from another goroutine, so it also meets commits that have passed their check.
func TestCommitsSurviveAFullDisk(t *testing.T) {
	if !disktest.Enter(t) {
		return
	}
	disk := disktest.Mount(t, t.TempDir(), 64)
	s, err := cluster.Open(disk.Dir)
	must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	want := map[string][]byte{}
	for round := range 20 {
		filled := make(chan func())
		go func() { filled <- disk.Fill() }()
		// A round writes too little to make Badger reopen, which needs more than a reservation.
		for commits := 0; err == nil && commits < 100; commits++ {
			name, value := fmt.Sprint(random.IntN(5)), bytes.Repeat([]byte{byte(random.Int())}, random.IntN(200_000))
			if err = s.Commit(t.Context(), map[string][]byte{name: value}); err == nil {
				want[name] = value
			}
		}
		free := <-filled
		if err := s.Commit(t.Context(), map[string][]byte{"refused": {1}}); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("a commit on the full disk gave %v", err)
		}
		got, loadErr := s.Load(t.Context())
		if loadErr != nil || !maps.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("round %d: the records differ (%v)", round, loadErr)
		}
		must(t, s.Close())
		if _, err := cluster.Open(disk.Dir); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("opening on the full disk gave %v", err)
		}
		free()
		s, err = cluster.Open(disk.Dir)
		must(t, err)
	}
	must(t, s.Close())
}

func TestReplacedRecordsFreeTheirSpace(t *testing.T) {
	if !disktest.Enter(t) {
		return
	}
	disk := disktest.Mount(t, t.TempDir(), 100)
	s, err := cluster.Open(disk.Dir)
	must(t, err)
	want := map[string][]byte{"untouched": bytes.Repeat([]byte("u"), 1000)}
	must(t, s.Commit(t.Context(), want))
	for i := range 300 {
		want["replaced"] = bytes.Repeat([]byte{byte(i)}, 1<<20)
		must(t, s.Commit(t.Context(), map[string][]byte{"replaced": want["replaced"]}))
	}
	must(t, s.Close())
	if got := load(t, inFolder(disk.Dir)); !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %.20q", got)
	}
}
