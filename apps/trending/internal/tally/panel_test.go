package tally

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
)

// changed returns a fingerprint with up to n of its values replaced.
func changed(r *rand.Rand, p fingerprint.Print, n int) fingerprint.Print {
	for range n {
		p ^= fingerprint.Print(r.Uint64N(16) << (4 * r.IntN(16)))
	}
	return p
}

// randomOrigin gives fingerprints on both sides of the limit for a copy, and in chains.
func randomOrigin(r *rand.Rand) Origin {
	text := pick[fingerprint.Print](r, 0x0123456789abcdef, 0x8000800080008000)
	return pick(r, Origin{}, Origin{Repost: true}, Origin{Print: text}, Origin{Print: changed(r, text, 12)}, Origin{Print: changed(r, text, 12)})
}

func plainMatch(a, b fingerprint.Print) bool {
	agreeing := 0
	for shift := 0; shift < 64; shift += 4 {
		if a>>shift%16 == b>>shift%16 {
			agreeing++
		}
	}
	return a != 0 && b != 0 && agreeing >= 8
}

// plainVoices is the manual's rule, with every speaker compared with every other.
func plainVoices(mentions []dated) int64 {
	var prints []fingerprint.Print
	places := map[uint64]int{}
	for _, m := range mentions {
		stepOf, known := places[m.Author]
		switch {
		case m.Stuffed || m.Origin.Repost:
		case known && m.Author != 0:
			prints[stepOf] = min(prints[stepOf], m.Origin.Print)
		default:
			places[m.Author] = len(prints)
			prints = append(prints, m.Origin.Print)
		}
	}
	var voices int64
	seen := make([]bool, len(prints))
	var visit func(i int)
	visit = func(i int) {
		seen[i] = true
		for j := range prints {
			if !seen[j] && plainMatch(prints[i], prints[j]) {
				visit(j)
			}
		}
	}
	for i := range prints {
		if !seen[i] {
			visit(i)
			voices++
		}
	}
	return voices
}

// voicesOf counts mentions that arrive in a random order and in random minutes.
func voicesOf(t *testing.T, r *rand.Rand, mentions []Mention, latest bool) int64 {
	r.Shuffle(len(mentions), func(i, j int) { mentions[i], mentions[j] = mentions[j], mentions[i] })
	var blocks [150][]byte
	for _, m := range mentions {
		minute := r.IntN(len(blocks))
		blocks[minute] = m.Append(blocks[minute])
	}
	shard := NewShard(func(span Span, visit func(int64, []byte)) error {
		for minute, block := range blocks {
			if span.Holds(int64(minute)) {
				visit(int64(minute), block)
			}
		}
		return nil
	})
	entries, err := shard.Count([]string{"a"}, &Query{By: ByRising, Span: Span{0, 150}, Latest: latest})
	if err != nil {
		t.Fatal(err)
	}
	return entries[0].Voices
}

func TestVoicesBeyondThePanel(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	for _, c := range []struct {
		own, copies int
		anonymous   bool
		least, most int64
	}{
		{own: 20, copies: 492, least: 21, most: 21},
		{own: 20, copies: 600, least: 17, most: 25},
		{own: 0, copies: 20_000, least: 1, most: 1},
		{own: 20_000, copies: 0, least: 19_400, most: 20_600},
		{own: 5000, copies: 5000, least: 4400, most: 5600},
		{own: 5000, copies: 5000, anonymous: true, least: 4400, most: 5600},
	} {
		var mentions []Mention
		for i := range c.own + c.copies {
			m := Mention{Topic: "a", Label: "a", Origin: Origin{Print: fingerprint.Print(r.Uint64())}}
			if i >= c.own {
				m.Origin.Print = changed(r, 0x0123456789abcdef, 4)
			}
			if !c.anonymous {
				m.Author = distinct.Hash(fmt.Sprint(i))
			}
			mentions = append(mentions, m)
		}
		got := voicesOf(t, r, mentions, false)
		if got < c.least || got > c.most {
			t.Errorf("%+v: %d voices", c, got)
		}
		if again := voicesOf(t, r, slices.Repeat(mentions, 2), true); again != got && c.copies > 0 {
			t.Errorf("%+v: %d voices from the log, and %d from a topic cache with every post twice", c, got, again)
		}
	}
}

// A topic cache keeps voices only for its recent minutes. Windows here start and end on
// both sides of that limit, and posts arrive late for minutes that are past it.
func TestTopicCachesCountVoicesInAnyWindow(t *testing.T) {
	r, w := rand.New(rand.NewPCG(8, 0)), newWorld()
	for now := int64(-300); now < 300; now += 3 {
		for range 3 {
			w.add(t, dated{Mention{Topic: "a", Label: "a", Author: r.Uint64N(200), Origin: randomOrigin(r)}, now - r.Int64N(1+r.Int64N(300))})
		}
		end := now - pick[int64](r, 0, 0, 100, 250)
		span := Span{end - pick[int64](r, 5, Hour, 200, 400), end}
		got, err := w.shards[ShardOf("a")].Count([]string{"a"}, &Query{By: ByRising, Span: span, Latest: true})
		want := plainCounts(slices.DeleteFunc(slices.Clone(w.all), func(m dated) bool { return !span.Holds(m.minute) }))
		if err != nil || got[0].Counts != want {
			t.Fatalf("at %d, %v: got %v, %v; want %v", now, span, got, err, want)
		}
	}
}

// The older mentions are bytes as the release 3b9b770 wrote them. The heads of
// the long ones start with a marker's byte.
func TestOlderMentionsAreReadBesideNewOnes(t *testing.T) {
	long := strings.Repeat("x", 16)
	block := []byte("\x0aa\x01\x00\x00\x00\x00\x00" + "\x80\x01" + long + "\x81\x01" + long + "\x01X" + "\x00")
	block = Mention{Topic: "b", Label: "b", Origin: Origin{Print: 0x0807060504030201}}.Append(block)
	block = Mention{Topic: "c", Label: "c", Origin: Origin{Repost: true}}.Append(block)
	if want := "\x80\x00\x01\x02\x03\x04\x05\x06\x07\x08\x08b" + "\x81\x00\x08c"; !strings.HasSuffix(string(block), want) {
		t.Errorf("the block %q does not end with %q", block, want)
	}
	var got []string
	for m := (cursor{block: block}); m.next(); {
		got = append(got, fmt.Sprintf("%.1s %t %x", m.topic, m.origin.Repost, m.origin.Print))
	}
	want := []string{"a false 0", "x false 0", "x false 0", " false 0", "b false 807060504030201", "c true 0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
