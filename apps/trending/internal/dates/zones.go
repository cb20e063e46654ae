package dates

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The flag --tz must work in a container with no zone files.
)

var zoneOffset = regexp.MustCompile(`(?i)^(?:utc|gmt)?` + offset + `$`)

// loadZone reads the name of a zone, or an offset such as +08:00.
func loadZone(name string) (*time.Location, error) {
	switch strings.ToUpper(name) {
	case "", "Z", "UTC", "GMT":
		return time.UTC, nil
	}
	if zone := parseOffset(name); zone != nil {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("--tz %.60q is not a zone: use a name such as Asia/Shanghai, or an offset such as +08:00", name)
	}
	return zone, nil
}

// parseOffset returns the zone of an offset such as +08:00, or nil if the text is not an offset.
func parseOffset(text string) *time.Location {
	match := zoneOffset.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	hours, _ := strconv.Atoi(match[2])
	minutes, _ := strconv.Atoi(match[3]) // Absent minutes give zero.
	seconds, ok := offsetOf(match[1], hours, minutes)
	if !ok {
		return nil
	}
	return time.FixedZone(time.Unix(0, 0).In(time.FixedZone("", seconds)).Format("-07:00"), seconds)
}

// isOffset reports whether parseOffset made the zone.
func isOffset(zone *time.Location) bool { return strings.IndexAny(zone.String(), "+-") == 0 }

func offsetOf(sign string, hours, minutes int) (seconds int, ok bool) {
	seconds = 3600*hours + 60*minutes
	if sign == "-" {
		seconds = -seconds
	}
	return seconds, hours <= 14 && minutes < 60
}

// applyZone converts a wall time, which is given as if it were in UTC, to an instant.
func (r *Reader) applyZone(wall time.Time, f *form, value string, d *Date) (err error) {
	d.Zoned = f.has(partUTC) || f.has(partSign) || f.has(partZone)
	switch {
	case f.has(partUTC) || f.has(partSign):
		seconds, ok := offsetOf(f.text(value, partSign), f.number(value, partHours), f.number(value, partMinutes))
		if !ok {
			return errNotATime
		}
		d.Time = shift(wall, seconds)
	case f.location != nil:
		d.Time, d.Doubt = inZone(wall, f.location)
	case f.has(partZone):
		d.Time, err = r.inNamedZone(wall, f.text(value, partZone), value)
	case r.offset != nil && !r.hasZone:
		d.Time, d.Zoned = shift(wall, offsetAt(wall, r.offset)), true
	default:
		d.Time, d.Doubt = inZone(wall, r.Zone)
	}
	return err
}

func shift(wall time.Time, offset int) time.Time {
	return wall.Add(-time.Duration(offset) * time.Second)
}

func offsetAt(t time.Time, zone *time.Location) int {
	_, offset := t.In(zone).Zone()
	return offset
}

// inZone reads a wall time in a zone. When the clocks change, an hour comes twice
// or not at all. Such a time gets the offset from before the change, and a doubt.
func inZone(wall time.Time, zone *time.Location) (t time.Time, doubt string) {
	if zone == time.UTC {
		return wall, ""
	}
	before, after := offsetAt(wall.Add(-24*time.Hour), zone), offsetAt(wall.Add(24*time.Hour), zone)
	t = shift(wall, before)
	if before == after {
		return t, ""
	}
	fitsBefore, fitsAfter := offsetAt(t, zone) == before, offsetAt(shift(wall, after), zone) == after
	switch {
	case fitsBefore && fitsAfter:
		doubt = "is ambiguous in %s, where the clocks went back; it is read as the first of the two, %s"
	case fitsAfter:
		return shift(wall, after), ""
	case fitsBefore:
		return t, ""
	default:
		doubt = "does not exist in %s, where the clocks went forward; it is read as %s"
	}
	return t, fmt.Sprintf(doubt, zone, t.Format("15:04 UTC"))
}

// commonZones are those whose abbreviations exports often have.
var commonZones = sync.OnceValue(func() (zones []*time.Location) {
	for name := range strings.FieldsSeq(`America/Los_Angeles America/Denver America/Chicago America/New_York Europe/London
		Europe/Paris Europe/Athens Europe/Moscow Asia/Kolkata Asia/Shanghai Asia/Tokyo Asia/Seoul Australia/Sydney`) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones = append(zones, zone)
		}
	}
	return zones
})

// inNamedZone reads a time such as "08:30 CST". The name can mean several zones,
// so the reader's zone must say which. An offset says it too: -07:00 then
// explains both PDT and PST, and any name that is not known here.
func (r *Reader) inNamedZone(wall time.Time, name, value string) (time.Time, error) {
	if offset, ok := offsetNamed(name, r.Zone, wall); ok {
		return shift(wall, offset), nil
	}
	stated := cmp.Or(r.offset, r.Zone)
	given, meant := offsetAt(wall, stated), []string(nil)
	for _, zone := range commonZones() {
		offset, ok := offsetNamed(name, zone, wall)
		if ok && isOffset(stated) && max(offset-given, given-offset) <= 3600 {
			return shift(wall, offset), nil
		} else if ok {
			meant = append(meant, "--tz "+zone.String())
		}
	}
	switch {
	case meant != nil:
		return wall, unclear("the zone in %.60q is known only by its abbreviation: name it, as in %s", value, strings.Join(meant, " or "))
	case !isOffset(stated):
		return wall, unclear("the zone in %.60q is not known: give its offset from UTC with --tz OFFSET, written +HH:MM or -HH:MM", value)
	}
	return shift(wall, given), nil
}

// offsetNamed returns the offset for which a zone uses an abbreviation, in any
// season near a time.
func offsetNamed(name string, zone *time.Location, near time.Time) (int, bool) {
	for _, days := range []time.Duration{0, -91, 91, 182} {
		if used, offset := near.Add(days * 24 * time.Hour).In(zone).Zone(); strings.EqualFold(used, name) {
			return offset, true
		}
	}
	return 0, false
}
