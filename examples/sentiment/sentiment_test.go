package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// plain is the same learner as a loop over maps, with no Gust in it.
type plain struct {
	weights map[[2]string]float64 // by word and label
	posts   map[string]float64    // by word
	labels  map[string]int
	right   int
}

func (p *plain) chances(text string) map[string]float64 {
	chances, total := map[string]float64{}, 0.0
	for _, label := range labels {
		sum := 0.0
		for _, word := range features(text) {
			sum += p.weights[[2]string{word, label}]
		}
		chances[label] = math.Exp(sum)
		total += chances[label]
	}
	for label := range chances {
		chances[label] /= total
	}
	return chances
}

func learnPlainly(rows [][]string) *plain {
	p := &plain{weights: map[[2]string]float64{}, posts: map[string]float64{}, labels: map[string]int{}}
	for _, row := range rows[1:] {
		text, truth := row[slices.Index(rows[0], "text")], strings.ToLower(row[slices.Index(rows[0], "sentiment")])
		chances, words, guess := p.chances(text), features(text), labels[0]
		for _, label := range labels {
			if chances[label] > chances[guess] {
				guess = label
			}
		}
		p.labels[truth]++
		if guess == truth {
			p.right++
		}
		chances[truth]--
		for _, word := range words {
			p.posts[word]++
			for _, label := range labels {
				p.weights[[2]string{word, label}] -= learningRate * chances[label] / math.Sqrt(p.posts[word])
			}
		}
	}
	return p
}

// learn reads a file to its end, and returns what calls the functions until stop.
func learn(t *testing.T, path, dataDir string) (caller drpc.Caller, stop func() error) {
	top := topology(must(file.New(file.Config{Paths: []string{path}, Format: file.CSV})))
	server := must(drpc.NewServer(drpc.ServerConfig{}))
	server.Embed(top)
	w := must(worker.Start(t.Context(), top, worker.Options{DataDir: dataDir}))
	t.Cleanup(func() { _ = w.Close() })
	ended := make(chan error, 1)
	go func() { ended <- w.Wait() }()
	select {
	case <-w.Processed():
	case err := <-ended:
		t.Fatal(err)
	}
	return server, w.Close
}

func call[T any](t *testing.T, caller drpc.Caller, function, args string) (result T) {
	t.Helper()
	if err := json.Unmarshal([]byte(must(caller.Call(t.Context(), function, args)).Result), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

// check learns half of the rows, stops, and resumes on all of them.
func check(t *testing.T, r io.Reader) (drpc.Caller, map[string]accuracy) {
	rows, dir := must(csv.NewReader(r).ReadAll()), t.TempDir()
	posts := must(os.Create(filepath.Join(dir, "posts.csv")))
	defer func() { _ = posts.Close() }()
	var caller drpc.Caller
	stop := func() error { return nil }
	for _, half := range [][][]string{rows[:len(rows)/2], rows[len(rows)/2:]} {
		if err := errors.Join(stop(), csv.NewWriter(posts).WriteAll(half)); err != nil {
			t.Fatal(err)
		}
		caller, stop = learn(t, posts.Name(), filepath.Join(dir, "state"))
	}

	p, n := learnPlainly(rows), len(rows)-1
	got := call[map[string]accuracy](t, caller, "accuracy", "")
	commonest := max(p.labels["negative"], p.labels["neutral"], p.labels["positive"])
	if want := (accuracy{n, float64(p.right) / float64(n), float64(commonest) / float64(n)}); got["all"] != want {
		t.Errorf("the accuracy is %+v, want %+v", got["all"], want)
	}
	for _, text := range []string{"I love this great candidate!", "awful, rude questions", "zzz"} {
		chances := call[prediction](t, caller, "predict", text).Chances
		for label, want := range p.chances(text) {
			if math.Abs(chances[label]-want) > 1e-9 {
				t.Errorf("%q is %s by %v, want %v", text, label, chances[label], want)
			}
		}
	}
	return caller, got
}

func TestSample(t *testing.T) {
	caller, got := check(t, strings.NewReader(string(must(os.ReadFile("sample.csv")))))
	if got["new"].Posts != got["all"].Posts-1 {
		t.Errorf("the sample has one repost, but the counts are %+v", got)
	}
	for text, want := range map[string]string{"great!": "positive", "awful and boring": "negative", "who starts at nine?": "neutral"} {
		if p := call[prediction](t, caller, "predict", text); p.Sentiment != want {
			t.Errorf("%q is %+v, want %s", text, p, want)
		}
	}
	if _, err := caller.Call(t.Context(), "predict", " "); !errors.Is(err, drpc.ErrBadArgs) {
		t.Errorf("no text gave %v", err)
	}
}
