package main

import (
	"maps"
	"strings"
	"testing"
	"testing/iotest"
)

func TestCountsWordsAndPairs(t *testing.T) {
	const input = `{"author":"a","text":"The caf\u00e9, the CAFÉ"}
{"text":"武汉加油 go武汉","author":"the"}
`
	c := newCounter()
	if err := c.read(iotest.OneByteReader(strings.NewReader(input))); err != nil {
		t.Fatal(err)
	}
	got, names := map[string]uint32{}, map[uint64]string{}
	for word, id := range c.ids {
		got[word], names[uint64(firstWordNumber+id)] = c.words[id], word
	}
	for r, n := range c.characters {
		got[string(r)], names[uint64(r)] = n, string(r)
	}
	for key, n := range c.pairs {
		got[names[key>>32]+" "+names[key&(1<<32-1)]] = n
	}
	want := map[string]uint32{
		"the": 2, "café": 2, "the café": 2, "café the": 1,
		"武": 2, "汉": 2, "加": 1, "油": 1, "go": 1, "武 汉": 2, "汉 加": 1, "加 油": 1, "油 go": 1, "go 武": 1,
	}
	if c.posts != 2 || !maps.Equal(got, want) {
		t.Errorf("%d posts with %v, want 2 with %v", c.posts, got, want)
	}
}
