//go:build linux

package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	usualKeys    = 10_000
	wordsPerLine = 10
	corpusLines  = 100_000
)

// A corpus is a series of shuffles of the same words. So every word has the same count after a pass, and a
// word with its count identifies the line that it came from.
type corpus struct {
	file     string
	keys     int64
	shuffles int64
	// lines holds, for each word, the number of its line in each shuffle.
	lines map[string][]int64
}

// newCorpus makes up words of 5 to 10 letters. It avoids "hello", and the referee's "at" is too short to occur.
func newCorpus(keys int64) (*corpus, error) {
	c := &corpus{file: filepath.Join(os.TempDir(), "corpus.txt"), keys: keys, shuffles: corpusLines * wordsPerLine / keys, lines: map[string][]int64{}}
	random := rand.New(rand.NewPCG(1, 2))
	var words, lines []string
	for len(words) < int(keys) {
		word := make([]byte, 5+random.IntN(6))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		if _, seen := c.lines[string(word)]; !seen && string(word) != "hello" {
			c.lines[string(word)] = nil
			words = append(words, string(word))
		}
	}
	for range c.shuffles {
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		for line := range slices.Chunk(words, wordsPerLine) {
			for _, word := range line {
				c.lines[word] = append(c.lines[word], int64(len(lines)))
			}
			lines = append(lines, strings.Join(line, " "))
		}
	}
	return c, os.WriteFile(c.file, []byte(strings.Join(lines, "\n")), 0o600)
}

// lineOf returns the line that gives a word this count, or -1 if there is none.
func (c *corpus) lineOf(m message) int64 {
	if c.lines[m.text] == nil || m.number < 1 {
		return -1
	}
	return (m.number-1)/c.shuffles*corpusLines + c.lines[m.text][(m.number-1)%c.shuffles]
}
