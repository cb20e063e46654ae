//go:build integration

package kv_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/disktest"
	"github.com/gust-stream/gust/storage/kv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectFull(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "the disk is full") {
		t.Fatalf("got %v, want an error that says the disk is full", err)
	}
}

func TestClosingNeedsNoRoom(t *testing.T) {
	if !disktest.Enter(t) {
		return
	}
	disk := disktest.Mount(t, t.TempDir(), 160)
	store, err := kv.OpenBadger(disk.Dir)
	check(t, err)
	check(t, store.Write([]kv.Record{{Key: []byte("a"), Value: []byte("1")}}))
	defer disk.Fill()()
	check(t, store.Close())
}

// The disk fills from another goroutine, so it meets flushes and compactions at any point.
func TestWritesSurviveADiskThatFillsAtAnyMoment(t *testing.T) {
	if !disktest.Enter(t) {
		return
	}
	const keys = 30_000
	disk := disktest.Mount(t, t.TempDir(), 200)
	store, err := kv.OpenBadger(disk.Dir)
	check(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	want := map[string][]byte{}
	write := func() error {
		size := 900
		if random.IntN(5000) == 0 {
			size = 5000 // it goes to a segment
		}
		r := kv.Record{Key: fmt.Append(nil, random.IntN(keys)), Value: bytes.Repeat([]byte{byte(random.Int())}, size)}
		err := store.Write([]kv.Record{r})
		if err == nil {
			want[string(r.Key)] = r.Value
		}
		return err
	}
	for range 6 {
		for range random.IntN(10_000) {
			check(t, write())
		}
		filled := make(chan func())
		go func() { filled <- disk.Fill() }()
		for err = nil; err == nil; {
			err = write()
		}
		free := <-filled
		expectFull(t, err)
		seen := 0
		check(t, store.Scan(nil, nil, func(key, value []byte) bool {
			seen++
			return bytes.Equal(value, want[string(key)])
		}))
		if seen != len(want) {
			t.Fatalf("on the full disk, %d of %d keys were read back", seen, len(want))
		}
		free()
	}
	check(t, store.Close())
}

func TestALoadThatFillsTheDiskCanBeRepeated(t *testing.T) {
	if !disktest.Enter(t) {
		return
	}
	const records, value = 100_000, "a value of forty bytes, more or less so."
	disk := disktest.Mount(t, t.TempDir(), 160)
	store, err := kv.OpenBadger(disk.Dir)
	check(t, err)
	load := func(midway func()) error {
		return store.Load(func(add func(kv.Record) error) (err error) {
			for i := 0; i < records && err == nil; i++ {
				if i == records/2 {
					midway()
				}
				err = add(kv.Record{Key: fmt.Appendf(nil, "%06d", i), Value: []byte(value)})
			}
			return err
		})
	}
	var free func()
	expectFull(t, load(func() { free = disk.Fill() }))
	free()
	check(t, load(func() {}))
	if got, _, err := store.Get([]byte("099999")); string(got) != value {
		t.Errorf("got %q, %v", got, err)
	}
	check(t, store.Close())
}
