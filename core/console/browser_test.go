//go:build integration

package console

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/gust-stream/gust/internal/testing/chromium"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

const markup = `<img src=x onerror=alert(1)><b>bold</b>`

// overlaps counts the pairs of nodes that touch, and the names that are cut short.
const overlaps = `() => {
	const boxes = [...document.querySelectorAll(".node")].map(e => e.getBoundingClientRect());
	const touch = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
	const cut = [...document.querySelectorAll(".node b")].filter(e => e.scrollWidth > e.clientWidth);
	return [boxes.length, boxes.filter(a => boxes.some(b => touch(a, b))).length, cut.length].join();
}`

func TestTheConsoleInABrowser(t *testing.T) {
	c, planted := clustertest.Dev(t, testenv.Build(t, "cmd/gust")), testenv.Build(t, "internal/testing/clustertest/planted")
	c.Gust("submit", planted, "--name", "orders", "--workers", "2")
	c.Gust("submit", planted, "--name", "shop", "--", "--wide", "--echo")
	b := open(t, fmt.Sprintf("http://127.0.0.1:%d/", c.UIPort))

	b.shows("#topologies td:first-child", "^orders,shop$")
	b.shows("#supervisors td", "Up,3 / 4")
	b.click("#functions a")
	b.do(b.element("textarea").Input(markup))
	b.click("dialog [type=submit]")
	b.shows("#result", "^"+regexp.QuoteMeta(markup)+"$")
	b.press(input.Escape)

	b.click("#topologies tr:last-child a")
	b.await(overlaps, "^32,0,0$")
	b.click("#kill")
	b.do(b.element("dialog input").Input("0"))
	b.press(input.Enter)
	b.shows("#gone[role=status]", "^shop was killed. Its checkpoints are kept")
	b.shows("[role=alert]", "^$")
	b.click(".brand")

	b.click("#topologies a")
	b.shows(".node b", "^orders,price,totals$")
	b.shows(".rate", `^[1-9][\d,.]*/s,[1-9][\d,.]*/s$`)
	b.click("#tab-errors")
	b.shows("#errors summary", "no price for "+regexp.QuoteMeta(markup))
	b.shows("#errors pre", `main\.price`)
	b.await(`() => document.querySelectorAll("main img, samp *").length`, "^0$")
	b.click("#tab-letters")
	b.shows("#letters td:last-child", "^rejected "+regexp.QuoteMeta(markup)+".*1152921504606846977")
	b.click("#tab-logs")
	b.shows("#logs", "rejected "+regexp.QuoteMeta(markup))

	b.do(b.element(".node.bolt").Focus())
	b.press(input.Enter)
	b.click("#tab-tap")
	b.shows("#tapped dd", `^(11529215046068\d{5},"<i>customer \d+</i>",?){20}$`)
	b.await(`() => location.search`, `^\?topology=orders&tab=tap&component=price$`)

	b.shows(".finding[data-kind=bottleneck]", "price is the bottleneck.*Give price 2 tasks")
	b.click(".finding button")
	b.shows("dialog h2", "^Rebalance orders$")
	if d := c.Describe("orders"); d.Revision != 1 {
		t.Fatal("it was rebalanced before that was confirmed")
	}
	b.click("dialog [type=submit]")
	b.shows(".node small", "^×1,×2,×2$")
	if d := c.AwaitRunning("orders"); d.Components[1].Parallelism != 2 || len(d.Workers) != 2 {
		t.Errorf("got %+v", d)
	}
	b.click("#language")
	b.shows("#tab-tap", "^采样$")
}

// A tab is used as a person would: with the pointer and the keyboard.
type tab struct {
	t    *testing.T
	page *rod.Page
}

const watchFaults = `window.faults = [];
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
	addEventListener(kind, e => faults.push(e.message ?? e.reason ?? e.violatedDirective));
}`

func open(t *testing.T, address string) tab {
	browser, stop, err := chromium.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	b := tab{t, must(browser.Page(proto.TargetCreateTarget{}))}
	must(b.page.EvalOnNewDocument(watchFaults))
	b.do(proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-reduced-motion", Value: "reduce"}}}.Call(b.page))
	b.do(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: 1440, Height: 900, DeviceScaleFactor: 1}))
	b.do(b.page.Navigate(address))
	t.Cleanup(func() {
		if faults := must(b.page.Eval(`() => faults.join()`)).Value.Str(); faults != "" {
			t.Error("the page's faults:", faults)
		}
	})
	return b
}

func (b tab) do(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%v, on this page:\n%s", err, must(b.page.Eval(`() => document.body.innerText`)).Value.Str())
	}
}

// await waits until what a function of the page returns matches a pattern.
func (b tab) await(js, pattern string) {
	b.t.Helper()
	if err := b.page.Timeout(time.Minute).Wait(rod.Eval(`want => new RegExp(want).test((`+js+`)())`, pattern)); err != nil {
		b.do(fmt.Errorf("%s gives %v, want %s: %w", js, must(b.page.Eval(js)).Value, pattern, err))
	}
}

func (b tab) shows(selector, pattern string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`() => [...document.querySelectorAll(%q)].map(e => e.textContent).join()`, selector), pattern)
}

func (b tab) element(selector string) *rod.Element {
	b.t.Helper()
	element, err := b.page.Timeout(time.Minute).Element(selector)
	b.do(err)
	return element
}

// click aims and clicks in one turn of the page, since a new finding moves what is below it.
func (b tab) click(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`() => {
		const e = document.querySelector(%q);
		e?.scrollIntoView({block: "nearest"});
		const box = e?.getBoundingClientRect();
		const reached = e?.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
		if (reached) e.click();
		return reached;
	}`, selector), "^true$")
}

func (b tab) press(key input.Key) { b.do(b.page.Keyboard.Type(key)) }
