package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// At each tick, the posts that are due are appended and an answer is asked for.
	liveTick = 200 * time.Millisecond
	// ticksPerStory is the gap between new stories. It is not a whole number of seconds, so the stories meet
	// different phases of a refresh.
	ticksPerStory = 101
	newStoryPosts = 200
)

// newStories share no words, so that none can be taken for another.
var newStories = []plantedStory{
	{"Brackwater", [][2]string{{"", " dam bursts. "}, {"Flooding below ", " dam. "}}},
	{"Yarrowcliff", [][2]string{{"", " wildfire spreads. "}, {"Smoke over ", ", wildfire. "}}},
	{"Oxenthorpe", [][2]string{{"", " wins championship. "}, {"Congratulations ", ", championship! "}}},
	{"Whitlock", [][2]string{{"Minister ", " resigns. "}, {"", " resigns amid scandal. "}}},
	{"Cinderwick", [][2]string{{"", " airport closed. "}, {"Stranded at ", " airport. "}}},
}

// A liveRun is what a client saw of a growing file.
type liveRun struct {
	// answers holds the milliseconds that each answer took.
	answers []float64
	// delays holds the seconds from each new story's posts to the first answer that lists it.
	delays []float64
}

// followLive lets a process catch up with a feed's file, and then continues that
// feed in real time. No call waits for an earlier one, so a stall counts in every
// answer that it delays.
func followLive(s *trendingProcess, f textFeed, path string) (liveRun, error) {
	if _, err := s.catchUp(f); err != nil {
		return liveRun{}, err
	}
	out, err := openPosts(path, os.O_APPEND)
	if err != nil {
		return liveRun{}, err
	}
	writer := liveWriter{feed: f, out: out, random: rand.New(rand.NewPCG(3, 3)), next: f.posts}
	viewer := liveViewer{process: s, awaited: map[string]time.Time{}}
	var calls errgroup.Group
	start := time.Now()
	for tick := 1; tick < (len(newStories)+1)*ticksPerStory && err == nil; tick++ {
		elapsed := time.Duration(tick) * liveTick
		time.Sleep(time.Until(start.Add(elapsed)))
		now := largeFeed.Start.Add(f.span + elapsed)
		writer.addUntil(now)
		if tick%ticksPerStory == 0 {
			story := newStories[tick/ticksPerStory-1]
			writer.addStory(story, now)
			viewer.await(story.name)
		}
		err = out.buffer.Flush()
		calls.Go(viewer.ask)
	}
	err = errors.Join(err, calls.Wait(), out.file.Close())
	for name := range viewer.awaited {
		err = errors.Join(err, fmt.Errorf("the story of %s was never listed", name))
	}
	return viewer.liveRun, err
}

// A liveWriter continues a feed at its own rate.
type liveWriter struct {
	feed   textFeed
	out    *postFile
	random *rand.Rand
	next   int
}

func (w *liveWriter) addUntil(now time.Time) {
	due := int(float64(w.feed.posts) * now.Sub(largeFeed.Start).Seconds() / w.feed.span.Seconds())
	for ; w.next < due; w.next++ {
		w.out.add(w.feed.timeOf(w.next), w.feed.source.Text(w.random))
	}
}

func (w *liveWriter) addStory(story plantedStory, now time.Time) {
	for range newStoryPosts {
		w.out.add(now, story.text(w.feed.source, w.random))
	}
}

// A liveViewer times answers, and looks in them for new stories.
type liveViewer struct {
	process *trendingProcess

	mu sync.Mutex
	liveRun
	// awaited holds the time of writing of each story that is not yet listed.
	awaited map[string]time.Time
}

func (v *liveViewer) await(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaited[name] = time.Now()
}

func (v *liveViewer) ask() error {
	asked := time.Now()
	list, err := v.process.liveStories()
	answered := time.Now()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.answers = append(v.answers, answered.Sub(asked).Seconds()*1000)
	for name, written := range v.awaited {
		if list.has(name) {
			v.delays = append(v.delays, answered.Sub(written).Seconds())
			delete(v.awaited, name)
		}
	}
	return err
}
