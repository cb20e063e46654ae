package trending

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/report"
)

// A written report is its three forms, read back.
type writtenReport struct {
	Report
	json, html  string
	ownLanguage string // the page, when no language is given
	rows        []map[string]string
	nodes       []*html.Node
}

func reportOf(t *testing.T, config Config, posts []post, request ReportRequest) (w writtenReport) {
	t.Helper()
	config.Sources, config.Durable = sourceOf(t, posts), true
	r := once(t, config)
	var done, total int64
	made, err := r.Report(t.Context(), r.worker, request, func(steps, of int64) { done, total = steps, of })
	if err != nil || done != total {
		t.Fatalf("%v, after %d steps of %d", err, done, total)
	}
	text := func(write func(io.Writer) error) string {
		var b bytes.Buffer
		if err := write(&b); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	w.json, w.html = text(made.WriteJSON), text(func(to io.Writer) error { return made.WriteHTML(to, "en") })
	w.ownLanguage = text(func(to io.Writer) error { return made.WriteHTML(to, "") })
	table, tableErr := csv.NewReader(strings.NewReader(strings.TrimPrefix(text(made.WriteCSV), "\ufeff"))).ReadAll()
	root, pageErr := html.Parse(strings.NewReader(w.html))
	if err := json.Unmarshal([]byte(w.json), &w.Report); err != nil || tableErr != nil || pageErr != nil {
		t.Fatal(err, tableErr, pageErr)
	}
	for _, cells := range table[1:] {
		row := map[string]string{}
		for i, name := range table[0] {
			row[name] = cells[i]
		}
		w.rows = append(w.rows, row)
	}
	w.nodes = slices.Collect(root.Descendants())
	if wrong := regexp.MustCompile(`%!|ZgotmplZ|NaN|Inf\b`).FindString(w.html + w.ownLanguage); wrong != "" {
		t.Errorf("the page has %s", wrong)
	}
	return w
}

// card returns the text of the page's element with an id.
func (w *writtenReport) card(id string) (text string) {
	for _, node := range w.nodes {
		if slices.Contains(node.Attr, html.Attribute{Key: "id", Val: id}) {
			for inner := range node.Descendants() {
				if inner.Type == html.TextNode {
					text += inner.Data
				}
			}
		}
	}
	return strings.ReplaceAll(text, "\u00a0", " ")
}

func TestTheReportsFormsAgreeWithThePosts(t *testing.T) {
	t.Parallel()
	posts := newTown(5, 4, 100).event(125, 160, 40, crash...).event(140, 200, 30, bridge...).posts
	posts = slices.Concat(posts, crowd(100, 15, "fan", "#Encore"), crowd(-200_000, 1, "early", "an old post"))
	config, request := Config{Stories: new(true), TZ: "+05:30", Parallelism: 1}, ReportRequest{Window: "1h"}
	w := reportOf(t, config, posts, request)
	expect(t, "the feed", fmt.Sprint(w.Version, w.Posts, w.Between, len(w.Timeline)), fmt.Sprint(1, len(posts), 1, 1))
	expect(t, "stories about the events", len(regexp.MustCompile(`"title":"[^"]*(Glasgow|Elkhorn)`).FindAllString(w.json, -1)), 2)
	expect(t, "rows", len(w.rows), len(w.Stories.Entries)+len(w.Tags.Entries))

	rows := w.rows
	for _, list := range []*report.List{w.Stories, w.Tags} {
		for i, e := range list.Entries {
			story, posts := api.Story{Terms: e.Terms}, posts
			if e.Topic != "" {
				story.Terms = []string{e.Topic}
				posts = slices.DeleteFunc(slices.Clone(posts), func(p post) bool { return !strings.Contains(p.Text, "#"+e.Title) })
			}
			count, authors := plainCount(posts, Stories{From: e.Began, To: e.Last}, story)
			expect(t, e.Title+": posts and authors", fmt.Sprint(e.Posts, e.Authors), fmt.Sprint(count, authors))
			for j, got := range e.Curve.Posts {
				step := time.Duration(e.Curve.Step) * time.Second
				from := e.Curve.From.Add(time.Duration(j) * step)
				want, _ := plainCount(posts, Stories{From: from, To: from.Add(step)}, story)
				expect(t, fmt.Sprint(e.Title, " at ", from), got, want)
			}
			row, card := rows[i], w.card(fmt.Sprint(list.By, "-", i+1))
			expect(t, "the row", fmt.Sprint([]string{row["list"], row["id"], row["title"], row["entered"], row["peak_rank"], row["posts"], row["sample_1"], "[" + row["curve"] + "]"}),
				fmt.Sprint([]any{list.By, e.Story + e.Topic, e.Title, e.Entered.Format("2006-01-02T15:04:05") + "+05:30", e.PeakRank, e.Posts, e.Samples[0].Text, e.Curve.Posts}))
			for _, want := range []string{e.Title, e.Began.Format("15:04"), fmt.Sprint("No. ", e.PeakRank), fmt.Sprint(e.Authors, " authors"), e.Samples[0].Text} {
				if !strings.Contains(card, want) {
					t.Errorf("%q is not in the card %q", want, card)
				}
			}
		}
		rows = rows[len(list.Entries):]
	}

	config.Parallelism = 5
	slices.Reverse(posts)
	other := reportOf(t, config, posts, request)
	expect(t, "the same at another parallelism, in another order", other.json == w.json && other.html == w.html, true)
}

func TestAReportKeepsPostsAsText(t *testing.T) {
	t.Parallel()
	const hostile = `=1+1 "><script>alert(1)</script><img src=//example.invalid/x> {{.}} %s`
	posts := crowd(5, 600, "<b>", hostile+"\u202e")
	w := reportOf(t, Config{Syntax: "field"}, posts, ReportRequest{By: "authors"})
	for _, node := range w.nodes {
		if node.Type == html.ElementNode && slices.Contains([]string{"script", "img"}, node.Data) {
			t.Errorf("the page has a <%s>", node.Data)
		}
		for _, a := range node.Attr {
			if a.Key == "src" || a.Key == "href" && a.Val[0] != '#' && a.Val != "data:," {
				t.Errorf("the page refers to %s", a.Val)
			}
		}
	}
	card, row := w.card("authors-1"), w.rows[0]
	expect(t, "the post is on the page, and its author", strings.Contains(card, hostile+" <b>"), true)
	expect(t, "the page has a character that reverses text", strings.Contains(w.html, "\u202e"), false)
	for _, column := range []string{"id", "title", "sample_1"} {
		expect(t, column, row[column][:5], "'=1+1")
	}
	expect(t, "the post in JSON", w.Tags.Entries[0].Samples[0].Text, hostile+"\u202e")
}

func TestAReportMarksEstimates(t *testing.T) {
	t.Parallel()
	posts := newTown(5, 2, 40).event(115, 120, 600, crash...).posts
	w := reportOf(t, Config{Stories: new(true)}, posts, ReportRequest{Window: "1h"})
	var most int64
	for i, e := range w.Stories.Entries {
		most = max(most, e.Authors)
		got := []bool{e.Estimated, w.rows[i]["estimated"] == "true", strings.Contains(w.card(fmt.Sprint("stories-", i+1)), "≈")}
		expect(t, "in JSON, in CSV and on the page", fmt.Sprint(got), fmt.Sprint(slices.Repeat([]bool{e.Authors > 512}, 3)))
	}
	expect(t, "a story has over 512 authors", most > 512, true)
}

func TestAReportCrossesAChangeOfTheClocks(t *testing.T) {
	t.Parallel()
	// New York has 01:30 twice on that day.
	first := int(time.Date(2024, 11, 3, 5, 30, 0, 0, time.UTC).Sub(epoch).Minutes())
	posts := slices.Concat(crowd(first, 3, "a", "#夏令时# 还没结束"), crowd(first+60, 3, "b", "#冬令时# 开始了"), crowd(first+120, 3, "c", "#清晨# 到了"))
	w := reportOf(t, Config{TZ: "America/New_York"}, posts, ReportRequest{By: "posts", Window: "15m"})
	for i, want := range [][2]string{{"01:30:00-04:00", "01:30 (-04:00)"}, {"01:30:00-05:00", "01:30 (-05:00)"}, {"02:30:00-05:00", "02:30\n"}} {
		expect(t, "in CSV", w.rows[i]["began"], "2024-11-03T"+want[0])
		expect(t, "in JSON", strings.Contains(w.json, `"began":"2024-11-03T`+want[0]), true)
		expect(t, want[1]+" is on the page", strings.Contains(w.card(fmt.Sprint("posts-", i+1)), want[1]), true)
	}
	expect(t, "the page is in the posts' language", strings.Contains(w.ownLanguage, "<h1>2024年11月3日</h1>"), true)
}

func TestAWrongDateDoesNotStretchAnEntry(t *testing.T) {
	t.Parallel()
	wrong := int(time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).Sub(epoch).Minutes())
	posts := slices.Concat(crowd(wrong, 1, "a", "#Tea"), crowd(5, 100, "b", "#Tea"))
	w := reportOf(t, Config{}, posts, ReportRequest{By: "posts"})
	e := w.Tags.Entries[0]
	expect(t, "the entry", fmt.Sprint(e.Entered.Year(), e.Began.Sub(epoch), e.Posts), "1900 5m0s 100")
	expect(t, "the timeline", fmt.Sprint(len(w.Timeline), w.Between), "1 1")
	expect(t, "the page has the year of its first list", strings.Contains(w.card("posts-1"), "from 1 Jan 1900"), true)
}

func TestAReportOfLittle(t *testing.T) {
	t.Parallel()
	config := Config{Stories: new(true), Parallelism: 1}
	w := reportOf(t, config, crowd(0, 1, "a", "#alone"), ReportRequest{})
	expect(t, "one post", fmt.Sprint(w.Posts, len(w.rows), strings.Contains(w.html, "Nothing was on the list")), "1 0 true")
	w = reportOf(t, config, crowd(0, 1, "a", "#alone"), ReportRequest{At: "2020-01-01"})
	expect(t, "before it", fmt.Sprint(w.Posts, len(w.rows), strings.Contains(w.html, "No posts")), "0 0 true")
}
