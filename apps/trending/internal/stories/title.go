package stories

import (
	"math"
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// A title is the excerpt with the best score: the value of its terms, minus these
// costs. The story's most characteristic term has the value 1.
const (
	titlePosts = 40 // titlePosts is how many of the most representative posts are searched.

	// Lengths are in words. A Chinese character is half a word.
	shortTitle, longTitle, longestTitle = 3, 7, 12

	wordCost     = 0.03
	longWordCost = 0.12 // longWordCost is paid for each word past longTitle.
	shortCost    = 0.25 // shortCost is paid for each word short of shortTitle.
	commaCost    = 0.25 // commaCost is paid for each punctuation mark inside the title.
	cutCost      = 0.6  // cutCost is paid for each end that is inside a clause.
	faint        = 0.25 // faint is the value below which a word does not belong to the story.
	looseEndCost = 0.5  // looseEndCost is added to cutCost if the word at that end is faint.
	// pairCutCost is paid for an end that may be inside a word, as in a script with no spaces.
	pairCutCost = 1.5
)

// chooseTitle returns the best excerpt of some posts, and the marks of the post that has it.
func chooseTitle(posts []*post, values map[postlog.Key]float64) (title string, source []marks.Mark) {
	best := math.Inf(-1)
	for _, p := range posts[:min(len(posts), titlePosts)] {
		whole := &post{Post: p.Post, text: slices.DeleteFunc(slices.Clone(p.text), func(use words.Term) bool { return use.Is(words.Part) })}
		for from := range whole.text {
			if e, score := bestFrom(whole, from, values); score > best {
				best, title, source = score, e.withSigns(), append(p.Marks.All(), marks.OfAuthor(p.Author))
			}
		}
	}
	return strings.Join(strings.Fields(title), " "), source
}

// bestFrom returns the best excerpt that starts at a term, and its score.
func bestFrom(p *post, from int, values map[postlog.Key]float64) (best excerpt, bestScore float64) {
	bestScore = math.Inf(-1)
	score, length, found := -p.cutCost(from), 0.0, false
	if score < 0 && values[postlog.KeyOf(p.text[from])] < faint {
		score -= looseEndCost
	}
	for at := from; at < len(p.text) && length < longestTitle; at++ {
		use := p.text[at]
		if at > from && !use.Is(words.Overlaps) {
			score -= gapCost(p.Text[p.text[at-1].End:use.Start], use.Is(words.Pair))
		}
		length++
		if use.Is(words.Overlaps) {
			length -= 0.5
		}
		key := postlog.KeyOf(use)
		if !slices.ContainsFunc(p.text[from:at], func(earlier words.Term) bool { return earlier.Hash == use.Hash }) {
			score += values[key]
			found = found || values[key] > 0
		}
		total := score - p.cutCost(at+1) - wordCost*length - longWordCost*max(0, length-longTitle) - shortCost*max(0, shortTitle-length)
		if values[key] < faint && p.cutCost(at+1) > 0 {
			total -= looseEndCost
		}
		if found && total > bestScore {
			best, bestScore = excerpt{p, from, at + 1}, total
		}
	}
	return best, bestScore
}

// cutCost returns the cost of a title's end that is just before a term.
func (p *post) cutCost(at int) float64 {
	onlyTags := func(terms []words.Term) bool {
		return !slices.ContainsFunc(terms, func(use words.Term) bool { return !use.Is(words.InTag) })
	}
	switch {
	case at == len(p.text):
		return 0
	case p.text[at].Is(words.Tag) && !p.text[at].Is(words.Pair) && at > 0 && !onlyTags(p.text[at:]):
		return cutCost // The tag is a word of its sentence.
	case p.text[at].Is(words.Overlaps):
		return pairCutCost
	case p.text[at].Is(words.Opens), onlyTags(p.text[:at]):
		return 0
	case at > 0 && p.text[at].Start == p.text[at-1].End, strings.ContainsAny(p.Text[p.text[at-1].End:p.text[at].Start], "'’-_"):
		return pairCutCost
	case p.text[at].Is(words.Pair) && p.text[at-1].Is(words.Pair):
		return cutCost / 4 // Chinese and Thai have a space between clauses.
	}
	return cutCost
}

// gapCost returns the cost of what is between two terms of a title. A title
// cannot hold a sentence's end, a bracket, a link or a mention.
func gapCost(gap string, unspaced bool) float64 {
	if strings.Contains(gap, "\n") {
		return math.Inf(1)
	}
	switch mark := strings.TrimSpace(gap); {
	case unspaced && mark == "" && gap != "":
		return commaCost / 2
	case mark == "", gap == mark && slices.Contains([]string{"'", "’", "-", "_", "/"}, mark):
		return 0
	case !unspaced && (gap == " #" || slices.Contains([]string{"$", "%", "&"}, mark)):
		return 0
	case slices.Contains([]string{",", "，", "、", ":", "："}, mark):
		return commaCost
	}
	return math.Inf(1)
}

// withSigns returns the excerpt with the sign of a tag that starts it, and with a
// question mark that ends it.
func (e excerpt) withSigns() string {
	text, first, rest := e.String(), e.text[e.from], e.Text[e.text[e.to-1].End:]
	if first.Is(words.Tag) && !first.Is(words.Pair) {
		text = "#" + text
	}
	for _, mark := range [...]string{"?", "？", "%"} {
		if strings.HasPrefix(rest, mark) {
			return text + mark
		}
	}
	return text
}
