package master

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// CanSubmit returns why Submit would refuse this name, or nil.
func (m *Master) CanSubmit(name string, replace bool) error {
	switch t := m.topologies[name]; {
	case m.reserved[name]:
		return protocol.Busy.Errorf("the state of topology %q is being removed or imported", name)
	case t == nil:
		return nil
	case t.killed():
		return protocol.AlreadyAlive.Errorf("topology %q is being killed; its name is free once it has drained", name)
	case !replace:
		return protocol.AlreadyAlive.Errorf("topology %q is already running: kill it, use another name, or use gust submit --replace", name)
	default:
		return t.busy()
	}
}

func (t *topology) busy() error {
	if t.revising() {
		return protocol.Busy.Errorf("topology %q is being rebalanced or replaced; try again when that has ended", t.Name)
	}
	return nil
}

// Submit takes a resolved version, for a new topology or in place of a running one.
func (m *Master) Submit(now time.Time, v *Version, inactive, replace bool) (protocol.Receipt, error) {
	name := v.Topology.Name
	if err := m.CanSubmit(name, replace); err != nil {
		return protocol.Receipt{}, err
	}
	if err := cmp.Or(m.checkStore(v), m.checkMachines(now, v)); err != nil {
		return protocol.Receipt{}, err
	}
	if t := m.topologies[name]; t != nil {
		if err := v.checkStateful(t.Current.Version); err != nil {
			return protocol.Receipt{}, protocol.Invalid.Errorf("%v", err)
		}
	}
	for _, code := range v.codes() {
		delete(m.lostCode, code.SHA256) // The code has just been stored again.
	}
	if t := m.topologies[name]; t != nil {
		t.Active = t.Active && !inactive
		v = v.inheritSizes(t.Current.Version)
		t.Scaling = scaling{}
		if v.Autoscale != nil && v.workersByHand() && v.Workers != t.Current.Version.Workers {
			t.Scaling.Memory = t.Scaling.Memory.Rested()
		}
		undone := v.undoes(t.Current.Version)
		r := m.revise(now, t, v, protocol.DefaultWait, "replacing its code")
		r.Warnings = append(r.Warnings, undone...)
		return r, nil
	}
	m.counters.Submissions++
	v.Revision, v.Job = 1, 1
	t := &topology{
		Format: format, Number: m.counters.Submissions, ID: fmt.Sprintf("%s-%d-%d", name, m.counters.Submissions, now.Unix()),
		Name: name, Submitted: now, Active: !inactive, Revisions: 1, Stage: steady,
	}
	m.topologies[name] = t
	m.addEvent(t, now, "submitted")
	m.switchTo(now, t, m.plan(now, request{t: t, version: v, from: &deployment{Version: v}})[0])
	m.step(now, t)
	return receipt(t, v, t.Current), nil
}

// checkStore refuses a version that uses another topology's store, since its first claim would fence
// that topology off. It also refuses a replacement that would leave its state behind in another store.
func (m *Master) checkStore(v *Version) error {
	name, store := v.Topology.Name, v.store()
	for _, t := range m.sorted() {
		switch other := t.Current.Version.store(); {
		case t.Name == name && other != store:
			return protocol.Invalid.Errorf("topology %q keeps its state in %s, and its replacement would look in %s: give it the same %s, or kill the old one first",
				name, other, store, core.CheckpointStore)
		case t.Name != name && other == store && store != "":
			return protocol.Invalid.Errorf("topology %q keeps its state in %s: give %q a %s of its own, or none", t.Name, store, name, core.CheckpointStore)
		}
	}
	return nil
}

// checkMachines refuses a version that none of the live Supervisors could ever run. It warns
// of Supervisors that do not share the blob store, or that may lack a DRPC server.
func (m *Master) checkMachines(now time.Time, v *Version) error {
	var platforms, withoutStore []string
	live := m.live(now)
	for _, machine := range live {
		platforms = append(platforms, machine.report.Platform)
		if machine.lacksSharedStore(m.config.StoreToken) {
			withoutStore = append(withoutStore, fmt.Sprintf("%s on %s", machine.report.ID, machine.report.Host))
		}
	}
	if settings := v.Config(); settings["drpc.functions"] != nil && settings["drpc.servers"] == nil &&
		slices.ContainsFunc(live, func(c *machine) bool { return c.report.Host != live[0].report.Host && !config.Loopback(c.report.Host) }) {
		v.Warnings = append(v.Warnings, "Nimbus's settings have no drpc.servers, so each worker looks for a DRPC server on its own machine")
	}
	if len(live) > 0 && v.Platform != "" && !slices.Contains(platforms, v.Platform) {
		return protocol.Invalid.Errorf("the program of topology %q is built for %s, but the Supervisors run on %q: give a build for them with --worker-binary",
			v.Topology.Name, v.Platform, slices.Compact(slices.Sorted(slices.Values(platforms))))
	}
	if len(live) > 0 && v.needsJava() && !slices.ContainsFunc(live, func(c *machine) bool { return c.report.Java }) {
		return protocol.Invalid.Errorf("topology %q has Java components, and no Supervisor can run them. On %s: %s",
			v.Topology.Name, live[0].report.Host, live[0].noJava())
	}
	if len(withoutStore) == 0 {
		return nil
	}
	unshared := fmt.Sprintf("the blob store %s is not shared with %d of %d Supervisors, such as %s, so they can run no worker: "+
		"set blobstore.dir to a folder that every machine mounts, or to an s3:// URL", m.config.Store, len(withoutStore), len(live), withoutStore[0])
	if len(withoutStore) == len(live) {
		return protocol.Invalid.Errorf("%s", unshared)
	}
	v.Warnings = append(v.Warnings, unshared)
	return nil
}

func receipt(t *topology, v *Version, placed *deployment) protocol.Receipt {
	r := protocol.Receipt{ID: t.ID, Name: t.Name, Revision: v.Revision, Warnings: slices.Concat(v.Warnings, v.overruled())}
	if placed.Reason != "" {
		r.Warnings = append(r.Warnings, placed.Reason)
	}
	return r
}

// Version returns what a topology runs, if it can be changed now.
func (m *Master) Version(name string) (*Version, error) {
	t, err := m.alive(name)
	if err != nil {
		return nil, err
	}
	return t.Current.Version, t.busy()
}

// Rebalance changes a topology from the version from to the version to, which comes from [Version.Rebalanced].
func (m *Master) Rebalance(now time.Time, from, to *Version, wait time.Duration) (protocol.Receipt, error) {
	name := from.Topology.Name
	current, err := m.Version(name)
	if err == nil && current != from {
		err = protocol.Busy.Errorf("topology %q has just changed; try again", name)
	}
	if err != nil {
		return protocol.Receipt{}, err
	}
	t := m.topologies[name]
	if err := m.checkPartitioned(t.Current, to); err != nil {
		return protocol.Receipt{}, err
	}
	t.Scaling = scaling{Memory: t.Scaling.Memory.WithoutHistory()}
	resized := to.Workers != from.Workers || !slices.Equal(to.Layout.Components, from.Layout.Components)
	if resized && from.Autoscale != nil {
		t.Scaling.Memory = t.Scaling.Memory.Rested()
	}
	return m.revise(now, t, to, wait, "rebalancing"), nil
}

// revise starts a change that a user has asked for. The user may have fixed the machines, so their
// earlier failures are forgotten.
func (m *Master) revise(now time.Time, t *topology, v *Version, wait time.Duration, why string) protocol.Receipt {
	t.Strikes, t.Splits = strikes{}, splits{}
	return m.propose(now, t, v, wait, why, "")
}

// propose makes v the next revision. The event's text is why, then the revision's number, then detail.
func (m *Master) propose(now time.Time, t *topology, v *Version, wait time.Duration, why, detail string) protocol.Receipt {
	t.Revisions++
	v.Revision = t.Revisions
	if v.Job == 0 {
		v.Job = v.Revision
	}
	m.addEvent(t, now, "%s, as revision %d%s", why, v.Revision, detail)
	next := m.plan(now, request{t: t, version: v, from: t.Current, spread: true})[0]
	m.prepare(now, t, next, wait)
	m.step(now, t)
	return receipt(t, v, next)
}

// Kill starts to remove a topology, and returns its id. If it is called twice, the earlier deadline wins.
func (m *Master) Kill(now time.Time, name string, wait time.Duration) (string, error) {
	t, err := m.find(name)
	if err != nil {
		return "", err
	}
	deadline := now.Add(t.orTimeout(wait))
	if !t.killed() {
		t.Next, t.Fallback = nil, nil
		m.addEvent(t, now, "killed")
		m.enter(t, killing, deadline)
	} else if t.Stage == killing && deadline.Before(t.Deadline) {
		m.enter(t, killing, deadline)
	}
	m.step(now, t)
	return t.ID, nil
}

func (t *topology) orTimeout(wait time.Duration) time.Duration {
	if wait < 0 {
		return t.Current.Version.Layout.Timeout
	}
	return wait
}

// SetActive starts or stops a topology's spouts.
func (m *Master) SetActive(now time.Time, name string, active bool) error {
	t, err := m.alive(name)
	if err == nil && t.Active != active {
		t.Active = active
		m.addEvent(t, now, "%s", map[bool]string{true: "activated", false: "deactivated"}[active])
		m.step(now, t)
	}
	return err
}

// Reserve keeps an unused name from being submitted, until Release.
func (m *Master) Reserve(name string) error {
	if m.topologies[name] != nil {
		return protocol.AlreadyAlive.Errorf("topology %q still runs: kill it before changing its state", name)
	}
	if err := m.CanSubmit(name, false); err != nil {
		return err
	}
	m.reserved[name] = true
	return nil
}

// Release ends a reservation.
func (m *Master) Release(name string) { delete(m.reserved, name) }

func (m *Master) find(name string) (*topology, error) {
	if t := m.topologies[name]; t != nil {
		return t, nil
	}
	var names []string
	for _, t := range m.sorted()[:min(len(m.topologies), 20)] {
		names = append(names, t.Name)
	}
	if names == nil {
		return nil, protocol.NotAlive.Errorf("there is no topology %.300q, nor any other", name)
	}
	return nil, protocol.NotAlive.Errorf("there is no topology %.300q; among those that run are %q", name, names)
}

func (m *Master) alive(name string) (*topology, error) {
	t, err := m.find(name)
	if err == nil && t.killed() {
		return nil, protocol.NotAlive.Errorf("topology %q is being killed", name)
	}
	return t, err
}

// Code returns the checksums of all code that is in use, or may be again.
func (m *Master) Code() map[string]bool {
	used := map[string]bool{}
	for _, t := range m.topologies {
		versions := []*Version{t.Current.Version}
		if t.Next != nil {
			versions = append(versions, t.Next.Version)
		}
		if t.Fallback != nil {
			versions = append(versions, t.Fallback)
		}
		for _, v := range versions {
			for _, code := range v.codes() {
				used[code.SHA256] = true
			}
		}
	}
	return used
}

// SetLost records how stored code is lost. An empty how means that it is not lost.
func (m *Master) SetLost(sha256, how string) {
	m.lostCode[sha256] = how
	if how == "" {
		delete(m.lostCode, sha256)
	}
}

// Lost returns what SetLost has set.
func (m *Master) Lost(sha256 string) string { return m.lostCode[sha256] }
