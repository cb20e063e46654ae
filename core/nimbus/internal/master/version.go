package master

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/internal/autoscale"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/scheduler"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/wire"
)

// A Version is what a topology is to run. Once accepted it never changes.
type Version struct {
	Topology spec.Topology `json:"topology"`
	// Defaults are the cluster's settings at submission, so that a restart of Nimbus with
	// another file cannot make a topology's workers disagree.
	Defaults  spec.Config     `json:"defaults"`
	Overrides spec.Config     `json:"overrides"`
	Launch    protocol.Launch `json:"launch"`
	Platform  string          `json:"platform,omitempty"`
	Warnings  []string        `json:"warnings,omitempty"`

	// Resolve fills in these.
	Workers int               `json:"workers"`
	Env     map[string]string `json:"env,omitempty"`
	Layout  spec.Layout       `json:"layout"`
	// Autoscale is nil if autoscaling is off.
	Autoscale *autoscale.Policy `json:"autoscale,omitempty"`

	Revision int `json:"revision"`
	// Job is the revision that last needed new processes.
	Job int `json:"job"`
	// Resized holds the parallelism that rebalances have set.
	Resized map[string]int `json:"resized,omitempty"`

	// asked holds the sizes before autoscaling changed them. Only the receipt uses them.
	asked sizes
}

// Config returns the topology's settings, from all layers.
func (v *Version) Config() spec.Config { return spec.Merge(v.Defaults, v.Topology.Config, v.Overrides) }

// store returns where the checkpoints go, in a normalized form.
func (v *Version) store() string {
	store, _ := v.Config()[core.CheckpointStore].(string)
	if strings.Contains(store, "://") {
		place, query, found := strings.Cut(store, "?")
		store = strings.TrimRight(place, "/")
		if found {
			store += "?" + query
		}
		return store
	}
	if store == "" || filepath.IsAbs(store) {
		return filepath.Join(store)
	}
	return filepath.Join(v.Launch.Dir, store)
}

// undoes warns of the sizes that are lost when v replaces old, since a replacement brings its own sizes.
func (v *Version) undoes(old *Version) (warnings []string) {
	if v.Workers < old.Workers {
		warnings = append(warnings, fmt.Sprintf("its workers go from %d to %d: --workers keeps them", old.Workers, v.Workers))
	}
	for _, c := range v.Layout.Components {
		if tasks, resized := old.Resized[c.ID]; resized && tasks != c.Count {
			warnings = append(warnings, fmt.Sprintf("the tasks of %q go from %d to %d: rebalance again to keep them", c.ID, tasks, c.Count))
		}
	}
	return warnings
}

// Resolve validates v, and works out its size. It returns warnings of its settings.
func (v *Version) Resolve() (warnings []string, err error) {
	sized := spec.Topology{Name: v.Topology.Name, Config: v.Config(), Components: slices.Clone(v.Topology.Components)}
	check := config.Check
	if v.needsJava() {
		check = java.CheckSettings
	}
	warnings, err = check(config.Values(spec.Merge(v.Topology.Config, v.Overrides)))
	for i := range sized.Components {
		c := &sized.Components[i]
		own, fault := check(config.Values(c.Config))
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("component %q: %w", c.ID, fault))
		}
		for _, warning := range own {
			warnings = append(warnings, fmt.Sprintf("component %q: %s", c.ID, warning))
		}
		c.Parallelism = wire.Tasks(c, sized.Config, v.Resized)
	}
	if err = cmp.Or(err, v.storable()); err != nil {
		return nil, fmt.Errorf("topology %q: %w", sized.Name, err)
	}
	r := config.Values(sized.Config).Reader()
	v.Env = r.StringMap("topology.environment")
	// If v already has workers, the override is from an earlier command, and new bounds may overrule it.
	strict := v.Workers == 0 && v.workersByHand()
	if v.Workers == 0 {
		v.Workers = r.Int("topology.workers", 1, 1, maxInt)
	}
	if v.Layout, err = sized.Layout(); err == nil {
		err = v.fitBounds(&sized, strict)
	}
	return slices.Concat(warnings, v.javaOnly(), sized.Warnings()), err
}

func (v *Version) needsJava() bool { return java.Used(v.Topology) }

// javaOnly warns of settings that would change what a topology does, if it had Java components.
func (v *Version) javaOnly() []string {
	const key = "topology.enable.message.timeouts"
	if !v.needsJava() && v.Config()[key] == false {
		return []string{"Gust ignores " + key + ", since the topology has no Java component"}
	}
	return nil
}

// storable refuses what a record could not hold, or would give back changed.
func (v *Version) storable() error {
	text := fmt.Append(nil, v.Topology, v.Launch)
	for _, c := range v.Topology.Components {
		if c.Shell != nil {
			text = fmt.Append(text, c.Shell.Command)
		}
	}
	if !utf8.Valid(text) {
		return errors.New("a name or an argument is not valid UTF-8")
	}
	_, err := json.Marshal(v)
	return cmp.Or(err, config.Values(v.Topology.Config).CheckSize()) // This also checks the settings that are overridden.
}

const maxInt = 1<<31 - 1

// Rebalanced returns v as r asks for it, or why that cannot be.
func (v *Version) Rebalanced(r protocol.Rebalance) (*Version, []string, error) {
	next := *v
	next.Resized = map[string]int{}
	maps.Copy(next.Resized, v.Resized)
	for _, c := range v.Layout.Components { // A size that autoscaling's bounds have set stays when the bounds are removed.
		if v.Autoscale != nil && v.Autoscale.Tasks[c.ID].Max > 0 {
			next.Resized[c.ID] = c.Count
		}
	}
	maps.Copy(next.Resized, r.Parallelism)
	if r.Workers < 0 {
		return nil, nil, fmt.Errorf("a topology cannot have %d workers", r.Workers)
	}
	if r.Workers > 0 || r.Overrides["topology.workers"] != nil {
		next.Workers = r.Workers
	}
	if len(r.Overrides) > 0 {
		next.Overrides = spec.Merge(v.Overrides, r.Overrides)
		next.Job = 0
	}
	warnings, err := next.Resolve()
	if err == nil {
		err = cmp.Or(next.checkBounds(r), next.checkStateful(v))
	}
	for _, id := range slices.Sorted(maps.Keys(r.Parallelism)) {
		if err == nil {
			err = next.checkResized(id)
		}
	}
	return &next, warnings, err
}

func (v *Version) checkResized(id string) error {
	var ids []string
	for _, c := range v.Layout.Components {
		ids = append(ids, c.ID)
		switch {
		case c.ID != id:
		case c.Count == v.Resized[id]:
			return nil
		case c.Head != id:
			return fmt.Errorf("%q has the none grouping, so it runs within the tasks of %q: change that instead", id, c.Head)
		default:
			return fmt.Errorf("topology.max.task.parallelism lets %q have at most %d tasks", id, c.Count)
		}
	}
	return fmt.Errorf("topology %q has no component %q; it has %q", v.Topology.Name, id, ids)
}

func (v *Version) chains() (chains []scheduler.Chain) {
	weights := map[string]int{}
	for _, c := range v.Layout.Components {
		weights[c.Head]++
	}
	for _, c := range v.Layout.Components {
		if c.Head == c.ID {
			chains = append(chains, scheduler.Chain{ID: c.ID, Units: c.Count, Weight: weights[c.ID]})
		}
	}
	return chains
}

func (v *Version) codes() []protocol.Code {
	return slices.DeleteFunc(append([]protocol.Code{v.Launch.Program, v.Launch.Archive}, v.Launch.Jars...), func(c protocol.Code) bool { return c.SHA256 == "" })
}
