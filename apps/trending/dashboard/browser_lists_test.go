//go:build integration

package dashboard

import (
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func (s stage) shortWindows(t *testing.T) {
	b := s.open(t, start(t, trending.Config{}, morning()+crowd(201, 10, "more", "{} too #Eclipse")).url+"?by=posts&window=5m&at=now")
	b.shows(labels, "weather")
	b.shows("#busiest", "Busiest 5 min")
	b.click("#busiest")
	b.shows(labels+", .figure strong", "Eclipse|25")
	window, _, _ := strings.Cut(b.eval(texts, "#scope"), " · ")
	b.click(labels)
	b.shows("#posts", "25 posts")
	b.covers(window)
	// The topic's view moves by itself, and the list stays where it was.
	b.click("[aria-label=Earlier]")
	b.shows(".empty", "There are no posts in this window.")
	b.click(".back")
	b.shows(labels, "Eclipse")
	b.covers(window)
}

func (s stage) printedAddresses(t *testing.T) {
	b := s.open(t, s.gust(t, fileOf(t, newsDay()+manyTags(250)), "-n", "200", "--window", "ALL").url)
	b.counts(labels, 200)
	b.click("[name=window][value='1h']")
	b.click("#stories")
	b.shows("[role=alert], "+cardCounts, bothStories)
	b.click("#history")
	b.await(`s => document.querySelector(s)?.textContent.includes("the top 100 of 1 h")`, "#scope", "true")

	b = s.open(t, start(t, trending.Config{}, manyTags(1001)).url+"?by=POSTS&n=10000")
	b.shows("h1, .notice", "Most posts|The page shows the first 1,000. The export has more.")
	equal(t, "exported rows", len(b.exported()), 1001)
}

func (s stage) estimates(t *testing.T) {
	b := s.open(t, start(t, trending.Config{}, crowded()).url+"?by=rising")
	marks := func(selector, want string) {
		t.Helper()
		b.await(`s => [...document.querySelectorAll(s)].map(e => e.textContent.startsWith("≈"))`, selector+", #estimates", want)
	}
	marks(".figure strong", "true,false,true")
	b.shows("[data-topic=small] .copies", "50% copies")
	b.click("[data-topic=small] a")
	marks("#authors, #posts", "false,false")
	b.click(".back")
	b.click("[data-topic=large] a")
	marks("#authors, #posts", "true,false,true")
	b.click("#stories")
	marks(".card:first-child strong", "true,false,true")
	b.click(".title")
	marks("#authors, #posts", "true,false,true")
}

// tooSmall lists the controls that a thumb would miss. A row's link is as large as its row.
const tooSmall = `() => [...document.querySelectorAll("a:not(.label, .title), button, input, summary")].filter(e => {
	const box = e.getBoundingClientRect();
	return e.checkVisibility() && Math.min(box.width, box.height) < 43.5;
}).map(e => e.outerHTML.slice(0, 100))`

// fitsPhone checks the view on the screen, and leaves the screen at a phone's size.
func (b tab) fitsPhone() {
	b.t.Helper()
	b.resize(390, 844)
	b.await(overflow, "the overflow", "0")
	b.await(tooSmall, "the controls that are too small", "")
}

func (s stage) fit(t *testing.T) {
	long := strings.Repeat("VeryLongName", 5)
	b := s.moderating(t, start(t, trending.Config{}, newsDay()+crowd(340, 50, "a", "#Harbour #"+long)).url+"?by=posts")
	const cut = `s => [...document.querySelectorAll(s)].filter(e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth).map(e => e.textContent)`
	check := func(ready string) {
		t.Helper()
		b.element(ready)
		b.resize(1280, 720)
		b.await(cut, ".label, .figure, .source, .chip, .related a, .related bdi, .title", "")
		b.fitsPhone()
	}
	check(labels)
	b.click("[data-topic=harbour] a")
	check(".related a")
	b.click("#stories")
	check("a.chip")
	b.click(".title")
	check(".terms")
}

func (s stage) failedWrite(t *testing.T) {
	args := []string{fileOf(t, crowd(0, 2, "a", "#Spam")+crowd(0, 1, "a", "#Kept")), "--data-dir", t.TempDir(), "--addr", testenv.FreeAddr(t)}
	gust := s.gust(t, args...)
	b := s.moderating(t, gust.url+"?by=posts&lang=zh")
	b.shows(labels, "Spam|Kept")
	gust.kill()
	b.click("[data-topic=spam] [data-action=hide]")
	b.shows(".toast [role=alert] span", "无法连接服务器，可以放心重试。")
	s.gust(t, args...).awaitPosts(3)
	b.click("#retry")
	b.shows(labels+", .toast p", "Kept|已隐藏“Spam”。 ")
}

func (s stage) older(t *testing.T) {
	r := start(t, trending.Config{Stories: new(false)}, morning())
	b := s.moderating(t, serveSite(t, New(olderCaller{r.server}))+"?by=posts&window=30m&at=now")
	b.shows("nav, [role=alert], #busiest, "+labels, "weather|Pills|deal|Busiest hour")
	b.click("[data-topic=pills] a")
	b.click(`[aria-label="Remove…: critic0"]`)
	b.shows("dialog :is([data-action$=author], summary)", "All posts by critic0")
	b.click("[data-action=remove-author]")
	b.shows("#posts", "7 posts")
	b.click("#moderate")
	b.shows("[name=records], dialog .entries li bdi", "critic0")
}

func (s stage) segments(t *testing.T) {
	r := start(t, byRegion, northAndSouth())
	b := s.moderating(t, r.url+"?by=posts")
	b.shows("#segment, .figure strong", "All posts|40|13|3")
	b.click("#segment")
	b.shows(".segments button", "All posts|north|南方")
	b.click("dialog [type=search]")
	b.compose("南方", "n", "na", "nan", "nan'f")
	b.shows(".segments button", "南方")
	b.tabTo(".segments button")
	b.press(input.Enter)
	b.shows("#segment, .figure strong", "region:南方|4|3")
	equal(t, "the export", b.exported()[0][3], "4")
	b.click("[data-topic=second] a")
	b.shows("#posts", "4 posts")
	b.click("#history")
	b.shows(".stays .title", "First|Second")
	b.click(".brand")
	b.shows("#segment, h1", "region:南方|Stories")

	b.click("#segment")
	b.fitsPhone()
	b.click("dialog [type=search]")
	b.typeSlowly("west")
	b.shows(".segments button", "Use “west”")
	b.click(".segments button")
	b.shows("[data-note=unknown_segment]", "No post has been in the segment “region:west”.All posts")

	// A story is looked for in the segment whose list showed it.
	ferry := card(decode[api.Stories](t, r.ok("GET", "api/stories?search=ferry&segment=region:north", "")).Stories[0].ID)
	b.click("#segment")
	b.click(`[value="region:north"]`)
	b.eval(`() => { const send = fetch; window.fetch = (url, init) => { window.sent = init?.body ?? window.sent; return send(url, init) } }`)
	b.click(ferry + "[data-action=hide]")
	b.counts(ferry, 0)
	b.element("#undo")
	equal(t, "the change's segment", b.eval(`() => JSON.parse(sent).stories.segment`), "region:north")
}
