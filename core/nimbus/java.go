package nimbus

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/wire"
)

// admitJava makes a version that was written for Storm fit the engine, or says why it cannot run.
func (n *Nimbus) admitJava(v *master.Version) error {
	v.Topology.Components = slices.Clone(v.Topology.Components)
	for i := range v.Topology.Components {
		c := &v.Topology.Components[i]
		if c.Java != nil && len(c.Java.Serialized) == 0 && n.config.Registered != nil && n.config.Registered(c.Class) {
			wire.AsRegistered(c)
		}
	}
	if java.Used(v.Topology) {
		v.Topology, v.Defaults, v.Overrides = java.Adapt(v.Topology), n.config.javaDefaults(), java.AdaptSettings(v.Overrides)
	}
	t := v.Topology
	t.Config = v.Config()
	return checkJava(t)
}

// javaDefaults are the cluster's settings that Storm's classes need, with those of every topology.
func (c Config) javaDefaults() spec.Config {
	settings := c.Settings.Over(config.Values{"drpc.servers": "127.0.0.1", "drpc.invocations.port": config.Defaults()["drpc.invocations.port"]})
	settings["storm.zookeeper.servers"] = nil
	if z := c.ZooKeeper; len(z.Servers) > 0 && z.TLS == nil { // Workers do not get Nimbus's keys.
		settings["storm.zookeeper.servers"] = z.Servers
	}
	return spec.Merge(c.topologyDefaults(), java.OfTopology(settings))
}

// checkJava refuses the features that Gust cannot run, in a topology that has any Java. Its Config must have all layers merged.
func checkJava(t spec.Topology) error {
	if !java.Used(t) && len(t.WorkerHooks) == 0 && !slices.ContainsFunc(t.Components, hasJavaGrouping) {
		return nil
	}
	var faults []error
	for _, problem := range java.Check(t) {
		faults = append(faults, errors.New(problem.String()))
	}
	r := config.Values(t.Config).Reader()
	if java.NeedsZooKeeper(t) && len(r.Strings("transactional.zookeeper.servers")) == 0 && len(r.Strings("storm.zookeeper.servers")) == 0 {
		faults = append(faults, errors.New("it uses Trident, which keeps its transactions in ZooKeeper, and this cluster has none "+
			"that workers can use: set transactional.zookeeper.servers"))
	}
	if len(faults) > 0 {
		return fmt.Errorf("topology %q: %w", t.Name, errors.Join(faults...))
	}
	return nil
}

// drpcSpouts are the classes with which Storm takes DRPC calls. The second is Trident's wrapper of the first.
var drpcSpouts = []string{"org.apache.storm.drpc.DRPCSpout", "org.apache.storm.trident.spout.RichSpoutBatchTriggerer"}

// drpcWarnings says why Storm's DRPC spout may get no calls. It would only log that it cannot connect.
func (n *Nimbus) drpcWarnings(v *master.Version) []string {
	ownServers := spec.Merge(v.Topology.Config, v.Overrides)["drpc.servers"] != nil
	switch {
	case ownServers || !slices.ContainsFunc(v.Topology.Components, func(c spec.Component) bool { return slices.Contains(drpcSpouts, c.Class) }):
	case n.config.Security.Secured():
		return []string{"Storm's DRPCSpout cannot use this cluster's certificates: set the topology's drpc.servers to a server without TLS, such as one on loopback"}
	case n.config.Settings["drpc.servers"] == nil && !config.Loopback(n.advertised):
		return []string{"Nimbus's settings have no drpc.servers, so each worker looks for a DRPC server on its own machine"}
	}
	return nil
}

func hasJavaGrouping(c spec.Component) bool {
	return slices.ContainsFunc(c.Inputs, func(in spec.Input) bool { return len(in.Grouping.Serialized) > 0 })
}
