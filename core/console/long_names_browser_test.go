//go:build integration && linux

package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// overflowing lists what is wider than the window without being in a box that scrolls or clips,
// and the cells of names that leave no room for the other columns.
const overflowing = `() => {
	const width = document.documentElement.clientWidth;
	const contained = e => e && e !== document.body && (getComputedStyle(e).overflowX !== "visible" && e.tagName !== "DIALOG" || contained(e.parentElement));
	const wide = [...document.body.querySelectorAll("*")].filter(e => e.getBoundingClientRect().right > width + 1 && !contained(e.parentElement));
	wide.push(...[...document.querySelectorAll("td.name > div")].filter(e => e.offsetWidth > width / 2));
	wide.push(...[document.documentElement, ...document.querySelectorAll("dialog")].filter(e => e.scrollWidth > e.clientWidth + 1));
	return wide.map(e => e.tagName + "." + e.getAttribute("class")).join();
}`

func TestLongNamesBreakNoPage(t *testing.T) {
	t.Parallel()
	name := strings.Repeat("LongName", 15)
	c := clustertest.Dev(t, testenv.Build(t, "cmd/gust"))
	c.Gust("submit", testenv.Build(t, "internal/testing/clustertest/planted"), "--name", name, "--", "--echo", "--long-names")
	// This host name is too long for DNS, so nobody looks it up.
	c.AddMachine(1, "storm.local.hostname="+strings.Repeat("h", 200))
	b := open(t, fmt.Sprintf("http://127.0.0.1:%d/", c.UIPort))

	for _, width := range []int{1440, 360} {
		b.do(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: 900, DeviceScaleFactor: 1}))
		fits := func(selector, pattern string) {
			t.Helper()
			b.shows(selector, pattern)
			b.await(overflowing, "^$")
		}
		b.shows("#supervisors", "hhhh")
		b.shows("#topologies", "Bottleneck: priceLong")
		fits("#functions", name)
		b.click("#functions a")
		fits("dialog h2", name)
		b.press(input.Escape)

		b.click("#topologies a")
		b.shows(".finding button", "priceLong")
		fits("#components", "priceLong")
		b.click("#rebalance")
		fits("dialog", "priceLong")
		b.press(input.Escape)
		b.click("#components a[href*=priceLong]")
		fits(".about", "priceLong")
		for _, each := range [][3]string{
			{"errors", "#errors", "no price"}, {"tap", "#tapped", "customer"}, {"letters", "#letters", "rejected"}, {"logs", "#logs", "priceLong"},
			{"workers", "#workers", "Running"}, {"events", "#events", "submitted"}, {"settings", "#settings", "topology"},
		} {
			b.click("#tab-" + each[0])
			fits(each[1], each[2])
		}
		b.click(".brand")
	}
}
