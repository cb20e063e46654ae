package nimbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/core/nimbus/internal/code"
	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/java"
)

// maxComponents keeps validation and planning quick.
const maxComponents = 4096

func invalid(err error) error { return protocol.Invalid.Errorf("%v", err) }

// submit does everything that can be slow or can fail before it takes the master's lock.
//
// An upload can be submitted again for as long as its code is stored. If pin is set, the
// code is kept until the upload expires, even if no topology uses it.
func (n *Nimbus) submit(ctx context.Context, s protocol.Submission, pin bool) (none protocol.Receipt, err error) {
	if err := n.checkRoom(); err != nil {
		return none, err
	}
	if err := n.change(func(m *master.Master, _ time.Time) error { return m.CanSubmit(s.Topology.Name, s.Replace) }); err != nil {
		return none, err
	}
	v, err := n.version(s)
	if err != nil {
		return none, invalid(err)
	}
	n.storingCode.RLock()
	defer n.storingCode.RUnlock()
	program, archive, err := n.storeUploads(ctx, s)
	var jars []code.Stored
	if err == nil {
		jars, err = n.storeJars(ctx, s.Jars)
	}
	if err != nil {
		return none, fmt.Errorf("topology %q: %w", s.Topology.Name, disk.Explain(err))
	}
	v.Launch.Program, v.Platform, v.Launch.Archive = program.Code, program.Platform, archive.Code
	for _, jar := range jars {
		v.Launch.Jars = append(v.Launch.Jars, jar.Code)
	}
	receipt, err := ask(n, func(m *master.Master, now time.Time) (protocol.Receipt, error) {
		return m.Submit(now, v, s.Inactive, s.Replace)
	})
	if err == nil { // After a refusal the files stay, for another try.
		n.inbox.Moved(s.Program, program, pin)
		n.inbox.Moved(s.Archive, archive, pin)
		for i, jar := range jars {
			n.inbox.Moved(s.Jars[i], jar, pin)
		}
	}
	return receipt, err
}

// version validates a submission, except for its uploads.
func (n *Nimbus) version(s protocol.Submission) (*master.Version, error) {
	v := &master.Version{
		Topology: s.Topology, Defaults: n.config.topologyDefaults(), Overrides: spec.Merge(s.Overrides),
		Launch: protocol.Launch{Args: s.Args, Dir: s.Dir},
	}
	// Storm's client makes up a ZooKeeper secret for every topology.
	maps.DeleteFunc(v.Topology.Config, func(key string, _ any) bool { return strings.HasPrefix(key, "storm.zookeeper.topology.auth.") })
	if len(s.Topology.Components) > maxComponents {
		return nil, fmt.Errorf("topology %q has %d components: the limit is %d", s.Topology.Name, len(s.Topology.Components), maxComponents)
	}
	ownStore := spec.Merge(v.Topology.Config, v.Overrides)[core.CheckpointStore]
	if ownStore == nil || ownStore == "" {
		ownStore, v.Overrides[core.CheckpointStore] = nil, n.blobs.stateOf(s.Topology.Name)
	}
	if err := n.admitJava(v); err != nil {
		return nil, err
	}
	if err := n.complete(v, s.Program != ""); err != nil {
		return nil, err
	}
	warnings, err := v.Resolve()
	if err != nil {
		return nil, err
	}
	if ownStore != nil {
		warnings = append(warnings, fmt.Sprintf("its checkpoints go to %v and not to the cluster's blob store: every machine must share that", ownStore))
	}
	return v, checkGuarantee(v, append(warnings, n.drpcWarnings(v)...))
}

// complete validates a topology against the registry, unless its workers run their own program.
func (n *Nimbus) complete(v *master.Version, ownProgram bool) error {
	t := v.Topology
	if at := slices.IndexFunc(t.Components, func(c spec.Component) bool { return c.Class == spec.Program }); at >= 0 {
		if !ownProgram && len(v.Launch.Args) == 0 {
			return fmt.Errorf("topology %q: component %q is part of a Go program, so submit that with gust submit", t.Name, t.Components[at].ID)
		}
		return nil
	}
	if ownProgram || n.config.Complete == nil {
		return nil
	}
	t.Config = v.Config()
	completed, err := n.config.Complete(t)
	v.Topology.Components = completed.Components
	return err
}

// checkGuarantee refuses shell and Java components that cannot give what the topology
// promises, and sets v's warnings.
func checkGuarantee(v *master.Version, warnings []string) error {
	t := v.Topology
	t.Config = v.Config()
	more, err := multilang.Check(t)
	v.Warnings = append(warnings, more...)
	return cmp.Or(checkJava(t), err)
}

func (n *Nimbus) rebalance(r protocol.Rebalance) (none protocol.Receipt, err error) {
	if err := n.checkRoom(); err != nil {
		return none, err
	}
	from, err := ask(n, func(m *master.Master, _ time.Time) (*master.Version, error) { return m.Version(r.Name) })
	if err != nil {
		return none, err
	}
	// A client's -c options come along, such as the one that named this Nimbus.
	r.Overrides = spec.Config(config.Values(r.Overrides).OfTopology())
	if java.Used(from.Topology) {
		r.Overrides = java.AdaptSettings(r.Overrides)
	}
	if r.Overrides[core.CheckpointStore] != nil {
		return none, invalid(errors.New("a rebalance cannot change " + core.CheckpointStore + ", since the state would stay behind"))
	}
	to, warnings, err := from.Rebalanced(r)
	if err == nil {
		err = checkGuarantee(to, warnings)
	}
	if err != nil {
		return none, invalid(err)
	}
	return ask(n, func(m *master.Master, now time.Time) (protocol.Receipt, error) {
		return m.Rebalance(now, from, to, r.Wait)
	})
}

func (n *Nimbus) kill(name string, wait time.Duration) (id string, err error) {
	if err := n.checkRoom(); err != nil {
		return "", err
	}
	return ask(n, func(m *master.Master, now time.Time) (string, error) { return m.Kill(now, name, wait) })
}

func (n *Nimbus) setActive(name string, active bool) error {
	if err := n.checkRoom(); err != nil {
		return err
	}
	return n.change(func(m *master.Master, now time.Time) error { return m.SetActive(now, name, active) })
}

func (n *Nimbus) list() (protocol.Cluster, error) {
	cluster, err := ask(n, func(m *master.Master, now time.Time) (protocol.Cluster, error) { return m.List(now), nil })
	cluster.Nimbuses = slices.Compact(append([]string{n.advertised}, n.candidates()...))
	return cluster, err
}

func (n *Nimbus) describe(name string) (master.Report, error) {
	r, err := ask(n, func(m *master.Master, now time.Time) (master.Report, error) { return m.Describe(now, name) })
	r.Launch.Args = config.ConcealArgs(r.Launch.Args)
	return r, err
}

func (n *Nimbus) describeID(id string) (master.Report, error) {
	return ask(n, func(m *master.Master, now time.Time) (master.Report, error) {
		name, err := m.NameOf(id)
		if err != nil {
			return master.Report{}, err
		}
		return m.Describe(now, name)
	})
}
