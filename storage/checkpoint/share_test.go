package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

func contents(t *testing.T, store kv.Store) map[string]string {
	all := map[string]string{}
	must(t, store.Scan(nil, nil, func(key, value []byte) bool { all[string(key)] = string(value); return true }))
	return all
}

// Between the preload and the restore come changes, deletions, compactions and
// sometimes another attempt.
func TestRestoreIntoAHeadEqualsAPlainOne(t *testing.T) {
	used := 0
	for seed := range uint64(40) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		c := w.resume()
		change := func(commits, keys int) {
			for range commits {
				for range keys {
					key := fmt.Sprint(random.IntN(3000))
					if random.IntN(3) == 0 {
						c.delete(key)
					} else {
						c.set(key, strings.Repeat(fmt.Sprint(random.Uint64()), 1+random.IntN(3)))
					}
				}
				must(t, c.commit())
				for _, job := range c.compactor.jobs { // or the scheduler would choose which files there are
					<-job.done
				}
			}
		}
		change(1, 9000)
		change(random.IntN(5), 50)
		ahead := kv.NewMemory()
		head, err := Preload(t.Context(), w.store, ahead, nil)
		must(t, err)
		if random.IntN(6) == 0 {
			c = w.resume()
		}
		change(random.IntN(12), []int{50, 2000}[random.IntN(2)])

		into := kv.NewMemory()
		_, err = w.open(Options{Head: head}).Restore(t.Context(), into)
		must(t, err)
		if head.Current() {
			into = ahead
			used++
		}
		if !maps.Equal(contents(t, into), c.state) {
			t.Fatalf("seed %d: the state differs; the head was used: %v", seed, head.Current())
		}
	}
	if used < 5 || used > 35 {
		t.Fatalf("the head was used %d times of 40", used)
	}
}

func TestShareCarriesAFailedUploadIntoTheNext(t *testing.T) {
	w := newWorld(t)
	c, view := w.open(Options{Epoch: 7}), &hooked{Store: w.store}
	share, err := Join(t.Context(), view, c.Attempt(), Options{Epoch: 7})
	must(t, err)
	journal := share.NewJournal()
	upload := func(key string) ([]byte, error) {
		c.state[key] = "v"
		must(t, journal.Append(kv.Record{Key: []byte(key), Value: []byte("v")}))
		return share.Upload(t.Context(), c.NewName(), []*Delta{journal.Cut()})
	}
	view.set(func(string, string) error { return errors.New("unreachable") })
	if _, err := upload("first"); err == nil {
		t.Fatal("the upload did not fail")
	}
	view.set(nil)
	receipt, err := upload("second")
	must(t, errors.Join(err, c.Include(receipt), share.Close()))
	c.advance(1)
	w.expectNewest(c.id)
	if _, err := Join(t.Context(), blob.NewMemory(), 1, Options{Epoch: 7}); err == nil {
		t.Fatal("joined through a store that is not shared")
	}
}

func TestLowerEpochCannotClaimEvenAfterALocalRun(t *testing.T) {
	w := newWorld(t)
	for _, epoch := range []int64{5, 5, 9, 0} {
		w.open(Options{Epoch: epoch})
	}
	if _, err := Open(t.Context(), w.store, Options{Epoch: 8}); !errors.Is(err, ErrFenced) {
		t.Fatalf("got %v", err)
	}
}
