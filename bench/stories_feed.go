package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"iter"
	"math/rand/v2"
	"os"
	"sort"
	"strconv"
	"time"

	"github.com/gust-stream/gust/bench/internal/texts"
)

// A textFeed is evenly spaced posts, with a story planted in its last minutes.
type textFeed struct {
	source texts.Source
	posts  int
	span   time.Duration
	story  plantedStory
}

const (
	// The story is one post in storyStep, for the feed's last storyLength.
	storyStep   = 20
	storyLength = 10 * time.Minute
)

// A plantedStory is a made-up name, and the phrases that people use about it.
type plantedStory struct {
	name string
	// phrases hold the text before the name and the text after it.
	phrases [][2]string
}

func englishStory(name string) plantedStory {
	return plantedStory{name, [][2]string{
		{"The ferry ", " has capsized. "}, {"Rescue boats reach the ferry ", ". "}, {"", " capsized in the harbour! "}, {"Praying for all on the ", ". "},
	}}
}

var chineseStory = plantedStory{"澜砚号", [][2]string{{"渡轮", "倾覆了。"}, {"救援船已到达", "渡轮。"}, {"", "在港口倾覆！"}, {"为", "上的人祈祷。"}}}

// text returns one author's post: a phrase of the story, and then other words.
func (s plantedStory) text(source texts.Source, r *rand.Rand) string {
	phrase := s.phrases[r.IntN(len(s.phrases))]
	return phrase[0] + s.name + phrase[1] + source.Text(r)
}

// timeOf also gives the times of posts after the feed's end.
func (f textFeed) timeOf(post int) time.Time {
	return largeFeed.Start.Add(time.Duration(int64(post)*int64(f.span/time.Second)/int64(f.posts)) * time.Second)
}

func (f textFeed) postsBefore(at time.Time) int {
	return sort.Search(f.posts, func(post int) bool { return !f.timeOf(post).Before(at) })
}

func (f textFeed) postsBetween(from, to time.Time) int {
	return f.postsBefore(to) - f.postsBefore(from)
}

// texts gives the same texts each time.
func (f textFeed) texts() iter.Seq2[int, string] {
	storyStart := f.postsBefore(largeFeed.Start.Add(f.span - storyLength))
	return func(yield func(int, string) bool) {
		r := rand.New(rand.NewPCG(1, 1))
		for post := range f.posts {
			var text string
			if post >= storyStart && post%storyStep == 0 {
				text = f.story.text(f.source, r)
			} else {
				text = f.source.Text(r)
			}
			if !yield(post, text) {
				return
			}
		}
	}
}

func (f textFeed) write(path string) error {
	out, err := openPosts(path, os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	for post, text := range f.texts() {
		out.add(f.timeOf(post), text)
	}
	return errors.Join(out.buffer.Flush(), out.file.Sync(), out.file.Close())
}

// A postFile writes JSON Lines, each post by a random author. Errors show when the buffer is flushed.
type postFile struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *json.Encoder
	random  *rand.Rand
}

func openPosts(path string, mode int) (*postFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|mode, 0o600)
	if err != nil {
		return nil, err
	}
	p := &postFile{file: file, buffer: bufio.NewWriterSize(file, 256<<10), random: rand.New(rand.NewPCG(2, uint64(mode)))}
	p.encoder = json.NewEncoder(p.buffer)
	p.encoder.SetEscapeHTML(false)
	return p, nil
}

func (p *postFile) add(at time.Time, text string) {
	_ = p.encoder.Encode(struct {
		Time   string `json:"time"`
		Author string `json:"author"`
		Text   string `json:"text"`
	}{at.Format(time.RFC3339), "user" + strconv.Itoa(p.random.IntN(largeFeed.Authors)), text})
}
