package topics

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// On Weibo the same sign, #, both opens and closes a topic. So if signs simply paired
// from the left, one stray sign would turn the text between topics into topics.
// Instead, each reading of a post has a cost: the sum of a cost for each pair,
// and for each sign that is left alone. The cheapest reading wins, and a tie goes to the reading that pairs
// from the left. A pair joins two neighbouring signs, so one pass from the right finds the cheapest reading.
//
// Only the order of the sums matters. A pair is cheaper than two hashtags, a
// pair with a ragged end costs more than two hashtags, and any pair is cheaper than two
// signs that nothing explains.
const (
	costExplained   = 0  // costExplained is for the sign of "#1 ", "C#" or a URL.
	costLikely      = 10 // costLikely is for the sign of "#1的", or of a hashtag where hashtags count.
	costForeign     = 30 // costForeign is for the sign of an English hashtag on Weibo.
	costUnexplained = 40

	costPair     = 19
	costSentence = 1  // costSentence is added if the pair holds a comma or a full stop.
	costSpaced   = 2  // costSpaced is added if the pair holds a space and ends in punctuation.
	costRagged   = 30 // costRagged is added if the pair begins or ends like the text between two tags.
	noPair       = -1
)

const (
	maxWeiboRunes = 64
	maxNameWords  = 4 // maxNameWords limits the words in a pair, in a post that is not Chinese.
	maxRankDigits = 3

	sharpLetters = "ACDFGcf"
	raggedStarts = ",.;:!?)]、。】》」』”"
	raggedEnds   = ",.;:([/|、。【《「『“"
)

// role is what is known about one sign.
type role struct {
	topic   span // topic is the text that this sign and the next would enclose.
	pair    int  // pair is the cost of pairing this sign with the next, or noPair.
	alone   int  // alone is the cost of leaving the sign alone.
	hashtag int  // hashtag is the end of the hashtag that the sign would begin alone, or 0.
	best    int  // best is the cost of the best reading from this sign on.
	opens   bool // opens says that the best reading pairs this sign with the next.
}

// pairer reads a view's signs as pairs.
type pairer struct {
	*view
	mixed   bool // mixed says that the platform is unknown, so hashtags count too.
	roles   []role
	chinese struct{ known, is bool }
}

// appendTags appends the topics of the cheapest reading.
func (p *pairer) appendTags(tags []span, v *view, mixed bool) []span {
	if mixed && v.isHashtagList() {
		return v.appendHashtags(tags)
	}
	p.view, p.mixed, p.chinese.known = v, mixed, false
	v.dropFalseSigns()
	p.weigh()
	paired := p.choose()
	for i := 0; i < len(v.signs); i++ {
		role := &p.roles[i]
		hashtag := span{v.signs[i] + 1, role.hashtag}
		switch {
		case role.opens:
			tags = append(tags, role.topic)
			i++
		case mixed && role.hashtag > 0 && (!paired || v.isClearHashtag(hashtag)):
			tags = append(tags, hashtag)
		}
	}
	return tags
}

// isHashtagList reports whether every sign after the first stands between a
// space and an ASCII word, as in most tweets. No such sign closes a pair.
func (v *view) isHashtagList() bool {
	for i, sign := range v.signs {
		if i > 0 && (v.text[sign-1] != ' ' || sign+1 == len(v.text) || !isASCIIAlnum(v.text[sign+1])) {
			return false
		}
	}
	return true
}

// isClearHashtag reports whether a hashtag counts in a post that has pairs too.
// Chinese after a lone sign is more often a sentence than a tag.
func (v *view) isClearHashtag(tag span) bool {
	s := v.text[tag.start:tag.end]
	apart := is(lastRune(v.text[:tag.start-1]), space) && is(firstRune(v.text[tag.end:]), space)
	return traitsIn(s)&han == 0 || apart && digitsLen(s) == 0
}

// dropFalseSigns removes the signs of character references and of the emoji #️⃣.
func (v *view) dropFalseSigns() {
	v.signs = slices.DeleteFunc(v.signs, func(sign int) bool {
		return strings.HasPrefix(v.text[sign+1:], keycap) || isCharacterReference(v.text, sign)
	})
}

// isCharacterReference reports whether the sign at i is that of &#39; or &#x27;.
func isCharacterReference(text string, i int) bool {
	if i == 0 || text[i-1] != '&' {
		return false
	}
	rest := strings.TrimLeft(text[i+1:], "0123456789abcdefxABCDEFX")
	return len(rest) < len(text[i+1:]) && strings.HasPrefix(rest, ";")
}

// weigh finds each sign's costs. It adds two empty roles at the end, so that choose need not check bounds.
func (p *pairer) weigh() {
	p.roles = slices.Grow(p.roles[:0], len(p.signs)+2)[:len(p.signs)+2]
	clear(p.roles)
	for i, sign := range p.signs {
		role := &p.roles[i]
		role.pair = noPair
		if p.beginsFragment(sign) {
			continue
		}
		role.hashtag = p.hashtagEnd(i)
		role.alone = p.costAlone(sign, role.hashtag)
		if i+1 < len(p.signs) {
			role.topic, role.pair = p.pairAt(i)
		}
	}
}

// choose finds the cheapest reading, and reports whether it has a pair.
func (p *pairer) choose() (paired bool) {
	for i := len(p.signs) - 1; i >= 0; i-- {
		role := &p.roles[i]
		role.best = role.alone + p.roles[i+1].best
		if cost := role.pair + p.roles[i+2].best; role.pair != noPair && cost <= role.best {
			role.best, role.opens, paired = cost, true, true
		}
	}
	return paired
}

// beginsFragment reports whether a sign is part of a URL. With Chinese after
// it, it would begin a topic that touches the URL.
func (v *view) beginsFragment(sign int) bool {
	return sign > 0 && v.text[sign-1] != ' ' && firstRune(v.text[sign+1:]) < utf8.RuneSelf && v.inURL(sign)
}

func (p *pairer) costAlone(sign, hashtagEnd int) int {
	digits := digitsLen(p.text[sign+1:])
	switch {
	case p.isSharp(sign), p.isRank(sign):
		return costExplained
	case p.mixed && hashtagEnd > 0, 0 < digits && digits <= maxRankDigits && sign > 0 && p.text[sign-1] != '#':
		return costLikely
	case hashtagEnd > 0 && isASCII(p.text[sign:hashtagEnd]):
		return costForeign
	default:
		return costUnexplained
	}
}

// isSharp reports whether a sign ends the name of a language or a note, as in "C#".
func (v *view) isSharp(sign int) bool {
	return sign > 0 && strings.IndexByte(sharpLetters, v.text[sign-1]) >= 0 && (sign == 1 || !isASCIIAlnum(v.text[sign-2]))
}

// isRank reports whether a sign means "number", as in "#1 " but not in "#3.15晚会".
func (v *view) isRank(sign int) bool {
	s := v.text[sign+1:]
	digits := digitsLen(s)
	if digits == 0 || digits > maxRankDigits {
		return false
	}
	next := firstRune(s[digits:])
	return is(next, space) || strings.ContainsRune(",;!?)、。", next)
}

func digitsLen(s string) int {
	n := 0
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}

// pairAt returns the topic between sign i and the next, and the cost of that pair.
func (p *pairer) pairAt(i int) (topic span, cost int) {
	inner := span{p.signs[i] + 1, p.signs[i+1]}
	s := p.text[inner.start:inner.end]
	if s == "" || len(s) > 2*utf8.UTFMax*maxWeiboRunes {
		return span{}, noPair
	}
	topic = p.trim(inner)
	name := p.text[topic.start:topic.end]
	if name == "" || longerThan(name, maxWeiboRunes) {
		return span{}, noPair
	}
	all := traitsIn(s)
	switch {
	case all&space != 0 && strings.ContainsFunc(s, isLineBreak):
		return span{}, noPair
	case p.followsMarker(i + 1):
		return topic, costExplained
	case p.mixed && !p.mayPair(inner, all):
		return span{}, noPair
	default:
		return topic, pairCost(s, all)
	}
}

// pairCost returns the cost of the pair around s, whose characters have those traits.
func pairCost(s string, all traits) int {
	first, last := firstRune(s), lastRune(s)
	switch {
	case all&(space|punctuation) == 0:
		return costPair
	case is(first, space), is(last, space), strings.ContainsRune(raggedStarts, first), strings.ContainsRune(raggedEnds, last):
		return costPair + costRagged
	case all&space != 0 && !is(last, inHashtag):
		return costPair + costSpaced
	case strings.ContainsAny(s, ",。"):
		return costPair + costSentence
	default:
		return costPair
	}
}

// mayPair reports whether the signs around inner may be a pair in a post from an
// unknown platform. A Chinese post may have any pair that Weibo allows. Other
// posts need a short name whose signs touch no word.
func (p *pairer) mayPair(inner span, all traits) bool {
	s := p.text[inner.start:inner.end]
	before, after := lastRune(p.text[:inner.start-1]), firstRune(p.text[inner.end+1:])
	switch {
	case all&(han|kana|space|punctuation|emoji) == han:
		return true
	// These are two hashtags, as in "#中文 #日本語".
	case is(lastRune(s), space) && is(after, inHashtag) && !is(firstRune(s), space):
		return false
	case !is(before, inHashtag) && !is(after, inHashtag) && all&letter != 0 && isName(s):
		return true
	default:
		return p.isChinese()
	}
}

// isName reports whether s is a few words, such as "Kobe Bryant" or "COVID-19".
func isName(s string) bool {
	other := func(r rune) bool { return !is(r, inHashtag) && !strings.ContainsRune(" -.&'’", r) }
	return is(firstRune(s), inHashtag) && is(lastRune(s), inHashtag) && !strings.ContainsFunc(s, other) &&
		strings.Count(s, " ") < maxNameWords && !strings.Contains(s, ". ")
}

// isChinese reports whether the post has Chinese characters, and too few kana to be Japanese.
func (p *pairer) isChinese() bool {
	if p.ascii {
		return false
	}
	if !p.chinese.known {
		balance := 0
		for _, r := range p.typed {
			switch t := traitsOf(r); {
			case t&han != 0:
				balance++
			case t&kana != 0:
				balance -= hanPerKana
			}
		}
		p.chinese.known, p.chinese.is = true, balance > 0
	}
	return p.chinese.is
}

// hanPerKana is a ratio of Chinese characters to kana that Japanese text does not reach.
// Chinese posts borrow a few kana, for の and for faces.
const hanPerKana = 4

func isLineBreak(r rune) bool {
	return '\n' <= r && r <= '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}
