// Package breakouts reads, rearranges and scores feeds of real everyday posts in
// which real events are planted. A feed is NAME.jsonl.gz, and NAME.truth.jsonl
// beside it says which posts belong to each event.
package breakouts

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

// A Post is a line of a feed.
type Post struct {
	Time   time.Time `json:"time"`
	Author string    `json:"author"`
	Text   string    `json:"text"`
}

// An Event is a line of a feed's truth.
type Event struct {
	Name    string    `json:"event"`
	Start   time.Time `json:"start"`
	Minutes int       `json:"minutes"`
	// Posts holds the indexes of the event's posts in the feed.
	Posts []int `json:"-"`
}

// A Feed has its posts in the order of their times.
type Feed struct {
	Posts  []Post
	Events []Event
}

// storedEvent is an event as the truth file has it.
type storedEvent struct {
	Event
	Count int      `json:"posts"`
	IDs   []string `json:"ids"`
}

func truthPath(path string) string { return strings.TrimSuffix(path, ".jsonl.gz") + ".truth.jsonl" }

// Read reads a feed and its truth.
func Read(path string) (*Feed, error) {
	posts, err := readLines[Post](path)
	if err != nil {
		return nil, err
	}
	events, err := readLines[storedEvent](truthPath(path))
	if err != nil {
		return nil, err
	}
	if len(posts) == 0 || len(events) == 0 {
		return nil, fmt.Errorf("%s has no posts or no events", path)
	}
	f := &Feed{Posts: posts}
	for _, e := range events {
		for _, id := range e.IDs {
			place, err := strconv.Atoi(id)
			if err != nil || place < 0 || place >= len(posts) {
				return nil, fmt.Errorf("%s: %s names the post %q, which is not in the feed", truthPath(path), e.Name, id)
			}
			e.Posts = append(e.Posts, place)
		}
		f.Events = append(f.Events, e.Event)
	}
	return f, nil
}

// Write stores a feed and its truth, in the form that Read takes.
func (f *Feed) Write(path string) error {
	var events []storedEvent
	for _, e := range f.Events {
		stored := storedEvent{Event: e, Count: len(e.Posts)}
		for _, place := range e.Posts {
			stored.IDs = append(stored.IDs, strconv.Itoa(place))
		}
		events = append(events, stored)
	}
	return errors.Join(writeLines(path, f.Posts), writeLines(truthPath(path), events))
}

func readLines[T any](path string) (list []T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var r io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if r, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for decoder := json.NewDecoder(r); ; {
		var line T
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			return list, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		list = append(list, line)
	}
}

func writeLines[T any](path string, list []T) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	encoder := json.NewEncoder(file)
	if strings.HasSuffix(path, ".gz") {
		packed := gzip.NewWriter(file)
		defer func() { err = errors.Join(err, packed.Close()) }()
		encoder = json.NewEncoder(packed)
	}
	for _, line := range list {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
