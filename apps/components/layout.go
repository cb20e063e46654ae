package components

import (
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/gust-stream/gust/internal/walltime"
)

// A layout parses times with strftime's directives. It refuses what the library would silently read as another
// time: 31 February, 24 as a whole year, and an unknown zone as UTC.
type layout struct {
	format string
	zone   *time.Location
	// zoneByName is set if only an abbreviation, such as CET, gives a time's offset.
	zoneByName bool
	unix       bool
}

func newLayout(format string, zone *time.Location) (layout, error) {
	sample := timefmt.Format(time.Date(2015, 11, 17, 10, 15, 13, 0, time.UTC), format)
	if _, err := timefmt.ParseInLocation(sample, format, time.UTC); err != nil {
		return layout{}, fmt.Errorf("no time fits the layout: %w", err)
	}
	has := func(directive string) bool { return strings.Contains(strings.ReplaceAll(format, "%%", ""), directive) }
	return layout{format, zone, (has("%Z") || has("%+")) && !has("%z") && !has(":z"), has("%s")}, nil
}

func (l layout) String() string {
	if l.zoneByName {
		return fmt.Sprintf(`a time as %s, in UTC, GMT or an abbreviation of the "zone", which is %s`, l.format, l.zone)
	}
	return "a time as " + l.format
}

func (l layout) parse(text string) (any, bool) {
	at, err := timefmt.ParseInLocation(text, l.format, l.zone)
	if err != nil || l.unix {
		return at, err == nil
	}
	at = l.pastGap(text, at)
	name, _ := at.Zone()
	unknownZone := l.zoneByName && at.Location() != l.zone && name != "UTC" && name != "GMT"
	shortYear := at.Year() < 1000 && !strings.Contains(text, fmt.Sprintf("%04d", at.Year()))
	return at, !unknownZone && !shortYear && !l.overflowed(text, at)
}

// pastGap corrects a time that the zone's clocks skipped, which the library may have moved back to before the
// clocks changed.
func (l layout) pastGap(text string, at time.Time) time.Time {
	if at.Location() != l.zone || l.zoneByName {
		return at
	}
	if _, change := at.ZoneBounds(); change.IsZero() || change.Sub(at) > 24*time.Hour {
		return at
	}
	wall, err := timefmt.ParseInLocation(text, l.format, time.UTC)
	if err != nil {
		return at
	}
	return walltime.In(wall, l.zone)
}

// overflowed reports whether a day past its month's end was carried into the next.
// The last month that a text names counts, and January has room for any day.
func (l layout) overflowed(text string, at time.Time) bool {
	if at.Day() > 3 {
		return false
	}
	inJanuary, err := timefmt.ParseInLocation(text+" 01", l.format+" %m", l.zone)
	return err == nil && inJanuary.Day() != at.Day()
}
