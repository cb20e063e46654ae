// Wordloop is the baseline of the stories benchmark: one loop that counts the words
// and word pairs of a JSON Lines file in maps. In Chinese it counts characters
// and their pairs. It reads no times or authors, and stores nothing. It lives
// here so that it can pick the text with the same fast scanner as Gust.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/gust-stream/gust/apps/trending/internal/jsonpick"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: wordloop FILE")
	}
	f, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	c := newCounter()
	if err := c.read(f); err != nil {
		log.Fatal(err)
	}
	sizes := map[string]int{"posts": c.posts, "words": len(c.ids) + len(c.characters), "pairs": len(c.pairs)}
	if err := json.NewEncoder(os.Stdout).Encode(sizes); err != nil {
		log.Fatal(err)
	}
}

// A counter numbers the words, so that a pair's key is one integer and no string
// is built for it. A character's number is its code point.
type counter struct {
	posts      int
	ids        map[string]uint32 // ids maps a word to its index in words.
	words      []uint32
	characters map[rune]uint32
	pairs      map[uint64]uint32

	word []byte // word is the word being read, in lower case.
	last uint32 // last is the number of the previous word, or zero.
}

const firstWordNumber = unicode.MaxRune + 1

func newCounter() *counter {
	return &counter{ids: map[string]uint32{}, characters: map[rune]uint32{}, pairs: map[uint64]uint32{}}
}

func (c *counter) read(r io.Reader) error {
	picker := jsonpick.New(func(path []string) (wanted, enter bool) { return path[0] == "text", false })
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), 16<<20)
	for lines.Scan() {
		line := lines.Bytes()
		if _, err := picker.Scan(unsafe.String(unsafe.SliceData(line), len(line))); err != nil {
			return fmt.Errorf("line %d: %w", c.posts+1, err)
		}
		if picker.Len() != 1 {
			return fmt.Errorf("line %d has no text", c.posts+1)
		}
		text, _ := picker.Text(0)
		c.count(text)
	}
	return lines.Err()
}

func (c *counter) count(text string) {
	c.posts++
	c.last = 0
	for _, r := range text {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			c.word = append(c.word, byte(r))
		case 'A' <= r && r <= 'Z':
			c.word = append(c.word, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			c.endWord()
		case 0x4e00 <= r && r <= 0x9fff: // These are the usual Chinese characters.
			c.endWord()
			c.characters[r]++
			c.pair(uint32(r))
		case unicode.IsLetter(r):
			c.word = utf8.AppendRune(c.word, unicode.ToLower(r))
		default:
			c.endWord()
		}
	}
	c.endWord()
}

func (c *counter) endWord() {
	if len(c.word) == 0 {
		return
	}
	id, known := c.ids[string(c.word)]
	if !known {
		id = uint32(len(c.words))
		c.ids[string(c.word)] = id
		c.words = append(c.words, 0)
	}
	c.words[id]++
	c.word = c.word[:0]
	c.pair(firstWordNumber + id)
}

func (c *counter) pair(number uint32) {
	if c.last != 0 {
		c.pairs[uint64(c.last)<<32|uint64(number)]++
	}
	c.last = number
}
