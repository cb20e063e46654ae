//go:build integration

package dashboard

import (
	"bufio"
	"context"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/gust-stream/gust/internal/testing/chromium"
	"github.com/gust-stream/gust/internal/testing/livetest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A stage holds what the browser tests share: Chromium and the gust binary.
type stage struct {
	browser *rod.Browser
	binary  string
}

func newStage(t *testing.T) stage {
	t.Helper()
	browser, stop, err := chromium.Start(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	return stage{browser, testenv.Build(t, "cmd/gust")}
}

// A process is "gust trending", serving.
type process struct {
	client
	stdin io.Writer
	kill  func()
}

func (s stage) gust(t *testing.T, args ...string) process {
	t.Helper()
	cmd := exec.Command(s.binary, append([]string{
		"trending", "--addr", "127.0.0.1:0", "-c", "topology.state.checkpoint.interval.ms=100",
		"-c", "drpc.port=0", "-c", "drpc.invocations.port=0", "-c", "drpc.http.port=0",
	}, args...)...)
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "GUST_TOKEN="+token, "GUST_MASTODON_TOKEN="+livetest.Token)
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	testenv.DieWithTest(cmd)
	must(t, cmd.Start())
	p := process{stdin: stdin, kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(p.kill)
	defer time.AfterFunc(testTimeout, p.kill).Stop()
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said = append(said, lines.Text()) {
		if url, found := strings.CutPrefix(lines.Text(), "Dashboard: "); found {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			p.client = client{t, url}
			return p
		}
	}
	t.Fatalf("gust printed no URL: %q", said)
	return p
}

// serving starts gust on a finished file, and returns once it is counted.
func (s stage) serving(t *testing.T, posts string, args ...string) process {
	t.Helper()
	p := s.gust(t, append(args, fileOf(t, posts))...)
	p.awaitPosts(strings.Count(posts, "\n"))
	return p
}

// A tab is used as a person would: with the pointer and the keyboard.
type tab struct {
	t    *testing.T
	page *rod.Page
}

// watchFaults collects the errors that no test should cause. Any outside request breaks the policy.
const watchFaults = `window.faults = [];
addEventListener("error", e => faults.push(e.message));
addEventListener("unhandledrejection", e => faults.push(String(e.reason)));
addEventListener("securitypolicyviolation", e => faults.push(e.violatedDirective + " " + e.blockedURI));`

func (s stage) open(t *testing.T, address string) tab {
	t.Helper()
	private, err := s.browser.Incognito()
	must(t, err)
	t.Cleanup(func() { _ = private.Close() })
	page, err := private.Page(proto.TargetCreateTarget{})
	must(t, err)
	_, err = page.EvalOnNewDocument(watchFaults)
	must(t, err)
	// Rows then keep still between aiming and clicking.
	must(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-reduced-motion", Value: "reduce"}}}.Call(page))
	b := tab{t, page}
	b.resize(1440, 900)
	must(t, page.Navigate(address))
	t.Cleanup(func() { equal(t, "the page's faults", b.eval(`() => faults.join("; ")`), "") })
	return b
}

func (b tab) resize(width, height int) {
	must(b.t, b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

func (b tab) eval(js string, args ...any) string {
	b.t.Helper()
	result, err := b.page.Timeout(testTimeout).Eval(js, args...)
	must(b.t, err)
	return result.Value.Str()
}

// texts joins the text of every element that matches a selector.
const texts = `selector => [...document.querySelectorAll(selector)].map(e => e.textContent).join("|")`

// await waits until a function of the page returns what is wanted.
func (b tab) await(js, arg, want string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), testTimeout)
	defer cancel()
	if b.page.Context(ctx).Wait(rod.Eval(`(arg, want) => String((`+js+`)(arg)) === want`, arg, want)) != nil {
		b.t.Fatalf("%s is %q, want %q, on this page:\n%s", arg, b.eval(js, arg), want, b.eval(`() => document.body.innerText`))
	}
}

func (b tab) shows(selector, want string) {
	b.t.Helper()
	b.await(texts, selector, want)
}

func (b tab) element(selector string) *rod.Element {
	b.t.Helper()
	element, err := b.page.Timeout(testTimeout).Element(selector)
	must(b.t, err)
	return element
}

// reach notes the middle of an element, and says whether a click there would land on it.
const reach = `selector => {
	const e = document.querySelector(selector);
	if (!e || e.disabled) return false;
	e.scrollIntoView({block: "nearest"});
	const box = e.getBoundingClientRect();
	window.middle = {x: box.x + box.width / 2, y: box.y + box.height / 2};
	return e.contains(document.elementFromPoint(middle.x, middle.y));
}`

// click does not use rod's own click, which mistakes a link's ::after for something that covers it.
func (b tab) click(selector string) {
	b.t.Helper()
	b.await(reach, selector, "true")
	b.clickAt(decode[proto.Point](b.t, b.eval(`() => JSON.stringify(middle)`)))
}

func (b tab) clickAt(point proto.Point) {
	must(b.t, b.page.Mouse.MoveTo(point))
	must(b.t, b.page.Mouse.Click(proto.InputMouseButtonLeft, 1))
}

func (b tab) press(keys ...input.Key) { must(b.t, b.page.Keyboard.Type(keys...)) }

// pause waits as a person does between keys. Its lengths lie on both sides of the search's own pause.
func pause(key int) {
	time.Sleep(time.Duration([]int{120, 210, 350, 200, 230, 160, 205, 280}[key%8]) * time.Millisecond)
}

// typeSlowly types ASCII text into whatever has the focus.
func (b tab) typeSlowly(text string) {
	for i, letter := range text {
		b.press(input.Key(letter))
		pause(i)
	}
}

// compose types through an input method: it shows each draft in turn, and then commits the text.
func (b tab) compose(text string, drafts ...string) {
	for i, draft := range drafts {
		must(b.t, proto.InputImeSetComposition{Text: draft, SelectionStart: len(draft), SelectionEnd: len(draft)}.Call(b.page))
		pause(i)
	}
	must(b.t, b.page.InsertText(text))
}

func (b tab) counts(selector string, want int) {
	b.t.Helper()
	b.await(`s => document.querySelectorAll(s).length`, selector, strconv.Itoa(want))
}

// covers waits until the line under the heading starts with a window.
func (b tab) covers(window string) {
	b.t.Helper()
	b.await(`s => document.querySelector(s)?.textContent.split(" · ")[0]`, ".headline p", window)
}

// exported returns the rows of the view's export, without the header.
func (b tab) exported() [][]string {
	b.t.Helper()
	b.element("#export[href]")
	return rowsOf(b.t, b.eval(`async () => (await fetch(document.querySelector("#export").href)).text()`))[1:]
}

// moderating opens a page as a moderator.
func (s stage) moderating(t *testing.T, address string) tab {
	t.Helper()
	b := s.open(t, address)
	b.click("#moderate")
	b.signIn(token)
	b.element("dialog .entries")
	b.press(input.Escape)
	b.counts("dialog", 0)
	return b
}

func (b tab) tabTo(selector string) {
	b.t.Helper()
	for range 40 {
		b.press(input.Tab)
		if b.eval(`s => String(document.activeElement.matches(s))`, selector) == "true" {
			return
		}
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}

// overflow is how far the page is wider than the screen.
const overflow = `() => document.documentElement.scrollWidth - document.documentElement.clientWidth`

func (b tab) address() string { return b.eval(`() => location.href`) }

func (b tab) signIn(secret string) {
	b.t.Helper()
	field := b.element("[type=password]")
	must(b.t, field.SelectAllText())
	must(b.t, field.Input(secret))
	b.press(input.Enter)
}

func hostOf(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	must(t, err)
	return parsed.Host
}
