package trending

import (
	"io"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func TestEveryWorkerReportsTheProgressOfFiles(t *testing.T) {
	text := strings.Repeat(`{"text": "#tea"}`+"\n", 100_000)
	path, resume := fileOf(t, text), make(chan struct{})
	cluster := workertest.Start(t, 2, func() *core.Topology {
		source, err := file.New(file.Config{Paths: []string{path}})
		if err != nil {
			t.Fatal(err)
		}
		// The real spout pauses half way, until the test has looked.
		spec := source.Spout()
		open := spec.Open
		spec.Open = func(task *core.Task) (core.Spout, error) {
			spout, err := open(task)
			next, rows := spout.Next, 0
			spout.Next = func() error {
				select {
				case <-resume:
				default:
					rows++
					if rows > 50_000 {
						return nil
					}
				}
				return next()
			}
			return spout, err
		}
		topology := core.NewTopology("progress").Set(core.Guarantee, core.ExactlyOnce)
		topology.Spout(filesSpout, withProgress(spec, source.Progress)).Parallelism(2)
		topology.Bolt("sink", core.Sink(func(file.Row) error { return nil })).From(filesSpout, core.Shuffle())
		topology.Spout("endless", core.SpoutSpec{Open: func(*core.Task) (core.Spout, error) {
			return core.Spout{Next: func() error { return core.ErrIdle }}, nil
		}})
		return topology
	})
	r := &run{t: t}
	awaitOnAll := func(what string, done func(*api.Progress) bool) {
		for _, w := range cluster.Workers {
			r.await(what, func() bool {
				var status api.Status
				return reportReading(bolts.Reader{Context: t.Context(), Querier: w}, &status) == nil && done(status.Reading)
			})
		}
	}
	size := int64(len(text))
	awaitOnAll("half of the file", func(p *api.Progress) bool { return p != nil && p.Total == size && size/4 < p.Done && p.Done < size })
	close(resume)
	awaitOnAll("the end", func(p *api.Progress) bool { return p == nil })
}

func TestOnlyUnreadFilesHaveProgress(t *testing.T) {
	posts := crowd(0, 3, "u", "#tea")
	pipe, w := io.Pipe()
	t.Cleanup(func() { _ = w.Close() })
	go func() { _, _ = io.WriteString(w, lines(posts)) }()
	for name, config := range map[string]Config{
		"--once":   {Sources: sourceOf(t, posts), Once: true},
		"--follow": {Sources: sourceOf(t, posts), Follow: true},
		"a pipe":   {Sources: []string{"-"}, Stdin: pipe},
	} {
		r := start(t, config, "")
		r.await("the posts", func() bool { return r.status().Posts == 3 })
		expect(t, name, r.status().Reading, nil)
	}
}
