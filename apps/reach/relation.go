package reach

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/drpc"
)

// A relation is a bolt that keeps a set of members for each key.
type relation struct {
	bolt string
	// keyNames and memberNames are the names that a header may use for each column. Messages use the first name.
	keyNames, memberNames []string
	sample                map[string]string // sample maps each key to its members, separated by spaces.
}

var followers = relation{
	bolt:        "followers",
	keyNames:    []string{"user", "followee", "followed", "source", "src"},
	memberNames: []string{"follower", "target", "trg"},
	sample: map[string]string{
		"sally":  "bob tim alice adam jim chris jai",
		"bob":    "sally nathan jim mary david vivian",
		"tim":    "alex",
		"nathan": "sally bob adam harry chris vivian emily jordan",
		"adam":   "david carissa",
		"mike":   "john bob",
		"john":   "alice nathan jim mike bob",
	},
}

var posters = relation{
	bolt:        "posters",
	keyNames:    []string{"url", "link"},
	memberNames: []string{"user", "author", "poster", "tweeter"},
	sample: map[string]string{
		"foo.com/blog/1":                 "sally bob tim george nathan",
		"engineering.twitter.com/blog/5": "adam david sally nathan",
		"tech.backtype.com/blog/123":     "tim mike john",
	},
}

const (
	stateName = "members"
	maxName   = 8 << 10
)

// A pair adds a member to a key's set, or removes it.
type pair struct {
	Key, Member string
	Remove      bool
}

// add adds the relation's bolt, fed by files and by the input that it returns.
func (r relation) add(t *core.Topology, paths []string, config Config, sample bool) (*drpc.Input[pair], error) {
	input := drpc.NewInput[pair](t, r.bolt+"-changes")
	bolt := input.Into(r.bolt, r.spec(sample), core.Fields("key")).Parallelism(tasks)
	if len(paths) == 0 {
		return input, nil
	}
	source, err := file.New(file.Config{Paths: paths, Format: file.Lines, Follow: config.Follow})
	if err == nil && config.Cluster {
		err = source.RequireFiles()
	}
	if err != nil {
		return nil, err
	}
	t.Spout(r.bolt+"-files", logEnd(source.Spout()))
	t.Bolt(r.bolt+"-rows", r.rowsBolt(source)).From(r.bolt+"-files", core.None())
	bolt.From(r.bolt+"-rows", core.Fields("key"))
	return input, nil
}

// logEnd logs when a source has been read to the end, because answers are incomplete until then.
func logEnd(spec core.SpoutSpec) core.SpoutSpec {
	open := spec.Open
	spec.Open = func(t *core.Task) (core.Spout, error) {
		spout, err := open(t)
		if index, _ := t.Index(); index > 0 { // Only the first task reads.
			return spout, err
		}
		next := spout.Next
		spout.Next = func() error {
			err := next()
			if err == io.EOF { //nolint:errorlint // Only an unwrapped io.EOF means the end.
				t.Logger().Info("read to the end")
			}
			return err
		}
		return spout, err
	}
	return spec
}

func (r relation) spec(sample bool) core.BoltSpec {
	return core.BoltSpec{Keyed: true, Reads: core.FieldsOf[pair](), Open: func(t *core.Task) (core.Bolt, error) {
		sets := core.OpenTable(t, core.StateSpec[bool]{Name: stateName})
		// The sample goes in here rather than by a spout, so that the very first call sees it.
		if sample && t.Restored()["seeded"] == nil {
			for key, members := range r.sample {
				if t.SetKey(key) {
					for member := range strings.FieldsSeq(members) {
						sets.Set(member, true)
					}
				}
			}
		}
		return core.Bolt{
			Execute: core.Each(t, func(p pair) error {
				if p.Remove {
					sets.Delete(p.Member)
				} else {
					sets.Set(p.Member, true)
				}
				return nil
			}),
			Save: func(uint64) (map[string][]byte, error) { return map[string][]byte{"seeded": {1}}, nil },
		}, nil
	}}
}

// normalize gives a name one form, whichever system wrote it.
func normalize(name string) string {
	return norm.NFC.String(strings.TrimFunc(name, func(r rune) bool { return r == 0 || unicode.IsSpace(r) }))
}

// clean normalizes a pair's names, and refuses a name that is missing or too long.
func (r relation) clean(p pair) (pair, error) {
	p.Key, p.Member = normalize(p.Key), normalize(p.Member)
	for _, cell := range [][2]string{{r.keyNames[0], p.Key}, {r.memberNames[0], p.Member}} {
		switch column, name := cell[0], cell[1]; {
		case name == "":
			return p, fmt.Errorf("%q is missing", column)
		case len(name) > maxName:
			return p, fmt.Errorf("%q has %d bytes, and the limit is %d", column, len(name), maxName)
		}
	}
	return p, nil
}
