// Bench compares Gust with floors that are measured in the same run, and exits non-zero when a target is missed.
// A floor is a baseline: a plain program that does the same work. docs/performance.md gives the method.
//
//	go run ./bench              the quick set
//	go run ./bench -all         the long ones too
//	go run ./bench -run REGEXP  those whose name matches
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/pprof"
)

// A benchmark measures one subject and adds its results to the report.
type benchmark struct {
	name string
	// long leaves the benchmark out of the quick set.
	long bool
	// byName leaves the benchmark out of -all too, so only -run selects it.
	byName bool
	run    func(*report) error
}

// Each file adds its own benchmarks.
var benchmarks []benchmark

func register(list ...benchmark) bool {
	benchmarks = append(benchmarks, list...)
	return true
}

var sizeFactor = flag.Float64("scale", 1, "multiply the sizes of the lookup, stories and scale benchmarks by this `factor`, for a quick check")

func scaled(size int) int { return int(float64(size) * *sizeFactor) }

func main() {
	all := flag.Bool("all", false, "run the long benchmarks too")
	pattern := flag.String("run", "", "run only benchmarks whose name matches this `regexp`")
	profile := flag.String("cpuprofile", "", "write a CPU profile to `file`")
	flag.Parse()
	if err := run(os.Stdout, *all, *pattern, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, all bool, pattern, profile string) error {
	match, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	if profile != "" {
		f, err := os.Create(profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	r := newReport(out)
	for _, b := range benchmarks {
		if !match.MatchString(b.name) || (b.long && !all || b.byName) && pattern == "" {
			continue
		}
		if err := b.run(r); err != nil {
			r.broken(b.name, err)
		}
	}
	return r.verdict()
}
