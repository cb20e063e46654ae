// Package dates reads times as people's files spell them.
//
// A time that has two readings is never guessed, which is why this is not left
// to a general library: those take 01/02/2024 as January, and PDT as UTC.
package dates

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Order says which of a date's first two numbers is the day.
type Order int

// These are the orders. Their numbers are stored in plans.
const (
	EitherOrder Order = iota
	DayFirst
	MonthFirst
	yearFirst // yearFirst is for a date such as 24/01/02.
)

// A Date is a time, with what its format showed.
type Date struct {
	time.Time
	Zoned   bool   // Zoned says that the time has its own zone.
	Numeric bool   // Numeric says that the date begins with the day and the month as numbers.
	Proves  Order  // Proves is the only order in which the day and the month can be read, if there is one.
	Doubt   string // Doubt says which reading was taken, if daylight saving changed the clocks at this time.
}

// An UnclearError is a time that needs a flag to be read. Other times of the
// same file probably need it too.
type UnclearError struct{ error }

func (u UnclearError) Unwrap() error { return u.error }

var (
	// ErrOrder is wrapped by the error for a date such as 01/02/2024.
	ErrOrder = errors.New("either the day or the month may come first")

	errNotATime = errors.New("not a time")
)

// A Reader reads times, to the second or better. A copy of an unused Reader
// can be used by another goroutine.
type Reader struct {
	Order Order
	Zone  *time.Location // Zone is used for the times that have no zone of their own.

	format  string // format is empty for the usual spellings.
	year    int
	hasZone bool // hasZone says that the user gave Zone.

	formatHasYear, formatHasZone bool

	offsetText string
	offset     *time.Location // offset is the zone that the current row gives in another field, or nil.

	forms map[string]*form // forms is keyed by a value with zeros in place of its digits.
	shape []byte
	last  lastMinute
}

const (
	maxSize  = 200 // maxSize limits the bytes that are examined, of a time and the text after it.
	maxForms = 4096
)

// New returns a Reader for the flags --time-format, --year and --tz.
func New(format string, year int, tz string) (r Reader, err error) {
	r = Reader{format: format, year: year, hasZone: tz != ""}
	if year != 0 && (year < 1900 || year > 9999) {
		return r, fmt.Errorf("--year %d: give the year in four digits", year)
	}
	r.Order = map[string]Order{"day-first": DayFirst, "month-first": MonthFirst, "year-first": yearFirst}[format]
	if r.Order != EitherOrder {
		r.format = ""
	}
	r.formatHasYear, r.formatHasZone = formatYear.MatchString(format), formatZone.MatchString(format)
	if r.Zone, err = loadZone(tz); err != nil {
		return r, err
	}
	return r, checkFormat(r.format)
}

// Read reads a time. Text may follow it.
func (r *Reader) Read(value string) (d Date, err error) {
	err = r.ReadInto(&d, value, "")
	return d, err
}

// ReadInto reads a time whose row may have an offset such as -0700 in another field.
func (r *Reader) ReadInto(d *Date, value, offset string) error {
	if offset != r.offsetText {
		r.offsetText, r.offset, r.last = strings.Clone(offset), parseOffset(offset), lastMinute{}
	}
	if seconds, same := r.last.secondsOf(value); same && r.last.order == r.Order {
		*d = r.last.start
		d.Time = time.Unix(d.Unix()+int64(seconds), 0).UTC()
		return nil
	}
	*d = Date{}
	return r.readUncached(d, value)
}

func (r *Reader) readUncached(d *Date, value string) (err error) {
	value = strings.TrimSpace(value)
	if value != "" && !isDigit(value[0]) {
		// Python and spreadsheets put such quotes around a time.
		value = strings.Trim(strings.TrimPrefix(value, "b'"), `="'“”`)
	}
	if value == "" {
		return errors.New("the time is empty")
	}
	if r.format != "" {
		err = r.readFormat(value, d)
	} else if t, isUnix := readUnix(value); isUnix {
		d.Time, d.Zoned = t, true
	} else {
		err = r.readSpelled(value, d)
	}
	const from1900, to9999 = -2208988800, 253402300799
	if err == nil && d.Unix() >= from1900 && d.Unix() <= to9999 || err != nil && !errors.Is(err, errNotATime) {
		return err
	}
	*d = Date{}
	switch {
	case r.format != "":
		return fmt.Errorf("the time %.60q does not fit --time-format %.60q", value, r.format)
	case leadingDigits(value) == 5:
		return fmt.Errorf("cannot read the time %.60q; if it is a spreadsheet's day number, give --time-format excel", value)
	}
	return fmt.Errorf("cannot read the time %.60q; --time-format can give its format", value)
}

// formOf returns the form of a value, and the value to which it applies.
func (r *Reader) formOf(value string) (*form, string) {
	r.shape = append(r.shape[:0], value[:min(len(value), maxSize)]...)
	var all byte
	for i, c := range r.shape {
		all |= c
		if isDigit(c) {
			r.shape[i] = '0'
		}
	}
	if all >= 0x80 && !norm.NFKC.IsNormalString(value) { // The value may have full-width digits or no-break spaces.
		return r.formOf(norm.NFKC.String(value))
	}
	f, known := r.forms[string(r.shape)]
	if !known {
		if r.forms == nil || len(r.forms) == maxForms {
			r.forms = map[string]*form{}
		}
		f = parseForm(string(r.shape))
		r.forms[string(r.shape)] = f
	}
	return f, value
}

func (r *Reader) readSpelled(value string, d *Date) error {
	f, value := r.formOf(value)
	if f == nil {
		return errNotATime
	}
	year, err := r.yearOf(f, value)
	if err != nil {
		return err
	}
	month, day := cmp.Or(int(f.month), f.number(value, partMonth)), f.number(value, partDay)
	if r.Order == yearFirst && f.has(partFirst) && len(f.text(value, partYear)) == 2 {
		year, month, day = fullYear(f.number(value, partFirst)), f.number(value, partNext), year%100
	} else if f.has(partFirst) {
		if month, day, err = r.monthAndDay(f, value, d); err != nil {
			return err
		}
	}
	wall := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	sinceMidnight, ok := clockOf(f, value)
	if !ok || year < 1900 || month < 1 || month > 12 || day < 1 || day > 28 && wall.Day() != day {
		return errNotATime
	}
	if err = r.applyZone(wall.Add(sinceMidnight), f, value, d); err == nil {
		r.remember(f, value, *d)
	}
	return err
}

func (r *Reader) yearOf(f *form, value string) (int, error) {
	year, digits := f.number(value, partYear), len(f.text(value, partYear))
	switch {
	case digits == 4:
		return year, nil
	case digits == 2 && f.has(partFirst) && r.Order == EitherOrder:
		return 0, unclear("the time %.60q does not show which number is the year: give --time-format day-first, month-first or year-first", value)
	case digits == 2:
		return fullYear(year), nil
	case r.year != 0:
		return r.year, nil
	case f.has(partFirst) && !f.has(partHour): // "1.5" and "3-4" are not dates.
		return 0, errNotATime
	}
	return 0, needsYear(value)
}

// fullYear reads a year of two digits as strptime does.
func fullYear(year int) int { return 1969 + (year+31)%100 }

func (r *Reader) monthAndDay(f *form, value string, d *Date) (month, day int, err error) {
	a, b := f.number(value, partFirst), f.number(value, partNext)
	if min(a, b) < 1 || min(a, b) > 12 || max(a, b) > 31 {
		return 0, 0, errNotATime
	}
	d.Numeric = true
	if a > 12 {
		d.Proves = DayFirst
	} else if b > 12 {
		d.Proves = MonthFirst
	}
	switch order := cmp.Or(r.Order, d.Proves); {
	case order == DayFirst:
		return b, a, nil
	case order == MonthFirst || order == yearFirst || a == b:
		return a, b, nil
	}
	return 0, 0, unclear("the time %.60q is ambiguous, as %w: give --time-format day-first or --time-format month-first", value, ErrOrder)
}

func clockOf(f *form, value string) (sinceMidnight time.Duration, ok bool) {
	hour, minute, second := f.number(value, partHour), f.number(value, partMinute), f.number(value, partSecond)
	if f.has(partAM) && hour == 12 {
		hour = 0
	} else if f.has(partPM) && hour < 12 {
		hour += 12
	}
	seconds := 3600*hour + 60*minute + min(second, 59) // Second 60 is a leap second.
	return time.Duration(seconds) * time.Second, minute <= 59 && second <= 60 && seconds <= 24*3600
}

func unclear(format string, args ...any) error { return UnclearError{fmt.Errorf(format, args...)} }

func needsYear(value string) error {
	return unclear("the time %.60q has no year: give it with --year YEAR", value)
}

// IsClock reports whether a time begins with its hour, and so has no date.
func IsClock(s string) bool {
	n := leadingDigits(s)
	return n > 0 && n <= 2 && strings.HasPrefix(s[n:], ":")
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func leadingDigits(s string) (n int) {
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}
