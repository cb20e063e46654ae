package trending

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// The posts come in no order, with restarts between. So a day has several entries, and under
// the middle limit some of its blocks are stored by minute.
func TestSparsePostsCountAlikeHoweverTheyAreStored(t *testing.T) {
	const day = 24 * 60
	random := rand.New(rand.NewPCG(3, 3))
	posts := randomPosts(random, 1800)
	for i := range posts {
		posts[i].Time = at(random.IntN(30 * day))
	}
	posts[len(posts)-1].Time = at(30*day + 499)
	remaining := slices.DeleteFunc(slices.Clone(posts), func(p post) bool { return p.Author == "u1" })

	for _, dayBytes := range []int{1, 200, 0} {
		config, dir := Config{AcceptPosts: true, Token: "secret", Retention: "20d", dayBytes: dayBytes}, t.TempDir()
		for third := range slices.Chunk(posts, len(posts)/3) {
			config.Parallelism++
			r := start(t, config, dir)
			r.postLines(lines(third))
			_ = r.worker.Close()
		}
		r := start(t, config, dir)
		check := func(posts []post) {
			for _, span := range [][2]int{{10*day + 500, 30*day + 500}, {12*day + 700, 12*day + 1000}, {14*day - 90, 15*day + 1}, {11 * day, 26 * day}} {
				request := Request{N: new(100), Window: fmt.Sprint(span[1]-span[0], "m"), At: at(span[1]).Format(time.RFC3339)}
				want := plainAnswer(posts, at(span[0]), at(span[1]), 100)
				expect(t, fmt.Sprint(dayBytes, span), brief(r.rank(request)), brief(want))
				expect(t, fmt.Sprint(dayBytes, span), r.rank(request).Posts, want.Posts)
			}
		}
		check(posts)
		r.change(api.Change{Remove: api.Selection{Authors: []string{"u1"}}})
		check(remaining)
		_ = r.worker.Close()
	}
}
