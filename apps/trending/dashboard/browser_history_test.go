//go:build integration

package dashboard

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/gust-stream/gust/apps/trending"
)

func (s stage) history(t *testing.T) {
	r := start(t, trending.Config{}, newsDay())
	var released atomic.Bool
	b := s.open(t, serveSite(t, New(slowHistory{r.server, func() bool { return !released.Load() }})))
	b.click("#history")
	b.shows("#pending, .empty, #export[href]", "Computing the history: 4 of 8 lists.")
	released.Store(true)

	entries := r.history("by=stories&span=all").Entries
	var rows []string
	for _, entry := range entries {
		rows = append(rows, entry.Title, entry.Entered.Format("2 Jan 15:04"), fmt.Sprint("No. ", entry.PeakRank))
	}
	if len(entries) < 3 {
		t.Fatalf("the day's three stories are not all in %q", rows)
	}
	b.shows("#pending, .stays :is(.title, .entered, .peak)", strings.Join(rows, "|"))
	equal(t, "exported rows", len(b.exported()), len(entries))
	// Each peak is drawn at its own share of the six hours.
	meteor := entries[0]
	b.await(`s => { const top = document.querySelector(s);
		return Math.round(360 * (top.getBBox().x + top.getBBox().width) / top.parentElement.viewBox.baseVal.width) }`,
		".stays .top", fmt.Sprint(meteor.PeakAt.Sub(epoch).Minutes()))

	b.click(".stays .title")
	b.shows("h1, #posts", fmt.Sprint(meteor.Title, "|", meteor.Posts, " posts"))
	b.click(".back")
	b.shows("h1, #pending, .stays li:first-child .title", "History|"+meteor.Title)

	b = s.open(t, start(t, trending.Config{}, morning()).url+"?history=all&by=posts&lang=zh")
	b.shows("#pending, .stays .title", "weather|Eclipse|Pills|deal")
	b.shows("[data-topic=eclipse] :is(.peak, .stayed)", "第 2 名|1 小时")
	b.fitsPhone()
	b.tabTo("[name=history]")
	b.press(input.ArrowLeft)
	b.await(`() => new URLSearchParams(location.search).get("history")`, "the span", "7d")
	b.await(`s => document.querySelector(s).textContent.match(/4月\d+日/)?.[0]`, "#scope", "4月24日")
	b.click("[data-topic=eclipse] .title")
	b.shows("#posts", "15 条帖子")
}
