//go:build integration

package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
)

func (s stage) flood(t *testing.T) {
	r := start(t, trending.Config{}, flooded()+voices(330, 20, "sailor", "ferry aground")+crowd(350, 25, "echo", "Look at the ferry aground near the harbour, pass it on"))
	b := s.moderating(t, r.url+"?topic=comet")
	b.shows(".suspect > p:first-of-type", "300 of the last 450 posts repeat one text, from 30 authors.")
	b.await(`s => document.querySelector(s).textContent.replaceAll("!", "")`, ".flood blockquote", spam)
	b.await(`s => /^bot\d+ ×10$/.test(document.querySelector(s)?.textContent)`, ".accounts li", "true")
	b.fitsPhone()
	b.resize(1280, 720)
	for action, left := range map[string]string{"remove-campaign": "offer:30", "remove-everyone": ""} {
		b.click("[data-action=" + action + "]")
		b.shows("#posts, .suspect", "150 posts")
		b.element("#undo")
		equal(t, action, summary(t, r.ok("GET", "api/trending?search=offer", "")), left)
		b.click("#undo")
		b.shows("#posts, .toast", "450 posts")
	}

	must(t, b.page.Navigate(r.url+"?story="+r.storyID("ferry", "")))
	b.shows("#posts, .suspect > p:first-of-type", "45 posts|25 of the last 45 posts repeat one text, from 25 authors.")
	b.click("[data-action=remove-campaign]")
	b.shows("#posts, .suspect", "20 posts")
}

func (s stage) removing(t *testing.T) {
	const text = "Cheap pills for every one of you, order them here right now #Pills"
	r := start(t, trending.Config{}, crowd(0, 3, "bot", text)+crowd(1, 1, "ana", "first #Pills")+crowd(2, 1, "ana", "second #Pills")+crowd(3, 1, "ben", "hello #Pills"))
	b := s.moderating(t, serveSite(t, New(notingCaller{r.server}))+"?topic=pills&at=now")
	offer := func(author string) {
		t.Helper()
		b.shows("#posts", "6 posts")
		b.click(fmt.Sprintf(`[aria-label="Remove…: %s"]`, author))
	}
	for _, c := range []struct{ author, kind, left, listed string }{
		{"ana0", "post", "5 posts", "ana0: second #Pills"},
		{"ana0", "author", "4 posts", "ana0"},
		{"bot1", "copies", "3 posts", text},
	} {
		offer(c.author)
		b.click("[data-action=remove-" + c.kind + "]")
		b.shows("#posts, .toast [data-note=older_history] small", c.left+"|7 posts remain")
		b.click("#moderate")
		b.shows("dialog .entries li bdi", c.listed)
		b.click("dialog [data-action=restore]")
		b.shows("dialog .entries", "None|None")
		b.press(input.Escape)
		b.click(".toast .quiet")
	}

	askToErase := func() {
		t.Helper()
		offer("ben0")
		b.click("summary")
		b.click("[data-action=erase-author]")
		b.shows("dialog p", "Erase all posts by ben0?|This cannot be undone. The text and the author's name are deleted from Gust's storage.")
	}
	askToErase()
	b.press(input.Enter) // cancels
	b.counts("dialog", 0)
	askToErase()
	b.fitsPhone()
	b.click("#erase")
	b.shows("#posts, #undo", "5 posts")
	b.element(".toast")
	b.click("#moderate")
	b.click("[name=records][value=audit]")
	b.await(`s => document.querySelector(s)?.textContent.replace(/^.*(Erased authors: gust:)\w+$/, "$1")`, ".audit li", "Erased authors: gust:")
}

func (s stage) audit(t *testing.T) {
	r := start(t, trending.Config{}, crowd(0, 1000, "bot", "#Spam")+crowd(0, 1, "ana", "#Kept"))
	var bots api.Selection
	for i := range 1000 {
		bots.Authors = append(bots.Authors, fmt.Sprint("bot", i))
	}
	r.ok("POST", "api/moderation", keyOf(api.Change{Remove: bots}))
	for i := range 10 {
		r.ok("POST", "api/moderation", fmt.Sprintf(`{"hide": ["topic%d"]}`, i))
	}
	b := s.moderating(t, r.url+"?by=posts&at=now")
	b.shows(labels, "Kept")
	b.click("#moderate")
	b.shows("dialog section:last-of-type :is(h2, .more)", "Removed authors 1,000|Show more (990 left)")
	b.fitsPhone()
	b.click("dialog [type=search]")
	b.typeSlowly("t777")
	b.shows("dialog .entries li bdi", "bot777")
	b.click("dialog [data-action=restore]")
	b.shows(labels+", .figure strong", "Kept|1|Spam|1")

	b.click("[name=records][value=audit]")
	b.shows(".audit li:nth-child(-n+2) p", "Restored authors: bot777|Hid topics: topic9")
	b.click("#older")
	b.shows(".audit li:first-child p", "Hid topics: topic0")
	if line := b.eval(texts, ".audit li:nth-child(2) p"); !strings.HasPrefix(line, "Removed authors: bot") || !strings.HasSuffix(line, " and 997 more") {
		t.Errorf("the removal's line is %q", line)
	}
	b.click(".audit li:nth-child(2) [data-action=undo]")
	b.shows(".figure strong", "1,000|1")
}
