//go:build integration

package dashboard

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/livetest"
)

func (s stage) reading(t *testing.T) {
	app, err := trending.New(t.Context(), trending.Config{Sources: []string{fileOf(t, strings.Repeat(crowd(0, 1, "a", "#Tea"), 90_000))}})
	must(t, err)
	// A bolt that takes no more rows holds the real reader in the middle of the file.
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	app.Topology().Bolt("hold", core.Sink(func(file.Row) error { <-held; return nil })).From("files", core.Shuffle())
	server := serveDRPC(t, drpc.ServerConfig{})
	server.Embed(app.Topology())
	run, err := worker.Start(context.Background(), app.Topology(), worker.Options{Logger: quiet})
	must(t, err)
	t.Cleanup(func() {
		release()
		_ = run.Close()
	})

	b := s.open(t, serveSite(t, New(server))+"?by=posts")
	b.shows(".state, #partial", "Reading|The files are still being read, so these counts are partial.")
	b.await(`s => /^\d\d?%$/.test(document.querySelector(s)?.textContent)`, "#reading", "true")
	release()
	b.shows(".state, #reading, #partial, .figure strong", "Archive|90,000")
}

func (s stage) feeds(t *testing.T) {
	network := livetest.NewMastodon(t)
	gust := s.gust(t, network.Source(), "--alert", "http://"+hostOf(t, network.URL)+"/hook")
	b := s.open(t, gust.url+"?by=posts")
	b.shows(".source, .state", hostOf(t, network.URL)+"|Live")
	edited, deleted := network.Create("ana", "about #Tea"), network.Create("ben", "about #Tea")
	network.CreateAt(time.Now().Add(9*time.Hour), "cleo", "about #Tomorrow")
	b.shows(labels+", .figure strong", "Tea|2")
	edited.Text = "about #Coffee"
	network.Edit(edited)
	network.Delete(deleted)
	b.shows(labels+", main .notice", "Coffee")
	b.click("#details")
	b.shows(".feed .state, :is([data-count=edited], [data-count=deleted], [data-count=failed]) dd", "Connected|1|1|0")

	network.Down()
	b.shows(".state", "Feed down|Not connected")
	b.await(`s => document.querySelector(s)?.textContent.includes("so its posts are missing")`, "main [role=alert]", "true")
	b.element(".feed small")
	network.Up()
	b.shows(".state, [role=alert]", "Live|Connected")
	b.element(".gap")
	b.fitsPhone()
}

func (s stage) postsAhead(t *testing.T) {
	minute := int(time.Since(epoch).Minutes())
	b := s.open(t, start(t, trending.Config{AcceptPosts: true}, crowd(minute-1, 2, "a", "#Today")+crowd(minute+9*60, 1, "b", "#Tomorrow")).url+"?by=posts")
	b.shows(labels+", main .notice", "Today")
	b.click("#details.troubled")
	b.shows("[data-count=ahead] dd", "1")
}
