package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/drpc"
)

type post struct {
	Features []string
	Label    int
}

// topology has one task that learns, from the posts in the order of the file. So a run that is killed and
// resumed ends with the same weights as an uninterrupted run.
func topology(source *file.Source) *core.Topology {
	t := core.NewTopology("sentiment").Set(core.Guarantee, core.ExactlyOnce)
	t.Spout("rows", source.Spout())
	t.Bolt("posts", core.BoltSpec{Streams: []core.Stream{core.StreamOf[post](core.DefaultStream)}, Open: openParser}).From("rows", core.None())
	t.Bolt("model", core.BoltSpec{Keyed: true, Open: openLearner}).From("posts", core.Global())
	drpc.Handle(t, "predict", predict)
	drpc.Handle(t, "accuracy", drpc.JSON(func(c *drpc.Call, _ struct{}) (map[string]accuracy, error) {
		s, err := readScore(c, c)
		return map[string]accuracy{"all": s.All.accuracy(), "new": s.New.accuracy()}, err
	}))
	return t
}

func openParser(t *core.Task) (core.Bolt, error) {
	out := core.Output[post](t, core.DefaultStream)
	var table file.Table
	return core.Bolt{Execute: core.Each(t, func(row file.Row) error {
		cells, err := table.Split(&row)
		if err != nil {
			return core.Reject(err)
		}
		text, sentiment := table.Index("text"), table.Index("sentiment")
		if text < 0 || sentiment < 0 {
			return core.Fatal(fmt.Errorf(`%s needs the columns "text" and "sentiment", but has %q`, row.Source, table.Columns()))
		}
		label := slices.Index(labels[:], strings.ToLower(strings.TrimSpace(cells[sentiment])))
		if label < 0 {
			return core.Reject(fmt.Errorf("the sentiment %.40q is none of %q", cells[sentiment], labels))
		}
		out.Emit(post{features(cells[text]), label})
		return nil
	})}, nil
}

func openLearner(t *core.Task) (core.Bolt, error) {
	m := model{core.OpenTable(t, core.StateSpec[term]{Name: "terms"})}
	seen := core.OpenTable(t, core.StateSpec[bool]{Name: "seen"})
	scores := core.OpenState(t, core.StateSpec[score]{Name: "score"})
	core.Serve(t, "predict", func(features []string) (vector, error) { return m.predict(features), nil })
	return core.Bolt{Execute: core.Each(t, func(p post) error {
		chances := m.predict(p.Features)
		s, _ := scores.Get()
		s.All.add(p.Label, chances.best())
		digest := fingerprint(p.Features)
		if repeated, _ := seen.Get(digest); !repeated {
			s.New.add(p.Label, chances.best())
			seen.Set(digest, true)
		}
		scores.Set(s)
		m.learn(p.Features, chances, p.Label)
		return nil
	})}, nil
}

// fingerprint leaves out "RT" and mentions, in which a repost differs from its original.
func fingerprint(features []string) string {
	own := slices.DeleteFunc(slices.Clone(features), func(f string) bool { return f == "rt" || strings.HasPrefix(f, "@") })
	digest := sha256.Sum256([]byte(strings.Join(own, " ")))
	return string(digest[:16])
}

// theKey is the one key of the global grouping.
var theKey = []any{core.Values{}}

func readScore(ctx context.Context, from core.Querier) (score, error) {
	scores, err := core.Ask[score](ctx, from, core.Query{Component: "model", Name: "score", Keys: theKey})
	if err != nil {
		return score{}, err
	}
	return scores[0], nil
}

type prediction struct {
	Sentiment string             `json:"sentiment"`
	Chances   map[string]float64 `json:"chances"`
}

func predict(c *drpc.Call, text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", drpc.BadArgs("give the text to classify")
	}
	answers, err := core.Ask[vector](c, c, core.Query{Component: "model", Name: "predict", Keys: theKey, Args: features(text)})
	if err != nil {
		return "", err
	}
	p := prediction{labels[answers[0].best()], map[string]float64{}}
	for label, chance := range answers[0] {
		p.Chances[labels[label]] = chance
	}
	result, err := json.Marshal(p)
	return string(result), err
}
