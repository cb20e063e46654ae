package java

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/spec"
)

// A Problem is something in a topology that Gust cannot run.
type Problem struct{ What, Remedy string }

func (p Problem) String() string { return p.What + ": " + p.Remedy }

// Check lists all that keeps Gust from running a topology that was made for Storm. Its Config
// must hold the settings of all layers. The graph need not be valid, and no object is opened.
func Check(t spec.Topology) []Problem {
	t = Adapt(t)
	return slices.Concat(cycles(&t), settingProblems(&t), componentProblems(&t), streamProblems(&t))
}

func settingProblems(t *spec.Topology) (problems []Problem) {
	const security = "Gust secures a cluster with TLS certificates, which gust certs makes"
	transport, _ := t.Config["storm.thrift.transport"].(string)
	if name := strings.ToLower(transport); strings.Contains(name, "kerberos") || strings.Contains(name, "sasl") {
		problems = append(problems, Problem{"storm.thrift.transport is " + transport + ", and Gust has no Kerberos or SASL", "remove that setting; " + security})
	}
	if isSet(t.Config["topology.auto-credentials"]) {
		problems = append(problems, Problem{
			"topology.auto-credentials is set, and Gust hands no Kerberos tickets or other credentials to workers",
			"remove that setting, and let the components log in by themselves, such as with a keytab on each machine",
		})
	}
	if isSet(t.Config["topology.blobstore.map"]) {
		problems = append(problems, Problem{"topology.blobstore.map is set, and Gust does not serve Storm's blob store to topologies", BlobRemedy})
	}
	if Used(*t) && t.Config["topology.guarantee"] == "exactly-once" {
		problems = append(problems, Problem{
			"topology.guarantee is exactly-once, and Java components run only under at least once",
			"set it to at-least-once; Trident keeps its own guarantee under that",
		})
	}
	if len(t.WorkerHooks) > 0 && !Used(*t) {
		problems = append(problems, Problem{"it has worker hooks but no Java component, so no worker would start a JVM to call them", "remove the hooks"})
	}
	return problems
}

// BlobRemedy says what to do instead of using Storm's blob store.
const BlobRemedy = "put the files in the jar, or in a folder that every machine has"

func componentProblems(t *spec.Topology) (problems []Problem) {
	for _, spout := range t.Components {
		if !spout.Spout || !spout.Transient {
			continue
		}
		reached := downstream(t, spout.ID)
		for _, c := range t.Components {
			if c.Java != nil && reached[c.ID] {
				problems = append(problems, Problem{
					fmt.Sprintf("the Java bolt %q follows the transient spout %q", c.ID, spout.ID),
					"take its calls from Storm's DRPCSpout, or write the bolt in Go",
				})
			}
		}
	}
	scaled := func(settings spec.Config) bool {
		_, most := config.Values(settings).Reader().Range(autoscaleKey)
		return most > 0
	}
	anyScaled := scaled(t.Config) || slices.ContainsFunc(t.Components, func(c spec.Component) bool { return scaled(c.Config) })
	for _, c := range t.Components {
		if anyScaled && len(IDsInState(t, &c)) > 0 {
			problems = append(problems, Problem{
				fmt.Sprintf("tasks are to be autoscaled, which would change the task ids in the state of the Java bolt %q", c.ID),
				"remove " + autoscaleKey + " from the topology and its components",
			})
		} else if scaled(c.Config) && Stateful(&c) { // A range that is set for the whole topology skips such a bolt.
			problems = append(problems, Problem{
				fmt.Sprintf("the tasks of the Java bolt %q are to be autoscaled, but its state is kept by task", c.ID),
				"remove " + autoscaleKey + " from it",
			})
		}
	}
	return problems
}

// subscribersOf lists, by source, the components that have an input from it, each once.
func subscribersOf(t *spec.Topology) map[string][]string {
	subscribers := map[string][]string{}
	for _, c := range t.Components {
		for _, in := range c.Inputs {
			if known := subscribers[in.Source]; len(known) == 0 || known[len(known)-1] != c.ID {
				subscribers[in.Source] = append(known, c.ID)
			}
		}
	}
	return subscribers
}

// downstream returns the components that get tuples from a component, by any path.
func downstream(t *spec.Topology, id string) map[string]bool {
	subscribers := subscribersOf(t)
	reached := map[string]bool{}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		for _, next := range subscribers[queue[0]] {
			if !reached[next] {
				reached[next], queue = true, append(queue, next)
			}
		}
	}
	return reached
}

func streamProblems(t *spec.Topology) (problems []Problem) {
	type subscriber struct {
		id     string
		direct bool
	}
	first := map[[2]string]subscriber{}
	for _, c := range t.Components {
		for _, in := range c.Inputs {
			if len(in.Grouping.Serialized) > 0 {
				if source := t.Component(in.Source); source != nil && source.Java == nil {
					problems = append(problems, Problem{
						fmt.Sprintf("the bolt %q has a Java grouping on %q, which is not a Java component", c.ID, in.Source),
						"use one of the built-in groupings, or put a Java bolt between them",
					})
				}
			}
			stream, direct := [2]string{in.Source, in.Stream}, in.Grouping.Kind == spec.Direct
			other, found := first[stream]
			if !found {
				first[stream] = subscriber{c.ID, direct}
			} else if other.direct != direct {
				problems = append(problems, Problem{
					fmt.Sprintf("the bolts %q and %q take the stream %q of %q, and only one has the direct grouping", other.id, c.ID, in.Stream, in.Source),
					"declare a second stream, so that each is direct for all of its bolts or for none",
				})
			}
		}
	}
	return problems
}

// cycles names one cycle for each input that closes one. Without those inputs there would be none.
func cycles(t *spec.Topology) (problems []Problem) {
	subscribers := subscribersOf(t)
	var path []string
	place, done := map[string]int{}, map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		if done[id] || len(problems) == maxCycles {
			return
		}
		if at, onPath := place[id]; onPath {
			problems = append(problems, Problem{
				"it has the cycle " + strings.Join(path[at:], " → ") + " → " + id,
				fmt.Sprintf("remove the input of %q from %q, and send those tuples back through a queue such as Kafka", id, path[len(path)-1]),
			})
			return
		}
		place[id], path = len(path), append(path, id)
		for _, next := range subscribers[id] {
			visit(next)
		}
		path, done[id] = path[:len(path)-1], true
	}
	// The search starts at the spouts, so that the input that is named is the one that leads back.
	for _, spouts := range []bool{true, false} {
		for _, c := range t.Components {
			if c.Spout == spouts {
				visit(c.ID)
			}
		}
	}
	return problems
}

// maxCycles bounds the list, since each cycle may name every component.
const maxCycles = 100
