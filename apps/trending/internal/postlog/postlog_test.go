package postlog

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

func TestRecordsKeepTheirStoredForm(t *testing.T) {
	post := Post{Unix: -59, ID: "7", Author: "a", Name: "A", Text: "hi", Tags: "t\n", Rules: "weibo", Repost: true, Bare: true, Marks: "123456"}
	const stored = "\xff\x01\x01\x02hi\x017\x01a\x01A\x02t\n\x05weibo\x06123456" + "\x00\x00\x00"
	if got := string((&Post{Unix: -60}).Append(post.Append(nil))); got != stored {
		t.Errorf("got %q", got)
	}
	c := cursor{block: stored + "\x80\x02\x00\x00", minute: -1}
	for _, want := range []Post{post, {Unix: -60}} {
		if err := c.next(); err != nil || c.post != want {
			t.Errorf("got %+v and %v, want %+v", c.post, err, want)
		}
	}
	if err := c.next(); !errors.Is(err, errUnknownRecord) {
		t.Errorf("a record of a later version gave %v", err)
	}
}

func keyOf(word string) Key { return KeyOf(new(words.Scanner).Scan(word)[0]) }

func TestKeysDoNotChange(t *testing.T) {
	if got := fmt.Sprintf("%08x", []Key{keyOf("god"), keyOf("Glasgow"), keyOf("武漢")}); got != "[03319b69 2e47473f bf021d90]" {
		t.Errorf("got %s", got)
	}
}

// An archive is logs in memory, their stores, and the same posts in a plain list.
type archive struct {
	blocks [tally.Shards]map[int64][]byte
	stores []*Store
	posts  []Post
}

func newArchive(stores int) *archive {
	a := new(archive)
	for store := range stores {
		logs := map[int]tally.Log{}
		for shard := store; shard < tally.Shards; shard += stores {
			a.blocks[shard] = map[int64][]byte{}
			logs[shard] = func(span tally.Span, visit func(int64, []byte)) error {
				for minute := span.From; minute < span.To; minute++ {
					visit(minute, a.blocks[shard][minute])
				}
				return nil
			}
		}
		a.stores = append(a.stores, NewStore(logs))
	}
	return a
}

func (a *archive) add(p Post) {
	shard, minute := p.Shard(), tally.MinuteOf(p.Unix)
	a.blocks[shard][minute], a.posts = p.Append(a.blocks[shard][minute]), append(a.posts, p)
	a.stores[shard%len(a.stores)].Appended(shard, minute)
}

func (a *archive) expire(before int64) {
	for shard, blocks := range a.blocks {
		a.stores[shard%len(a.stores)].Expired(shard, before)
		maps.DeleteFunc(blocks, func(minute int64, _ []byte) bool { return minute < before })
	}
	a.posts = slices.DeleteFunc(a.posts, func(p Post) bool { return p.Unix < 60*before })
}

// plain returns the posts of a scope that have some words, without the store.
func (a *archive) plain(scope Scope, phrase string, bare bool) []Post {
	return slices.DeleteFunc(slices.Clone(a.posts), func(p Post) bool {
		minute := tally.MinuteOf(p.Unix)
		return !scope.Span.Holds(minute) || (minute+int64(p.Shard()))%scope.Step != 0 || p.Author == "a0" ||
			p.Bare && !bare || !strings.Contains(" "+p.Text, " "+phrase+" ")
	})
}

func ask[Query, Reply any](t *testing.T, a *archive, query func(*Store, Query) (Reply, error), q Query) (replies []Reply) {
	for _, store := range a.stores {
		reply, err := query(store, q)
		if err != nil {
			t.Fatal(err)
		}
		replies = append(replies, reply)
	}
	return replies
}

func TestRepliesEqualAPlainCount(t *testing.T) {
	for seed := range uint64(6) {
		random, a := rand.New(rand.NewPCG(seed, 1)), newArchive(1+int(seed))
		word := func() string { return fmt.Sprint("w", random.IntN(1+random.IntN(40))) }
		for _, store := range a.stores {
			store.budget = int(seed%2) << 30 // with none, no page is kept
		}
		for round := range int64(12) {
			for range 150 {
				text := word() + " " + word() + " " + word() + " "
				a.add(Post{Unix: random.Int64N(3*3600) - 3600, Author: fmt.Sprint("a", random.IntN(30)), Text: text, Bare: random.IntN(5) == 0})
			}
			if round%5 == 4 {
				a.expire(round - 50)
			}
			from := random.Int64N(100) - 60
			scope := Scope{Span: tally.Span{From: from, To: from + 80}, Hours: []int64{-60, 0, 60}, Step: 1 << (round % 3), Removed: []marks.Mark{marks.OfAuthor("a0")}}
			checkCounts(t, a, scope)
			checkPosts(t, a, scope)
		}
	}
}

func checkCounts(t *testing.T, a *archive, scope Scope) {
	const least = 8
	frequent := MergeFrequent(ask(t, a, func(s *Store, q FrequentQuery) (Frequent, error) { return s.Frequent(q, len(a.stores)) }, FrequentQuery{scope, least}), least)
	q := CountsQuery{Scope: scope, Starts: []int64{scope.Span.From, scope.Span.From + 30}, Columns: []int{1, 0}, Width: 2}
	for i := range 40 {
		q.Keys = append(q.Keys, keyOf(fmt.Sprint("w", i)))
	}
	counts, late := MergeCounts(ask(t, a, (*Store).Counts, q)), scope
	late.Span.From = q.Starts[1]
	for i, key := range q.Keys {
		word := fmt.Sprint("w", i)
		all, inLate := uint32(len(a.plain(scope, word, false))), uint32(len(a.plain(late, word, false)))
		if !slices.Equal(counts.Row(i), []uint32{inLate, all - inLate}) || all >= least && !slices.Contains(frequent, key) {
			t.Fatalf("%s has %d posts, %d of them late; got %v, frequent: %t", word, all, inLate, counts.Row(i), slices.Contains(frequent, key))
		}
	}
}

func checkPosts(t *testing.T, a *archive, scope Scope) {
	const limit = 1 << 31
	sample := slices.Concat(ask(t, a, (*Store).Sample, SampleQuery{scope, []Key{keyOf("w1")}, []uint32{limit}})...)
	want := slices.DeleteFunc(a.plain(scope, "w1", false), func(p Post) bool { return p.SampleKey() > limit })
	if !slices.Equal(newest(sample, len(sample)), newest(want, len(want))) {
		t.Fatalf("the sample has %d posts, and should have %d", len(sample), len(want))
	}

	pattern := Pattern{words.PhraseOf(new(words.Scanner).Scan("w0 w1")), keyOf("w1")}
	got := MergeMatches(ask(t, a, (*Store).Match, MatchQuery{scope, [][]Pattern{{pattern, pattern}}, 3}), 3).Groups[0]
	scope.Step = 1 // a match is never sampled
	matching, authors := a.plain(scope, "w0 w1", true), map[string]bool{}
	for _, p := range matching {
		authors[p.Author] = true
	}
	own := a.plain(scope, "w0 w1", false)
	if int(got.Posts) != len(matching) || int(got.Posts-got.Bare) != len(own) || int(got.Authors.Count()) != len(authors) || !slices.Equal(got.Recent, newest(own, 3)) {
		t.Fatalf("got %+v, want %d posts by %d authors", got, len(matching), len(authors))
	}
}
