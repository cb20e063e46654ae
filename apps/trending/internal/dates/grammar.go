package dates

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// These make up the grammar of a time. It must match the whole value, so that an unexpected format is refused
// and not misread.
const (
	weekday = `(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b|(?:星期|周|週)[一二三四五六日天]|\([月火水木金土日]\)`
	gap     = `(?:[-/.,_'\\|()\[\]\s–·日号號일]|` + weekday + `|at|of|t|à|um)*`
	// brk is a gap that does not cut a number in two.
	brk = `(?:[_t]|\b)` + gap

	year      = `(?P<year>\d{4})`
	yearAfter = `(?:` + brk + `(?:` + year + `:?|(?P<year>\d\d)))?`
	monthName = `(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)`
	month     = `(?P<month>\d\d?)`
	day       = `(?P<day>\d\d?)(?:st|nd|rd|th)?`
	date      = `(?:` + year + `(?:[-–/.,:_\\| 年년]+` + month + `[-–/.,:_\\| 月월]+|` + gap + monthName + gap + `)` + day + `:?` +
		`|(?:(?P<year>\d\d) ?[年년] ?)?` + month + ` ?[月월] ?` + day + `(?:[日号號일, ]+` + year + `)?` +
		`|` + monthName + gap + day + yearAfter +
		`|` + day + gap + monthName + `(?:` + year + `:?|(?P<year>\d\d)|` + yearAfter + `)` +
		`|(?P<first>\d\d?)[-–/.,_\\| ]+(?P<next>\d\d?)` + yearAfter + `)`
	compactDate = year + `(?P<month>\d\d)(?P<day>\d\d)`

	half       = `(?: ?(?:(?P<am>a\.? ?m\b\.?|上午|凌晨|早上|午前|오전)|(?P<pm>p\.? ?m\b\.?|下午|晚上|午後|오후)) ?)?`
	hour       = `(?P<hour>\d\d?)`
	minute     = `(?P<minute>\d\d?)`
	second     = `(?P<second>\d\d?)(?P<fraction>[.,]\d+)?`
	colonClock = hour + `:` + minute + `(?::` + second + `)?`
	clock      = half + `(?:` + colonClock +
		`|` + hour + ` ?[时時点點시](?: ?` + minute + `[分분]?(?: ?` + second + `[秒초]?)?)?` +
		`|(?P<hour>\d\d)(?P<minute>\d\d)(?:(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?` +
		`|` + hour + `-` + minute + `(?:-` + second + `)?` +
		`|` + hour + `(?:[._h ]` + minute + `(?:[._ ]` + second + `)?)?)` + half

	abbreviation = `(?:[A-Z]{2,4}[TZ]|[ECMP]T|UTC|MSK|WIB|WITA)`
	offset       = `(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?`
	zoneName     = `(?P<zone>(?-i:[A-Z][a-z]+(?:/[A-Z][-\w]+)+|` + abbreviation + `\b)|\b(?:[a-z]{1,2}[sdem]|[ecmp])t$|(?:[a-z]+\.? ){1,4}time\b|\p{Han}{2,6}(?:时间|時間|標準時))`
	zone         = `(?:[\s(]*(?P<utc>z|utc|gmt)\b)?(?:[\s(]*` + offset + `)?(?:[\s(\[]*` + zoneName + `)?`

	// Text after a time begins with a word, and stands apart unless it is Chinese or the like.
	rest = `(?:[\])\s.,日号號일]|` + weekday + `)*(?P<rest>(?:[\s\pP|]+\pL|\s*[·•|]\s*\d|\s\d+\p{Han}|[^\PL\x00-\x7f]).*)?`
)

var (
	grammar = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)^` + gap + `(?:` +
			`(?:` + compactDate + `(?:` + gap + clock + `)?|` + date + `(?:` + brk + clock + `)?)` + zone + `(?:[\s,)]+` + year + `)?` +
			`|` + half + colonClock + half + zone + brk + `(?:` + compactDate + `|` + date + `)` + zone + `)` + rest + `$`)
	})
	// hiddenZone finds a zone in what would otherwise be text after the time.
	hiddenZone = regexp.MustCompile(`^\PL*((?i:hrs?|uhr|h|hours)\PL+)?(` + abbreviation + `|(?i:eastern|central|mountain|pacific|beijing|[ap]\.? ?m))\b|(^|\s)[-+]\d\d:?\d\d\b`)
	// hiddenClock finds a part of the time in what would otherwise be text after it.
	hiddenClock = regexp.MustCompile(`^[时時点點시]|^\PL*\pL{0,3}\PL*\d|\d ?[:h时時点點시]`)
)

// A part is a named group of the grammar.
type part int

const (
	partYear part = iota
	partMonth
	partName
	partDay
	partFirst // partFirst is the first of two numbers that are the day and the month, in either order.
	partNext  // partNext is the number after partFirst.
	partHour
	partMinute
	partSecond
	partFraction
	partAM
	partPM
	partUTC
	partSign
	partHours
	partMinutes
	partZone
	partRest
	parts
)

var partNames = strings.Fields("year month name day first next hour minute second fraction am pm utc sign hours minutes zone rest")

// A form says where a time has its parts. All times that differ only in their
// digits have one form, so the grammar, which is slow, runs once for each.
type form struct {
	spans    [parts]struct{ from, to int }
	month    time.Month     // month is set if the month is given by name.
	location *time.Location // location is set if the zone is given by a name such as Europe/Paris.
}

// parseForm returns nil if the value does not fit the grammar.
func parseForm(value string) *form {
	match := grammar().FindStringSubmatchIndex(value)
	if match == nil {
		return nil
	}
	f := new(form)
	for i, name := range grammar().SubexpNames() {
		if name == "" || match[2*i] < 0 {
			continue
		}
		p := part(slices.Index(partNames, name))
		if f.has(p) {
			return nil
		}
		f.spans[p].from, f.spans[p].to = match[2*i], match[2*i+1]
	}
	if f.has(partName) {
		named, _ := time.Parse("Jan", f.text(value, partName)[:3]) // The grammar has checked the name.
		f.month = named.Month()
	}
	if name := f.text(value, partZone); strings.Contains(name, "/") {
		f.location, _ = time.LoadLocation(name) // If this fails, the name is treated as unknown.
	} else if name == "北京时间" {
		f.location = time.FixedZone("", 8*3600)
	}
	if f.hasDoubtfulEnd(value) {
		return nil
	}
	return f
}

// hasDoubtfulEnd reports whether it is not clear where the time ends and its
// text begins, as in "2024-05-01 3 likes" and "1 May 10 PM".
func (f *form) hasDoubtfulEnd(value string) bool {
	switch {
	case hiddenZone.MatchString(f.text(value, partRest)):
		return true
	case f.has(partMinute):
		return false
	case f.has(partHour):
		return f.has(partRest) && !f.has(partAM) && !f.has(partPM)
	}
	return f.has(partZone) || f.has(partRest) && f.has(partName) && !f.has(partYear) || hiddenClock.MatchString(f.text(value, partRest))
}

func (f *form) has(p part) bool { return f.spans[p].to > 0 }

func (f *form) text(value string, p part) string { return value[f.spans[p].from:f.spans[p].to] }

// number returns a part as a number, or zero if the part is absent.
func (f *form) number(value string, p part) (n int) {
	for _, digit := range []byte(f.text(value, p)) {
		n = 10*n + int(digit-'0')
	}
	return n
}
