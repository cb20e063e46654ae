//go:build integration

package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/gust-stream/gust/apps/trending"
)

const (
	searchBox = ".controls [type=search]"
	valueOf   = `s => document.querySelector(s)?.value`
)

var guJia = []string{"g", "gu", "gu'j", "gu'ji", "gu'jia"}

// manyTags has the tags #tag0, #tag1 and so on.
func manyTags(tags int) string {
	var lines strings.Builder
	for i := range tags {
		lines.WriteString(crowd(340, 1, "a", fmt.Sprint("#tag", i)))
	}
	return lines.String()
}

func (s stage) typing(t *testing.T) {
	r := start(t, trending.Config{Syntax: "hashtag"}, newsDay()+crowd(340, 2, "a", "#顾佳"))
	ferry := card(r.storyID("ferry", ""))
	b := s.moderating(t, r.url+"?by=stories")
	b.click(searchBox)
	b.typeSlowly("fernhill")
	b.shows("h1, "+cardCounts, "Stories with “fernhill”|12|12")
	b.await(valueOf, searchBox, "fernhill")
	must(t, b.page.NavigateBack())
	b.await(valueOf, searchBox, "")

	b.click(ferry + "[data-action=retitle]")
	must(t, b.element("dialog input").SelectAllText())
	b.compose("顾佳", guJia...)
	b.press(input.Enter)
	b.shows(ferry+".title", "顾佳")

	b.click("#tags")
	b.shows("h1", "Rising")
	b.eval(`() => { window.searched = []; addEventListener("popstate", () => searched.push(new URLSearchParams(location.search).get("search"))) }`)
	b.click(searchBox)
	b.compose("顾佳", guJia...)
	b.shows("h1, "+labels, "Topics with “顾佳”|顾佳")
	b.await(valueOf, searchBox, "顾佳")
	equal(t, "what was searched", b.eval(`() => searched.join()`), "顾佳")
}

func (s stage) matches(t *testing.T) {
	b := s.open(t, start(t, trending.Config{}, newsDay()+manyTags(59)).url+"?search=tag")
	b.shows("#export, #matches", "Export all 59|10 of 59 matches")
	equal(t, "exported rows", len(b.exported()), 59)
	b.click("#more")
	b.shows("#matches, #more", "59 of 59 matches")
	b.counts(labels, 59)
	b.click(searchBox)
	b.typeSlowly("1")
	b.shows("#matches", "10 of 11 matches")

	b = s.open(t, strings.Split(b.address(), "?")[0]+"?by=stories&n=1&search=fer")
	b.shows("#matches", "1 of 2 matches")
	equal(t, "exported stories", len(b.exported()), 2)
	b.click("#more")
	b.shows(cardCounts, bothStories)
}

func (s stage) searchKeepsTime(t *testing.T) {
	url := start(t, trending.Config{}, morning()).url
	for query, window := range map[string]string{"by=rising": "03:00 – 04:00", "at=2024-05-01T02:00Z": "01:00 – 02:00"} {
		b := s.open(t, url+"?"+query)
		b.covers("1 May 2024 " + window + " UTC")
		b.click(searchBox)
		b.typeSlowly("pil")
		b.shows("h1, "+labels, "Topics with “pil”|Pills")
		b.click(labels)
		b.shows("#posts", "8 posts")
		b.click(".back")
		must(t, b.element(searchBox).SelectAllText())
		b.press(input.Backspace)
		b.covers("1 May 2024 " + window + " UTC")
	}
}
