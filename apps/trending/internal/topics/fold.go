package topics

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	blockBytes   = 4 << 10
	maxMemoItems = 4096
)

// folder turns tags into keys. The common ones cost no allocation of their
// own: lower-case ASCII and Chinese are their own keys, other ASCII is lowered
// into a block that many keys share, and the rest is cached.
type folder struct {
	lowered []byte
	keys    arena
	cache   memo
}

func (f *folder) key(tag string) string {
	var all traits
	for i := 0; i < len(tag); {
		switch {
		case tag[i] < utf8.RuneSelf:
			all |= firstPage[tag[i]]
			i++
		case hasHanAt(tag, i):
			i += hanBytes
		default:
			return f.cache.get(tag, keyOf)
		}
	}
	switch {
	case strings.HasPrefix(tag, "$"):
		return f.cache.get(tag, keyOf)
	case all&upper == 0:
		return tag
	}
	lowered := append(f.lowered[:0], tag...)
	for i, c := range lowered {
		lowered[i] = lowerASCII(c)
	}
	f.lowered = lowered
	return f.keys.add(lowered)
}

// keyOf folds a tag. A cashtag loses its sign, so that "$AAPL" means one topic
// whether it is typed in a query or stands between Weibo's signs.
func keyOf(tag string) string {
	key := strings.TrimSpace(fold(tag))
	if symbol, ok := strings.CutPrefix(key, "$"); ok && symbol != "" && cashtagLen(symbol) == len(symbol) {
		return symbol
	}
	return key
}

var (
	// caseFolder is stateless, and so safe to share.
	caseFolder = cases.Fold()

	// Case folding turns İ into an i with a second dot.
	dottedI = regexp.MustCompile("i\u0307+")
)

// fold applies NFKC and full case folding, and drops the invisible characters
// that change no word. Both can leave characters apart that belong together
// (ǰ folds to j and a caron), so the result is normalised again.
func fold(s string) string {
	s = caseFolder.String(norm.NFKC.String(dropInvisible(norm.NFKC.String(s))))
	if strings.Contains(s, "i\u0307") {
		s = dottedI.ReplaceAllString(s, "i")
	}
	return norm.NFKC.String(strings.Map(upperCherokee, s))
}

// upperCherokee corrects the case folder, which swaps the two cases of Cherokee.
func upperCherokee(r rune) rune {
	if 0x13F8 <= r && r <= 0x13FD || 0xAB70 <= r && r <= 0xABBF {
		return unicode.ToUpper(r)
	}
	return r
}

// lowerASCII has no branch, since the processor cannot predict a tag's capitals.
func lowerASCII(c byte) byte { return c | byte(firstPage[c]&upper)/byte(upper)*('a'-'A') }

// arena makes strings in blocks that many of them share.
type arena struct{ block strings.Builder }

func (a *arena) add(b []byte) string {
	if a.block.Cap()-a.block.Len() < len(b) {
		a.block.Reset()
		a.block.Grow(max(blockBytes, len(b)))
	}
	a.block.Write(b)
	return a.block.String()[a.block.Len()-len(b):]
}

// memo caches the results of one function. It is cleared when it is full.
type memo map[string]string

func (m *memo) get(s string, compute func(string) string) string {
	result, ok := (*m)[s]
	if ok {
		return result
	}
	if len(s) > blockBytes {
		return compute(s)
	}
	if *m == nil || len(*m) >= maxMemoItems {
		*m = memo{}
	}
	s = strings.Clone(s)
	result = compute(s)
	(*m)[s] = result
	return result
}
