package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending"
)

// A trendingProcess is a process of "gust trending" that answers DRPC over HTTP.
type trendingProcess struct {
	cmd     *exec.Cmd
	started time.Time
	address string
	memory  chan peakMemory
}

var drpcAddress = regexp.MustCompile(`serving DRPC.* http=(\S+)`)

// serve starts the workDir's gust on free ports of loopback.
func (w workDir) serve(args ...string) (*trendingProcess, error) {
	args = append([]string{"trending", "--addr=127.0.0.1:0", "--set=drpc.port=-1", "--set=drpc.invocations.port=-1", "--set=drpc.http.port=0"}, args...)
	s := &trendingProcess{cmd: exec.Command(w.path("gust"), args...), started: time.Now(), memory: make(chan peakMemory, 1)}
	s.cmd.Dir = string(w)
	stderr, err := s.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() { s.memory <- watchMemory(s.cmd.Process.Pid) }()
	tooLate := time.AfterFunc(time.Minute, func() { _ = s.cmd.Process.Kill() })
	defer tooLate.Stop()
	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if match := drpcAddress.FindStringSubmatch(lines.Text()); match != nil {
			s.address = match[1]
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return s, nil
		}
		log.WriteString("\n" + lines.Text())
	}
	s.stop()
	return nil, fmt.Errorf("gust did not serve:%s", &log)
}

// stop kills the process, and returns the most memory that it held.
func (s *trendingProcess) stop() peakMemory {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	return <-s.memory
}

func (s *trendingProcess) call(function string, request, answer any) error {
	args, err := json.Marshal(request)
	if err != nil {
		return err
	}
	response, err := http.Post("http://"+s.address+"/drpc/"+function, "application/json", bytes.NewReader(args))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return cmp.Or(err, fmt.Errorf("%s %s: %s", function, args, body))
	}
	return json.Unmarshal(body, answer)
}

// counted returns how many posts the process has read.
func (s *trendingProcess) counted() (int, error) {
	var status trending.Status
	err := s.call("trending.status", struct{}{}, &status)
	return int(status.Posts), err
}

// A storyList is what the benchmarks read of the answer of "stories".
type storyList struct {
	From, To time.Time
	Posts    int
	Stories  []struct {
		Title   string
		Samples samplePosts
	}
}

type samplePosts []struct{ Text string }

func (posts samplePosts) texts() (list []string) {
	for _, p := range posts {
		list = append(list, p.Text)
	}
	return list
}

// liveStories makes the same request as the page, for the best stories of the last hour.
func (s *trendingProcess) liveStories() (list storyList, err error) {
	err = s.call("stories", struct{}{}, &list)
	return list, err
}

// has reports whether at least three samples of one story contain a name.
func (list storyList) has(name string) bool {
	for _, story := range list.Stories {
		votes := 0
		for _, sample := range story.Samples {
			if strings.Contains(sample.Text, name) {
				votes++
			}
		}
		if votes >= 3 {
			return true
		}
	}
	return false
}

const (
	// storyTimeout bounds the wait for a feed to be read.
	storyTimeout = 10 * time.Minute
	// coverTimeout bounds the wait for an answer to cover a feed that has been read.
	coverTimeout = 30 * time.Second
	storyPoll    = 25 * time.Millisecond
)

// catchUp returns the seconds from the start of the process to the first answer
// that covers a whole feed. That answer must have the feed's planted story.
func (s *trendingProcess) catchUp(f textFeed) (float64, error) {
	if err := s.awaitPosts(f.posts, true); err != nil {
		return 0, err
	}
	for deadline := time.Now().Add(coverTimeout); ; time.Sleep(storyPoll) {
		list, err := s.liveStories()
		seconds, want := time.Since(s.started).Seconds(), f.postsBetween(list.From, list.To)
		covered := list.To.After(f.timeOf(f.posts-1)) && list.Posts == want
		switch {
		case err != nil:
			return 0, err
		case covered && !list.has(f.story.name):
			return 0, fmt.Errorf("the answer lacks the story of %s: %v", f.story.name, list.Stories)
		case covered:
			return seconds, nil
		case time.Now().After(deadline):
			return 0, fmt.Errorf("no answer covers the feed: the last has %d of the %d posts from %v to %v", list.Posts, want, list.From, list.To)
		}
	}
}

// awaitPosts returns once this number of posts has been read. It can ask for stories each
// second meanwhile. The status is polled more often, so a time is not rounded up to seconds.
func (s *trendingProcess) awaitPosts(posts int, askForStories bool) error {
	for due := s.started.Add(time.Second); ; time.Sleep(storyPoll) {
		counted, err := s.counted()
		if err != nil || counted == posts {
			return err
		}
		if counted > posts || time.Since(s.started) > storyTimeout {
			return fmt.Errorf("gust counted %d posts, not %d", counted, posts)
		}
		if askForStories && time.Now().After(due) {
			due = time.Now().Add(time.Second)
			if _, err := s.liveStories(); err != nil {
				return err
			}
		}
	}
}
