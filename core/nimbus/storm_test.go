package nimbus_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/testing/simcluster"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

func (r *rig) storm() *storm.NimbusClient {
	conn := thrift.NewClient(r.Seeds()[0], security.Policy{})
	r.Cleanup(conn.Close)
	return storm.NewNimbusClient(conn)
}

// stormGraph is as a client of Storm's would send it, with none of our extras.
func stormGraph() *storm.StormTopology {
	return &storm.StormTopology{
		Spouts: map[string]*storm.SpoutSpec{"words": {
			SpoutObject: &storm.ComponentObject{Shell: &storm.ShellComponent{ExecutionCommand: "run words"}},
			Common:      &storm.ComponentCommon{Streams: map[string]*storm.StreamInfo{"default": {OutputFields: []string{"word"}}}},
		}},
		Bolts: map[string]*storm.Bolt{"count": {
			BoltObject: &storm.ComponentObject{JavaObject: &storm.JavaObject{FullClassName: "counter", ArgsList: []*storm.JavaObjectArg{{IntArg: new(int32(7))}}}},
			Common: &storm.ComponentCommon{
				Inputs:          map[*storm.GlobalStreamId]*storm.Grouping{{ComponentId: "words", StreamId: "default"}: {Fields: []string{}}},
				ParallelismHint: new(int32(2)), JSONConf: new(`{"topology.tasks": 3}`),
			},
		}},
	}
}

func wantException[E interface {
	error
	GetMsg() string
}](t *testing.T, err error, want ...string) {
	t.Helper()
	e, ok := errors.AsType[E](err)
	for _, text := range want {
		if !ok || !strings.Contains(e.GetMsg(), text) {
			t.Errorf("got %v, want %T with %q", err, e, text)
		}
	}
}

// got returns a call's result, and panics with its error.
func got[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func TestStormsCalls(t *testing.T) {
	r := start(t, nimbus.Config{Host: "master.invalid", Settings: config.Values{"storm.log.dir": "/logs"}})
	ctx, c := t.Context(), r.storm()
	r.join(simcluster.Machine{ID: "a", Slots: 4, Assigned: func(a protocol.Assignment) error {
		if want := []string{"run words", ""}; !reflect.DeepEqual(a.Job.Topology.Component("words").Shell.Command, want) {
			t.Errorf("the job is %+v", a.Job)
		}
		return nil
	}})
	location := got(c.BeginFileUpload(ctx))
	r.must(c.UploadChunk(ctx, location, r.zipped(zip.FileHeader{Name: "resources/words.py"}, "")))
	const conf = `{"topology.workers": 2, "topology.debug": null, "storm.zookeeper.topology.auth.payload": "secret"}`
	wantException[*storm.InvalidTopologyException](t, c.SubmitTopology(ctx, "wc", location, conf, stormGraph()), "call finishFileUpload")
	r.must(c.FinishFileUpload(ctx, location))
	wantException[*storm.AuthorizationException](t, c.UploadChunk(ctx, location, []byte{0}), "already finished")
	r.must(c.SubmitTopologyWithOpts(ctx, "wc", location, conf, stormGraph(), &storm.SubmitOptions{InitialStatus: storm.TopologyInitialStatus_INACTIVE}))
	wantException[*storm.AlreadyAliveException](t, c.SubmitTopology(ctx, "wc", location, conf, stormGraph()), "already running")
	r.until("it runs", func() bool { return r.describe("wc").Running })

	id, cluster, leader := got(c.GetTopologySummaries(ctx))[0].ID, got(c.GetClusterInfo(ctx)), got(c.GetLeader(ctx))
	summary, executor := got(c.GetTopologySummary(ctx, id)), got(c.GetTopologyInfo(ctx, id)).Executors[3]
	settings := got(c.GetTopologyConf(ctx, id))
	for _, check := range [][2]any{
		{strings.HasPrefix(id, "wc-1-"), true},
		{[]any{leader.Host, fmt.Sprint("127.0.0.1:", leader.Port), leader.IsLeader}, []any{"master.invalid", r.Seeds()[0], true}},
		{[]any{cluster.Supervisors[0].NumWorkers, cluster.Supervisors[0].NumUsedWorkers}, "[4 2]"},
		{[]any{summary.Status, summary.NumTasks, summary.NumWorkers}, "[INACTIVE 4 2]"},
		{[]any{executor.ComponentID, executor.ExecutorInfo.TaskStart, executor.Stats.Emitted}, "[words 4 map[:all-time:map[default:4]]]"},
		{[]bool{got(c.IsTopologyNameAllowed(ctx, "wc")), got(c.IsTopologyNameAllowed(ctx, "a.b")), got(c.IsTopologyNameAllowed(ctx, "new"))}, "[false false true]"},
		{strings.Contains(got(c.GetNimbusConf(ctx)), `"storm.log.dir":"/logs"`), true},
		{strings.Contains(settings, `"topology.workers":2`) && strings.Contains(settings, id) && !strings.Contains(settings, "secret"), true},
		{got(c.GetTopology(ctx, id)).Bolts["count"].BoltObject.JavaObject.ArgsList[0].GetLongArg(), 7},
	} {
		if fmt.Sprint(check[0]) != fmt.Sprint(check[1]) {
			t.Errorf("got %v, want %v", check[0], check[1])
		}
	}

	r.must(c.Activate(ctx, "wc"))
	wantException[*storm.InvalidTopologyException](t, c.Rebalance(ctx, "wc", &storm.RebalanceOptions{NumExecutors: map[string]int32{"x": 1}}), `no component "x"`)
	r.must(c.Rebalance(ctx, "wc", &storm.RebalanceOptions{NumExecutors: map[string]int32{"count": 6}, TopologyConfOverrides: new(`{"nimbus.seeds": ["x"]}`)}))
	r.until("it has rebalanced", func() bool {
		s := got(c.GetTopologySummaryByName(ctx, "wc"))
		return s.Status == "ACTIVE" && s.NumTasks == 7
	})
	r.must(c.KillTopology(ctx, "wc"))
	r.must(r.AwaitGone(ctx, "wc", id))
	_, byID := c.GetUserTopology(ctx, id)
	_, byName := c.GetTopologyInfoByName(ctx, "wc")
	for _, err := range []error{byID, byName, c.Deactivate(ctx, "wc"), c.KillTopologyWithOpts(ctx, "wc", &storm.KillOptions{}), c.Rebalance(ctx, "wc", &storm.RebalanceOptions{})} {
		wantException[*storm.NotAliveException](t, err, `"wc`)
	}
}

func TestErrorsInStormsForm(t *testing.T) {
	r := start(t, nimbus.Config{})
	ctx, c := t.Context(), r.storm()
	r.join(simcluster.Machine{ID: "a", Slots: 1})
	r.must(r.submit(protocol.Submission{Topology: wordCount("wc")}))
	r.must(r.Report(ctx, protocol.WorkerReport{Worker: r.describe("wc").Workers[0].ID, Errors: []protocol.TaskError{
		{Time: time.Unix(1, 0), Component: "count", Text: "older"}, {Time: time.Unix(2, 0), Component: "count", Text: "newer"},
	}}))
	for choice, want := range map[storm.NumErrorsChoice]string{storm.NumErrorsChoice_ALL: "newer2older1", storm.NumErrorsChoice_ONE: "newer2", storm.NumErrorsChoice_NONE: ""} {
		text := ""
		for _, e := range got(c.GetTopologyInfoByNameWithOpts(ctx, "wc", &storm.GetInfoOptions{NumErrChoice: &choice})).Errors["count"] {
			text += fmt.Sprint(e.Error, e.ErrorTimeSecs)
		}
		if text != want {
			t.Errorf("%v gives %q", choice, text)
		}
	}
}

func TestGraphsThatCannotRunAreRefused(t *testing.T) {
	r := start(t, nimbus.Config{})
	submit := func(conf string, spoil func(*storm.StormTopology), want ...string) {
		t.Helper()
		graph := stormGraph()
		spoil(graph)
		wantException[*storm.InvalidTopologyException](t, r.storm().SubmitTopology(t.Context(), "wc", "", conf, graph), want...)
	}
	submit("{}", func(g *storm.StormTopology) {
		g.Bolts["count"].BoltObject = &storm.ComponentObject{SerializedJava: []byte{}}
	}, `bolt "count": it has no serialized_java, shell or java_object`)
	submit("{}", func(g *storm.StormTopology) {
		for id := range g.Bolts["count"].Common.Inputs {
			g.Bolts["count"].Common.Inputs[id] = &storm.Grouping{CustomSerialized: []byte{0xac}}
		}
	}, `the bolt "count" has a Java grouping on "words", which is not a Java component`)
	submit("{}", func(g *storm.StormTopology) {
		for id := range g.Bolts["count"].Common.Inputs {
			g.Bolts["count"].Common.Inputs[id] = &storm.Grouping{CustomObject: &storm.JavaObject{FullClassName: "my.Grouping"}}
		}
	}, `bolt "count": its input from "words" has a custom_object grouping of class "my.Grouping"`)
	submit("{}", func(g *storm.StormTopology) { g.WorkerHooks = [][]byte{{0xac}} }, "worker hooks")
	submit("{}", func(g *storm.StormTopology) {
		for i := range 4096 {
			g.Bolts[strconv.Itoa(i)] = g.Bolts["count"]
		}
	}, "components: the limit is 4096")
	submit("[]", func(*storm.StormTopology) {}, "not a JSON object")
	submit("{}", func(g *storm.StormTopology) { g.Bolts["count"].Common.JSONConf = new("{") }, `bolt "count"`, "not a JSON object")
	wantException[*storm.InvalidTopologyException](t, r.storm().SubmitTopology(t.Context(), "wc", "", "{}", &storm.StormTopology{}), "no spout")
}
