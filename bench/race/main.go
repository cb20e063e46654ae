//go:build linux

// Race runs the same work on Gust, Storm and Flink in turn, each as a real cluster
// on this machine. It exits non-zero on a missed target, or a row that it could not
// measure. docs/performance.md gives the method.
//
//	make race
//	make nexmark
//	go run ./bench/race -jars -once -warm 10s -steady 10s
//	go run ./bench/race -run '^acked/Storm' -once -set topology.max.spout.pending=500
//	go run ./bench/race -nexmark -run '^q(5|7)/' -scale 0.5
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// binariesVariable names the folder of Gust's programs, inside the namespaces.
const binariesVariable = "GUST_RACE_BINARIES"

// Flags set these.
var once, noKills bool

func main() {
	var trial entry
	match := regexp.MustCompile("")
	flag.Func("run", "run only what matches this `regexp`, as in SCENARIO/SYSTEM", func(text string) (err error) {
		match, err = regexp.Compile(text)
		return err
	})
	flag.Func("set", "try this `key=value` over a system's tuned settings", func(text string) error {
		trial.settings = append(trial.settings, text)
		return nil
	})
	flag.IntVar(&trial.tasks, "tasks", 0, "try this parallelism")
	chart := flag.String("chart", "", "write the ratios as an SVG `file`")
	jarsOnly := flag.Bool("jars", false, "run only the rows of Storm's jars on Gust")
	flag.BoolVar(&once, "once", false, "leave out the second pass, which has the systems in the opposite order")
	flag.DurationVar(&warmUp, "warm", warmUp, "warm a JVM up for this long, and Gust's own jobs for a quarter of it; twice as long for DRPC")
	flag.DurationVar(&steady, "steady", steady, "measure for this long, and half as long for DRPC")
	flag.BoolVar(&noKills, "no-kills", false, "kill no worker, for a trial of other rows")
	flag.Float64Var(&backlogRate, "backlog", backlogRate, "put enough posts in Kafka for this many `millions` a second")
	flag.StringVar(&profileFile, "cpuprofile", "", "write a profile of Gust's first worker to this `file`")
	nexmarkOnly := flag.Bool("nexmark", false, "run the Nexmark benchmark instead")
	var queries nexmarkRace
	flag.Float64Var(&queries.scale, "scale", 1, "multiply Nexmark's numbers of events by this `factor`")
	flag.BoolVar(&queries.otherBackend, "other-backend", false, "give Flink its slower state backend for each of Nexmark's queries")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if steady <= 0 || warmUp < 0 || backlogRate <= 0 {
		log.Fatal("-steady and -backlog must be above 0, and -warm must not be below 0")
	}
	if !(queries.scale > 0 && queries.scale <= maxScale) {
		log.Fatal("-scale must be above 0, and at most ", maxScale)
	}
	work, wanted := scenarios, tables
	if *nexmarkOnly {
		work, wanted = queries.plan()
	}
	if *jarsOnly {
		wanted = []table{jarTable}
	}

	var err error
	if os.Getenv(binariesVariable) == "" {
		err = isolate()
	} else {
		err = race(work, wanted, match, trial, *chart)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// isolate runs this program again in its own network and PID namespaces. The peers listen on every interface,
// on ports that can run code. Inside the namespace, every system can also keep its default ports.
func isolate() (err error) {
	dir, err := os.MkdirTemp("", "gust-race-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	namespaces := []string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Geteuid() != 0 {
		namespaces = append(namespaces, "--map-root-user")
	}
	// The shell stays, as the first process, to reap orphans.
	shell := []string{"sh", "-c", `ip link set lo up && "$@"; exit $?`, "sh"}
	for _, cmd := range []*exec.Cmd{
		exec.Command("go", "build", "-o", dir, "github.com/gust-stream/gust/cmd/gust", "github.com/gust-stream/gust/bench/race/jobs"),
		exec.Command("unshare", slices.Concat(namespaces, shell, os.Args)...),
	} {
		cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), binariesVariable+"="+dir, "TMPDIR="+dir)
		testenv.DieWithTest(cmd)
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err)
		}
	}
	return nil
}

// A turn is one entry's run of a scenario.
type turn struct {
	scenario
	entry
}

func (t turn) String() string { return t.name + "/" + t.system }

// plan returns the chosen entries in their order.
func plan(scenarios []scenario, chosen func(scenario, system string) bool, once bool) (turns []turn) {
	planned := map[string]bool{}
	for _, s := range scenarios {
		for _, e := range s.entries {
			t := turn{s, e}
			if chosen(s.name, e.system) && (!once || !planned[t.String()]) {
				planned[t.String()] = true
				turns = append(turns, t)
			}
		}
	}
	return turns
}

// race runs the entries that the tables need and the pattern matches. No entry gets a second try, and a failed one
// does not stop the others. The chart shows the first table.
func race(scenarios []scenario, tables []table, match *regexp.Regexp, trial entry, chart string) (failure error) {
	chosen := func(scenario, system string) bool {
		return match.MatchString(scenario+"/"+system) && slices.ContainsFunc(tables, func(t table) bool { return t.needs(scenario, system) })
	}
	turns := plan(scenarios, chosen, once)
	if len(turns) == 0 {
		return errors.New("no scenario matches")
	}
	all, failed := results{}, map[string]bool{}
	for i, t := range turns {
		log.Printf("%s (%d of %d)", t, i+1, len(turns))
		t.settings = slices.Concat(t.settings, trial.settings)
		t.tasks = cmp.Or(trial.tasks, t.tasks)
		t.kills = t.kills && !noKills
		if err := all.measure(t); err != nil {
			log.Printf("%s: NOT MEASURED: %v", t, err)
			failure = errors.Join(failure, fmt.Errorf("%s was not measured", t))
			failed[t.String()] = true
		}
		// A pass that went well must not hide one that failed.
		maps.DeleteFunc(all, func(k key, _ []float64) bool { return failed[k.scenario+"/"+k.system] })
		later := turns[i+1:]
		if t.end != nil && !slices.ContainsFunc(later, func(next turn) bool { return next.name == t.name }) {
			t.end()
		}
		for _, one := range tables {
			for _, l := range all.judge(one.only(chosen).completedBy(t, later)) {
				log.Println("=>", l)
			}
		}
	}
	for i, t := range tables {
		lines := all.judge(t.only(chosen))
		if len(lines) == 0 {
			continue
		}
		failure = errors.Join(failure, t.print(os.Stdout, lines))
		if i == 0 && chart != "" {
			failure = errors.Join(failure, os.WriteFile(chart, drawChart(lines), 0o644))
		}
	}
	return failure
}

// measure runs a turn, and adds its samples to those of an earlier pass.
func (all results) measure(t turn) error {
	measured, err := t.run(t.entry)
	for _, measurement := range slices.Sorted(maps.Keys(measured)) {
		if samples := measured[measurement]; len(samples) > 0 {
			log.Printf("  %s: %s, from %.4g", measurement, summarize(samples), samples)
			k := key{t.name, measurement, t.system}
			all[k] = append(all[k], samples...)
		}
	}
	return err
}

// completedBy keeps the rows that need this turn, and none of the later ones.
func (t table) completedBy(last turn, later []turn) table {
	t.rows = slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool {
		needed := func(u turn) bool { return r.needs(t.subject, u.name, u.system) }
		return !needed(last) || slices.ContainsFunc(later, needed)
	})
	return t
}
