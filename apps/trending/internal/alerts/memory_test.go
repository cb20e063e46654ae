package alerts

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

var noon = time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)

// sightingsOf reads a list such as "s1 8 a,b #x | #x 7". A story is its id, its score, its
// terms, and then any tags and =samples. A tag is its name and its score. Each has 10 posts, unless *N follows.
func sightingsOf(text string) (all []*sighting) {
	for item := range strings.SplitSeq(text, "|") {
		f := strings.Fields(item)
		if len(f) == 0 {
			continue
		}
		score, _ := strconv.ParseFloat(f[1], 64)
		if name, isTag := strings.CutPrefix(f[0], "#"); isTag {
			topic := api.Topic{Topic: name, Label: name, Posts: 10, Rise: &api.Rise{Score: score}}
			if len(f) > 2 {
				topic.Posts, _ = strconv.ParseInt(f[2][1:], 10, 64)
			}
			all = append(all, list{kind: kindTag}.ofTags(api.Answer{Topics: []api.Topic{topic}})...)
			continue
		}
		story := api.Story{ID: f[0], Score: score, Posts: 10, Terms: strings.Split(f[2], ",")}
		for _, more := range f[3:] {
			if more[0] == '#' {
				story.Tags = append(story.Tags, api.Related{Topic: more[1:]})
			} else {
				story.Samples = append(story.Samples, api.Post{Text: more[1:]})
			}
		}
		all = append(all, list{kind: kindStory}.ofStories(api.Stories{Stories: []api.Story{story}})...)
	}
	return all
}

func TestOneBreakoutIsOneAlert(t *testing.T) {
	// The checks are ten minutes apart. One that is "-" does not take place.
	for _, c := range []struct{ name, looks, want string }{
		{"a score that flickers", "#x 6.1; #x 5; #x 6.5; ; #x 7; #x 3; #x 3; #x 3; #x 3; #x 9", "0:x"},
		{"a second breakout", "#x 7; #x 2; ; ; #x 7", "0:x 4:x"},
		{"below the threshold", "#x 5.9 | s1 5.9 a; s1 6 a", "1:s1"},
		{"a new id with the same terms", "s1 8 a,b,c; s2 8 a,b,d; s3 8 b,d,e", "0:s1"},
		{"a new id with the same post", "s1 8 a =p; s2 8 b =p", "0:s1"},
		{"a merge and a later split", "s1 8 a | s2 8 b; s1 9 a,b =p; s1 9 a,b; s1 9 a,b; s1 9 a,b; s1 8 a | s2 8 b", "0:s1 0:s2"},
		{"two events of one kind", "s1 8 typhoon,yolanda; s1 8 typhoon,yolanda | s2 8 typhoon,bopha", "0:s1 1:s2"},
		{"a new id with only the strongest term", "s1 8 a,b,c; s2 8 a", "0:s1"},
		{"a new event that begins as a lesser term", "s1 8 queensland,flooding; s2 5 flooding =p; s2 8 alberta,flooding =p", "0:s1 2:s2"},
		{"a story and its tag at once", "s1 8 a #x | #x 9; #x 9", "0:s1"},
		{"the tag first", "#x 9; s1 8 a #x | #x 9; s1 8 a", "0:x"},
		{"the story first", "s1 8 a; s1 8 a,#x | #x 9", "0:s1"},
		{"two tags of a faint story", "s1 5 a #x #y | #x 9 | #y 9", "0:x"},
		{"stories within a large tag", "#x 9 *900; s1 8 a #x | s2 8 b #x | #x 9 *900", "0:x 1:s1 1:s2"},
		{"a tag that passes to another story", "s1 8 a #x | #x 9; s2 8 b #x | #x 9", "0:s1 1:s2"},
		{"a stop is no quiet time", "#x 7; -; -; -; -; #x 7", "0:x"},
		{"a long stop", "#x 7;" + strings.Repeat(" -;", 12) + "#x 7", "0:x 13:x"},
	} {
		var m memory
		var got []string
		for i, check := range strings.Split(c.looks, ";") {
			if strings.TrimSpace(check) == "-" {
				continue
			}
			after, fresh := m.observe(noon.Add(time.Duration(i)*10*time.Minute), sightingsOf(check), rules{{score: defaultScore}})
			for _, s := range fresh {
				got = append(got, fmt.Sprint(i, ":", s.name))
			}
			// Each check starts from a checkpoint.
			m = memory{}
			if err := json.Unmarshal(encode(after), &m); err != nil {
				t.Fatal(err)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestAFullMemoryDoesNotRepeatAlerts(t *testing.T) {
	var all []*sighting
	for i := range maxBreakouts + 1 {
		all = append(all, sightingsOf(fmt.Sprintf("#t%d 9", i))...)
	}
	m, first := memory{}.observe(noon, all, rules{{score: defaultScore}})
	_, second := m.observe(noon, all, rules{{score: defaultScore}})
	if len(first) != maxBreakouts || len(second) != 0 {
		t.Errorf("%d alerts, and then %d", len(first), len(second))
	}
}

func TestAWaitNeedsACheckpointThatBeganAfterIt(t *testing.T) {
	requests := make(chan struct{}, 10)
	c := &commits{request: func() { requests <- struct{}{} }}
	ended := make(chan error)
	go func() { ended <- c.await(context.Background()) }()
	<-requests
	c.saving(1) // it may have cut the sources before the wait
	_ = c.committed(1)
	c.saving(2) // this one fails
	c.saving(3)
	if len(c.waiters) != 1 || len(requests) != 1 {
		t.Fatalf("before the commit: %d waiters and %d requests", len(c.waiters), len(requests))
	}
	_ = c.committed(3)
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
