//go:build heavy

package stormsuite

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/thrift/gen/storm"
)

const (
	// step is Folder.STEP in Java.
	step = 20
	// lastGate is the whole input: one step at the start, and two for each kill.
	lastGate = 5 * step
)

// A topology packs features as independent branches, because a worker of Storm's is slow to start.
type topology struct {
	name string
	// start starts the servers that it needs, and submits it.
	start    func(r *run) error
	features []feature
}

// A feature is a row of the table in docs/storm.md.
type feature struct {
	name, title, compared string
	// want computes the results of the numbers below a gate.
	want func(gate int) []string
	// fetch asks a server for the present results. Without it they are the lines that the topology has recorded.
	fetch func(r *run) []string
	// finish, if there is one, is done after the last input.
	finish func(r *run)
	// late means that the results are waited for only after the last input, and last only after the topology's end.
	late, last bool
}

// A run is one topology on one system.
type run struct {
	topology
	t        *testing.T
	system   *system
	nimbus   *storm.NimbusClient
	drpc     *storm.DistributedRPCClient
	dir      string
	settings settings
	gate     int
	servers
}

func newRun(t *testing.T, s *system, topology topology) *run {
	return &run{
		topology: topology, t: t, system: s, dir: folder(t, "results"), settings: settings{},
		nimbus: storm.NewNimbusClient(connect(t, s.nimbusPort)), drpc: storm.NewDistributedRPCClient(connect(t, s.drpcPort)),
	}
}

// play feeds the topology, kills each of its workers in turn, ends it, and returns its results by feature.
func (r *run) play() map[string][]string {
	began := time.Now()
	note := func(event string) { r.t.Logf("%5.1f s: %s", time.Since(began).Seconds(), event) }
	must(r.t, r.start(r))
	r.t.Cleanup(func() { _ = r.end() }) // in case the test stops early
	note("submitted")
	prompt := func(f feature) bool { return !f.late && !f.last }
	r.feed()
	r.awaitResults(prompt)
	note("has the first results")
	workers := r.system.workers(r)
	if len(workers) != 2 || slices.Min(workers) <= 0 {
		r.t.Fatalf("the workers are %v, but two should run", workers)
	}
	for _, worker := range workers {
		r.killAtWork(worker)
		r.feed()
		r.awaitResults(prompt)
		note("has recovered from a kill")
	}
	for _, f := range r.features {
		if f.finish != nil {
			f.finish(r)
		}
	}
	r.awaitResults(func(f feature) bool { return f.late })

	// Servers are asked a second time, so that a count that only passed through the truth is caught.
	results := map[string][]string{}
	for _, f := range r.features {
		if f.fetch != nil {
			_ = await(func() error { // a call may fail once, and the comparison below names what stays wrong
				results[f.name] = f.fetch(r)
				return pending(differences(results[f.name], f.want(lastGate)) != "")
			})
		}
	}
	must(r.t, r.end())
	r.awaitResults(func(f feature) bool { return f.last })
	note("has ended")
	for _, f := range r.features {
		if f.fetch == nil {
			results[f.name] = r.results(f)
		}
		if problem := differences(results[f.name], f.want(lastGate)); problem != "" {
			r.t.Errorf("%s: %s", f.name, problem)
		}
	}
	return results
}

// submit runs a main class with the system's own command, or with Storm's stock client.
func (r *run) submit(stock bool, jars []string, class string) error {
	maps.Copy(r.settings, r.system.settings(r))
	writeSettings(r.t, filepath.Join(r.dir, "settings.yaml"), r.settings)
	if stock {
		return r.submitStock(jars, class, r.name, r.dir)
	}
	return r.system.submit(r, jars, class, r.name, r.dir)
}

// feed lets the next step of numbers in.
func (r *run) feed() {
	r.gate += step
	write(r.t, filepath.Join(r.dir, "gate"), strconv.Itoa(r.gate))
	if r.kafka != nil {
		must(r.t, r.kafka.Produce("in", each("%d", number)(r.gate)[r.gate-step:]...))
	}
}

// killAtWork feeds a step, and kills a worker as soon as the first result of that step is there.
func (r *run) killAtWork(worker int) {
	first := r.features[0]
	before := len(r.results(first))
	r.feed()
	must(r.t, await(func() error {
		if len(r.results(first)) == before {
			return fmt.Errorf("%s has no new result at gate %d", first.name, r.gate)
		}
		return nil
	}))
	if workers := r.system.workers(r); !slices.Contains(workers, worker) {
		r.t.Fatalf("worker %d has ended by itself: the workers are %v, and the errors %q", worker, workers, r.errors())
	}
	must(r.t, syscall.Kill(worker, syscall.SIGKILL))
}

// awaitResults waits until some features have all results of the input so far. A feature that does not
// get there is reported and dropped, so that the others are still tested.
func (r *run) awaitResults(chosen func(feature) bool) {
	problems := map[string]string{}
	waiting := slices.DeleteFunc(slices.Clone(r.features), func(f feature) bool { return !chosen(f) })
	_ = await(func() error {
		recorded := r.recorded()
		waiting = slices.DeleteFunc(waiting, func(f feature) bool {
			got, want := recorded[f.name], f.want(r.gate)
			if f.fetch != nil {
				got = f.fetch(r)
			}
			problems[f.name] = differences(got, want)
			return len(without(want, got)) == 0
		})
		return pending(len(waiting) > 0)
	})
	for _, f := range waiting {
		r.t.Errorf("%s, at gate %d: %s", f.name, r.gate, problems[f.name])
		r.features = slices.DeleteFunc(slices.Clone(r.features), func(other feature) bool { return other.name == f.name })
	}
	if len(waiting) > 0 {
		r.t.Logf("errors that the topology reported: %q", r.errors())
	}
	if len(r.features) == 0 {
		r.t.FailNow()
	}
}

func (r *run) results(f feature) []string {
	if f.fetch != nil {
		return f.fetch(r)
	}
	return r.recorded()[f.name]
}

// recorded returns the set of lines of each feature.
func (r *run) recorded() map[string][]string {
	sets := map[string][]string{}
	for _, line := range slices.Compact(slices.Sorted(slices.Values(linesOf(filepath.Join(r.dir, "results"))))) {
		name, value, _ := strings.Cut(line, "\t")
		sets[name] = append(sets[name], value)
	}
	return sets
}

// errors returns the first line of each error that Nimbus knows, after its component.
func (r *run) errors() (lines []string) {
	info, err := r.nimbus.GetTopologyInfoByName(r.t.Context(), r.name)
	if err != nil {
		return []string{err.Error()}
	}
	for component, reports := range info.Errors {
		for _, report := range reports {
			first, _, _ := strings.Cut(report.Error, "\n")
			lines = append(lines, component+": "+first)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}

// call returns a DRPC function's answer, or the error. A call that a kill cuts off is not answered for long.
func (r *run) call(function, args string) []string {
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*time.Second)
	defer cancel()
	answer, err := r.drpc.Execute(ctx, function, args)
	if err != nil {
		answer = err.Error()
	}
	return []string{answer}
}

// pause deactivates the topology, and activates it once its spout has noticed.
func (r *run) pause() {
	write(r.t, filepath.Join(r.dir, "pause"), "now")
	must(r.t, r.nimbus.Deactivate(r.t.Context(), r.name))
	must(r.t, await(func() error { return pending(!slices.Contains(r.recorded()["activation"], "deactivated")) }))
	must(r.t, r.nimbus.Activate(r.t.Context(), r.name))
}

func (r *run) end() error {
	return r.nimbus.KillTopologyWithOpts(context.Background(), r.name, &storm.KillOptions{WaitSecs: new(int32)})
}

// pending returns an error for await while results are due.
func pending(due bool) error {
	if due {
		return errors.New("the results have not come")
	}
	return nil
}

// differences compares two sets of lines, and returns "" if they are equal.
func differences(got, want []string) string {
	var parts []string
	for kind, lines := range map[string][]string{"missing": without(want, got), "unexpected": without(got, want)} {
		if len(lines) > 0 {
			parts = append(parts, fmt.Sprintf("%s %d, such as %q", kind, len(lines), lines[:min(len(lines), 5)]))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

func without(lines, others []string) []string {
	present := map[string]bool{}
	for _, line := range others {
		present[line] = true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return present[line] })
}
