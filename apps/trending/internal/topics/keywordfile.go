package topics

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxSpellingRunes = 100

	listSeparators = ",;|\t，；、｜"
	equalSigns     = "=＝"
)

var (
	heading = regexp.MustCompile(`(?i)^(key ?words?|topics?|关键词|关键字|话题)[:：]?$`)
	// unclearSign matches a colon or an arrow. A colon may follow a topic's name or be part of a title, and an
	// arrow may point either way.
	unclearSign = regexp.MustCompile(`:(\s|$)|：|[-=]>|→`)

	closingQuote = map[rune]string{'"': `"`, '“': "”", '「': "」"}
)

// ParseKeywords reads a keyword list. name is the list's name in errors. Each line is a
// topic, alone or followed by "=" and more spellings of it.
func ParseKeywords(name string, data []byte) (*Keywords, error) {
	k := &Keywords{byTag: map[string]Topic{}, formerBySpelling: map[string]Topic{}, formerByTag: map[string]Topic{}}
	reader := keywordReader{k, New("", nil)}
	if err := eachEntry(name, data, reader.addLine); err != nil {
		return nil, err
	}
	if len(k.formerBySpelling) == 0 {
		return nil, fmt.Errorf("%s lists no keywords: write one word or phrase on each line", name)
	}
	return k, nil
}

// keywordReader fills a list.
type keywordReader struct {
	*Keywords
	tags *Extractor // tags reads spellings as tags.
}

func (k keywordReader) addLine(line string) error {
	if len(k.formerBySpelling) == 0 && heading.MatchString(line) {
		return nil
	}
	names, spellings, err := splitLine(line)
	switch {
	case err != nil:
		return err
	case len(names) > 1:
		return fmt.Errorf("%q and %q may be two topics or one: give each a line, or write %s = %s (quote a phrase that holds a comma)",
			names[0], names[1], `"`+names[0]+`"`, `"`+names[1]+`"`)
	case len(names) == 0 && len(spellings) > 0:
		return errors.New(`the topic before "=" is missing`)
	case len(names) == 0:
		return nil
	}
	former := Topic{Key: formerFold(formerBare(names[0])), Label: formerBare(names[0])}
	topic := k.tags.soleTopic(former.Label)
	if topic.Key == "" { // The name is only a marker, or is invisible.
		topic = former
		k.byTag[topic.Key] = topic
	}
	if first, ok := k.byTag[topic.Key]; ok && first.Key == topic.Key {
		topic = first
	}
	for _, spelling := range slices.Concat(names, spellings) {
		if err := k.checkSpelling(spelling, former); err != nil {
			return err
		}
		k.addSpelling(spelling, topic)
	}
	return nil
}

// addSpelling makes a spelling stand for topic, in tags and in prose.
func (k keywordReader) addSpelling(spelling string, topic Topic) {
	tag := k.tags.Key(formerBare(spelling))
	other, taken := k.byTag[tag]
	if tag != "" && (!taken || outranks(topic, other, tag)) {
		k.byTag[tag] = topic
	}
	if form := strings.TrimSpace(string(appendSearchForm(nil, spelling, fold))); form != "" {
		k.spellings.insert(form, topic)
	}
}

// checkSpelling refuses an unclear spelling, and records any other for the digest.
func (k *Keywords) checkSpelling(spelling string, topic Topic) error {
	form := strings.TrimSpace(string(appendSearchForm(nil, spelling, formerFold)))
	tag := formerFold(formerBare(spelling))
	switch {
	case strings.TrimSpace(tag) == "":
		return fmt.Errorf("%q is a sign with no tag", spelling)
	case utf8.RuneCountInString(spelling) > maxSpellingRunes:
		return fmt.Errorf("%.20q… is longer than %d characters", spelling, maxSpellingRunes)
	case form[0] == '#' && strings.Contains(form, " ") && !strings.HasSuffix(form, "#"):
		return fmt.Errorf(`%q is not one tag: begin a comment with "# ", and give each tag a line`, spelling)
	}
	for _, other := range []Topic{k.formerBySpelling[form], k.formerByTag[tag]} {
		if other.Key != "" && other.Key != topic.Key {
			return fmt.Errorf("%q cannot stand for both %q and %q", spelling, other.Label, topic.Label)
		}
	}
	k.formerBySpelling[form], k.formerByTag[tag] = topic, topic
	return nil
}

// splitLine returns the items before and after a line's equal sign.
func splitLine(line string) (names, spellings []string, err error) {
	list := &names
	for line != "" {
		var item string
		if item, line, err = cutItem(line); err != nil {
			return nil, nil, err
		}
		if item != "" {
			*list = append(*list, strings.Join(strings.Fields(item), " "))
		}
		separator, size := utf8.DecodeRuneInString(line)
		if strings.ContainsRune(equalSigns, separator) {
			list = &spellings
		}
		line = line[size:]
	}
	return names, spellings, nil
}

// cutItem returns the first item of s, and the rest from the next separator on.
func cutItem(s string) (item, rest string, err error) {
	s = strings.TrimLeft(s, " \u00a0\u3000")
	opening, size := utf8.DecodeRuneInString(s)
	closing, quoted := closingQuote[opening]
	if quoted {
		var closed bool
		item, s, closed = strings.Cut(s[size:], closing)
		if !closed {
			return "", "", fmt.Errorf("the quote %c is not closed", opening)
		}
	}
	end := strings.IndexAny(s, listSeparators+equalSigns)
	if end < 0 {
		end = len(s)
	}
	plain := strings.TrimSpace(s[:end])
	switch sign := unclearSign.FindString(s[:min(end+2, len(s))]); {
	case sign != "":
		return "", "", fmt.Errorf(`%q is unclear here: write "topic = spelling, spelling", or quote a phrase that holds it`, strings.TrimSpace(sign))
	case !quoted:
		return plain, s[end:], nil
	case plain != "":
		return "", "", fmt.Errorf("a comma is missing between %q and %q", item, plain)
	default:
		return strings.TrimSpace(item), s[end:], nil
	}
}
