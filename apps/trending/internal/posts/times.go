package posts

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
)

// readTime parses the current record's time. It leaves the time zero for a record that has no time field.
func (p *Parser) readTime(when *dates.Date) error {
	r := &p.record
	value, at := r.field(roleTime)
	switch {
	case at < 0 && p.schema.named(roleTime):
		return p.missing(roleTime)
	// The post would get the current time, which would move every window away from the older posts.
	case at < 0 && p.traits.Dated:
		return errors.New("the row has no time, unlike others; --time-field none ignores all times")
	case at < 0:
		return nil
	}
	err := p.readJoinedTime(when, value)
	if received := r.value(roleReceived); received != "" {
		if server, serverErr := p.serverTimes.Read(received); serverErr == nil && (err != nil || server.Before(when.Time)) {
			*when, err = server, nil
		}
	}
	switch {
	case err != nil && errors.As(err, new(dates.UnclearError)):
		return fatalError{err}
	case err != nil:
		return err
	case p.traits.Undated: // The file has grown since it was surveyed, or is a pipe.
		return fatalf("this row has a time and the first rows had none: name the field with --time-field %s, or give --time-field none", shellQuote(r.names[at]))
	case when.Doubt != "":
		p.result.Doubts = append(p.result.Doubts, p.locate(fmt.Errorf("the time %s %s", quote(value), when.Doubt)))
	}
	return nil
}

// readJoinedTime reads a time whose date and time of day may be in two fields.
func (p *Parser) readJoinedTime(when *dates.Date, value string) error {
	const midnight = " 00:00:00" // A workbook's dates end with this.
	r := &p.record
	zone := r.value(roleZone)
	switch {
	case r.of[roleDate] != nil && dates.IsClock(value):
		if day := r.value(roleDate); day != "" && day != value {
			value = strings.TrimSuffix(day, midnight) + " " + value
		}
		if zone >= "A" && p.input.options.TZ == "" { // The zone is a name such as PDT.
			value += " " + zone
		}
	case r.of[roleClock] != nil:
		day, clock := strings.TrimSuffix(value, midnight), r.value(roleClock)
		if !dates.IsClock(clock) || strings.Contains(day, ":") {
			break
		}
		if err := p.times.ReadInto(when, day+" "+clock, zone); err == nil || when.Numeric {
			return err
		}
	}
	return p.times.ReadInto(when, value, zone)
}
