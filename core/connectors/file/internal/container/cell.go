package container

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// A cellKind says what a workbook cell's stored value means.
type cellKind uint8

const (
	kindEmpty       cellKind = iota
	kindText                 // Excelize has decoded its escapes.
	kindEscapedText          // Excelize has not decoded its escapes.
	kindFormula              // It has no cached value.
	kindBool
	kindNumber
	kindDate     // The value is days since the workbook's epoch.
	kindDuration // The value is a number of days.
	kindISODate
)

const (
	secondsPerDay = 24 * 60 * 60
	// endOfDates is the day after 9999-12-31. A spreadsheet shows no date from it on.
	endOfDates = 2958466
)

// kindOf returns the kind of a cell from its type and the kind of its style.
func kindOf(cellType string, style cellKind) cellKind {
	switch cellType {
	case "inlineStr":
		return kindText
	case "str":
		return kindEscapedText
	case "b":
		return kindBool
	case "d":
		return kindISODate
	case "e":
		// An error such as #NAME? is not a value, and would be read as a hashtag.
		return kindEmpty
	}
	return style
}

// styleKinds returns what a number means in each of a workbook's cell styles.
func styleKinds(file *excelize.File) []cellKind {
	if file.Styles.CellXfs == nil {
		return nil
	}
	custom := make(map[int]cellKind)
	if file.Styles.NumFmts != nil {
		for _, format := range file.Styles.NumFmts.NumFmt {
			custom[format.NumFmtID] = customFormatKind(format.FormatCode)
		}
	}
	var kinds []cellKind
	for _, style := range file.Styles.CellXfs.Xf {
		id := 0
		if style.NumFmtID != nil {
			id = *style.NumFmtID
		}
		kind, ok := custom[id]
		if !ok {
			kind = builtInFormatKind(id)
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

func builtInFormatKind(id int) cellKind {
	switch {
	case id == 46, id == 79:
		return kindDuration
	case 14 <= id && id <= 22, id == 45, id == 47:
		return kindDate
	case 27 <= id && id <= 36, 50 <= id && id <= 58: // These formats are Chinese, Japanese and Korean.
		return kindDate
	case 71 <= id && id <= 81: // These formats are Thai.
		return kindDate
	}
	return kindNumber
}

func customFormatKind(code string) cellKind {
	// This starts "General" in Chinese and Japanese. The parser reads its G as an era.
	if strings.HasPrefix(code, "G/") {
		return kindNumber
	}
	kind := kindNumber
	parser := nfp.NumberFormatParser()
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			switch token.TType {
			case nfp.TokenTypeElapsedDateTimes:
				return kindDuration
			case nfp.TokenTypeDateTimes:
				kind = kindDate
			case nfp.TokenTypeGeneral, nfp.TokenTypeHashPlaceHolder, nfp.TokenTypeZeroPlaceHolder:
				// Letters after a number are a unit. Zeros after a time are parts of a second.
				if kind == kindNumber {
					return kindNumber
				}
			}
		}
	}
	return kind
}

// cellText returns a cell's true value, whatever its display hides or adds.
func cellText(stored string, kind cellKind, date1904 bool) string {
	switch kind {
	case kindEmpty:
		return ""
	case kindText:
		return stored
	case kindEscapedText:
		return unescape(stored)
	case kindBool:
		return strconv.FormatBool(stored == "1" || strings.EqualFold(stored, "true"))
	case kindISODate:
		return isoDateText(stored)
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	isTime := kind != kindNumber && number >= 0 && number < endOfDates
	switch {
	case err != nil:
		return stored
	case isTime && (kind == kindDuration || number < 1):
		seconds := int64(math.Round(number * secondsPerDay))
		return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	case isTime:
		date, _ := excelize.ExcelDateToTime(number, date1904) // Only a negative number fails.
		return date.Round(time.Second).Format(time.DateTime)
	}
	return numberText(strings.TrimSpace(stored), number)
}

// numberText keeps the digits of a stored integer, which may be more than a float holds.
func numberText(stored string, number float64) string {
	whole, fraction, _ := strings.Cut(stored, ".")
	if whole != "" && !strings.ContainsAny(whole, "eE") && strings.Trim(fraction, "0") == "" {
		return whole
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// isoDateText writes a date in the same form as any other date. A date that states its zone is unchanged.
func isoDateText(stored string) string {
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if date, err := time.Parse(layout, stored); err == nil {
			return date.Round(time.Second).Format(time.DateTime)
		}
	}
	if clock, err := time.Parse(time.TimeOnly, stored); err == nil {
		return clock.Round(time.Second).Format(time.TimeOnly)
	}
	return stored
}

var (
	// escapes matches a run of UTF-16 units that are written like _x000D_.
	escapes = regexp.MustCompile(`(?:_x[[:xdigit:]]{4}_)+`)
	// surrogatePair also matches an escaped underscore, so that no pair starts inside one.
	surrogatePair = regexp.MustCompile(`_x005[Ff]_|_x[Dd][89ABab][[:xdigit:]]{2}__x[Dd][C-Fc-f][[:xdigit:]]{2}_`)
)

const escapeSize = len("_x000D_")

func unescape(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[escapeSize:] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16) // The pattern allows only hex digits.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

// joinSurrogates decodes the emoji that .NET programs write as two escapes.
// Excelize would drop them, and so join the words on either side.
func joinSurrogates(file *excelize.File) {
	for name, stored := range file.Pkg.Range {
		content, _ := stored.([]byte)
		hasPairs := bytes.Contains(content, []byte("__xD")) || bytes.Contains(content, []byte("__xd"))
		if !hasPairs {
			continue
		}
		file.Pkg.Store(name, surrogatePair.ReplaceAllFunc(content, func(match []byte) []byte {
			if len(match) == escapeSize {
				return match
			}
			return []byte(unescape(string(match)))
		}))
	}
}
