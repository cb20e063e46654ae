package alerts

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	// defaultScore is above what everyday talk reaches by chance.
	defaultScore = 6
	// narrowScore is the default score of a rule that has another threshold, or words.
	narrowScore = 3
)

// These are the kinds of breakouts.
const (
	kindStory = "story"
	kindTag   = "tag"
)

// A rule says what raises an alert. All of its parts must hold.
type rule struct {
	kind           string // kind is kindStory, kindTag, or empty for both.
	segment        string // segment is a segment's key, or empty for all posts.
	score          float64
	authors, posts int64
	words          [][]string // words holds lists of folded words. A sighting must have all words of one list.
}

// rules are alternatives: a sighting needs to meet only one.
type rules []rule

func parseRules(texts []string, service *answers.Service) (rules, error) {
	if len(texts) > maxRules {
		return nil, fmt.Errorf("--alert-rule: give at most %d rules", maxRules)
	}
	if len(texts) == 0 {
		return rules{{score: defaultScore}}, nil
	}
	all := make(rules, len(texts))
	for i, text := range texts {
		if err := all[i].parse(text, service); err != nil {
			return nil, fmt.Errorf("--alert-rule %.80q: %w", text, err)
		}
	}
	return all, nil
}

func (r *rule) parse(text string, service *answers.Service) error {
	err := parseOptions(text, map[string]func(string) error{
		"score":   r.setScore,
		"authors": count("authors", &r.authors),
		"posts":   count("posts", &r.posts),
		"words":   r.setWords,
		"kind":    r.setKind,
		"segment": func(value string) (err error) {
			r.segment, err = service.ParseSegment(value)
			return err
		},
	})
	switch {
	case err != nil:
		return err
	case r.kind == kindStory && !service.Config.Stories:
		return errors.New("stories are off in this run")
	case r.score > 0:
	case r.authors > 0 || r.posts > 0 || len(r.words) > 0:
		r.score = narrowScore
	default:
		r.score = defaultScore
	}
	return nil
}

func (r *rule) setScore(value string) (err error) {
	r.score, err = strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(r.score) || math.IsInf(r.score, 0) || r.score < 1 {
		return fmt.Errorf("score must be a number of 1 or more, not %.40q", value)
	}
	return nil
}

func count(name string, into *int64) func(string) error {
	return func(value string) (err error) {
		*into, err = strconv.ParseInt(value, 10, 64)
		if err != nil || *into < 1 {
			return fmt.Errorf("%s must be a whole number of 1 or more, not %.40q", name, value)
		}
		return nil
	}
}

func (r *rule) setKind(value string) error {
	switch strings.ToLower(value) {
	case "story", "stories":
		r.kind = kindStory
	case "tag", "tags":
		r.kind = kindTag
	default:
		return fmt.Errorf("kind must be story or tag, not %.40q", value)
	}
	return nil
}

func (r *rule) setWords(value string) error {
	for entry := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune(",，、;；", c) }) {
		// Quotation marks are in no term, so an entry that kept them would never match.
		folded := strings.NewReplacer("#", " ", `"`, " ", "“", " ", "”", " ").Replace(words.Fold(entry))
		if parts := strings.Fields(folded); len(parts) > 0 {
			r.words = append(r.words, parts)
		}
	}
	if len(r.words) == 0 {
		return errors.New("words needs a word")
	}
	return nil
}

// String says how the rule was understood.
func (r rule) String() string {
	text := map[string]string{"": "stories and tags", kindStory: "stories", kindTag: "tags"}[r.kind]
	if r.segment != "" {
		text += " in " + r.segment
	}
	text += fmt.Sprintf(" from a score of %g", r.score)
	if r.authors > 0 {
		text += fmt.Sprintf(" and %d authors", r.authors)
	}
	if r.posts > 0 {
		text += fmt.Sprintf(" and %d posts", r.posts)
	}
	joint := ", with "
	for _, entry := range r.words {
		text, joint = text+joint+strconv.Quote(strings.Join(entry, " ")), " or "
	}
	return text
}

// reaches reports whether a sighting is in the rule's list, and reaches the given share of each threshold.
func (r rule) reaches(s *sighting, share float64) bool {
	return r.covers(s.list) && s.score >= share*r.score &&
		float64(s.authors) >= share*float64(r.authors) && float64(s.posts) >= share*float64(r.posts)
}

func (r rule) covers(l list) bool {
	return r.segment == l.segment && (r.kind == "" || r.kind == l.kind)
}

func (r rule) matchesWords(s *sighting) bool {
	return len(r.words) == 0 || slices.ContainsFunc(r.words, func(entry []string) bool {
		return !slices.ContainsFunc(entry, func(word string) bool { return !strings.Contains(s.folded, word) })
	})
}

// met reports whether a sighting is a breakout.
func (rs rules) met(s *sighting) bool {
	return slices.ContainsFunc(rs, func(r rule) bool { return r.reaches(s, 1) && r.matchesWords(s) })
}

// sustained reports whether a sighting is strong enough to continue a breakout. The
// gap below the thresholds keeps a score that flickers around a threshold from alerting again.
func (rs rules) sustained(s *sighting) bool {
	return slices.ContainsFunc(rs, func(r rule) bool { return r.reaches(s, 0.5) })
}

// lists returns the lists that the rules cover.
func (rs rules) lists(storiesOn bool) (lists []list) {
	for _, r := range rs {
		for _, l := range []list{{kindStory, r.segment}, {kindTag, r.segment}} {
			if r.covers(l) && (storiesOn || l.kind != kindStory) && !slices.Contains(lists, l) {
				lists = append(lists, l)
			}
		}
	}
	return lists
}
