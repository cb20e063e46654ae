package scheduler_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/core/scheduler"
)

type topologyCase struct {
	Workers               int
	Platform              string
	Chains                map[string][2]int
	Lost, Avoid, Barred   []string
	Spread                bool
	Current, Want, Reason string
}

func TestCases(t *testing.T) {
	file, err := os.Open("testdata/cases.yaml")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	var cases []struct {
		Name       string
		Machines   map[string]scheduler.Machine
		Topologies []topologyCase
	}
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(&cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		var machines []scheduler.Machine
		for id, m := range c.Machines {
			m.ID = id
			machines = append(machines, m)
		}
		var topologies []scheduler.Topology
		for _, topology := range c.Topologies {
			topologies = append(topologies, topology.request())
		}
		results := scheduler.Schedule(machines, topologies)
		if len(results) == 0 || len(results) != len(topologies) {
			t.Fatalf("%s: got %d results for %d topologies", c.Name, len(results), len(topologies))
		}
		for i, result := range results {
			if got, want := format(result.Placement)+result.Reason, c.Topologies[i].Want+c.Topologies[i].Reason; got != want {
				t.Errorf("%s: topology %d has\n%s\nwant\n%s", c.Name, i+1, got, want)
			}
		}
	}
}

func (c topologyCase) request() scheduler.Topology {
	t := scheduler.Topology{
		Workers: c.Workers, Platform: c.Platform, Spread: c.Spread, Current: parse(c.Current),
		Lost: slots(c.Lost...), Avoid: slots(c.Avoid...), Barred: slots(c.Barred...),
	}
	for _, id := range slices.Sorted(maps.Keys(c.Chains)) {
		t.Chains = append(t.Chains, scheduler.Chain{ID: id, Units: c.Chains[id][0], Weight: c.Chains[id][1]})
	}
	return t
}

func slots(texts ...string) (parsed []scheduler.Slot) {
	for _, text := range texts {
		machine, port, _ := strings.Cut(text, ":")
		n, _ := strconv.Atoi(port)
		parsed = append(parsed, scheduler.Slot{Machine: machine, Port: n})
	}
	return parsed
}

func parse(text string) scheduler.Placement {
	p := scheduler.Placement{Owners: map[string][]int{}}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		for _, word := range words[1:] {
			id, units, _ := strings.Cut(word, "=")
			for unit := range strings.SplitSeq(units, ",") {
				n, _ := strconv.Atoi(unit)
				p.Owners[id] = append(p.Owners[id], make([]int, max(0, n+1-len(p.Owners[id])))...)
				p.Owners[id][n] = len(p.Slots)
			}
		}
		p.Slots = append(p.Slots, slots(words[0])...)
	}
	return p
}

func format(p scheduler.Placement) (text string) {
	for i, slot := range p.Slots {
		text += fmt.Sprintf("%s:%d", slot.Machine, slot.Port)
		for _, id := range slices.Sorted(maps.Keys(p.Owners)) {
			separator := " " + id + "="
			for unit, owner := range p.Owners[id] {
				if owner == i {
					text, separator = text+separator+strconv.Itoa(unit), ","
				}
			}
		}
		text += "\n"
	}
	return text
}
