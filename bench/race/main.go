//go:build linux

// Race runs the same work on Gust, Storm and Flink in turn, each as a real cluster
// on this machine. It exits non-zero on a missed target, or a row that it could not
// measure. docs/performance.md gives the method.
//
//	make race
//	go run ./bench/race -jars -rounds 3
//	go run ./bench/race -run 'acked-1/Storm' -tasks 2 -set topology.max.spout.pending=500
package main

import (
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
	"strings"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// binariesVariable names the folder of Gust's programs, inside the namespaces.
const binariesVariable = "GUST_RACE_BINARIES"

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
	flag.IntVar(&rounds, "rounds", rounds, "measure this many rounds, and at most three starts")
	flag.DurationVar(&warmUp, "warm", warmUp, "warm up for this long, and three times as long for DRPC")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if rounds < 1 {
		log.Fatal("-rounds must be at least 1")
	}
	wanted := tables
	if *jarsOnly {
		wanted = []table{jarTable}
	}

	var err error
	if os.Getenv(binariesVariable) == "" {
		err = isolate()
	} else {
		err = race(wanted, match, trial, *chart)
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

// runEntry gives a peer a second try. Storm's word count sometimes stalls and replays, which fails
// the check of its results. Gust gets none, since that would hide a fault.
func runEntry(s scenario, e entry) (measurements, error) {
	measured, err := s.run(e)
	if err != nil && e.system != gust && e.system != jar {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		log.Printf("  failed, and is tried again: %s", cause)
		return s.run(e)
	}
	return measured, err
}

// race runs the entries that the tables need and the pattern matches. The chart shows the first table.
func race(tables []table, match *regexp.Regexp, trial entry, chart string) (failure error) {
	chosen := func(scenario, system string) bool {
		return match.MatchString(scenario+"/"+system) && slices.ContainsFunc(tables, func(t table) bool { return t.needs(scenario, system) })
	}
	all := results{}
	for _, s := range scenarios {
		for _, e := range s.entries {
			if !chosen(s.name, e.system) {
				continue
			}
			name := s.name + "/" + e.system
			log.Println(name)
			e.settings = slices.Concat(e.settings, trial.settings)
			if trial.tasks > 0 {
				e.tasks = trial.tasks
			}
			measured, err := runEntry(s, e)
			if err != nil {
				log.Printf("%s: NOT MEASURED: %v", name, err)
				failure = errors.Join(failure, fmt.Errorf("%s was not measured", name))
				continue
			}
			for _, measurement := range slices.Sorted(maps.Keys(measured)) {
				log.Printf("  %s: %s, from %.4g", measurement, summarize(measured[measurement]), measured[measurement])
				all[key{s.name, measurement, e.system}] = measured[measurement]
			}
		}
	}
	if len(all) == 0 && failure == nil {
		return errors.New("no scenario matches")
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
