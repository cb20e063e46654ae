package topics

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

// links walks over the URLs of a text that have a path, since only those can
// hold a sign that looks like a tag's. It never steps back, so a text costs
// one pass however many signs it has, and no pass if it is never queried.
type links struct {
	text       string
	start, end int // text[start:end] is the current URL.
}

// cover reports whether offset i is inside a URL. Offsets must not decrease.
func (l *links) cover(i int) bool {
	for l.end <= i {
		if !l.next() {
			return false
		}
	}
	return l.start <= i
}

// next moves to the next URL, and reports whether there is one.
func (l *links) next() bool {
	for from := l.end; ; {
		i := strings.IndexByte(l.text[from:], '/')
		if i < 0 {
			l.start, l.end = len(l.text), len(l.text)
			return false
		}
		slash := from + i
		from = slash + 1
		before := trimRightASCII(l.text[l.end:slash], isHostByte)
		host := l.text[l.end+len(before) : slash]
		if scheme, ok := strings.CutSuffix(before, "://"); ok && host != "" {
			before = trimRightASCII(scheme, isASCIILetter)
		} else if !isDomain(host) {
			continue
		}
		l.start, l.end = l.end+len(before), from+pathLen(host, l.text[from:])
		return true
	}
}

func isHostByte(c byte) bool { return isASCIIAlnum(c) || c == '.' || c == '-' || c == ':' }

func trimRightASCII(s string, drop func(byte) bool) string {
	for s != "" && drop(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// isDomain distinguishes "example.org/" from "either/or" and "v1.2/".
func isDomain(host string) bool {
	dot := strings.LastIndexByte(host, '.')
	if dot <= 0 {
		return false
	}
	_, known := publicsuffix.PublicSuffix(strings.ToLower(host[dot+1:]))
	return known
}

// pathLen returns the length of the path, query and fragment that s begins with.
func pathLen(host, s string) int {
	// Twitter's and Weibo's short links are only letters and digits, so text may follow them with no space.
	short := host == "t.co" || host == "t.cn"
	for i, r := range s {
		var inPath bool
		switch {
		case r >= utf8.RuneSelf:
			inPath = !short && unicode.In(r, unicode.Latin, unicode.Cyrillic)
		case isASCIIAlnum(byte(r)):
			inPath = true
		default:
			inPath = !short && strings.ContainsRune("!#$%&'()*+,-./:;=?@[]_|~", r)
		}
		if !inPath {
			return i
		}
	}
	return len(s)
}
