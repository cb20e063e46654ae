package nimbus_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/testing/simcluster"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

const password = "hunter2"

func serialized(class string) []byte {
	return fmt.Appendf(nil, "\xac\xed\x00\x05sr\x00%c%s%s", len(class), class, password)
}

// javaGraph is as Java's TopologyBuilder would send it.
func javaGraph() *storm.StormTopology {
	g := stormGraph()
	g.WorkerHooks = [][]byte{serialized("my.Hook")}
	g.Spouts["words"].SpoutObject = &storm.ComponentObject{SerializedJava: serialized("my.Words")}
	count := g.Bolts["count"]
	count.BoltObject = &storm.ComponentObject{SerializedJava: serialized("org.apache.storm.topology.StatefulBoltExecutor")}
	count.Common.JSONConf = new(`{"topology.acker.executors": 0, "topology.tasks": null, "weight": 2.0}`)
	for id := range count.Common.Inputs {
		count.Common.Inputs[id] = &storm.Grouping{CustomSerialized: serialized("my.Grouping")}
	}
	return g
}

// joinAndWatch starts a machine, and returns the jobs that its workers get.
func (r *rig) joinAndWatch(id string) <-chan protocol.Job {
	jobs := make(chan protocol.Job, 100)
	r.join(simcluster.Machine{ID: id, Slots: 4, Assigned: func(a protocol.Assignment) error { jobs <- a.Job; return nil }})
	return jobs
}

func (r *rig) same(got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("got  %#.500v\nwant %#.500v", got, want)
	}
}

func (r *rig) blobs() *storm.BlobsClient {
	conn := thrift.NewClient(r.Seeds()[0], security.Policy{})
	r.Cleanup(conn.Close)
	return storm.NewBlobsClient(conn)
}

// jars returns what a Supervisor would fetch for a topology's class path, after its archive.
func (r *rig) jars(name string) (contents []string) {
	for _, jar := range r.describe(name).Launch.Jars {
		var data bytes.Buffer
		r.must(r.Download(r.Context(), jar, &data))
		contents = append(contents, data.String())
	}
	return contents
}

func TestAJavaTopologyReachesItsWorkersAndNobodyElse(t *testing.T) {
	r := start(t, nimbus.Config{Settings: config.Values{"drpc.servers": "one,two", "worker.childopts": "-Xss1m", "transactional.zookeeper.root": "/tx"}})
	ctx, c, graph := t.Context(), r.storm(), javaGraph()
	large := make([]byte, 3<<20) // Trident's graphs are in every one of its bolts.
	_, _ = rand.Read(large)
	words := graph.Spouts["words"].SpoutObject
	words.SerializedJava = append(words.SerializedJava, large...)
	r.must(c.SubmitTopology(ctx, "wc", "", `{"topology.worker.max.heap.size.mb": 768.0, "topology.max.spout.pending": 0, "topology.debug": true}`, graph))
	r.stop()
	r.run()

	job := <-r.joinAndWatch("a")
	count := job.Topology.Component("count")
	r.same(job.Topology.Component("words").Java.Serialized, words.SerializedJava)
	r.same([][]byte{job.Topology.WorkerHooks[0], count.Inputs[0].Grouping.Serialized}, [][]byte{serialized("my.Hook"), serialized("my.Grouping")})
	r.same([]any{count.Keyed, count.Config, job.Topology.Config["topology.worker.max.heap.size.mb"]}, []any{true, spec.Config{"weight": 2.0}, 768.0})
	r.same(job.Defaults, spec.Config{
		"drpc.servers": []any{"one", "two"}, "drpc.invocations.port": 3773, "worker.childopts": "-Xss1m", "transactional.zookeeper.root": "/tx",
	})

	d := r.describe("wc")
	r.same(len(d.Warnings), 0)
	shown := got(r.storm().GetUserTopology(ctx, d.ID))
	r.same(shown.Spouts["words"].SpoutObject, &storm.ComponentObject{JavaObject: &storm.JavaObject{FullClassName: "my.Words", ArgsList: []*storm.JavaObjectArg{}}})
	r.same(len(shown.WorkerHooks), 0)
	for _, grouping := range shown.Bolts["count"].Common.Inputs {
		r.same(len(grouping.CustomSerialized), 0)
	}
	if text := string(got(json.Marshal(got(r.Job(ctx, "wc"))))); strings.Contains(text, "serialized") || strings.Contains(text, "hooks") {
		t.Errorf("a viewer sees %.1000s", text)
	}
}

func TestARegisteredClassMayHaveADot(t *testing.T) {
	r := start(t, nimbus.Config{Registered: func(class string) bool { return class == "my.counter" }})
	jobs := r.joinAndWatch("a")
	for class, want := range map[string][]any{"my.counter": {false, int64(7)}, "my.Counter": {true, int32(7)}} {
		graph := stormGraph()
		graph.Bolts["count"].BoltObject.JavaObject.FullClassName = class
		r.must(r.storm().SubmitTopology(t.Context(), class[3:], "", "{}", graph))
		for job := range jobs {
			if c := job.Topology.Component("count"); c.Class == class {
				r.same([]any{c.Java != nil, c.Args[0]}, want)
				break
			}
		}
	}
}

func TestWhatJavaCannotDoHereIsRefusedByName(t *testing.T) {
	r := start(t, nimbus.Config{})
	ctx, c := t.Context(), r.storm()
	refused := func(err error, want ...string) {
		t.Helper()
		wantException[*storm.InvalidTopologyException](t, err, want...)
	}
	graph := javaGraph()
	graph.Bolts["count"].Common.Streams = graph.Spouts["words"].Common.Streams
	graph.Bolts["count"].Common.Inputs[&storm.GlobalStreamId{ComponentId: "count", StreamId: "default"}] = &storm.Grouping{Shuffle: new(storm.NullStruct)}
	refused(c.SubmitTopology(ctx, "wc", "", `{"topology.blobstore.map": {"key": {}}}`, graph), "cycle count → count", "put the files in the jar")
	options := &storm.SubmitOptions{InitialStatus: storm.TopologyInitialStatus_ACTIVE, Creds: &storm.Credentials{Creds: map[string]string{"TGT": "x"}}}
	refused(c.SubmitTopologyWithOpts(ctx, "wc", "", "{}", javaGraph(), options), "submitted with credentials")

	graph = javaGraph()
	graph.Spouts["$mastercoord-bg0"] = graph.Spouts["words"]
	refused(c.SubmitTopology(ctx, "wc", "", "{}", graph), "Trident", "set transactional.zookeeper.servers")
	r.must(c.SubmitTopology(ctx, "wc", "", `{"transactional.zookeeper.servers": "zk:2182", "topology.autoscale.tasks": "4-8"}`, graph))
	job := <-r.joinAndWatch("a")
	r.same([]any{job.Topology.Config["transactional.zookeeper.servers"], job.Topology.Config["transactional.zookeeper.port"]}, []any{[]any{"zk"}, 2182})
	r.until("it runs", func() bool { return r.describe("wc").Running })
	r.same(r.describe("wc").Components[1].Parallelism, 2) // Autoscaling passes it by.

	r.same(r.describe("wc").Components[1].MaxParallelism, 2)
	refused(c.Rebalance(ctx, "wc", &storm.RebalanceOptions{NumExecutors: map[string]int32{"count": 3}}), `"count" keeps its state by task, so its 2 tasks cannot become 3`)
	refused(c.Rebalance(ctx, "wc", &storm.RebalanceOptions{TopologyConfOverrides: new(`{"topology.max.task.parallelism": 1}`)}), "cannot become 1")
	refused(c.Rebalance(ctx, "wc", &storm.RebalanceOptions{TopologyConfOverrides: new(`{"topology.guarantee": "exactly-once"}`)}), "at-least-once")
	replacement := protocol.Submission{Topology: job.Topology, Replace: true, Overrides: spec.Config{"topology.tasks": 5}}
	r.refused(r.submit(replacement), protocol.Invalid, "its 2 tasks cannot become 5")
	r.must(c.Rebalance(ctx, "wc", &storm.RebalanceOptions{NumWorkers: new(int32(2)), NumExecutors: map[string]int32{"count": 2, "words": 3}}))
}

func TestTaskIDsThatAreInAJavaBoltsStateCannotChange(t *testing.T) {
	r := start(t, nimbus.Config{})
	ctx, c := t.Context(), r.storm()
	for name, settings := range map[string]string{
		"count": `{"topology.state.provider": "org.apache.storm.redis.state.RedisKeyValueStateProvider"}`,
		"words": `{"topology.bolts.window.length.count": 5}`,
	} {
		graph := javaGraph()
		graph.Spouts["a"], graph.Bolts["count"].Common.JSONConf = graph.Spouts["words"], &settings
		graph.Spouts["z"] = graph.Spouts["words"]
		wantException[*storm.InvalidTopologyException](t, c.SubmitTopology(ctx, name, "", `{"topology.autoscale.tasks": "1-8"}`, graph), "would change the task ids")
		r.must(c.SubmitTopology(ctx, name, "", "{}", graph))
		resize := func(id string) error {
			return c.Rebalance(ctx, name, &storm.RebalanceOptions{NumExecutors: map[string]int32{id: 7}})
		}
		wantException[*storm.InvalidTopologyException](t, resize("a"), `holds the task ids of "`+name+`"`)
		r.must(resize("z")) // Its tasks are numbered last.
	}
}

func TestADRPCSpoutThatMayFindNoServerIsWarnedOf(t *testing.T) {
	r := start(t, nimbus.Config{Host: "master.invalid"})
	graph := javaGraph()
	graph.Spouts["words"].SpoutObject.SerializedJava = serialized("org.apache.storm.drpc.DRPCSpout")
	for conf, want := range map[string]bool{`{}`: true, `{"drpc.servers": ["calls"]}`: false} {
		r.must(r.storm().SubmitTopology(t.Context(), fmt.Sprint(want), "", conf, graph))
		r.same(strings.Contains(fmt.Sprint(r.describe(fmt.Sprint(want)).Warnings), "no drpc.servers"), want)
	}
}

func TestJavaGoesOnlyWhereItCanRun(t *testing.T) {
	r := start(t, nimbus.Config{})
	ctx, c := t.Context(), r.storm()
	r.join(simcluster.Machine{ID: "bare", Slots: 4, NoJava: "a JVM is missing"})
	const conf = `{"topology.workers": 2}`
	wantException[*storm.InvalidTopologyException](t, c.SubmitTopology(ctx, "wc", "", conf, javaGraph()), "no Supervisor can run them. On bare.invalid: a JVM is missing")
	r.join(simcluster.Machine{ID: "fit", Slots: 1})
	r.must(c.SubmitTopology(ctx, "wc", "", conf, javaGraph()))
	d, machines := r.describe("wc"), got(r.List(ctx)).Supervisors
	r.same([]any{len(d.Workers), d.Workers[0].Supervisor}, []any{1, "fit"})
	r.same(d.Scheduling, "it has 1 of 2 workers: Java cannot run: a JVM is missing (bare); no slot is free (fit)")
	r.same([]any{machines[0].Java, machines[0].JavaProblem, machines[1].Java, machines[1].JavaProblem}, []any{false, "a JVM is missing", true, ""})
	r.must(r.submit(protocol.Submission{Topology: wordCount("shell")}))
}

func TestDependenciesAreTheOnlyBlobs(t *testing.T) {
	r := start(t, nimbus.Config{})
	ctx, b, meta := t.Context(), r.blobs(), new(storm.SettableBlobMeta)
	missing := func(key string) {
		t.Helper()
		_, err := b.GetBlobMeta(ctx, key)
		wantException[*storm.KeyNotFoundException](t, err, key)
	}
	content := map[string]string{"dep-own.jar": strings.Repeat("x", 1<<20), "dep-shared.jar": "shared"}
	for key, data := range content {
		session := got(b.BeginCreateBlob(ctx, key, meta))
		r.must(b.UploadBlobChunk(ctx, session, []byte(data)))
		missing(key)
		r.must(b.FinishBlobUpload(ctx, session))
		r.must(b.CreateStateInZookeeper(ctx, key))
	}
	_, err := b.BeginCreateBlob(ctx, "dep-shared.jar", meta)
	wantException[*storm.KeyAlreadyExistsException](t, err, "dep-shared.jar")
	cancelled := got(b.BeginCreateBlob(ctx, "dep-half.jar", meta))
	r.must(b.CancelBlobUpload(ctx, cancelled))
	wantException[*storm.AuthorizationException](t, b.FinishBlobUpload(ctx, cancelled), "upload the file again")

	graph := javaGraph()
	graph.DependencyJars, graph.DependencyArtifacts = []string{"dep-own.jar"}, []string{"dep-shared.jar"}
	r.must(r.storm().SubmitTopology(ctx, "first", r.upload(r.zipped(zip.FileHeader{Name: "/"}, "")), "{}", graph))
	r.must(b.DeleteBlob(ctx, "dep-own.jar"))
	missing("dep-own.jar")
	r.same(r.jars("first"), []string{content["dep-own.jar"], "shared"})
	wantException[*storm.InvalidTopologyException](t, r.storm().SubmitTopology(ctx, "second", "", "{}", graph), `"dep-own.jar" was not uploaded`)
	got(b.GetBlobMeta(ctx, "dep-shared.jar"))
	graph.DependencyJars = nil
	r.must(r.storm().SubmitTopology(ctx, "second", "", "{}", graph))
	r.same(r.jars("second"), []string{"shared"})

	second := func(_ any, err error) error { return err }
	for call, err := range map[string]error{
		`getBlobMeta of "words"`: second(b.GetBlobMeta(ctx, "words")), `beginCreateBlob of "words"`: second(b.BeginCreateBlob(ctx, "words", meta)),
		`deleteBlob of "words"`: b.DeleteBlob(ctx, "words"), "beginBlobDownload": second(b.BeginBlobDownload(ctx, "dep-shared.jar")),
		"beginUpdateBlob": second(b.BeginUpdateBlob(ctx, "dep-shared.jar")), "setBlobMeta": b.SetBlobMeta(ctx, "dep-shared.jar", meta),
	} {
		wantException[*storm.AuthorizationException](t, err, "refuses "+call, "put the files in the jar")
	}
	if _, err := b.ListBlobs(ctx, ""); err == nil || !strings.Contains(err.Error(), "refuses listBlobs") {
		t.Errorf("listBlobs gave %v", err)
	}
}
