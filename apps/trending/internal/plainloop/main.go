// Plainloop is the baseline of the trending benchmark: the same parsing, extraction
// and counting of a JSON Lines file as "gust trending --once --json", in one
// loop over one map. It keeps no windows and cannot resume. It is a program of
// its own because the benchmarks cannot import the packages that it shares.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"strings"
	"unsafe"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core/connectors/file"
)

type counts struct {
	posts     int64
	authors   distinct.Set
	spellings map[string]int64 // spellings counts the labels that differ from the key.
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: plainloop FILE")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	input, err := posts.Open(context.Background(), nil, posts.Options{})
	if err != nil {
		return err
	}
	parser, extractor := input.Parser(), topics.New(topics.Hashtag, nil)
	answer, all := api.Answer{}, map[string]*counts{}
	var row file.Row
	for row.Text = range strings.Lines(unsafe.String(unsafe.SliceData(data), len(data))) {
		found, err := parser.Parse(&row)
		if err != nil {
			return err
		}
		if len(found.Skipped) > 0 {
			return found.Skipped[0]
		}
		for i := range found.Posts {
			answer.Posts++
			count(all, extractor.Extract(found.Posts[i].Text), distinct.Hash(found.Posts[i].Author))
		}
	}
	var entries []tally.Entry
	for topic, c := range all {
		entries = append(entries, tally.Entry{Topic: topic, Score: float64(c.posts)})
	}
	for _, e := range tally.Best(entries, 10) {
		c := all[e.Topic]
		authors := min(c.posts, c.authors.Count())
		answer.Topics = append(answer.Topics, api.Topic{Topic: e.Topic, Posts: c.posts, Authors: authors, Estimated: authors > distinct.Exact})
	}
	return json.NewEncoder(os.Stdout).Encode(answer)
}

func count(all map[string]*counts, found []topics.Topic, author uint64) {
	for _, topic := range found {
		c := all[topic.Key]
		if c == nil {
			c = &counts{spellings: map[string]int64{}}
			all[topic.Key] = c
		}
		c.posts++
		c.authors.Add(author)
		if topic.Label != topic.Key {
			c.spellings[topic.Label]++
		}
	}
}
