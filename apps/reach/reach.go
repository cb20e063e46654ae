// Package reach counts the distinct people who follow anyone who posted a URL. The follower graph and the posts
// are keyed state. Files and DRPC calls can change them while queries are answered.
package reach

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
)

// Config says where the graph comes from. With no files the graph is Storm's sample.
type Config struct {
	// Followers are files or globs whose rows are a user and one follower.
	Followers []string
	// Posts are files or globs whose rows are a URL and a user who posted it.
	Posts []string
	// Follow keeps reading the files as they grow.
	Follow bool

	// Name is the topology's name. The default is "reach". Any other name becomes a prefix of the function
	// names, as in "blog.reach", so that several topologies can share a DRPC server.
	Name string
	// Cluster says that workers will read the files, so pipes are refused.
	Cluster bool
}

const defaultName = "reach"

// tasks is the parallelism of each bolt that runs in parallel.
const tasks = 4

// Topology returns the application, with the functions reach, follow, unfollow and post.
func Topology(config Config) (*core.Topology, error) {
	t := core.NewTopology(cmp.Or(config.Name, defaultName)).Set(core.Guarantee, core.ExactlyOnce)
	sample := len(config.Followers)+len(config.Posts) == 0
	t.Pin("sample graph", strconv.FormatBool(sample))
	t.KeepAbsent() // A later run may name no files for one of the relations.

	follows, err := followers.add(t, config.Followers, config, sample)
	if err != nil {
		return nil, err
	}
	posts, err := posters.add(t, config.Posts, config, sample)
	if err != nil {
		return nil, err
	}

	type follow struct{ User, Follower string }
	type post struct{ URL, User string }
	drpc.Handle(t, function(t, "follow"), changer(followers, follows, func(f follow) pair { return pair{Key: f.User, Member: f.Follower} }))
	drpc.Handle(t, function(t, "unfollow"), changer(followers, follows, func(f follow) pair { return pair{Key: f.User, Member: f.Follower, Remove: true} }))
	drpc.Handle(t, function(t, "post"), changer(posters, posts, func(p post) pair { return pair{Key: p.URL, Member: p.User} }))
	addReach(t)
	return t, nil
}

func function(t *core.Topology, name string) string {
	if t.Name() == defaultName {
		return name
	}
	return t.Name() + "." + name
}

func addReach(t *core.Topology) {
	users := drpc.Begin(t, function(t, "reach"), func(c *drpc.Call, url string) ([]string, error) {
		url = normalize(url)
		if url == "" {
			return nil, drpc.BadArgs("reach takes a URL")
		}
		return posters.union(c, url)
	})
	audience := drpc.Step(users, "reach-audience", func(c *drpc.Call, users []string) ([]string, error) {
		return followers.union(c, users...)
	}).Parallelism(tasks)
	// Each person goes to one task, so the tasks' counts add up.
	counts := drpc.Step(audience.By(func(person string) string { return person }), "reach-distinct", func(_ *drpc.Call, people []string) ([]int, error) {
		slices.Sort(people)
		return []int{len(slices.Compact(people))}, nil
	}).Parallelism(tasks)
	drpc.Finish(counts, "reach-sum", func(_ *drpc.Call, counts []int) (string, error) {
		sum := 0
		for _, n := range counts {
			sum += n
		}
		return strconv.Itoa(sum), nil
	})
}

// changer returns a durable function that makes one change to a relation.
func changer[Args any](r relation, input *drpc.Input[pair], toPair func(Args) pair) func(*drpc.Call, string) (string, error) {
	return drpc.JSON(func(c *drpc.Call, args Args) (bool, error) {
		p, err := r.clean(toPair(args))
		if err != nil {
			return false, drpc.BadArgs("%v", err)
		}
		return true, input.Commit(c, p)
	})
}

// union returns the distinct members of the keys' sets.
func (r relation) union(c *drpc.Call, keys ...string) ([]string, error) {
	sets, err := drpc.Get[map[string]bool](c, r.bolt, stateName, keys...)
	all := map[string]bool{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return slices.Collect(maps.Keys(all)), err
}
