package multilang

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/process"
	"github.com/gust-stream/gust/core/spec"
)

// Check says what a topology's guarantee means for its shell components. It
// refuses what the guarantee could not cover, and warns of what a restart of a
// child would lose. Each task applies the refusals again when it opens.
func Check(t spec.Topology) (warnings []string, err error) {
	transient := transients(t)
	for _, c := range t.Components {
		if c.Shell == nil {
			continue
		}
		values := config.Values{}
		maps.Copy(values, t.Config)
		maps.Copy(values, c.Config)
		role := role{spout: c.Spout, transient: transient[c.ID], keyed: len(c.Shell.State) > 0}
		for _, in := range c.Inputs {
			role.addInput(string(in.Grouping.Kind))
		}
		s, fault := readSettings(values, role)
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("%s %q: %w", role, c.ID, fault))
		} else if s.warning != "" {
			warnings = append(warnings, fmt.Sprintf("%s %q: %s", role, c.ID, s.warning))
		}
	}
	return warnings, err
}

// transients finds the transient spouts, and all components downstream of them.
func transients(t spec.Topology) map[string]bool {
	readers := map[string][]string{}
	var todo []string
	for _, c := range t.Components {
		for _, in := range c.Inputs {
			readers[in.Source] = append(readers[in.Source], c.ID)
		}
		if c.Transient {
			todo = append(todo, c.ID)
		}
	}
	found := map[string]bool{}
	for ; len(todo) > 0; todo = todo[1:] {
		if id := todo[0]; !found[id] {
			found[id] = true
			todo = append(todo, readers[id]...)
		}
	}
	return found
}

// A role is a shell component's place in its topology.
type role struct {
	spout, transient bool
	byKey            bool // byKey says that its input is grouped by key, so it probably keeps data for each key.
	keyed            bool // keyed says that it keeps that data in keyed state.
	splitsKeys       bool // splitsKeys says that two of its tasks can get the same key.
}

func (r *role) addInput(grouping string) {
	kind := spec.Kind(grouping)
	r.byKey = r.byKey || kind == spec.Fields || kind == spec.Global || kind == spec.PartialKey
	r.splitsKeys = r.splitsKeys || kind == spec.PartialKey
}

func (r role) String() string {
	if r.spout {
		return "shell spout"
	}
	return "shell bolt"
}

type settings struct {
	timeout, startTimeout time.Duration
	messageTimeout        time.Duration
	maxPending            int
	cacheBytes            int
	environment           map[string]string
	rollsBack             bool // rollsBack says that the loss of a child causes a rollback, not just a restart.
	warning               string
}

func readSettings(values config.Values, role role) (settings, error) {
	r := config.Values(graph.PlainNumbers(values)).Reader()
	s := settings{
		timeout:        r.Seconds(Timeout, r.Seconds("supervisor.worker.timeout.secs", 30*time.Second)),
		messageTimeout: r.Seconds(core.MessageTimeout, 30*time.Second),
		maxPending:     r.Int(MaxPending, 1024, 1, 1<<20),
		cacheBytes:     r.Int(StateCache, 64, 0, 1<<20) << 20,
		environment:    r.StringMap(Environment),
		rollsBack:      values[core.Guarantee] == core.ExactlyOnce && !role.transient,
	}
	s.startTimeout = r.Seconds(StartTimeout, max(s.timeout, 30*time.Second))
	stateless := r.Bool(Stateless, false) || role.keyed
	acking := r.Int(core.Ackers, 1, 0, 1<<30) > 0
	switch {
	case r.Err() != nil:
		return s, r.Err()
	case role.keyed && role.splitsKeys:
		return s, errors.New("a child's state needs one task for each key, and the partial key grouping uses two: use the fields grouping")
	case s.rollsBack && role.spout:
		return s, fmt.Errorf("exactly once needs a source that can go back to a saved position, and a child process has none: "+
			"read the data from a file or Kafka, or set %s to %s", core.Guarantee, core.AtLeastOnce)
	case s.rollsBack && !stateless:
		return s, fmt.Errorf("exactly once covers no child process's memory, which every rollback empties: "+
			"declare the bolt's keyed state, or set %s to true to declare that it keeps none", Stateless)
	case role.spout && !acking:
		s.warning = fmt.Sprintf("%s is 0, so each tuple is acked at once and none is ever replayed", core.Ackers)
	case role.byKey && !stateless && !role.transient:
		s.warning = fmt.Sprintf("what its children keep in memory is lost whenever they restart, and acked tuples are not replayed to rebuild it "+
			"(if they keep nothing, set %s to true)", Stateless)
	}
	return s, nil
}

// with returns the command in a topology's environment.
func (c Command) with(environment map[string]string) process.Command {
	env := map[string]string{"PATH": os.Getenv("PATH")}
	maps.Copy(env, environment)
	for name, value := range c.Env {
		if name == "PATH" && env[name] != "" {
			value = env[name] + string(os.PathListSeparator) + value
		}
		env[name] = value
	}
	return process.Command{Args: c.Args, Dir: c.Dir, Env: env}
}
