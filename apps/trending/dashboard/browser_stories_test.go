//go:build integration

package dashboard

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// cardCounts selects each card's authors and posts, by which the tests know the stories of newsDay.
const cardCounts = ".card .facts strong"

const bothStories = "40|40|12|12"

func card(id string) string { return fmt.Sprintf("[data-story=%q] ", id) }

func (s stage) stories(t *testing.T) {
	r := start(t, trending.Config{}, newsDay())
	ferry := decode[api.Stories](t, r.ok("GET", "api/stories", "")).Stories[0]
	b := s.open(t, r.url)
	b.shows("h1, "+cardCounts, "Stories|"+bothStories)
	b.shows(card(ferry.ID)+":is(.title, time, blockquote:first-child, .chip)",
		ferry.Title+"|since "+ferry.Since.Format("15:04")+"|"+ferry.Samples[0].Text+"|#Harbour")
	b.shows(".copies", fmt.Sprintf("%.0f%% copies", 100*ferry.Copies))
	equal(t, "the export", b.eval(`async () => (await (await fetch(document.querySelector("#export").href)).text()).split("\n")[1].split(",")[1]`), ferry.ID)

	b.click(".chip")
	b.shows("h1, #posts", "Harbour|40 posts")
	b.click(".back")
	b.click(card(ferry.ID) + ".title")
	b.shows("h1, #authors, #posts", ferry.Title+"|40 authors|40 posts")
	b.shows(".terms li", strings.Join(ferry.Terms, "|"))
	b.shows(".representative li:first-child p", ferry.Samples[0].Text)
	b.element(".recent li time")
	b.element(".curve canvas")
	b.click(".related a")
	b.shows("h1", "Harbour")
	b.click(".back")
	b.shows("h1", ferry.Title)
	b.click(".back")

	b.shows(cardCounts, bothStories)
	b.click("[aria-label=Earlier]")
	b.shows(".empty h2", "No story in this window")
	b.click("#to-busiest")
	b.shows(cardCounts, bothStories)
	must(t, b.element("[type=search]").Input("fernhill"))
	b.shows(cardCounts, "12|12")
	b.click("[aria-label=Earlier]")
	b.shows("h1, .empty h2", "Stories with “fernhill”|No story in this window matches")

	b = s.open(t, r.url+"?at=now&story="+r.storyID("meteor", "2024-05-01T03:00Z"))
	b.shows("#posts", "12 posts")
	must(t, b.page.Navigate(r.url+"?at=2024-05-01T01:00Z&story="+ferry.ID))
	b.shows("[role=alert], .empty h2", "This story is not in this window")
	b.click("#find")
	b.shows("#posts", "40 posts")
}

func (s stage) newStory(t *testing.T) {
	gust := s.gust(t, "-", "--format", "jsonl", "--syntax", "hashtag")
	b := s.open(t, gust.url)
	b.shows("h1, .empty", "Stories|Waiting for the first post.")
	write := func(lines string) {
		_, err := io.WriteString(gust.stdin, lines)
		must(t, err)
	}
	write(background())
	b.shows(".empty h2", "No story in this window")
	write(voices(350, 12, "neighbour", "Fernhill <b>blackout</b>"))
	b.shows(cardCounts, "12|12")
	equal(t, "elements from the posts", b.eval(texts, "main b"), "")
}

// Any parameter of the tags' views shows tags, and no step within those views falls back to stories.
func (s stage) tagAddresses(t *testing.T) {
	url := start(t, trending.Config{}, morning()).url
	b := s.open(t, url)
	b.click("#tags")
	b.shows("h1, "+labels, "Rising|Eclipse")
	b.click("#stories")
	b.shows("h1", "Stories")
	for _, query := range []string{"window=1h", "n=5", "at=2024-05-01T04:00Z", "lang=en", "theme=dark"} {
		must(t, b.page.Navigate(url+"?"+query))
		b.shows("h1, "+labels, "Rising|Eclipse")
	}
	must(t, b.page.Navigate(url+"?topic=eclipse"))
	b.shows("#posts", "15 posts")
	b.click(".back")
	b.shows("h1, "+labels, "Rising|Eclipse")
	must(t, b.page.Navigate(url+"?search=pil"))
	b.shows(labels, "Pills")
	must(t, b.element("[type=search]").SelectAllText())
	b.press(input.Backspace)
	b.shows("h1, "+labels, "Rising|Eclipse")

	url = start(t, trending.Config{Stories: new(false)}, morning()).url
	b = s.open(t, url)
	b.shows("nav a, h1, "+labels, "Tags|History|Rising|Eclipse")
	equal(t, "the address with stories off", b.address(), url)
}

func (s stage) editing(t *testing.T) {
	// The feed goes on, so the stories are edited in a list of the past.
	r := start(t, trending.Config{}, newsDay()+voices(360, 300, "later", ""))
	const at = "2024-05-01T06:00Z"
	ferry, blackout := card(r.storyID("ferry", at)), card(r.storyID("blackout", at))
	b := s.open(t, r.url+"?by=stories&at="+at)
	b.shows(cardCounts+", .moderate", bothStories)
	title := b.eval(texts, ferry+".title")
	b.click("#moderate")
	b.signIn(token)
	b.shows(".entries", "None|None")
	b.press(input.Escape)
	undoInDialog := func(action string) {
		t.Helper()
		b.element("#undo")
		b.click("#moderate")
		b.click("dialog [data-action=" + action + "]")
		b.shows(".entries", "None|None")
		b.press(input.Escape)
		b.shows(cardCounts, bothStories)
	}
	retitle := func(to string) {
		t.Helper()
		b.click(ferry + "[data-action=retitle]")
		must(t, b.element("dialog input").SelectAllText())
		must(t, b.element("dialog input").Input(to))
		b.press(input.Enter)
		b.shows(ferry+".title, dialog", to)
	}

	b.click(ferry + "[data-action=hide]")
	b.shows(cardCounts, "12|12")
	undoInDialog("unhide")

	retitle("<i>Aground</i>")
	retitle("Afloat")
	b.shows(".toast p", "“<i>Aground</i>” is retitled “Afloat”. Moderation is not saved: without --data-dir, a restart loses it.")
	b.click("#undo")
	b.shows(ferry+".title", "<i>Aground</i>")
	retitle("Ashore")
	undoInDialog("unretitle")
	b.shows(ferry+".title", title)

	b.click(blackout + "[data-action=join]")
	b.click("dialog .join button")
	b.shows(cardCounts, "52|52")
	b.element(ferry)
	undoInDialog("unjoin")

	b.click(ferry + ".title")
	b.click(".controls [data-action=hide]")
	b.shows(".empty h2", "This story is not in this window")
	b.click("#undo")
	b.shows("h1, #posts", title+"|40 posts")
}

func (s stage) storiesByKeyboard(t *testing.T) {
	r := start(t, trending.Config{}, strings.ReplaceAll(newsDay(), `"author":`, `"unread":`))
	r.ok("POST", "api/moderation", fmt.Sprintf(`{"stories": {"retitle": {%q: %q}}}`, r.storyID("ferry", ""), strings.Repeat("long", 50)))
	b := s.open(t, r.url)
	b.element(".card")
	b.tabTo("#language")
	b.press(input.Enter)
	b.shows("h1, [data-note=no_authors]", "热点|没有作者信息的帖子，每条按一位作者计。")
	b.resize(320, 640)
	b.await(overflow, "the list's overflow", "0")
	b.tabTo(".title")
	b.press(input.Enter)
	b.shows("#posts", "40 条帖子")
	b.await(overflow, "the story's overflow", "0")
	b.tabTo("[name=span]")
	b.press(input.ArrowRight)
	b.shows(".legend", "每 5 分钟的帖子数")
}
