package nimbus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/wire"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// stormService is Storm's Nimbus service.
type stormService struct{ *Nimbus }

// exception converts a refusal into Storm's exception. Each call that can be refused declares that exception.
func exception(err error) error {
	switch {
	case errors.Is(err, protocol.NotAlive):
		return &storm.NotAliveException{Msg: err.Error()}
	case errors.Is(err, protocol.AlreadyAlive):
		return &storm.AlreadyAliveException{Msg: err.Error()}
	case errors.Is(err, protocol.Invalid), errors.Is(err, protocol.Busy):
		return &storm.InvalidTopologyException{Msg: err.Error()}
	}
	return err
}

// uploadException uses the only exception that the upload calls declare, so that
// clients show the reason.
func uploadException(err error) error {
	if errors.Is(err, protocol.Invalid) || disk.Full(err) {
		return &storm.AuthorizationException{Msg: disk.Explain(err).Error()}
	}
	return err
}

func (s stormService) BeginFileUpload(context.Context) (string, error) {
	location, err := s.inbox.Begin(time.Now())
	return location, uploadException(err)
}

func (s stormService) UploadChunk(_ context.Context, location string, chunk []byte) error {
	return uploadException(s.inbox.Append(location, chunk, time.Now()))
}

func (s stormService) FinishFileUpload(_ context.Context, location string) error {
	return uploadException(s.inbox.Finish(location, time.Now()))
}

func (s stormService) SubmitTopology(ctx context.Context, name, location, jsonConf string, graph *storm.StormTopology) error {
	return s.SubmitTopologyWithOpts(ctx, name, location, jsonConf, graph, nil)
}

func (s stormService) SubmitTopologyWithOpts(ctx context.Context, name, location, jsonConf string, graph *storm.StormTopology, options *storm.SubmitOptions) error {
	submission, err := s.submission(name, jsonConf, graph, cmp.Or(options, new(storm.SubmitOptions)))
	if err != nil {
		return exception(invalid(fmt.Errorf("topology %q: %w", name, err)))
	}
	submission.Archive = location
	const pin = true // Storm lets a client use one upload until it expires, also after a kill.
	receipt, err := s.submit(ctx, submission, pin)
	for _, warning := range receipt.Warnings { // Storm's reply has no field for warnings.
		s.config.Log.Warn(warning, "topology", name)
	}
	return exception(err)
}

func (s stormService) submission(name, jsonConf string, graph *storm.StormTopology, options *storm.SubmitOptions) (none protocol.Submission, err error) {
	topology, err := wire.FromStorm(name, jsonConf, graph)
	if err != nil {
		return none, err
	}
	if options.Creds != nil && len(options.Creds.Creds) > 0 {
		return none, errors.New("it is submitted with credentials, and Gust hands none to workers: remove them from SubmitOptions " +
			"and from topology.auto-credentials, and let the components log in by themselves")
	}
	jars, err := s.locateJars(slices.Concat(graph.DependencyJars, graph.DependencyArtifacts))
	return protocol.Submission{Topology: topology, Jars: jars, Inactive: options.InitialStatus == storm.TopologyInitialStatus_INACTIVE}, err
}

func waitOf(secs *int32) time.Duration {
	if secs == nil {
		return protocol.DefaultWait
	}
	return time.Duration(*secs) * time.Second
}

func (s stormService) KillTopology(ctx context.Context, name string) error {
	return s.KillTopologyWithOpts(ctx, name, nil)
}

func (s stormService) KillTopologyWithOpts(_ context.Context, name string, options *storm.KillOptions) error {
	_, err := s.kill(name, waitOf(cmp.Or(options, new(storm.KillOptions)).WaitSecs))
	return exception(err)
}

func (s stormService) Activate(_ context.Context, name string) error {
	return exception(s.setActive(name, true))
}

func (s stormService) Deactivate(_ context.Context, name string) error {
	return exception(s.setActive(name, false))
}

func (s stormService) Rebalance(_ context.Context, name string, options *storm.RebalanceOptions) (err error) {
	options = cmp.Or(options, new(storm.RebalanceOptions))
	r := protocol.Rebalance{Name: name, Wait: waitOf(options.WaitSecs), Workers: int(options.GetNumWorkers()), Parallelism: map[string]int{}}
	for id, tasks := range options.NumExecutors {
		r.Parallelism[id] = int(tasks)
	}
	if r.Overrides, err = wire.ParseConfig(options.GetTopologyConfOverrides()); err != nil {
		return exception(invalid(err))
	}
	_, err = s.rebalance(r)
	return exception(err)
}

func (s stormService) IsTopologyNameAllowed(_ context.Context, name string) (bool, error) {
	return ask(s.Nimbus, func(m *master.Master, _ time.Time) (bool, error) {
		return spec.CheckName(name) == nil && m.CanSubmit(name, false) == nil, nil
	})
}

func (s stormService) GetNimbusConf(context.Context) (string, error) {
	return jsonText(spec.Merge(spec.Config(config.Defaults()), spec.Config(s.config.Settings)))
}

// jsonText returns settings as JSON for display, with secrets redacted.
func jsonText(settings spec.Config) (string, error) {
	data, err := json.Marshal(redactedConfig(settings))
	return string(data), err
}

func (s stormService) GetLeader(ctx context.Context) (*storm.NimbusSummary, error) {
	if leader := s.leader(); leader != "" {
		return wire.ClusterSummary(protocol.Cluster{Nimbuses: []string{leader}}).Nimbuses[0], nil
	}
	info, err := s.GetClusterInfo(ctx)
	if err != nil {
		return nil, err
	}
	return info.Nimbuses[0], nil
}

func (s stormService) GetClusterInfo(context.Context) (*storm.ClusterSummary, error) {
	cluster, err := s.list()
	return wire.ClusterSummary(cluster), err
}

func (s stormService) GetTopologySummaries(ctx context.Context) ([]*storm.TopologySummary, error) {
	info, err := s.GetClusterInfo(ctx)
	if err != nil {
		return nil, err
	}
	return info.Topologies, nil
}

func (s stormService) GetTopologySummary(_ context.Context, id string) (*storm.TopologySummary, error) {
	r, err := s.describeID(id)
	return wire.TopologySummary(r.Summary), exception(err)
}

func (s stormService) GetTopologySummaryByName(_ context.Context, name string) (*storm.TopologySummary, error) {
	r, err := s.describe(name)
	return wire.TopologySummary(r.Summary), exception(err)
}

func (s stormService) GetTopologyInfo(ctx context.Context, id string) (*storm.TopologyInfo, error) {
	return s.GetTopologyInfoWithOpts(ctx, id, nil)
}

func (s stormService) GetTopologyInfoByName(ctx context.Context, name string) (*storm.TopologyInfo, error) {
	return s.GetTopologyInfoByNameWithOpts(ctx, name, nil)
}

func (s stormService) GetTopologyInfoWithOpts(_ context.Context, id string, options *storm.GetInfoOptions) (*storm.TopologyInfo, error) {
	r, err := s.describeID(id)
	return wire.TopologyInfo(r.Description, r.Topology, r.Counts, options), exception(err)
}

func (s stormService) GetTopologyInfoByNameWithOpts(_ context.Context, name string, options *storm.GetInfoOptions) (*storm.TopologyInfo, error) {
	r, err := s.describe(name)
	return wire.TopologyInfo(r.Description, r.Topology, r.Counts, options), exception(err)
}

func (s stormService) GetTopologyConf(_ context.Context, id string) (string, error) {
	r, err := s.describeID(id)
	if err != nil {
		return "", exception(err)
	}
	return jsonText(spec.Merge(spec.Config(config.Defaults().OfTopology()), r.Topology.Config))
}

// GetTopology is GetUserTopology, since Gust adds no components of its own.
func (s stormService) GetTopology(ctx context.Context, id string) (*storm.StormTopology, error) {
	return s.GetUserTopology(ctx, id)
}

func (s stormService) GetUserTopology(_ context.Context, id string) (*storm.StormTopology, error) {
	r, err := s.describeID(id)
	if err != nil {
		return nil, exception(err)
	}
	return wire.ToStorm(redacted(r.Topology))
}
