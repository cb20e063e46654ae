package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
)

var labels = [...]string{"negative", "neutral", "positive"}

// A vector has a number for each label.
type vector [len(labels)]float64

func (v vector) best() int { return slices.Index(v[:], slices.Max(v[:])) }

var (
	link = regexp.MustCompile(`https?://\S*`)
	word = regexp.MustCompile(`[#@]?[\pL\pN']{1,40}|[!?]`)
)

// features returns a text's distinct words, and "" for the bias.
func features(text string) []string {
	words := append(word.FindAllString(strings.ToLower(link.ReplaceAllString(text, " ")), -1), "")
	slices.Sort(words)
	return slices.Compact(words)
}

// A model is a logistic regression, learnt by stochastic gradient descent. Its
// weights are keyed state, so a checkpoint holds only those that have changed.
type model struct{ terms *core.Table[term] }

// A term is what the model knows of one feature.
type term struct {
	Weights vector
	Posts   int
}

// learningRate is the rate for a new word. It falls each time that the word is seen again. Otherwise the most
// common words would swing the model with each post.
const learningRate = 0.2

func (m model) predict(features []string) (chances vector) {
	var sums vector
	for _, f := range features {
		t, _ := m.terms.Get(f)
		for label := range sums {
			sums[label] += t.Weights[label]
		}
	}
	total := 0.0
	for label, sum := range sums {
		chances[label] = math.Exp(sum - sums[sums.best()])
		total += chances[label]
	}
	for label := range chances {
		chances[label] /= total
	}
	return chances
}

// learn corrects the weights, given the chances that they predicted for a post and the post's true label.
func (m model) learn(features []string, chances vector, label int) {
	chances[label]--
	for _, f := range features {
		t, _ := m.terms.Get(f)
		t.Posts++
		for i := range t.Weights {
			t.Weights[i] -= learningRate * chances[i] / math.Sqrt(float64(t.Posts))
		}
		m.terms.Set(strings.Clone(f), t)
	}
}

// A tally counts posts by label, and the correct predictions.
type tally struct {
	Labels vector
	Right  int
}

func (t *tally) add(label, predicted int) {
	t.Labels[label]++
	if predicted == label {
		t.Right++
	}
}

type accuracy struct {
	Posts    int     `json:"posts"`
	Model    float64 `json:"model"`
	Majority float64 `json:"majority"` // Majority is the accuracy of always choosing the most common label.
}

func (t tally) accuracy() accuracy {
	var posts float64
	for _, n := range t.Labels {
		posts += n
	}
	return accuracy{int(posts), float64(t.Right) / max(posts, 1), t.Labels[t.Labels.best()] / max(posts, 1)}
}

// A score is test-then-train: each post is predicted before it is learnt. A repost makes the model look better
// than it is, so the posts whose words are new are also counted separately.
type score struct{ All, New tally }

func (s score) report() string {
	all, fresh := s.All.accuracy(), s.New.accuracy()
	return fmt.Sprintf("%d posts: %.1f%% right, against %.1f%% for the majority class\n%d without repeats: %.1f%%, against %.1f%%",
		all.Posts, 100*all.Model, 100*all.Majority, fresh.Posts, 100*fresh.Model, 100*fresh.Majority)
}
