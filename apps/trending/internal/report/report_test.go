package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/gust-stream/gust/apps/trending/internal/history"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// steady returns some posts at each step of some hours.
func steady(fromHour, toHour, step, posts int64) (minutes []history.Piece) {
	for minute := 60 * fromHour; minute < 60*toHour; minute += step {
		minutes = append(minutes, history.Piece{Start: minute, Posts: posts})
	}
	return minutes
}

func TestTheScaleSuitsTheFeed(t *testing.T) {
	for name, c := range map[string]struct {
		minutes []history.Piece
		want    string // the window, the busy periods and the quiet periods, in minutes
	}{
		"no posts":     {nil, "60 [] []"},
		"one post":     {steady(0, 1, 60, 1), "15 [{0 1}] []"},
		"a busy day":   {steady(0, 24, 1, 200), "60 [{0 1440}] []"},
		"a busy hour":  {steady(0, 2, 1, 200), "15 [{0 120}] []"},
		"a slow month": {steady(0, 720, 4, 1), "1440 [{0 43197}] []"},
		"stray posts":  {slices.Concat(steady(-9000, -100, 60_000, 1), steady(0, 2, 1, 200), steady(5000, 5001, 60, 1)), "15 [{0 120}] []"},
		"two evenings": {slices.Concat(steady(0, 2, 1, 10), steady(30, 31, 60, 1), steady(48, 51, 1, 10)), "60 [{0 120} {2880 3060}] []"},
		"a night":      {slices.Concat(steady(0, 2, 1, 60), steady(2, 12, 1, 2), steady(12, 14, 1, 60)), "15 [{0 840}] [{120 720}]"},
	} {
		window := suitableWindow(c.minutes)
		parts := busyPeriods(c.minutes, window, nil)
		if got := fmt.Sprint(window, parts, quietPeriods(c.minutes, window, parts)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTicksFollowTheZonesClock(t *testing.T) {
	for _, c := range []struct {
		zone, from string
		hours      int64
		want       string
	}{
		{"America/New_York", "2024-11-03T03:00:00Z", 7, "23:00/2 Nov 00:00/3 Nov 01:00 01:00 02:00 03:00 04:00"},
		{"Europe/Berlin", "2024-03-30T22:00:00Z", 7, "23:00/30 Mar 00:00/31 Mar 01:00 03:00 04:00 05:00 06:00"},
		{"Asia/Kathmandu", "2024-05-01T00:00:00Z", 7, "06:00/1 May 07:00 08:00 09:00 10:00 11:00 12:00"},
		{"UTC", "2020-06-01T00:00:00Z", 7 * 365 * 24, "Jan 2021 Jan 2022 Jan 2023 Jan 2024 Jan 2025 Jan 2026 Jan 2027"},
	} {
		zone, _ := time.LoadLocation(c.zone)
		from, _ := time.Parse(time.RFC3339, c.from)
		var labels []string
		for _, tick := range newAxis([]Curve{{from, 60 * tally.Hour, make([]int64, c.hours)}}, nil).ticks(zone, wording{}) {
			labels = append(labels, strings.TrimSuffix(tick.Text+"/"+tick.Date, "/"))
		}
		if got := strings.ReplaceAll(strings.Join(labels, " "), "\u00a0", " "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.zone, got, c.want)
		}
	}
}

func TestLettersKeepTheirDistance(t *testing.T) {
	if got := fmt.Sprint(spread([]float64{0, 1, 30, 50, 52, 100}, 10)); got != "[5 15 30 46 56 95]" {
		t.Error(got)
	}
}
