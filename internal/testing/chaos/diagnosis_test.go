//go:build heavy && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/inspect"
)

// A symptom is what an operator must see during one of the faults.
type symptom struct {
	fault string
	n     int // The fault gets this number.
	// pattern must match a line of [observer.observe]. HOST stands for the address of the host that has the fault.
	// It is "" for a fault that harms nothing.
	pattern string
	// quick ones run without the flag -every-symptom, and so in CI.
	quick bool
}

const (
	// A standby's loss harms no topology, so only the list of Nimbuses shows it.
	noNimbus     = `No Nimbus answers|the Nimbus at HOST is not listed`
	noSupervisor = `unknown: There are no metrics from.*the worker at HOST`
	noDRPC       = `outage: .*the DRPC server at HOST`
	brokenLink   = `(unreachable|worker-lost|rolled-back): `
	noStore      = `checkpoint-failing: .*since \d.*The latest error: .*(s3://|10\.77\.0\.1:)`
)

var symptoms = []symptom{
	{"restart Kafka", 0, `outage: .*waiting for Kafka since`, true},
	{"restart S3", 0, noStore, true},
	{"fill a disk", 0, `disk-full: .*HOST`, true},
	{"kill a daemon", 1, noSupervisor, true},
	{"freeze a daemon", 2, noDRPC, true},
	{"rebalance", 4, `changing: `, true},
	{"kill a worker", 0, `(worker-lost|crash-loop): .*HOST.*the worker ended`, true}, // A Supervisor knows no signal of a worker that it has adopted.
	{"rotate the logs in a burst", 3, "", false},
	{"kill a daemon", 0, noNimbus, false},
	{"freeze a daemon", 0, noNimbus, false},
	{"freeze a daemon", 1, noSupervisor, false},
	{"kill a daemon", 2, noDRPC, false},
	{"kill the leader", 0, `No Nimbus answers`, false},
	{"restart the daemons one by one", 0, noNimbus, false},
	{"restart the daemons one by one", 1, noSupervisor, false},
	{"restart the daemons one by one", 2, noDRPC, false},
	{"restart ZooKeeper", 0, `No Nimbus answers`, false},
	{"stall S3's requests", 0, noStore + `|checkpoint-overdue: .*waits for the store`, false},
	{"stall S3's replies halfway", 0, noStore + `|checkpoint-overdue: .*waits for the store`, false},
	{"fill every disk", 0, `disk-full: `, false},
	{"cut a host's connections", 0, brokenLink, false},
	{"freeze a worker", 0, `worker-lost: .*HOST`, false},
	{"part a host from the services one way", 0, `checkpoint-(failing|overdue): |outage: .*Kafka`, false},
	{"part two hosts one way", 0, brokenLink, false},
	{"part a host from the others", 0, brokenLink, false},
	{"freeze a host", 0, `(worker-lost|crash-loop): .*HOST`, false},
	{"lose a host", 0, `(worker-lost|crash-loop): .*HOST`, false},
}

func TestHeavyEveryFaultHasASymptom(t *testing.T) {
	for _, f := range faults {
		if !slices.ContainsFunc(symptoms, func(s symptom) bool { return s.fault == f.name }) {
			t.Errorf("nothing says how the diagnosis names the fault %q", f.name)
		}
	}
}

// The faults come one at a time, and each starts from a cluster with no finding. So no earlier fault can stand in for it.
func TestHeavyTheDiagnosisNamesEachFault(t *testing.T) {
	w := enter(t)
	if w == nil {
		return
	}
	w.patience = 5 * time.Minute // Three faults in a row can look like a slow crash loop, which takes up to three minutes to clear.
	o := newObserver(w)
	w.must(w.await("a healthy start", o.allClear))
	for _, s := range symptoms {
		if !s.quick && !*everySymptomFlag {
			continue
		}
		if err := o.check(s); err != nil {
			t.Errorf("%s (%d): %v", s.fault, s.n, err)
		}
		for _, h := range w.hosts {
			h.boot()
		}
		w.must(w.await(fmt.Sprintf("the diagnosis to clear after %q", s.fault), o.allClear))
	}
}

// check causes a fault, and ends it once the diagnosis has named it.
func (o *observer) check(s symptom) error {
	h, peer := o.spreadHosts()
	do := faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == s.fault })].do
	again := func() {}
	switch s.fault {
	case "part two hosts one way":
		s.n = slices.Index(h.others(), peer.ip)
	case "restart the daemons one by one": // Each is held down here, since a restart may be over before anybody looks.
		do = func(h *host, n int) func() { h.stop(daemons[n], syscall.SIGTERM); return h.boot }
	case "rebalance": // So may a rebalance, which is therefore repeated with other numbers of tasks.
		again = func() { s.n += 12; do(h, s.n)() }
	}
	began := time.Now()
	defer healAll([]func(){do(h, s.n)})
	if s.pattern == "" {
		return o.allClear(context.Background())
	}
	pattern := regexp.MustCompile(strings.ReplaceAll(s.pattern, "HOST", regexp.QuoteMeta(h.ip)))
	return o.await("the diagnosis to match "+pattern.String(), func(ctx context.Context) error {
		again()
		lines := o.observe(ctx)
		at := slices.IndexFunc(lines, pattern.MatchString)
		if at < 0 {
			return errors.New(strings.Join(lines, "\n"))
		}
		o.t.Logf("%s (%s), after %v: %s", s.fault, h.name, time.Since(began).Round(time.Second), lines[at])
		return nil
	})
}

// An observer diagnoses the topologies as the console does. It remembers where their workers were.
type observer struct {
	*world
	supervisors web.Client
	last        []protocol.Description // in the order of topologies
}

func newObserver(w *world) *observer {
	settings, err := config.Load(w.config, nil)
	w.must(err)
	policy, err := security.ReadPolicy(settings)
	w.must(err)
	return &observer{w, web.NewClient(policy), make([]protocol.Description, len(topologies))}
}

// spreadHosts returns two hosts between which a topology sends tuples. The second has its coordinator.
func (o *observer) spreadHosts() (h, peer *host) {
	for _, d := range o.last {
		if len(d.Workers) > 1 && d.Workers[0].Host != d.Workers[1].Host {
			return o.hostAt(d.Workers[1].Host), o.hostAt(d.Workers[0].Host)
		}
	}
	o.t.Fatalf("no topology runs on two hosts: %+v", o.last)
	return nil, nil
}

// observe returns a line for each finding, for each verdict without one, and for each Nimbus that is missing.
func (o *observer) observe(ctx context.Context) []string {
	asking, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	lines := make([][]string, len(topologies)+1)
	var all sync.WaitGroup
	for i, name := range topologies {
		all.Go(func() {
			d, err := o.nimbus.Describe(asking, name)
			if err == nil {
				o.last[i] = d
			}
			e := diagnosis.Evidence{Description: o.last[i], NimbusDown: err != nil}
			e.Metrics, e.Unanswered = inspect.Metrics(ctx, inspect.Remotes(o.supervisors, o.last[i]))
			result := diagnosis.Diagnose(e)
			for _, f := range result.Findings {
				lines[i] = append(lines[i], fmt.Sprintf("%s %s: %s", name, f.Kind, f.Text))
			}
			if result.Findings == nil {
				lines[i] = []string{fmt.Sprintf("%s %s: %s", name, result.Verdict.State, result.Verdict.Text)}
			}
		})
	}
	cluster, err := o.nimbus.List(asking)
	for _, h := range o.hosts {
		if err == nil && !slices.ContainsFunc(cluster.Nimbuses, func(addr string) bool { return o.hostAt(addr) == h }) {
			lines[len(topologies)] = append(lines[len(topologies)], fmt.Sprintf("the Nimbus at %s is not listed", h.ip))
		}
	}
	all.Wait()
	return slices.Concat(lines...)
}

// The relay fails one tuple in a hundred on purpose, so it always has that finding.
var clearLine = regexp.MustCompile(`^\w+ (healthy|idle): |^relay failing: .*bad luck$`)

func (o *observer) allClear(ctx context.Context) error {
	if faults := slices.DeleteFunc(o.observe(ctx), clearLine.MatchString); len(faults) > 0 {
		return errors.New(strings.Join(faults, "\n"))
	}
	return nil
}
