// Package topics finds the topics in a post's text: its tags, in one of
// several syntaxes, and the words and phrases of a keyword list.
package topics

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Syntax says how topics are written in a text.
type Syntax string

// The syntaxes, named as on the command line.
const (
	Hashtag     Syntax = "hashtag"     // #topic, by Twitter's rules
	Weibo       Syntax = "weibo"       // #话题#
	Douyin      Syntax = "douyin"      // #话题, which may touch text and other tags
	Xiaohongshu Syntax = "xiaohongshu" // #话题[话题]#
	Cashtag     Syntax = "cashtag"     // $TICKER
	Field       Syntax = "field"       // the whole text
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

// Detect chooses the syntax for a sample of texts: Weibo if most of those with
// a tag hold a #…# pair with Chinese in it, and otherwise Hashtag.
func Detect(texts []string) Syntax {
	var tagged, paired int
	for _, text := range texts {
		switch {
		case hasChinesePair(text):
			paired++
			tagged++
		case len(appendHashtags(nil, text)) > 0:
			tagged++
		}
	}
	if 2*paired > tagged {
		return Weibo
	}
	return Hashtag
}

func hasChinesePair(text string) bool {
	for _, tag := range appendWeiboTags(nil, text) {
		// "#中文 #日本語" is a list of two hashtags, not a pair.
		last, _ := utf8.DecodeLastRuneInString(tag)
		listed := unicode.IsSpace(last) || strings.ContainsRune(",，、", last)
		if !listed && strings.ContainsFunc(tag, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
			return true
		}
	}
	return false
}

// Topic is one topic of a post.
type Topic struct {
	Key   string // what is counted
	Label string // how this post, or the keyword list, spells it
}

// Extractor finds topics. It reuses its buffers, so each goroutine needs its own.
type Extractor struct {
	syntax   Syntax
	keywords *Keywords
	folder   folder

	tags   []string
	topics []Topic
	seen   map[string]struct{} // the keys of topics, once they outnumber fewTopics
	text   []byte              // the post as keywords are matched against it
}

// fewTopics is the number of topics up to which a search beats a set.
const fewTopics = 16

// New returns an extractor for the syntax. The empty syntax lets each post
// decide. keywords may be nil.
func New(syntax Syntax, keywords *Keywords) *Extractor {
	return &Extractor{syntax: syntax, keywords: keywords}
}

// Extract returns the distinct topics of text: its tags in order, then its
// keywords. The slice is valid until the next call. The strings stay valid,
// but share memory with text or with each other: clone those kept for long.
func (e *Extractor) Extract(text string) []Topic { return e.ExtractPost(text, "", "") }

// ExtractPost is Extract for a post that says more about itself. rules is its
// platform's syntax, or empty. listed holds the tags that it lists, one on each
// line, and they count in place of those in the text. An extractor with its own
// syntax ignores both.
func (e *Extractor) ExtractPost(text string, rules Syntax, listed string) []Topic {
	if e.syntax != "" {
		rules, listed = e.syntax, ""
	}
	e.topics, e.seen = e.topics[:0], nil
	e.tags = e.tags[:0]
	for line := range strings.Lines(listed) {
		if tag := bare(strings.TrimSpace(line)); tag != "" {
			e.tags = append(e.tags, tag)
		}
	}
	if len(e.tags) == 0 {
		e.tags = appendTags(e.tags, text, rules)
	}
	for _, tag := range e.tags {
		e.add(e.topicOf(tag))
	}
	if e.keywords != nil {
		e.addKeywords(text)
	}
	return e.topics
}

// Key returns the key of a topic that a person typed, with or without its sign.
func (e *Extractor) Key(typed string) string {
	if e.syntax != Field {
		typed = bare(strings.TrimSpace(typed))
	}
	return strings.Clone(e.topicOf(typed).Key)
}

// FormerKey returns the key that version 1 of trending's state has for a typed
// topic, or "" if that is the same as Key.
func (e *Extractor) FormerKey(typed string) string {
	former := e.topicOf(bare(strings.TrimSpace(typed))).Key
	if e.syntax == Field || former == e.Key(typed) {
		return ""
	}
	return strings.Clone(former)
}

// bare removes the signs around a tag.
func bare(tag string) string {
	sign, size := utf8.DecodeRuneInString(tag)
	switch sign {
	case '#', '＃':
		return strings.TrimRight(tag[size:], "#＃")
	case '$':
		if cashtagLen(tag[size:]) > 0 {
			return tag[size:]
		}
	}
	return tag
}

func appendTags(tags []string, text string, syntax Syntax) []string {
	switch syntax {
	case "":
		if hasChinesePair(text) {
			return appendWeiboTags(tags, text)
		}
		return appendHashtags(tags, text)
	case Hashtag, Douyin:
		return appendHashtags(tags, text)
	case Weibo, Xiaohongshu:
		return appendWeiboTags(tags, text)
	case Cashtag:
		return appendCashtags(tags, text)
	case Field:
		if strings.TrimSpace(text) != "" {
			return append(tags, text)
		}
	}
	return tags
}

func (e *Extractor) topicOf(tag string) Topic {
	if e.keywords != nil {
		if topic, ok := e.keywords.byTag[e.folder.key(tag)]; ok {
			return topic
		}
	}
	if e.syntax == Field {
		return Topic{Key: tag, Label: tag}
	}
	return Topic{Key: e.folder.key(tag), Label: tag}
}

// add records a topic unless the post has it already.
func (e *Extractor) add(topic Topic) {
	if len(e.topics) < fewTopics {
		for i := range e.topics {
			if e.topics[i].Key == topic.Key {
				return
			}
		}
		e.topics = append(e.topics, topic)
		return
	}
	if e.seen == nil {
		e.seen = make(map[string]struct{}, 2*fewTopics)
		for _, t := range e.topics {
			e.seen[t.Key] = struct{}{}
		}
	}
	if _, ok := e.seen[topic.Key]; !ok {
		e.seen[topic.Key] = struct{}{}
		e.topics = append(e.topics, topic)
	}
}
