// Package topics finds the topics in a post's text: its tags, in one of
// several syntaxes, and the words and phrases of a keyword list.
package topics

import (
	"fmt"
	"slices"
	"strings"
)

// Syntax says how topics are written in a text.
type Syntax string

// These are the syntaxes, named as on the command line.
const (
	Hashtag     Syntax = "hashtag"     // Hashtag reads #topic, by Twitter's rules.
	Weibo       Syntax = "weibo"       // Weibo reads #话题#.
	Douyin      Syntax = "douyin"      // Douyin reads #话题, which may touch text and other tags.
	Xiaohongshu Syntax = "xiaohongshu" // Xiaohongshu reads #话题[话题]#.
	Cashtag     Syntax = "cashtag"     // Cashtag reads $TICKER.
	Field       Syntax = "field"       // Field takes the whole text as one topic.
)

// ParseSyntax returns the syntax of that name, in any letter case.
func ParseSyntax(name string) (Syntax, error) {
	switch s := Syntax(strings.ToLower(strings.TrimSpace(name))); s {
	case Hashtag, Weibo, Douyin, Xiaohongshu, Cashtag, Field:
		return s, nil
	default:
		return "", fmt.Errorf("unknown syntax %q: use hashtag, weibo, douyin, xiaohongshu, cashtag or field", name)
	}
}

// Detect names the usual syntax of a sample of texts: Weibo if most of those with
// a tag hold a #…# pair with Chinese in it, and otherwise Hashtag.
func Detect(texts []string) Syntax {
	var tagged, paired int
	e := New("", nil)
	for _, text := range texts {
		tags := e.findTags(text, "")
		if len(tags) > 0 {
			tagged++
		}
		if slices.ContainsFunc(tags, e.isChinesePair) {
			paired++
		}
	}
	if 2*paired > tagged {
		return Weibo
	}
	return Hashtag
}

// isChinesePair reports whether a tag has Chinese in it, and a closing sign.
func (e *Extractor) isChinesePair(tag span) bool {
	text := e.view.text
	inner, _, closed := strings.Cut(text[tag.start:], "#")
	_, marked := cutMarker(inner)
	return closed && (marked || len(inner) == tag.end-tag.start) && traitsIn(inner)&han != 0
}

// Topic is one topic of a post.
type Topic struct {
	Key   string // Key is the form under which the topic is counted.
	Label string // Label is how this post, or the keyword list, spells the topic.
}

// Extractor finds topics. It reuses its buffers, so each goroutine needs its own.
type Extractor struct {
	syntax   Syntax
	keywords *Keywords
	folder   folder
	view     view
	pairer   pairer

	tags    []span // tags holds spans of the view's text.
	topics  []Topic
	indexes map[string]int // indexes maps each key to its index in topics, once there are more than fewTopics.
	text    []byte         // text is the post in the form in which keywords are matched.
}

// fewTopics is the number of topics up to which a linear search is faster than a map.
const fewTopics = 16

// New returns an extractor for the syntax. If the syntax is empty, it is chosen post by post. keywords may be
// nil.
func New(syntax Syntax, keywords *Keywords) *Extractor {
	return &Extractor{syntax: syntax, keywords: keywords}
}

// Extract returns the distinct topics of text: its tags in order, then its
// keywords. The slice is valid until the next call. The strings stay valid,
// but share memory with text or with each other: clone those kept for long.
func (e *Extractor) Extract(text string) []Topic { return e.ExtractPost(text, "", "") }

// ExtractPost is like Extract, for a post that says more about itself. rules is its
// platform's syntax, or empty. listed holds the tags that it lists, one on each
// line, and they count in place of those in the text. An extractor with its own
// syntax ignores both.
func (e *Extractor) ExtractPost(text string, rules Syntax, listed string) []Topic {
	if e.syntax != "" {
		rules, listed = e.syntax, ""
	}
	e.topics, e.indexes = e.topics[:0], nil
	switch {
	case listed != "" && e.addListed(listed):
		e.relabel(text, rules)
	case rules == Field:
		if strings.TrimSpace(text) != "" {
			e.add(e.fieldTopic(text))
		}
	default:
		for _, tag := range e.findTags(text, rules) {
			e.add(e.topicAt(tag))
		}
	}
	if e.keywords != nil {
		e.addKeywords(text)
	}
	return e.topics
}

// Key returns the key of a topic that a person typed, with or without its
// signs. It is empty if what was typed is blank or invisible.
func (e *Extractor) Key(typed string) string {
	if e.syntax == Field {
		return strings.Clone(e.fieldTopic(typed).Key)
	}
	if e.keywords != nil && e.keywords.byTag[typed].Key == typed {
		return strings.Clone(typed)
	}
	return strings.Clone(e.soleTopic(typed).Key)
}

// findTags loads text into the view, and returns its tags there.
func (e *Extractor) findTags(text string, rules Syntax) []span {
	v, sign := &e.view, byte('#')
	if rules == Cashtag {
		sign = '$'
	}
	v.open(text, sign)
	if len(v.signs) == 0 && !v.wide {
		return nil
	}
	e.tags = e.tags[:0]
	if v.ascii {
		return e.applyRules(rules)
	}
	if rules == "" || rules == Weibo {
		var simple bool
		e.tags, simple = v.appendSimplePairs(e.tags)
		if simple {
			return e.tags
		}
	}
	v.focus(sign)
	return e.applyRules(rules)
}

func (e *Extractor) applyRules(rules Syntax) []span {
	v := &e.view
	switch rules {
	case "", Weibo:
		e.tags = e.pairer.appendTags(e.tags, v, rules == "")
	case Hashtag:
		e.tags = v.appendHashtags(e.tags)
	case Douyin:
		e.tags = v.appendDouyinTags(e.tags)
	case Xiaohongshu:
		e.tags = v.appendXiaohongshuTags(e.tags)
	case Cashtag:
		e.tags = v.appendCashtags(e.tags)
	}
	return e.tags
}

// addListed adds the tag on each line, and reports whether there was one.
func (e *Extractor) addListed(listed string) bool {
	for line := range strings.Lines(listed) {
		topic := e.soleTopic(line)
		if topic.Key != "" && !longerThan(topic.Label, maxTagRunes) {
			e.add(topic)
		}
	}
	return len(e.topics) > 0
}

// relabel gives each topic its first spelling in text, since some platforms
// list tags in lower case.
func (e *Extractor) relabel(text string, rules Syntax) {
	for _, tag := range slices.Backward(e.findTags(text, rules)) {
		topic := e.topicAt(tag)
		if i := e.indexOf(topic.Key); i >= 0 {
			e.topics[i].Label = topic.Label
		}
	}
}

// topicAt returns the topic of a tag in the view.
func (e *Extractor) topicAt(tag span) Topic {
	key := e.folder.key(e.view.text[tag.start:tag.end])
	if e.keywords != nil {
		if topic, ok := e.keywords.byTag[key]; ok {
			return topic
		}
	}
	return Topic{Key: key, Label: e.view.label(tag)}
}

// soleTopic returns the topic of a text that is one tag, or the zero Topic.
func (e *Extractor) soleTopic(typed string) Topic {
	tag := e.view.soleTag(typed)
	if tag.start == tag.end {
		return Topic{}
	}
	return e.topicAt(tag)
}

func (e *Extractor) fieldTopic(value string) Topic {
	if e.keywords != nil {
		if topic, ok := e.keywords.byTag[e.folder.key(value)]; ok {
			return topic
		}
	}
	return Topic{Key: value, Label: value}
}

// add records a topic unless the post has it already.
func (e *Extractor) add(topic Topic) {
	if e.indexOf(topic.Key) >= 0 {
		return
	}
	e.topics = append(e.topics, topic)
	switch {
	case e.indexes != nil:
		e.indexes[topic.Key] = len(e.topics) - 1
	case len(e.topics) > fewTopics:
		e.indexes = make(map[string]int, 2*fewTopics)
		for i, t := range e.topics {
			e.indexes[t.Key] = i
		}
	}
}

// indexOf returns the index in topics of the one with that key, or -1.
func (e *Extractor) indexOf(key string) int {
	if e.indexes != nil {
		if i, ok := e.indexes[key]; ok {
			return i
		}
		return -1
	}
	for i := range e.topics {
		if e.topics[i].Key == key {
			return i
		}
	}
	return -1
}
