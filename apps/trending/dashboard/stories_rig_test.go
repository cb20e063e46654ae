package dashboard

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

var everydayWords = strings.Fields(`the a and to of in it is was my our your this that with for on at just really today again still
	very good nice long little new old home work lunch coffee tea walk book music garden friend family dog cat train shop
	think like need want have made went saw got going back out after before about`)

// voices returns a post each by the authors name0, name1 and so on, a minute
// apart. Each has the subject amid everyday words of its own.
func voices(minute, authors int, name, subject string) string {
	random := rand.New(rand.NewPCG(uint64(minute), uint64(len(name))))
	filler := func() string {
		var words []string
		for _, i := range random.Perm(len(everydayWords))[:4] {
			words = append(words, everydayWords[i])
		}
		return strings.Join(words, " ")
	}
	var lines string
	for i := range authors {
		lines += crowd(minute+i, 1, name+strconv.Itoa(i)+"-", filler()+" "+subject+" "+filler())
	}
	return lines
}

// background is six hours of posts about nothing, one a minute.
func background() string { return voices(0, 360, "anyone", "") }

// newsDay has three stories. The last hour is the busiest, and has a ferry, with a tag
// and as many copies as voices, and a blackout. The third hour has a meteor.
func newsDay() string {
	return background() + voices(130, 12, "gazer", "green meteor") +
		voices(320, 20, "sailor", "ferry aground #Harbour") + crowd(345, 20, "echo", "Look at the ferry aground #Harbour, pass it on") +
		voices(340, 12, "neighbour", "Fernhill blackout")
}

// storyID returns the id of the one story that a search finds in the hour to a time.
func (c client) storyID(search, at string) string {
	c.t.Helper()
	answer := c.ok("GET", "api/stories?search="+search+"&at="+at, "")
	stories := decode[api.Stories](c.t, answer).Stories
	if len(stories) != 1 {
		c.t.Fatalf("want one story about %s: %s", search, answer)
	}
	return stories[0].ID
}

// subjects formats the stories of newsDay in an answer as "subject:posts", whatever their titles are.
func (c client) subjects(answer string) string {
	c.t.Helper()
	var words []string
	for _, story := range decode[api.Stories](c.t, answer).Stories {
		terms := strings.Join(story.Terms, " ")
		found := slices.DeleteFunc([]string{"ferry", "blackout", "meteor"}, func(subject string) bool { return !strings.Contains(terms, subject) })
		words = append(words, strings.Join(found, "+")+":"+strconv.FormatInt(story.Posts, 10))
	}
	return strings.Join(words, " ")
}
