//go:build linux

package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	distinctWords = 10_000
	wordsPerLine  = 10
	corpusLines   = 100_000
	// indexLines is the length of the corpus's index: its first lines, which have each word once.
	indexLines = distinctWords / wordsPerLine
)

// A corpus is the lines that word count reads again and again. After the index, its words follow Zipf's law:
// the word of rank k has a share in proportion to 1/k, so the first is a tenth of all.
type corpus [][]string

// sharedCorpus returns the corpus, and the file from which the jobs read it.
var sharedCorpus = sync.OnceValues(func() (corpus, error) {
	c := newCorpus()
	var text strings.Builder
	for _, line := range c {
		text.WriteString(strings.Join(line, " ") + "\n")
	}
	return c, os.WriteFile(corpusFile(), []byte(strings.TrimSuffix(text.String(), "\n")), 0o600)
})

func corpusFile() string { return filepath.Join(os.TempDir(), "corpus.txt") }

// newCorpus makes up words of 5 to 10 letters. It avoids "hello", and the referee's "at" is too short to occur.
func newCorpus() corpus {
	random := rand.New(rand.NewPCG(1, 2))
	var words []string
	var upTo []float64 // upTo has the total weight of the words up to each rank.
	for seen, total := map[string]bool{"hello": true}, 0.0; len(words) < distinctWords; {
		word := make([]byte, 5+random.IntN(6))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		if !seen[string(word)] {
			seen[string(word)] = true
			words = append(words, string(word))
			total += 1 / float64(len(words))
			upTo = append(upTo, total)
		}
	}
	for len(words) < corpusLines*wordsPerLine {
		rank, _ := slices.BinarySearch(upTo, random.Float64()*upTo[distinctWords-1])
		words = append(words, words[rank])
	}
	return slices.Collect(slices.Chunk(words, wordsPerLine))
}

// line returns the words of a line of the endless input.
func (c corpus) line(number int64) []string { return c[number%int64(len(c))] }

// count adds the words of the lines first, first+step and so on, before end.
func (c corpus) count(counts map[string]int64, first, end, step int64) {
	// The same lines come again after a period, so each line of the first period stands for all its repeats.
	period := step * int64(len(c))
	for number := first; number < min(end, first+period); number += step {
		for _, word := range c.line(number) {
			counts[word] += (end - number + period - 1) / period
		}
	}
}
