package components

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // With this, a zone means the same on every worker.

	"golang.org/x/text/width"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/internal/jsonvalue"
	"github.com/gust-stream/gust/internal/nearest"
	"github.com/gust-stream/gust/internal/walltime"
)

type parserOptions struct {
	Types    registry.Pairs `doc:"a map from field to type: text, int, float, bool, time (ISO 8601), unix, unix_ms, or a strftime layout"`
	Nulls    []string       `doc:"texts that mean null, such as - or N/A; an empty text means null in any type but text"`
	Required []string       `doc:"fields without which a row is a dead letter"`
	Decimal  string         `oneof:"point,comma" doc:"the decimal separator; if set, numbers may have thousands separators"`
	Zone     string         `default:"UTC" doc:"the time zone of times that do not state one, such as Asia/Shanghai"`
	Input    string         `doc:"the field to parse; by default text, value or args"`
	Keep     []string       `doc:"fields of the input to pass on"`
}

// A converter gives one parsed field its type.
type converter struct {
	name     string
	nulls    []string
	required bool
	decimal  string
	numeric  bool
	want     string                               // want describes a valid value, for error messages.
	parse    func(text string) (_ any, fits bool) // If parse is nil, a cell is left unchanged.
}

type converters []converter

func (o parserOptions) converters(names []string) (converters, error) {
	zone, err := time.LoadLocation(o.Zone)
	if err != nil {
		return nil, optionError("zone", "%w", err)
	}
	parsed := &registry.Site{Fields: names}
	if err := cmp.Or(parsed.Need("types", namesOf(o.Types)...), parsed.Need("required", o.Required...)); err != nil {
		return nil, err
	}
	all := make(converters, len(names))
	for i, name := range names {
		all[i] = converter{name: name, nulls: o.Nulls, decimal: o.Decimal, required: slices.Contains(o.Required, name)}
	}
	for _, t := range o.Types {
		if err := all[slices.Index(names, t.Name)].setType(t.Value, zone); err != nil {
			return nil, &registry.Error{Option: "types", Err: err}
		}
	}
	return all, nil
}

const wantText = "text"

func (c *converter) setType(name string, zone *time.Location) error {
	switch name {
	case "text", "string":
		c.want, c.parse = wantText, func(text string) (any, bool) { return text, true }
	case "int", "integer":
		c.want, c.numeric, c.parse = "a whole number", true, parseInt
	case "float", "number":
		c.want, c.numeric, c.parse = "a number", true, func(text string) (any, bool) { return parseFloat(text) }
	case "bool", "boolean":
		c.want, c.parse = "true or false", parseBool
	case "time":
		c.want = "a time such as 2015-05-17T10:05:03Z; for another form, give a layout such as %d/%m/%Y as the type"
		c.parse = func(text string) (any, bool) { return parseISO(text, zone) }
	case "unix":
		c.want, c.parse = "seconds since 1970", func(text string) (any, bool) { return parseUnix(text, time.Second) }
	case "unix_ms":
		c.want, c.parse = "milliseconds since 1970", func(text string) (any, bool) { return parseUnix(text, time.Millisecond) }
	default:
		if !strings.Contains(name, "%") {
			return nearest.Unknown("type", name, []string{"text", "int", "float", "bool", "time", "unix", "unix_ms", "a layout such as %Y-%m-%d"})
		}
		l, err := newLayout(name, zone)
		c.want, c.parse = l.String(), l.parse
		return err
	}
	return nil
}

// row appends the cells' values to row.
func (all converters) row(row core.Values, cells []any) (core.Values, error) {
	for i := range all {
		value, err := all[i].convert(cells[i])
		if err == nil && all[i].required && (value.IsNull() || cells[i] == "") {
			err = errors.New("it is missing")
		}
		if err != nil {
			return row, fmt.Errorf("field %q: %w", all[i].name, err)
		}
		row = append(row, value)
	}
	return row, nil
}

func (c *converter) convert(cell any) (core.Value, error) {
	text, isText := cell.(string)
	switch {
	case cell == nil || isText && slices.Contains(c.nulls, text):
		return core.Value{}, nil
	case c.parse == nil:
		return core.ValueOf(cell)
	case !isText:
		text = jsonOf(valueOf(cell))
	}
	if c.want != wantText {
		text = strings.TrimSpace(width.Fold.String(text))
		if text == "" {
			return core.Value{}, nil
		}
	}
	plain := text
	if c.numeric {
		plain = strings.Replace(text, "−", "-", 1)
	}
	if c.numeric && isText && c.decimal != "" {
		plain = plainNumber(plain, c.decimal)
	}
	parsed, fits := c.parse(plain)
	switch {
	case fits:
		return core.ValueOf(parsed)
	case !isText: // A number or a list is shown as JSON, so that it is not mistaken for text.
		return core.Value{}, fmt.Errorf("%.60s is not %s", text, c.want)
	case c.numeric && c.decimal == "" && strings.ContainsAny(text, ",."):
		return core.Value{}, fmt.Errorf(`%.60q is not %s; for a decimal comma or thousands separators, set "decimal"`, text, c.want)
	}
	return core.Value{}, fmt.Errorf("%.60q is not %s", text, c.want)
}

// numberForms match a number's whole part and its fraction, for each value of the option "decimal". No group of
// thousands follows a zero: 0.125 has the other decimal mark.
var numberForms = map[string]*regexp.Regexp{
	"point": regexp.MustCompile(`^([-+]?(?:\d*|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:['’\p{Zs}]\d{3})+)))(?:\.(\d+))?([eE][-+]?\d+)?$`),
	"comma": regexp.MustCompile(`^([-+]?(?:\d*|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:['’\p{Zs}]\d{3})+)))(?:,(\d+))?([eE][-+]?\d+)?$`),
}

var thousandsMark = regexp.MustCompile(`[^-+\d]`)

// plainNumber rewrites a number in the form that strconv reads, or returns "".
func plainNumber(text, decimal string) string {
	m := numberForms[decimal].FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return strings.TrimSuffix(thousandsMark.ReplaceAllString(m[1], "")+"."+m[2], ".") + m[3]
}

// parseInt accepts 3.0, as spreadsheets and pandas write it, but not 3.000, which may be thousands.
func parseInt(text string) (any, bool) {
	return jsonvalue.Integer(strings.TrimSuffix(strings.TrimSuffix(text, ".00"), ".0"))
}

func parseFloat(text string) (float64, bool) {
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) && !strings.ContainsAny(text, "xX_")
}

func parseBool(text string) (any, bool) {
	at := slices.Index([]string{"true", "t", "yes", "y", "1", "false", "f", "no", "n", "0"}, strings.ToLower(text))
	return at < 5, at >= 0
}

// parseUnix refuses a time after 9999, which usually means that the number is in a smaller unit.
func parseUnix(text string, unit time.Duration) (any, bool) {
	f, ok := parseFloat(text)
	micros := math.Round(f * float64(unit/time.Microsecond))
	return time.UnixMicro(int64(micros)), ok && math.Abs(micros) < 253402300800e6
}

var isoTime = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[Tt ](\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:([Zz]|UTC|GMT)|([-+]\d\d):?(\d\d)?)?)?$`)

// parseISO reads a time that begins with its year, so that nothing is guessed.
func parseISO(text string, zone *time.Location) (time.Time, bool) {
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return at, true
	}
	m := isoTime.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	layout, plain := "2006-1-2 15:04:05", fmt.Sprintf("%s-%s-%s %s%s", m[1], m[2], m[3], cmp.Or(m[4], "0:00"), cmp.Or(m[5], ":00"))
	if m[6]+m[7] != "" {
		at, err := time.Parse(layout+"-0700", plain+cmp.Or(m[7], "+00")+cmp.Or(m[8], "00"))
		return at, err == nil
	}
	wall, err := time.Parse(layout, plain)
	return walltime.In(wall, zone), err == nil
}
