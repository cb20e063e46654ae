package checkpoint

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gust-stream/gust/internal/testing/residue"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// erased returns an attempt in a folder, whose last commit has replaced and deleted "secret".
func erased(t *testing.T) (c *coordinator, dir string) {
	w, dir := newWorld(t), t.TempDir()
	var err error
	w.store, err = blob.Open(dir)
	must(t, err)
	c = w.resume()
	c.set("replaced", "secret")
	c.set("secret key", "deleted")
	c.advance(1)
	c.set("replaced", "new")
	c.delete("secret key")
	c.advance(1)
	if len(residue.Find(t, "secret", dir)) == 0 {
		t.Fatal("there is nothing to scrub")
	}
	return c, dir
}

func expectScrubbed(t *testing.T, c *coordinator, dir string) {
	t.Helper()
	must(t, c.Scrubbed())
	manifests, _ := c.w.files(manifestSuffix)
	if files := residue.Find(t, "secret", dir); len(files) > 0 || len(manifests) != 1 {
		t.Errorf("the text is in %q, and the manifests are %q", files, manifests)
	}
}

func TestCommitsGoOnDuringAScrub(t *testing.T) {
	c, dir := erased(t)
	held, release := make(chan struct{}), make(chan struct{})
	c.view.set(func(op, _ string) error {
		if op == "put" {
			c.view.set(nil)
			close(held)
			<-release
		}
		return nil
	})
	merged := c.Scrub()
	<-held
	c.advance(10)
	if c.Scrubbed() == nil {
		t.Error("the scrub is complete before its merge")
	}
	close(release)
	<-merged
	c.advance(1)
	expectScrubbed(t, c, dir)
	c.advance(keep)
	if manifests, _ := c.w.files(manifestSuffix); len(manifests) != keep {
		t.Errorf("the fallbacks have not come back: %q", manifests)
	}
	c.w.expectNewest(c.id)
}

func TestAScrubThatMeetsAFaultSaysSoAndLosesNothing(t *testing.T) {
	for _, fault := range []struct{ op, suffix string }{{"get", deltaSuffix}, {"put", deltaSuffix}, {"put", manifestSuffix}, {"list", ""}, {"delete", ""}} {
		t.Run(fault.op+fault.suffix, func(t *testing.T) {
			c, dir := erased(t)
			c.view.set(func(op, name string) error {
				if op == fault.op && strings.HasSuffix(name, fault.suffix) {
					return errors.New("planted")
				}
				return nil
			})
			<-c.Scrub()
			_ = c.commit()
			if c.Scrubbed() == nil {
				t.Error("the scrub claims to be complete")
			}
			c.view.set(nil)
			must(t, c.commit())
			<-c.Scrub()
			must(t, c.commit())
			expectScrubbed(t, c, dir)
			c.w.expectNewest(c.id)
		})
	}
}

// The coordinator freezes at each call of its last commit in turn, and a later attempt takes over.
func TestAFrozenScrubDeletesNothingOfALaterAttempt(t *testing.T) {
	for freezeAt, frozen := 1, true; frozen; freezeAt++ {
		c, dir := erased(t)
		<-c.Scrub()
		var next *coordinator
		partial := filepath.Join(dir, ".partial", "checkpoints%2F0000000002-000000000099.delta#1")
		var process sync.Mutex // deletions run at once, and a freeze stops them all
		calls := 0
		c.view.set(func(string, string) error {
			process.Lock()
			defer process.Unlock()
			calls++
			if calls == freezeAt {
				next = c.w.resume()
				next.advance(1)
				must(t, os.WriteFile(partial, nil, 0o600))
			}
			return nil
		})
		if err := c.commit(); err != nil && !errors.Is(err, ErrFenced) {
			t.Fatal(err)
		}
		frozen = next != nil
		if frozen {
			_, err := os.Stat(partial)
			must(t, err)
			next.advance(1)
			c.w.expectNewest(next.id)
		}
	}
}

func TestAnExportOutlastsAScrub(t *testing.T) {
	for _, suffix := range []string{manifestSuffix, deltaSuffix} {
		c, _ := erased(t)
		reader := &hooked{Store: c.w.store}
		reader.set(func(_, name string) error {
			if !strings.HasSuffix(name, suffix) {
				return nil
			}
			reader.set(nil)
			<-c.Scrub()
			return c.commit()
		})
		var file bytes.Buffer
		must(t, Export(t.Context(), reader, "话题", &file))
		c.w.store = blob.NewMemory()
		must(t, importInto(t, c.w.store, file.Bytes()))
		c.w.expectNewest(c.id)
	}
}

func TestAScrubOutdatesAHead(t *testing.T) {
	c, _ := erased(t)
	head, err := Preload(t.Context(), c.w.store, kv.NewMemory(), nil)
	must(t, err)
	must(t, c.commit())
	if head.Outdated(t.Context(), c.w.store) {
		t.Error("outdated by a plain commit")
	}
	<-c.Scrub()
	must(t, c.commit())
	if !head.Outdated(t.Context(), c.w.store) {
		t.Error("not outdated by a scrub")
	}
}
