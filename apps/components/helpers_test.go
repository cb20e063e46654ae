package components_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/components"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a folder with the file "in", for topologies that read it.
type rig struct {
	*testing.T
	dir      string
	log      strings.Builder
	settings map[string]any // This is used by serve.
}

func newRig(t *testing.T, input string) *rig {
	r := &rig{T: t, dir: t.TempDir()}
	r.write("in", input)
	return r
}

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		r.Fatal(err)
	}
	return path
}

// build takes bolts, one to a line and without braces. Each is called by its class and follows the one before,
// unless it says otherwise. A line that begins with "drpc-" and is not drpc-out is a spout.
func (r *rig) build(lines ...string) (*core.Topology, error) {
	spouts, bolts, last := `{id: in, use: file-source, path: "${here}/in"}`, "", "in"
	for _, line := range lines {
		class, _, _ := strings.Cut(line, ",")
		id := class
		if _, rest, named := strings.Cut(line, " id: "); named {
			id, _, _ = strings.Cut(rest, ",")
		} else {
			line += ", id: " + id
		}
		if class == "drpc-in" || class == "drpc-query" {
			spouts += ",\n {use: " + line + "}"
		} else if strings.Contains(line, "from:") {
			bolts += "\n- {use: " + line + "}"
		} else {
			bolts += "\n- {use: " + line + ", from: " + last + "}"
		}
		last = id
	}
	classes := registry.New()
	components.Register(classes)
	text := "config: {topology.guarantee: exactly-once}\nspouts: [" + spouts + "]\nbolts:" + bolts
	file, err := flux.Load(r.write("t.yaml", text), classes, flux.Options{})
	if err != nil {
		return nil, err
	}
	return classes.Build(file.Topology, file.Resources)
}

func (r *rig) options() worker.Options {
	return worker.Options{DataDir: filepath.Join(r.dir, "data"), Logger: slog.New(slog.NewTextHandler(&r.log, nil))}
}

const toFile = `file-sink, path: "${here}/out"`

// run returns the rows that the last bolt emits.
func (r *rig) run(lines ...string) []string {
	r.Helper()
	topology, err := r.build(append(lines, toFile)...)
	if err == nil {
		err = worker.Run(r.Context(), topology, r.options())
	}
	if err != nil {
		r.Fatal(err)
	}
	return r.lines("out")
}

func (r *rig) lines(pattern string) (lines []string) {
	for _, path := range must(filepath.Glob(filepath.Join(r.dir, pattern))) {
		for line := range strings.Lines(string(must(os.ReadFile(path)))) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// rejected checks that the dead letters' causes hold these texts, one each.
func (r *rig) rejected(want ...string) {
	r.Helper()
	var causes []string
	for _, line := range r.lines("data/store/dead-letters/*.jsonl") {
		var letter struct{ Cause string }
		if err := json.Unmarshal([]byte(line), &letter); err != nil {
			r.Fatal(err)
		}
		causes = append(causes, letter.Cause)
	}
	absent := func(text string) bool { return !strings.Contains(strings.Join(causes, "\n"), text) }
	if len(causes) != len(want) || slices.ContainsFunc(want, absent) {
		r.Errorf("the dead letters are %q, want %q", causes, want)
	}
}

func (r *rig) same(got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// serve reads the input, and returns a function that gives a call's result or error.
func (r *rig) serve(lines ...string) (call func(function, args string) string) {
	return r.serveTopology(must(r.build(lines...)))
}

func (r *rig) serveTopology(topology *core.Topology) (call func(function, args string) string) {
	server := must(drpc.NewServer(drpc.ServerConfig{}))
	server.Embed(topology)
	for key, value := range r.settings {
		topology.Set(key, value)
	}
	w := must(worker.Start(r.Context(), topology, r.options()))
	r.Cleanup(func() { _ = w.Close() })
	ended := make(chan error, 1)
	go func() { ended <- w.Wait() }()
	select {
	case <-w.Processed():
	case err := <-ended:
		r.Fatal(err)
	}
	return func(function, args string) string {
		answer, err := server.Call(r.Context(), function, args)
		if fault, failed := errors.AsType[*drpc.Error](err); failed {
			return "error: " + fault.Message
		}
		return must(answer, err).Result
	}
}
