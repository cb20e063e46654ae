package main

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
)

// printGraph writes a valid topology as text, or as a Mermaid flowchart.
func printGraph(w io.Writer, t spec.Topology, form string) error {
	layout, err := t.Layout()
	if err != nil {
		return err
	}
	for _, tasks := range layout.Components { // A chained bolt has as many tasks as its source.
		t.Component(tasks.ID).Parallelism = tasks.Count
	}
	graph := graphText
	if form == "mermaid" {
		graph = graphMermaid
	}
	_, err = io.WriteString(w, terminal.Safe(graph(t)))
	return err
}

func graphText(t spec.Topology) string {
	var b strings.Builder
	fmt.Fprintf(&b, "topology %s\n", t.Name)
	for _, c := range t.Components {
		role := "bolt"
		if c.Spout {
			role = "spout"
		}
		fmt.Fprintf(&b, "\n%s %s: %s\n", role, c.ID, summarize(c))
		for _, in := range c.Inputs {
			fmt.Fprintf(&b, "  from %s (%s)\n", in.Source, describeInput(in))
		}
		for _, s := range c.Streams {
			on := ""
			if s.Name != core.DefaultStream {
				on = " on " + s.Name + ":"
			}
			fmt.Fprintf(&b, "  emits%s %s\n", on, strings.Join(s.Fields, ", "))
		}
	}
	return b.String()
}

func graphMermaid(t spec.Topology) string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	nodes := map[string]int{}
	for i, c := range t.Components {
		shape := `n%d["%s<br>%s"]`
		nodes[c.ID] = i
		if c.Spout {
			shape = `n%d(["%s<br>%s"])`
		}
		fmt.Fprintf(&b, "  "+shape+"\n", i, mermaidText(c.ID), mermaidText(summarize(c)))
	}
	for i, c := range t.Components {
		for _, in := range c.Inputs {
			fmt.Fprintf(&b, "  n%d -->|\"%s\"| n%d\n", nodes[in.Source], mermaidText(describeInput(in)), i)
		}
	}
	return b.String()
}

// mermaidText escapes every character that Mermaid could read as markup.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,.-_", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

func summarize(c spec.Component) string {
	what := c.Class
	if c.Shell != nil {
		what = strings.Join(c.Shell.Command, " ")
	}
	if c.Parallelism > 1 {
		return fmt.Sprintf("%s, %d tasks", what, c.Parallelism)
	}
	return what
}

func describeInput(in spec.Input) string {
	text := string(in.Grouping.Kind)
	if len(in.Grouping.Fields) > 0 {
		text = strings.TrimPrefix(text+" by ", "fields ") + strings.Join(in.Grouping.Fields, ", ")
	}
	if in.Stream != core.DefaultStream {
		text = "stream " + in.Stream + ", " + text
	}
	return text
}
