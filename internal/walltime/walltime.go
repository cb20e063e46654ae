// Package walltime finds the instant at which a zone's clocks show a date and time.
package walltime

import "time"

// In takes the date and time that wall has in UTC, and returns when the clocks in zone show them.
//
// A time that the clocks skipped moves forward by the length of the gap, as in
// PostgreSQL. [time.Date] may move it back instead, and where daylight saving
// starts at midnight, that turns a date into the day before.
func In(wall time.Time, zone *time.Location) time.Time {
	wall = wall.UTC()
	at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone)
	_, offset := at.Zone()
	behind := wall.Sub(at) - time.Duration(offset)*time.Second
	return at.Add(max(behind, 0))
}
