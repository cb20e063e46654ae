package checkpoint

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// noise returns text that does not compress.
func noise(seed, size int) string {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(b)
	return string(b)
}

// Any call may fail, a write also after it took effect, and the process may be
// replaced at any commit. No acknowledged checkpoint may be lost.
func TestAgreesWithAMapThroughFaults(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, faults := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			var mu sync.Mutex
			flaky := func(string, string) error {
				mu.Lock()
				defer mu.Unlock()
				if faults.Uint64N(24) < seed {
					return syscall.ENOSPC
				}
				return nil
			}
			w := newWorld(t)
			c := w.resume()
			var acknowledged uint64
			for step := range 200 {
				c.view.set(flaky)
				for range random.IntN(20) {
					key := fmt.Sprint(random.IntN(150))
					if random.IntN(3) == 0 {
						c.delete(key)
					} else {
						c.set(key, noise(step, random.IntN(3)*random.IntN(4000)))
					}
				}
				if err := c.commit(); err == nil {
					acknowledged = c.id
				} else if !errors.Is(err, syscall.ENOSPC) {
					t.Fatal(err)
				}
				for replace := random.IntN(15) == 0; replace; {
					c = w.open(Options{NoFallback: true})
					c.view.set(flaky)
					err := c.restore()
					replace = errors.Is(err, syscall.ENOSPC)
					if !replace && (err != nil || c.id < acknowledged) {
						t.Fatalf("restored %x (%v) after %x was acknowledged", c.id, err, acknowledged)
					} else if !replace {
						acknowledged = c.id
					}
					if replace && random.IntN(4) == 0 {
						c, replace = w.resume(), false
					}
				}
			}
			c.view.set(nil)
			must(t, c.commit())
			w.expectNewest(c.id)
		})
	}
}

func TestOnAFolderAndBadger(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	var err error
	w.store, err = blob.Open(filepath.Join(dir, "store"))
	must(t, err)
	c := w.open(Options{Dir: dir})
	for i := range 3 * spillSize / 10_000 {
		c.set(fmt.Sprint(i%1000, "-"), noise(i, 10_000)) // all in one journal
	}
	c.set("large-", noise(0, 2*spillSize))
	c.delete("7-")
	if spills, _ := c.spills.List(t.Context(), ""); len(spills) < 3 {
		t.Errorf("the journal spilled only to %q", spills)
	}
	must(t, c.commit())
	if spills, _ := c.spills.List(t.Context(), ""); len(spills) > 0 {
		t.Errorf("the commit left %q", spills)
	}
	must(t, c.Close())
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("Close left %v", left)
	}

	into, err := kv.OpenBadger(t.TempDir())
	must(t, err)
	defer func() { must(t, into.Close()) }()
	_, err = w.open(Options{}).Restore(t.Context(), into)
	must(t, err)
	must(t, into.Scan(nil, nil, func(key, value []byte) bool {
		if c.state[string(key)] != string(value) {
			t.Errorf("%s differs", key)
		}
		delete(c.state, string(key))
		return true
	}))
	if len(c.state) > 0 {
		t.Errorf("%d keys were not restored", len(c.state))
	}
}

func TestManyDeltasInOneCommit(t *testing.T) {
	w := newWorld(t)
	c := w.resume()
	var deltas []*Delta
	for i := range 3*maxFanIn + 5 {
		c.set(fmt.Sprint(i%200, "-"), fmt.Sprint(i))
		deltas = append(deltas, c.journals['-'%3].Cut())
	}
	w.states[1] = c.state
	must(t, c.Commit(t.Context(), Checkpoint{ID: 1, Meta: []byte("meta\n1")}, deltas))
	w.expectNewest(1)
}

func TestALongOutageTakesBoundedSpace(t *testing.T) {
	w := newWorld(t)
	c := w.resume()
	c.advance(1)
	c.view.set(func(string, string) error { return syscall.ECONNREFUSED })
	for i := range 300 {
		c.set(fmt.Sprint(i%40), noise(i, 1000))
		if err := c.commit(); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("commit gave %v", err)
		}
		spills, _ := c.spills.List(t.Context(), "")
		if len(spills) > 2*tierWidth || len(c.pending) != len(spills) {
			t.Fatalf("%d pending runs and %d spills after %d failures", len(c.pending), len(spills), i+1)
		}
	}
	c.view.set(nil)
	must(t, c.commit())
	w.expectNewest(c.id)
}

func TestAFullLocalDiskLosesNothing(t *testing.T) {
	w := newWorld(t)
	c := w.resume()
	full := func(string, string) error { return syscall.ENOSPC }
	c.spills.Store = &hooked{Store: c.spills.Store, hook: full}
	c.set("big-", noise(0, spillSize))
	if err := c.journals['-'%3].Append(kv.Record{Key: []byte("refused-")}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Append gave %v", err)
	}
	c.view.set(full)
	if err := c.commit(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Commit gave %v", err)
	}
	c.view.set(nil)
	must(t, c.commit())
	w.expectNewest(c.id)
}

func TestMisuse(t *testing.T) {
	w := newWorld(t)
	c := w.resume()
	if c.journals[0].Append(kv.Record{Key: make([]byte, kv.MaxKey+1)}) == nil || c.journals[0].Cut() != nil {
		t.Error("the journal took a record that no restore could load")
	}
	c.advance(1)
	if c.restore() == nil {
		t.Error("a restore after a commit was allowed")
	}
	if w.open(Options{}).commit() == nil {
		t.Error("a commit that ignores the last checkpoint was allowed")
	}
	w.expectNewest(c.id)
}

func TestStoreLevelsOff(t *testing.T) {
	const retention, periods, perSecond = 30, 10, 150
	for _, how := range []string{"expired", "deleted", "replaced"} {
		t.Run(how, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				c := w.resume()
				key := func(n int) []byte { return fmt.Appendf(nil, "%08d", n) }
				var sizes []int
				for second := range retention * periods {
					for n := second * perSecond; n < (second+1)*perSecond; n++ {
						r := kv.Record{Key: key(n), Value: []byte(noise(n, 8))}
						switch {
						case how == "expired":
							r.Expires = time.Now().Unix() + retention
						case how == "replaced":
							r.Key = key(n % (retention * perSecond))
						case second >= retention:
							c.append(kv.Record{Key: key(n - retention*perSecond), Deleted: true})
						}
						c.append(r)
					}
					must(t, c.commit())
					time.Sleep(time.Second)
					_, size := w.files("")
					sizes = append(sizes, size)
				}
				if early, late := slices.Max(sizes[:len(sizes)/2]), slices.Max(sizes[len(sizes)/2:]); late > early*5/4 {
					t.Errorf("the store grew from %d bytes to %d", early, late)
				}
			})
		})
	}
}

func TestDeadStateIsFreedWithoutFurtherWrites(t *testing.T) {
	for _, how := range []string{"expired", "deleted"} {
		t.Run(how, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t)
				c := w.resume()
				c.set("lasting", "value")
				for n := range 100 {
					r := kv.Record{Key: fmt.Append(nil, n), Value: []byte(noise(n, 10_000))}
					if how == "expired" {
						r.Expires = time.Now().Unix() + 5
					}
					c.append(r)
				}
				must(t, c.commit())
				for n := 0; n < 100 && how == "deleted"; n++ {
					c.delete(fmt.Sprint(n))
				}
				for range 12 {
					must(t, c.commit())
					time.Sleep(time.Second)
				}
				if _, size := w.files(""); size > 10_000 {
					t.Errorf("the store holds %d bytes", size)
				}
				w.expectNewest(c.id)
			})
		})
	}
}

func TestAnExpiredRecordStillHidesAnOlderOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		c := w.resume()
		c.set("ballast", noise(0, 100*smallFile)) // keeps the bottom file out of the merges
		c.set("key", "old")
		must(t, c.commit())
		c.append(kv.Record{Key: []byte("key"), Value: []byte("new"), Expires: time.Now().Unix() + 1})
		delete(c.state, "key")
		for range 3 * tierWidth {
			c.advance(1)
			time.Sleep(time.Second)
		}
		w.expectNewest(c.id)
	})
}

func TestCostFollowsTheChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys, valueSize, commits = 400, 50_000, 200
		w := newWorld(t)
		c := w.resume()
		for n := range keys {
			c.set(fmt.Sprint(n), noise(n, valueSize))
		}
		must(t, c.commit())
		start := c.view.written
		for n := range commits {
			c.set(fmt.Sprint(n), noise(keys+n, valueSize))
			must(t, c.commit())
			synctest.Wait()
			if len(c.chain) > 16 {
				t.Fatalf("the chain has %d files", len(c.chain))
			}
		}
		// One write, and one for each of log₄(200) tiers.
		if ratio := float64(c.view.written-start) / (commits * valueSize); ratio > 5 {
			t.Errorf("each changed byte was written %.1f times", ratio)
		}
		w.expectNewest(c.id)
	})
}

func TestShortAttemptsLeaveABoundedStore(t *testing.T) {
	w := newWorld(t)
	w.write("dead-letters/1", nil)
	w.write(filePrefix+"notes.txt", nil)
	var id uint64
	for attempt := range 4 * maxChain {
		c := w.expectNewest(id)
		c.advance(attempt % 2)
		id = c.id
		must(t, c.Close()) // before any compaction is adopted
		manifests, _ := w.files(manifestSuffix)
		if deltas, _ := w.files(deltaSuffix); len(manifests) > keep || len(deltas) > maxChain+keep+maxJobs {
			t.Fatalf("attempt %d left %d manifests and %d delta files", attempt, len(manifests), len(deltas))
		}
	}
	w.read("dead-letters/1")
	w.read(filePrefix + "notes.txt")

	c := w.resume()
	c.view.set(func(op, name string) error {
		if op == "list" && !strings.HasPrefix(name, filePrefix) {
			t.Errorf("a commit listed %q, so its cost grows with the claims", name)
		}
		return nil
	})
	c.advance(1)
}

func BenchmarkAppend(b *testing.B) {
	j := (&Log{}).NewJournal()
	r := kv.Record{Key: []byte("sixteen byte key"), Value: []byte("8 bytes.")}
	for i := 1; b.Loop(); i++ {
		if err := j.Append(r); err != nil {
			b.Fatal(err)
		}
		if i%10_000 == 0 {
			release(b.Context(), j.Cut().runs)
		}
	}
}
