//go:build integration

package nimbus_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/internal/testing/simcluster"
	"github.com/gust-stream/gust/internal/testing/zktest"
)

func TestEmbeddedStateMovesToZooKeeperOnce(t *testing.T) {
	r := start(t, nimbus.Config{Store: t.TempDir()})
	r.join(simcluster.Machine{ID: "a", Slots: 2})
	r.must(r.submit(protocol.Submission{Topology: wordCount("wc")}))
	before := r.describe("wc")
	server, err := zktest.Start("127.0.0.1")
	r.must(err)
	t.Cleanup(server.Close)
	r.config.ZooKeeper.Servers = []string{server.Addr}
	for _, dir := range []string{r.config.Dir, t.TempDir()} { // the second has only ZooKeeper
		r.stop()
		r.config.Dir = dir
		r.run()
		r.until("it leads", func() bool { _, err := r.List(t.Context()); return err == nil })
		if after := r.describe("wc"); after.ID != before.ID {
			t.Errorf("got %+v", after)
		}
		if _, err := os.Stat(filepath.Join(dir, "state")); err == nil {
			t.Error("the embedded state could be used again")
		}
	}
}

func TestAWriteThatZooKeeperDoesNotConfirmMayStillTakeEffect(t *testing.T) {
	server, err := zktest.Start("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	config := nimbus.Config{Store: t.TempDir()}
	config.ZooKeeper.Servers = []string{server.Addr}
	config.ZooKeeper.Timeout = 40 * time.Second // Nimbus must still lead when the write comes.
	r := start(t, config)
	r.until("it leads", func() bool { _, err := r.List(t.Context()); return err == nil })
	r.join(simcluster.Machine{ID: "a", Slots: 2})
	r.must(r.submit(protocol.Submission{Topology: wordCount("wc")}))
	server.Kill()
	err = r.SetActive(t.Context(), "wc", false)
	if !errors.Is(err, nimbuserr.ErrUnconfirmed) || !strings.Contains(err.Error(), nimbuserr.NotConfirmed) {
		t.Errorf("got %v", err)
	}
}
