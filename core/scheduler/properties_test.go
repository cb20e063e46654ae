package scheduler_test

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gust-stream/gust/core/scheduler"
)

// cluster returns machines that have every port free which p does not use.
func cluster(machines, ports int, p scheduler.Placement) (all []scheduler.Machine) {
	for i := range machines {
		m := scheduler.Machine{ID: fmt.Sprint("m", i)}
		for port := 1; port <= ports; port++ {
			if slices.Contains(p.Slots, scheduler.Slot{Machine: m.ID, Port: port}) {
				m.Used++
			} else {
				m.Free = append(m.Free, port)
			}
		}
		all = append(all, m)
	}
	return all
}

func place(machines, ports int, t scheduler.Topology) scheduler.Placement {
	return scheduler.Schedule(cluster(machines, ports, t.Current), []scheduler.Topology{t})[0].Placement
}

func randomChains(r *rand.Rand, most, units, weight int) (chains []scheduler.Chain) {
	for i := range 1 + r.IntN(most) {
		chains = append(chains, scheduler.Chain{ID: fmt.Sprint("c", i), Units: 1 + r.IntN(units), Weight: 1 + r.IntN(weight)})
	}
	return chains
}

func gap(counts []int) int { return slices.Max(counts) - slices.Min(counts) }

// uneven returns how p fails to be even, or "".
func uneven(chains []scheduler.Chain, p scheduler.Placement) string {
	load, heaviest := make([]int, len(p.Slots)), 0
	for _, c := range chains {
		units := make([]int, len(p.Slots))
		for _, owner := range p.Owners[c.ID] {
			units[owner]++
			load[owner] += c.Weight
		}
		heaviest = max(heaviest, c.Weight)
		if len(p.Owners[c.ID]) != c.Units || gap(units) > 1 {
			return fmt.Sprintf("%v has the units %v", c, units)
		}
	}
	if gap(load) > heaviest || slices.Min(load) == 0 {
		return fmt.Sprint("the workers have the tasks ", load)
	}
	return ""
}

func moved(from, to scheduler.Placement) (units int) {
	for id, owners := range to.Owners {
		for unit, owner := range owners[:min(len(owners), len(from.Owners[id]))] {
			if to.Slots[owner] != from.Slots[from.Owners[id][unit]] {
				units++
			}
		}
	}
	return units
}

func TestThreeHundredTasksOnFiftyWorkers(t *testing.T) {
	chains := []scheduler.Chain{{ID: "spout", Units: 7, Weight: 1}, {ID: "split", Units: 113, Weight: 1}, {ID: "count", Units: 180, Weight: 1}}
	p := place(25, 4, scheduler.Topology{Workers: 50, Chains: chains})
	if why := uneven(chains, p); why != "" || len(p.Slots) != 50 {
		t.Errorf("%d workers: %s", len(p.Slots), why)
	}
}

func TestAnyHistoryStaysEvenAndSettles(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		topology := scheduler.Topology{Chains: randomChains(r, 8, 20, 1+r.IntN(4)), Spread: true}
		for machines := 1; machines < 6; machines++ {
			topology.Workers = 1 + r.IntN(16)
			topology.Chains[r.IntN(len(topology.Chains))].Units = 1 + r.IntN(20)
			p := place(machines, 4, topology)
			units, perMachine := 0, make([]int, machines)
			for _, c := range topology.Chains {
				units += c.Units
			}
			for i, m := range cluster(machines, 4, p) {
				perMachine[i] = m.Used
			}
			topology.Current = p
			switch why := uneven(topology.Chains, p); {
			case why != "":
				t.Fatalf("seed %d: %s", seed, why)
			case len(p.Slots) != min(topology.Workers, units, 4*machines) || gap(perMachine) > 1:
				t.Fatalf("seed %d: of %d workers, the machines have %v", seed, topology.Workers, perMachine)
			case !reflect.DeepEqual(place(machines, 4, topology), p):
				t.Fatalf("seed %d: a settled topology has moved", seed)
			}
			topology.Lost = []scheduler.Slot{p.Slots[r.IntN(len(p.Slots))]}
			topology.Spread, topology.Workers = false, len(p.Slots)
			if after := place(machines+1, 4, topology); !reflect.DeepEqual(after.Owners, p.Owners) || slices.Contains(after.Slots, topology.Lost[0]) {
				t.Fatalf("seed %d: replacing %v has moved other tasks", seed, topology.Lost)
			}
			topology.Lost, topology.Spread = nil, true
		}
	}
}

// fewestMoves tries every even placement on the slots of to.
func fewestMoves(chains []scheduler.Chain, from, to scheduler.Placement, load []int) int {
	if len(chains) == 0 {
		if gap(load) > 1 {
			return math.MaxInt32
		}
		return 0
	}
	c, workers, best := chains[0], len(to.Slots), math.MaxInt32
	for extras := range uint(1) << workers {
		if bits.OnesCount(extras) != c.Units%workers {
			continue
		}
		moves, next := c.Units, slices.Clone(load)
		for w, slot := range to.Slots {
			share, has := c.Units/workers+int(extras>>w&1), 0
			for _, owner := range from.Owners[c.ID] {
				if from.Slots[owner] == slot {
					has++
				}
			}
			next[w] += share
			moves -= min(has, share)
		}
		best = min(best, moves+fewestMoves(chains[1:], from, to, next))
	}
	return best
}

func TestNoEvenPlacementMovesLess(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 2))
		topology := scheduler.Topology{Chains: randomChains(r, 4, 9, 1), Workers: 1 + r.IntN(5)}
		topology.Current = place(5, 1, topology)
		topology.Workers = 1 + r.IntN(5)
		p := place(5, 1, topology)
		if got, want := moved(topology.Current, p), fewestMoves(topology.Chains, topology.Current, p, make([]int, len(p.Slots))); got != want {
			t.Errorf("seed %d: %d tasks move, where %d would do:\n%s\n%s", seed, got, want, format(topology.Current), format(p))
		}
	}
}
