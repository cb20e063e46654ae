package livetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Post is what a mock has published.
type Post struct {
	ID, Author, Text string
	Created          time.Time
}

// A Network is the mock of Jetstream or the mock of Mastodon.
type Network interface {
	Create(author, text string) Post
	Edit(Post)
	Delete(Post)
	Noise()
}

// A Crowd acts on a network at random, and keeps a plain list of the posts that remain.
type Crowd struct {
	Posts []Post

	network Network
	random  *rand.Rand
}

// NewCrowd returns a crowd that has not posted.
func NewCrowd(network Network, seed uint64) *Crowd {
	return &Crowd{network: network, random: rand.New(rand.NewPCG(seed, 0))}
}

func (c *Crowd) text() string {
	return fmt.Sprintf("on #common%d and #rare%d", c.random.IntN(5), c.random.IntN(200))
}

// Post adds posts, with likes and follows among them.
func (c *Crowd) Post(n int) {
	for range n {
		c.Posts = append(c.Posts, c.network.Create(fmt.Sprint("user", c.random.IntN(50)), c.text()))
		if c.random.IntN(10) == 0 {
			c.network.Noise()
		}
	}
}

// Revise edits n posts and deletes n.
func (c *Crowd) Revise(n int) {
	for range n {
		edited := &c.Posts[c.random.IntN(len(c.Posts))]
		edited.Text = c.text()
		c.network.Edit(*edited)
		i := c.random.IntN(len(c.Posts))
		c.network.Delete(c.Posts[i])
		c.Posts = slices.Delete(c.Posts, i, i+1)
	}
}

// Count adds the tags of the remaining posts to counts.
func (c *Crowd) Count(counts map[string]int64) {
	for _, p := range c.Posts {
		for word := range strings.FieldsSeq(p.Text) {
			if tag, found := strings.CutPrefix(word, "#"); found {
				counts[tag]++
			}
		}
	}
}
