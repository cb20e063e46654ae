package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/wire"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// A javaGrouping is a custom grouping, and the input that will hold it.
type javaGrouping struct {
	class *node
	bolt  *component
	input int
}

// An answer is what the builder gives for a [description].
type answer struct {
	Topology  []byte   `json:"topology"` // Topology is encoded in Thrift.
	Groupings [][]byte `json:"groupings"`
	Fault     string   `json:"fault"`
}

// firstJava returns the place of the first thing that needs a JVM, or nil if nothing does.
func (l *loader) firstJava() *node {
	for _, c := range l.components {
		if c.Java != nil {
			return c.at.get("className")
		}
	}
	return l.source
}

// checkJava reports a topologySource that comes with other components, and worker hooks that have no JVM.
func (l *loader) checkJava() {
	if l.source != nil && len(l.components)+len(l.streams) > 0 {
		l.failf(l.source, "a topologySource makes the whole topology: remove it, or the spouts, bolts and streams")
	}
	if len(l.hooks.ids) > 0 && l.firstJava() == nil {
		l.failf(l.hooks.byID[l.hooks.ids[0]], "worker hooks run in a JVM, and no spout or bolt here starts one: remove the workerHooks")
	}
}

// buildJava returns t with its Java objects, and with what Storm adds to a topology that has state.
func (l *loader) buildJava(t spec.Topology, options Options, root *node) (spec.Topology, error) {
	d := l.describe(root, spec.Merge(t.Config, options.Overrides))
	if len(l.faults) > 0 {
		return t, errors.Join(l.faults...)
	}
	a, err := runBuilder(d, l.jars)
	if err != nil {
		return t, l.firstJava().withLine(err)
	}
	if a.Fault != "" {
		return t, errors.New(a.Fault)
	}
	built, err := a.graph()
	if err != nil {
		return t, l.firstJava().withLine(err)
	}
	for i, g := range l.groupings {
		t.Component(g.bolt.ID).Inputs[g.input].Grouping.Serialized = a.Groupings[i]
	}
	t = java.Adapt(merge(t, built))

	checked := t
	checked.Config = spec.Merge(options.Defaults, t.Config, options.Overrides)
	for _, problem := range java.Check(checked) {
		l.failf(l.problemPlace(problem.What, root), "%s", problem)
	}
	return t, errors.Join(l.faults...)
}

// problemPlace returns the first component that a message quotes, or else the setting that it names.
func (l *loader) problemPlace(message string, root *node) *node {
	if _, rest, found := strings.Cut(message, `"`); found {
		id, _, _ := strings.Cut(rest, `"`)
		if c := l.component(id); c != nil {
			return c.at
		}
	}
	return l.subject(message, root)
}

func runBuilder(d description, jars []string) (a answer, err error) {
	runtime, err := java.Find()
	if err != nil {
		return a, fmt.Errorf("this is a Java class, but %w", err)
	}
	dir, err := os.MkdirTemp("", "gust-flux-")
	if err != nil {
		return a, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	answerFile := filepath.Join(dir, "answer.json")
	argv, err := runtime.Command(dir, []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}, jars, "gust.host.flux.Main", answerFile)
	if err != nil {
		return a, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr // Standard output is for the topology's results.
	input, err := cmd.StdinPipe()                 // The pipe stays open, since the builder exits when it closes.
	if err != nil {
		return a, err
	}
	if err := cmd.Start(); err != nil {
		return a, err
	}
	writeErr := json.NewEncoder(input).Encode(d)
	if writeErr != nil {
		_ = input.Close()
	}
	waitErr := cmd.Wait()
	data, readErr := os.ReadFile(answerFile)
	if err := cmp.Or(waitErr, writeErr, readErr); err != nil {
		return a, fmt.Errorf("the JVM ended (%v) before it had built the Java objects: see what it printed, and look for a call of System.exit", cmd.ProcessState)
	}
	return a, json.Unmarshal(data, &a)
}

func (a answer) graph() (spec.Topology, error) {
	graph := storm.NewStormTopology()
	if err := thrift.NewTDeserializer().Read(context.Background(), graph, a.Topology); err != nil {
		return spec.Topology{}, fmt.Errorf("reading the topology that Java built: %w", err)
	}
	return wire.FromStorm("", "{}", graph)
}

// merge adds what the builder made to the file's topology. It skips the
// placeholders, and the shuffles that stand in for the file's groupings.
func merge(t, built spec.Topology) spec.Topology {
	t.WorkerHooks = built.WorkerHooks
	adapted := java.Adapt(built) // Adapt recognises a stateful bolt by its wrapper's class.
	for i, made := range built.Components {
		switch c := t.Component(made.ID); {
		case c == nil:
			t.Components = append(t.Components, made)
		case c.Java != nil:
			c.Java, c.Streams, c.Config = made.Java, made.Streams, spec.Merge(made.Config, c.Config)
			c.Keyed = adapted.Components[i].Keyed
			for _, in := range made.Inputs {
				if !slices.ContainsFunc(c.Inputs, func(own spec.Input) bool { return own.Source == in.Source && own.Stream == in.Stream }) {
					c.Inputs = append(c.Inputs, in)
				}
			}
		}
	}
	return t
}
