package drpc

import (
	"errors"
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/link"
	"github.com/gust-stream/gust/drpc/internal/steps"
)

// MaxConcurrent is a setting of a topology or of a function's spout. It says how many
// calls each of that spout's tasks runs at once for each server. The default is 256.
// Further calls wait in the server's queue. A call counts until all of its steps have
// returned, even if its caller has gone.
const MaxConcurrent = "drpc.max.concurrent"

// Watchable is a setting of a topology or of a function's spout. It says whether the function may
// be watched. The default is true. Set it to false if a call has effects outside the topology,
// since a watch would repeat them. Changes through an [Input] are refused in any case.
const Watchable = "drpc.watchable"

// Only this package sets these keys.
const (
	functionsKey = "drpc.functions"
	embeddedKey  = "drpc.embedded"
)

// Functions returns the names of a topology's functions.
func Functions(t *core.Topology) []string {
	names, _ := t.Config(functionsKey).([]string)
	return slices.Clone(names)
}

// Embed makes this server serve a topology that will start in this process, with no network
// between them. The topology also connects to any servers in drpc.servers.
func (s *Server) Embed(t *core.Topology) { t.Set(embeddedKey, link.Local{Broker: s.broker}) }

func addFunction(t *core.Topology, name string) (*steps.Function, *core.Component) {
	f, connect := declare(t, name)
	return f, t.Spout(f.SpoutID(), f.Spout(connect))
}

func declare(t *core.Topology, name string) (*steps.Function, steps.Connect) {
	t.Set(functionsKey, append(Functions(t), name))
	return &steps.Function{Name: name, Fault: call.CheckName(name)}, func(task *core.Task, owner link.Owner) (*link.Offer, error) {
		return offer(task, name, owner)
	}
}

func offer(task *core.Task, function string, owner link.Owner) (*link.Offer, error) {
	settings := config.Values{}
	for _, key := range []string{"drpc.servers", "drpc.invocations.port", MaxConcurrent, Watchable, directKey, directBindKey, directPortsKey, security.DirKey, security.OpenKey} {
		settings[key] = task.Config(key)
	}
	r := settings.Reader()
	window := r.Int(MaxConcurrent, 256, 1, link.MaxWindow)
	watchable := r.Bool(Watchable, true)
	addrs, err := readServers(settings, "drpc.invocations.port", invocationsPort)
	policy, policyErr := security.ReadPolicy(settings)
	direct := readDirectPort(r, policy)
	if err = errors.Join(err, policyErr, r.Err()); err != nil {
		return nil, err
	}
	var servers []link.Server
	for _, addr := range addrs {
		servers = append(servers, link.Remote{Addr: addr, Security: policy})
	}
	if embedded, ok := task.Config(embeddedKey).(link.Local); ok {
		servers = append(servers, embedded)
	}
	if len(servers) == 0 {
		return nil, errors.New("the function has no DRPC server: set drpc.servers, or use Server.Embed")
	}
	return link.NewOffer(servers, link.Terms{
		Function: function, Topology: identity(task), Window: window, Watchable: watchable,
		Log: task.Logger(), Outage: task.SetOutage, Owner: owner, Direct: direct, Shared: reportSharing(task, function),
	}), nil
}
