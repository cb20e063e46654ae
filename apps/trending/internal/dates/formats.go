package dates

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// These match a year, and a zone, in a strftime format or a Go layout.
var (
	formatYear = regexp.MustCompile(`%[YyGgFDcxvs+]|^[^%]*06[^%]*$`)
	formatZone = regexp.MustCompile(`[%:]z|%s|[-Z]07`)
)

func isCount(format string) bool { return format == "unix" || format == "unix-ms" || format == "excel" }

func checkFormat(format string) error {
	switch {
	case strings.Contains(format, "%Z") || strings.Contains(format, "MST"):
		return fmt.Errorf("--time-format %.60q: a zone's abbreviation can mean several zones; write it out in the format, and give --tz", format)
	case format != "" && !isCount(format) && !strings.ContainsAny(format, "%2"):
		return fmt.Errorf("--time-format %.60q: use strftime, as in '%%d/%%m/%%Y %%H:%%M', or day-first, month-first, year-first, unix, unix-ms or excel", format)
	}
	return nil
}

// readFormat reads a time as --time-format says.
func (r *Reader) readFormat(value string, d *Date) (err error) {
	if isCount(r.format) {
		return r.readCount(value, d)
	}
	format, parse, yearFormat := r.format, timefmt.Parse, "%Y "
	if !strings.Contains(format, "%") {
		parse = func(value, layout string) (time.Time, error) { return time.Parse(layout, value) }
		yearFormat = "2006 "
	}
	if !r.formatHasYear {
		if r.year == 0 {
			return needsYear(value)
		}
		format, value = yearFormat+format, strconv.Itoa(r.year)+" "+value
	}
	if d.Time, err = parse(value, format); err != nil {
		return errNotATime
	}
	d.Zoned = r.formatHasZone
	if !d.Zoned {
		d.Time, d.Doubt = inZone(d.Time, r.Zone)
	}
	return nil
}

// readCount reads a number whose unit --time-format gives.
func (r *Reader) readCount(value string, d *Date) error {
	n, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil || !(math.Abs(n) < 1e15):
		return errNotATime
	case r.format == "unix":
		d.Time, d.Zoned = time.Unix(int64(n), 0).UTC(), true
	case r.format == "unix-ms":
		d.Time, d.Zoned = time.UnixMilli(int64(n)).UTC(), true
	case n < 1 || n > 3e6:
		return errNotATime
	default:
		d.Time, d.Doubt = inZone(time.Date(1899, 12, 30, 0, 0, int(math.Round(n*24*60*60)), 0, time.UTC), r.Zone)
	}
	return nil
}

// readUnix reads a Unix time in seconds, milliseconds, microseconds or nanoseconds, and tells the unit by the
// number of digits. That covers the years 1973 to 2286 in seconds,
// and from September 2001 in the others.
func readUnix(s string) (time.Time, bool) {
	if digits := leadingDigits(s); digits < len(s) {
		if s[digits] != '.' {
			return time.Time{}, false
		}
		number, err := strconv.ParseFloat(s, 64)
		// A spreadsheet's 1.43897E+12 has lost its minutes.
		if exponent := strings.IndexAny(s, "eE"); err != nil || exponent >= 0 && exponent < len("1.2345678") {
			return time.Time{}, false
		}
		s = strconv.FormatFloat(math.Floor(number), 'f', 0, 64)
	}
	n, err := strconv.ParseInt(s, 10, 64)
	switch len(s) {
	case 9, 10:
		return time.Unix(n, 0).UTC(), true
	case 13:
		return time.UnixMilli(n).UTC(), true
	case 16:
		return time.UnixMicro(n).UTC(), true
	case 19:
		return time.Unix(0, n).UTC(), err == nil && s[0] < '9'
	}
	return time.Time{}, false
}
