package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/internal/settings"
)

// Stored is what a checkpoint says of its topology. The zero value is a fresh start.
type Stored struct {
	Components map[string]Component
	Pins       map[string]string
}

// A Component is a spout or a bolt in a checkpoint.
type Component struct {
	Keyed bool
	Saved bool   // Saved says that it has keyed state, positions or pending tuples.
	Shape *Shape // Shape is nil if the checkpoint records no shape.
	Unfit bool   // Unfit says that the new version is known to refuse its state.
}

// A Match says what each component of a new version starts from.
type Match struct {
	// Origins maps the id of each component that resumes to its id in the checkpoint.
	Origins map[string]string
	// Dropped lists the stored ids of the components whose state or positions are deleted.
	Dropped []string
	// Absent lists the components that the plan lacks. Their positions are kept in case they return.
	Absent []string
	Pins   map[string]string
}

type matcher struct {
	Match
	rules
	plan   *graph.Plan
	stored Stored
	faults Refusal
}

// MatchPlan pairs a checkpoint's components with a plan's, and checks their keys and the pinned settings.
func MatchPlan(plan *graph.Plan, stored Stored) (Match, Refusal) {
	m := matcher{Match: Match{Origins: map[string]string{}, Pins: map[string]string{}}, rules: rules{&plan.Upgrades}, plan: plan, stored: stored}
	for _, id := range slices.Sorted(maps.Keys(stored.Components)) {
		m.matchComponent(id)
	}
	if len(m.faults) == 0 { // The pins of an unmatched component would only repeat its fault.
		m.matchPins()
	}
	return m.Match, m.faults
}

// added returns the ids that are new in the plan, and could take a stored component's place.
func (m *matcher) added(keyed bool) (ids []string) {
	for _, n := range m.plan.Nodes {
		_, stored := m.stored.Components[n.ID]
		if _, taken := m.Origins[n.ID]; !stored && !taken && !n.Transient && n.Keyed == keyed {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

func (m *matcher) matchComponent(id string) {
	c := m.stored.Components[id]
	n := m.plan.Node(id)
	if name := m.renamed(id); name != "" && slices.Contains(m.added(c.Keyed), name) {
		if n != nil {
			m.faults = append(m.faults, reused(id, name))
			return
		}
		n = m.plan.Node(name)
	}
	fault := ""
	switch lost := n == nil || n.Transient; {
	case lost && !c.Saved:
		return
	case lost && !c.Keyed && m.KeepAbsent && !m.dropped(id):
		m.Absent = append(m.Absent, id)
		return
	case lost && c.Keyed:
		fault = missing(id, "bolt's state", m.added(true))
	case lost:
		fault = missing(id, "component's position", m.added(false))
	case c.Keyed && !n.Keyed:
		fault = fmt.Sprintf("%s: the checkpoint has this bolt's keyed state, and in this version it keeps none. To delete it, set %s", id, setting(settings.KeyDrop, id))
	case c.Shape != nil && len(n.Roles) > 0:
		fault = m.eachKeyFault(n.ID, c.Shape.Keys, KeysOf(n))
	case c.Shape != nil:
		fault = m.keyFault(n.ID, c.Shape.Keys, KeysOf(n))
	}
	mayDrop := m.dropped(id) || n != nil && m.dropped(n.ID)
	switch {
	case mayDrop && (fault != "" || c.Unfit || m.pinsDiffer(id, n.ID)):
		m.Dropped = append(m.Dropped, id)
	case fault != "" && (n == nil || !n.Keyed || !m.pinsDiffer(id, n.ID)): // If a bolt's own pins differ, matchPins gives better advice.
		m.faults = append(m.faults, fault)
	default:
		m.Origins[n.ID] = id
	}
}

// pinOwner returns the component that a pin's name ends with, or "".
func pinOwner(name string, exists func(id string) bool) string {
	for rest, found := name, true; found; {
		_, rest, found = strings.Cut(rest, " of ")
		if found && exists(rest) {
			return rest
		}
	}
	return ""
}

func (m *matcher) storedOwner(pin string) string {
	return pinOwner(pin, func(id string) bool {
		_, found := m.stored.Components[id]
		return found
	})
}

func (m *matcher) planOwner(pin string) string {
	return pinOwner(pin, func(id string) bool { return m.plan.Node(id) != nil })
}

// storedPins returns the stored values of the components that resume, under the plan's names.
func (m *matcher) storedPins(origins map[string]string) map[string]string {
	ids := map[string]string{}
	for id, origin := range origins {
		ids[origin] = id
	}
	pins := map[string]string{}
	for name, value := range m.stored.Pins {
		if owner := m.storedOwner(name); owner == "" || ids[owner] != "" {
			pins[strings.TrimSuffix(name, owner)+ids[owner]] = value
		}
	}
	return pins
}

func (m *matcher) pinNames(stored map[string]string) []string {
	names := slices.Concat(slices.Collect(maps.Keys(stored)), slices.Collect(maps.Keys(m.plan.Pins)), slices.Collect(maps.Keys(m.PinFuncs)))
	slices.Sort(names)
	return slices.Compact(names)
}

// pinsDiffer reports whether one of a component's own pins would refuse its stored state.
func (m *matcher) pinsDiffer(origin, id string) bool {
	stored := m.storedPins(map[string]string{id: origin})
	return slices.ContainsFunc(m.pinNames(stored), func(name string) bool {
		if m.planOwner(name) != id {
			return false
		}
		_, err := m.resolvePin(name, stored[name], true)
		return err != nil
	})
}

func (m *matcher) matchPins() {
	stored := m.storedPins(m.Origins)
	for _, name := range m.pinNames(stored) {
		owner := m.planOwner(name)
		resumes := m.stored.Components != nil && (owner == "" || m.Origins[owner] != "")
		value, err := m.resolvePin(name, stored[name], resumes)
		switch {
		case err == nil:
		case owner != "":
			m.faults = append(m.faults, fmt.Sprintf("%v. To start %q empty, set %s", err, owner, setting(settings.KeyDrop, owner)))
		case value == "" && m.dropsAllKeyed(): // The pin was removed together with the bolts that it guarded.
		default:
			m.faults = append(m.faults, fmt.Sprintf("%v, or start with no state: use a new data folder, or on a cluster \"gust purge\"", err))
		}
		if value != "" {
			m.Pins[name] = value
		}
	}
}

func (m *matcher) resolvePin(name, stored string, resumes bool) (string, error) {
	if resolve := m.PinFuncs[name]; resolve != nil {
		value, err := resolve(stored)
		if err != nil {
			return stored, fmt.Errorf("%s: %w", name, err)
		}
		return value, nil
	}
	value := m.plan.Pins[name]
	if resumes && value != stored && !slices.Contains(m.plan.Accepted, graph.Pin{Name: name, Value: stored}) {
		if value == "" {
			return value, fmt.Errorf("%s was %.80q, and this version has no such setting; change it back", name, stored)
		}
		return value, fmt.Errorf("%s was %q and is now %q; change it back", name, stored, value)
	}
	return value, nil
}

func (m *matcher) dropsAllKeyed() bool {
	keyed := 0
	for id, c := range m.stored.Components {
		if c.Keyed && !slices.Contains(m.Dropped, id) {
			return false
		}
		if c.Keyed {
			keyed++
		}
	}
	return keyed > 0
}
