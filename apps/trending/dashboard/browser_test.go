//go:build integration

package dashboard

import (
	"io"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

const labels = ".ranking .label"

func TestInChromium(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	t.Run("live update", s.liveUpdate)
	t.Run("timeline", s.timeline)
	t.Run("topic view", s.topicView)
	t.Run("hiding and muting", s.moderation)
	t.Run("reconnecting", s.reconnecting)
	t.Run("a revoked viewer", s.revokedViewer)
	t.Run("a cluster's topology restarts", s.restart)
	t.Run("markup in a post", s.markup)
	t.Run("keyboard, language and phone", s.keyboard)
	t.Run("stories", s.stories)
	t.Run("a new story", s.newStory)
	t.Run("addresses of tags", s.tagAddresses)
	t.Run("editing stories", s.editing)
	t.Run("stories by keyboard, in Chinese and on a phone", s.storiesByKeyboard)
	t.Run("typing", s.typing)
	t.Run("a search's matches", s.matches)
	t.Run("the time survives a search", s.searchKeepsTime)
	t.Run("short windows", s.shortWindows)
	t.Run("printed addresses", s.printedAddresses)
	t.Run("estimates", s.estimates)
	t.Run("names and thumbs", s.fit)
	t.Run("a failed write", s.failedWrite)
	t.Run("an older topology", s.older)
	t.Run("segments", s.segments)
	t.Run("history", s.history)
	t.Run("a flood", s.flood)
	t.Run("removing and erasing", s.removing)
	t.Run("many decisions, and the audit log", s.audit)
	t.Run("a file is being read", s.reading)
	t.Run("live feeds", s.feeds)
	t.Run("posts dated ahead", s.postsAhead)
	t.Run("generated feed", s.generated)
	t.Run("Weibo", s.weibo)
}

func (s stage) liveUpdate(t *testing.T) {
	gust := s.gust(t, "-", "--format", "jsonl", "--syntax", "hashtag")
	b := s.open(t, gust.url+"?by=rising")
	b.shows(".empty", "Waiting for the first post.")
	write := func(lines string) {
		_, err := io.WriteString(gust.stdin, lines)
		must(t, err)
	}
	write(crowd(0, 2, "a", "#First") + "{broken\n")
	b.shows(labels, "First")
	b.shows(".state, h1, #skipped", "Live|1 row skipped|Most authors")
	b.element("[data-note=little_history]")

	write(crowd(10, 3, "b", "#Second"))
	b.shows(labels+", .movement", "new|Second|▼1|First")

	must(t, proto.EmulationSetEmulatedMedia{}.Call(b.page))
	write(crowd(10, 1, "c", "#Second"))
	b.shows(".figure strong", "4|2")
	b.eval(`() => { window.slid = new Set(); const animate = Element.prototype.animate;
		Element.prototype.animate = function (...args) { slid.add(this.dataset.topic); return animate.apply(this, args) } }`)
	write(crowd(10, 3, "d", "#First"))
	b.shows(labels+", .figure strong", "First|5|Second|4")
	b.await(`() => [...slid].sort()`, "the rows that slid", "first,second")
}

func (s stage) timeline(t *testing.T) {
	b := s.open(t, s.serving(t, morning(), "--tz", "+08:00").url+"?by=rising")
	window := func(want string) {
		t.Helper()
		b.await(`selector => document.querySelector(selector)?.textContent.split(" · ")[0]`, "#scope", "1 May 2024 "+want+" GMT+8")
	}
	window("11:00 – 12:00") // the busiest hour
	b.shows(labels, "Eclipse")
	b.click("[name=window][value=all]")
	window("08:00 – 14:00") // all of it, not only up to that hour
	must(t, b.page.NavigateBack())
	window("11:00 – 12:00")
	b.click("[aria-label=Earlier]")
	window("10:00 – 11:00")
	b.element("[data-note=nothing_rising]")
	b.click("#now")
	b.shows(labels, "Pills|deal")

	// The history has 360 bars, of a minute each. This is the 210th.
	shape, err := b.element("[type=range]").Shape()
	must(t, err)
	box := shape.Box()
	b.clickAt(proto.Point{X: box.X + box.Width*209/359, Y: box.Y + 10})
	window("10:30 – 11:30")
	b.shows(labels, "Eclipse")
	b.press(input.ArrowLeft)
	window("10:29 – 11:29")

	must(t, b.page.Reload())
	window("10:29 – 11:29")
	must(t, b.page.NavigateBack())
	window("10:30 – 11:30")

	b.eval(`() => { const e = document.querySelector("[type=datetime-local]"); e.value = "2024-05-01T09:15"; e.dispatchEvent(new Event("change")) }`)
	window("08:15 – 09:15")
}

// It runs below the root, where only relative URLs work.
func (s stage) topicView(t *testing.T) {
	b := s.open(t, start(t, trending.Config{}, morning()).url+"?at=now")
	b.click("[data-topic=pills] a")
	b.shows("h1, #authors, #posts", "Pills|8 authors|8 posts")
	b.shows(".suspect p:first-of-type, blockquote", "6 of the last 8 posts repeat one text, from 6 authors.|Buy now #Pills #deal")
	b.await(`s => document.querySelectorAll(s).length`, ".recent li", "8")
	b.await(`s => { const c = document.querySelector(s); // for pixels in the accent colour
		return c?.getContext("2d").getImageData(0, 0, c.width, c.height).data.some((v, i, p) => i % 4 == 0 && v > p[i+2] + 100 && p[i+3] == 255) }`,
		".curve canvas", "true")
	b.click(".related a")
	b.shows("h1, #posts", "deal|6 posts")

	b = s.open(t, b.address())
	b.shows("h1, #posts", "deal|6 posts")
	b.click(".back")
	b.shows(labels, "Pills|deal")
	equal(t, "the export", b.eval(`async () => (await (await fetch(document.querySelector("#export").href)).text()).split("\n")[1].split(",", 5).join()`), "1,pills,Pills,8,8")
}

func (s stage) moderation(t *testing.T) {
	gust := s.serving(t, morning())
	b := s.open(t, gust.url+"?at=now")
	b.shows(labels+", .moderate", "Pills|deal")
	b.click("#moderate")
	b.signIn("wrong")
	b.shows("dialog .notice", "Moderation is not saved: without --data-dir, a restart loses it.|That token is wrong.")
	b.signIn(token)
	b.shows(".entries", "None|None")
	b.press(input.Escape)

	other := gust.events("by=rising&window=1h")
	b.click("[data-topic=pills] [data-action=hide]")
	b.shows(labels, "deal")
	b.await(`s => document.querySelector(s).textContent.includes("#Pills")`, ".ranking", "false")
	for summary(t, other("ranking")) != "deal:6" {
	}
	b.click("#undo")
	b.shows(labels, "Pills|deal")
	b.shows("[data-topic=deal] .typical", "Buy now #Pills #deal")

	b.click("[data-topic=pills] a")
	b.click(`[aria-label="Mute: critic0"]`)
	b.await(`s => [...document.querySelectorAll(s)].map(e => e.textContent).sort()`, ".byline bdi", "bot0,bot1,bot2,bot3,bot4,bot5,critic1")
	b.element("#undo")
	b.click("#moderate")
	b.click("dialog [data-action=unmute]")
	b.shows(".entries", "None|None")
	b.element(`[aria-label="Mute: critic0"]`)
}

// What was posted and hidden just before a kill must be there after it.
func (s stage) reconnecting(t *testing.T) {
	args := []string{fileOf(t, crowd(0, 1, "a", "#Old")), "--accept-posts", "--data-dir", t.TempDir(), "--addr", testenv.FreeAddr(t)}
	gust := s.gust(t, args...)
	b := s.open(t, gust.url+"?by=posts")
	b.shows(".state, "+labels, "Live|Old")
	b.eval(`() => { window.neverReloaded = "true" }`)
	gust.ok("POST", "api/moderation", `{"hide": ["spam"]}`)
	posts := crowd(1, 2, "b", "#Before #spam")
	gust.ok("POST", "api/posts", posts)
	gust.kill()
	b.shows(".state", "Reconnecting…")

	gust = s.gust(t, args...)
	b.shows(".state, "+labels, "Live|Before|Old")
	gust.ok("POST", "api/posts", posts+crowd(1, 3, "c", "#After"))
	b.shows(labels+", .figure strong", "After|3|Before|2|Old|1")
	equal(t, "recovered without a reload", b.eval(`() => neverReloaded`), "true")
}

// The page's server stays up, so only the answers can tell that the topology is away.
func (s stage) restart(t *testing.T) {
	c := startCluster(t)
	run := c.submit("news", crowd(0, 1, "a", "#Old"))
	b := s.open(t, c.url+"apps/news/?by=rising")
	b.shows(".state, "+labels, "Archive|Old")
	must(t, run.Close())
	b.shows(".state", "Reconnecting…")
	c.submit("news", crowd(0, 1, "a", "#New"))
	b.shows(".state, [role=alert], "+labels, "Archive|New")
}

func (s stage) markup(t *testing.T) {
	const (
		topic  = `<img src=x onerror=alert(1)>`
		text   = `</p><script>alert("2")</script> &amp; #` + topic + `#`
		author = `<b>"bold"</b>`
	)
	gust := s.serving(t, crowd(0, 1, author, text), "--syntax", "weibo")
	b := s.open(t, gust.url+"?by=rising")
	b.shows(labels+", .typical", topic+"|"+text)
	b.click(labels)
	b.shows("h1, .byline bdi, .recent p", topic+"|"+author+"0|"+text)
	b.shows("title", topic+" · Gust")
	equal(t, "elements from the post", b.eval(`() => String(document.querySelectorAll("body :is(img, script, b)").length)`), "0")

	b = s.open(t, gust.url+"?by=<i>x</i>")
	b.shows("[role=alert]", "This address asks for something that cannot be shown."+`by: "<i>x</i>" is not posts, authors or rising`+"Start over")
	b.click("[role=alert] a")
	b.shows("h1", "Stories")
}

func (s stage) keyboard(t *testing.T) {
	b := s.open(t, s.serving(t, morning()+crowd(1, 1, "a", "#"+strings.Repeat("long", 20))).url+"?theme=light")
	b.shows(labels, "Eclipse")
	b.tabTo("#language")
	b.press(input.Enter, input.Tab, input.Enter)
	b.shows("h1", "上升话题")
	b.await(`() => document.documentElement.lang + " " + getComputedStyle(document.body).colorScheme`, "the look", "zh-Hans dark")
	b.tabTo("[name=by]")
	b.press(input.ArrowRight)
	b.shows("h1, "+labels, "作者最多|weather|Eclipse")

	b.press(input.Slash, input.KeyL, input.KeyO, input.KeyN)
	b.shows("h1, "+labels, "包含“lon”的话题|"+strings.Repeat("long", 20))
	b.resize(320, 640)
	b.await(overflow, "the ranking's overflow", "0")
	b.tabTo(labels)
	b.press(input.Enter)
	b.shows("#posts", "1 条帖子")
	b.await(overflow, "the topic's overflow", "0")
}

func (s stage) generated(t *testing.T) {
	b := s.open(t, s.gust(t, "--by", "posts", "-n", "7").url)
	b.shows(".source, .state, h1", "Generated feed: the posts are made up|Live|Most posts")
	b.await(`s => [...document.querySelectorAll(s)].filter(e => e.points.length > 1).length`, ".spark polyline", "7")
	b.click("#stories")
	b.element(".stories blockquote")
}

func (s stage) weibo(t *testing.T) {
	gust := s.gust(t, testenv.Data(t, "weibo-nothing-but-thirty-2020.csv.gz"), "--tz", "Asia/Shanghai")
	b := s.open(t, gust.url+"?at=2020-08-06T23:00")
	b.shows("li:first-child .label", "林有有许幻山手机备注")
	b.click("[name=by][value=posts]")
	b.shows("li:first-child .label", "三十而已")
}
