//go:build linux

package main

import (
	"fmt"
	"html"
	"math"
	"slices"
)

// drawChart shows each ratio as a bar, on a logarithmic scale. The referee's link is no result of a system, and is left out.
func drawChart(lines []line) []byte {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.measurement == linkLatency || math.IsNaN(l.ratio) })
	const top, pitch, even = 56, 26, 420
	x := func(ratio float64) float64 { return even + 140*math.Log10(ratio) }
	bottom := top + pitch*len(lines)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 %d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="16" y="26" font-size="15">How many times better Gust is. A black mark is the target; an orange bar misses it, or is below 1.</text>
`, bottom+32)
	for _, ratio := range []float64{1, 2, 5, 10, 20, 50, 100, 200, 500} {
		svg = fmt.Appendf(svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%g×</text>`+"\n", x(ratio), top-6, bottom, bottom+18, ratio)
	}
	for i, l := range lines {
		y, color := top+pitch*i, "#2a6fdb"
		if l.verdict() != "ok" || l.ratio < 1 {
			color = "#e08a1e"
		}
		svg = fmt.Appendf(svg, `<text x="16" y="%d">%s, against %s</text>`, y+13, html.EscapeString(l.work), l.best)
		svg = fmt.Appendf(svg, `<path d="M%d %dH%.0f" stroke="%s" stroke-width="16"/>`, even, y+8, x(l.ratio), color)
		if l.target > 0 {
			svg = fmt.Appendf(svg, `<path d="M%.0f %dv22" stroke="black" stroke-width="2"/>`, x(l.target), y-3)
		}
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%s×</text>`+"\n", x(max(l.ratio, l.target, 1))+8, y+13, round(l.ratio))
	}
	return append(svg, "</svg>\n"...)
}
