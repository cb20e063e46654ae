package nimbus_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/testing/simcluster"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/cluster"
)

func TestATopologysLife(t *testing.T) {
	r := start(t, nimbus.Config{})
	r.join(simcluster.Machine{ID: "a", Slots: 4, Assigned: func(a protocol.Assignment) error {
		if a.Job.Overrides["broken"] != nil {
			return errors.New("no such file")
		}
		return nil
	}})
	r.must(r.submit(protocol.Submission{Topology: wordCount("wc"), Inactive: true}))
	if d := r.describe("wc"); d.Status != protocol.Inactive || len(d.Workers) != 2 || d.Components[0].Counts.Emitted != 1+2+3 {
		t.Fatalf("got %+v", d)
	}
	r.refused(r.submit(protocol.Submission{Topology: wordCount("wc")}), protocol.AlreadyAlive, "--replace")
	r.must(r.SetActive(t.Context(), "wc", true))

	receipt, err := r.Rebalance(t.Context(), protocol.Rebalance{Name: "wc", Workers: 3, Parallelism: map[string]int{"count": 8}, Wait: time.Hour})
	r.must(err)
	r.must(r.AwaitRunning(r.patience(), receipt, nil))

	err = r.submit(protocol.Submission{Topology: wordCount("wc"), Replace: true, Overrides: spec.Config{"broken": true}})
	if err == nil || !strings.Contains(err.Error(), "the old one goes on") || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("a broken replacement gives %v", err)
	}
	r.must(r.AwaitRunning(r.patience(), receipt, nil))
	if d := r.describe("wc"); d.Status != protocol.Active || len(d.Workers) != 3 || d.Tasks != 9 {
		t.Fatalf("got %+v", d)
	}
	if job, err := r.Job(t.Context(), "wc"); err != nil || job.Overrides["topology.workers"] != 3 {
		t.Errorf("got %+v, %v", job, err)
	}
	receipt, err = r.Submit(t.Context(), protocol.Submission{Topology: wordCount("wc"), Replace: true})
	if said := strings.Join(receipt.Warnings, "\n"); err != nil || !strings.Contains(said, "workers go from 3 to 2") || !strings.Contains(said, `"count" go from 8 to 3`) {
		t.Errorf("undoing a rebalance gives %q, %v", said, err)
	}
	_, err = r.Kill(t.Context(), "cw", 0)
	r.refused(err, protocol.NotAlive, `no topology "cw"; among those that run are ["wc"]`)
	r.kill("wc")

	err = r.submit(protocol.Submission{Topology: wordCount("wc"), Overrides: spec.Config{"broken": true}})
	if err == nil || !strings.Contains(err.Error(), "failed: no such file") {
		t.Errorf("a broken topology gives %v", err)
	}
}

func TestSettingsReachWorkersInLayersAndOutliveARestart(t *testing.T) {
	r := start(t, nimbus.Config{Settings: config.Values{
		"topology.workers": 3, "topology.max.task.parallelism": 2, "a": 1, "b": 1, "c": 1, "nimbus.bind": "127.0.0.1", "drpc.servers": []any{"d"},
	}})
	var last atomic.Pointer[protocol.Job]
	watch := simcluster.Machine{ID: "a", Slots: 4, Assigned: func(a protocol.Assignment) error { last.Store(&a.Job); return nil }}
	stop := r.join(watch)
	topology := wordCount("话题 wc")
	topology.Config = spec.Config{"b": math.MaxInt64, "c": 2, "topology.wokers": 1}
	topology.Components[0].Args = spec.Args{"", int64(math.MinInt64), 1.0, false, []byte{}, []byte{0xff}}
	topology.Components[1].Parallelism, topology.Components[1].Config = 5, spec.Config{"topology.max.task.parallelism": 4}
	r.must(r.submit(protocol.Submission{Topology: topology, Overrides: spec.Config{"c": 3.5}}))
	before := r.describe(topology.Name)
	want := protocol.Job{
		ID: before.ID, Topology: topology,
		Defaults: spec.Config{"topology.workers": 3, "topology.max.task.parallelism": 2, "a": 1, "b": 1, "c": 1, "drpc.servers": []any{"d"}},
		Overrides: spec.Config{
			"c": 3.5, "topology.name": topology.Name, "storm.id": before.ID,
			core.CheckpointStore: filepath.Join(r.config.Dir, "blobs/state", topology.Name),
		},
	}
	if got := *last.Swap(nil); !reflect.DeepEqual(got, want) || before.Tasks != 2+4 || len(before.Workers) != 3 || !strings.Contains(before.Warnings[0], "did you mean topology.workers") {
		t.Fatalf("got %+v\nwant %+v\nwith %+v", got, want, before)
	}

	r.stop()
	stop()
	r.config.Settings = nil
	r.run()
	r.join(watch)
	r.until("it runs", func() bool { return r.describe(topology.Name).Running })
	if after := r.describe(topology.Name); !reflect.DeepEqual(*last.Load(), want) || after.Epoch != before.Epoch {
		t.Errorf("after a restart: %+v\nwith %+v", last.Load(), after)
	}
}

func TestMembersFindARestartedNimbusAndADeadMachineIsReplaced(t *testing.T) {
	r := start(t, nimbus.Config{})
	stop := r.join(simcluster.Machine{ID: "a", Slots: 2})
	r.must(r.submit(protocol.Submission{Topology: wordCount("wc")}))
	r.stop()
	r.config.MachineTimeout = time.Second
	r.run()
	r.until("it runs", func() bool { return r.describe("wc").Running })
	r.join(simcluster.Machine{ID: "b", Slots: 2})
	stop()
	r.until("it has moved", func() bool {
		d := r.describe("wc")
		return d.Running && len(d.Workers) == 2 && d.Workers[0].Supervisor+d.Workers[1].Supervisor == "bb"
	})
}

func TestInvalidSubmissions(t *testing.T) {
	r := start(t, nimbus.Config{Complete: func(t spec.Topology) (spec.Topology, error) {
		if t.Components[0].Class == "cuonter" {
			return t, errors.New("there is no class cuonter")
		}
		return t, nil
	}})
	for want, spoil := range map[string]func(*spec.Topology){
		`nor any of / . : \`:                      func(t *spec.Topology) { t.Name = "../wc" },
		"not valid UTF-8":                         func(t *spec.Topology) { t.Name = "\xff" },
		"it has no spout":                         func(t *spec.Topology) { t.Components = t.Components[:1] },
		"two components have the id":              func(t *spec.Topology) { t.Components[0].ID = "words" },
		`groups by the field "wrod"`:              func(t *spec.Topology) { t.Components[0].Inputs[0].Grouping.Fields[0] = "wrod" },
		"parallelism is 5000":                     func(t *spec.Topology) { t.Components[0].Parallelism = 5000 },
		"out of range":                            func(t *spec.Topology) { t.Components[0].Parallelism = 1<<32 + 1 },
		"no class cuonter":                        func(t *spec.Topology) { t.Components[0].Class = "cuonter" },
		"submit that with gust submit":            func(t *spec.Topology) { t.Components[0].Class = spec.Program },
		"unsupported value: NaN":                  func(t *spec.Topology) { t.Components[0].Args = spec.Args{math.NaN()} },
		"topology.workers":                        func(t *spec.Topology) { t.Config["topology.workers"] = "two" },
		`component "count": setting topology.max`: func(t *spec.Topology) { t.Components[0].Config = spec.Config{core.MaxSpoutPending: -1} },
		`spout "words"`:                           func(t *spec.Topology) { t.Config[core.Guarantee] = core.ExactlyOnce },
	} {
		topology := wordCount("wc")
		spoil(&topology)
		_, err := r.Submit(t.Context(), protocol.Submission{Topology: topology})
		r.refused(err, protocol.Invalid, want)
	}
	if c, err := r.List(t.Context()); err != nil || len(c.Topologies) > 0 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestAnotherProtocolIsRefusedByName(t *testing.T) {
	r := start(t, nimbus.Config{})
	conn := thrift.NewClient(r.Seeds()[0], security.Policy{})
	defer conn.Close()
	_, err := cluster.NewMembersClient(conn).GustSupervise(t.Context(), strings.Replace(protocol.Version, "/", "/9", 1), &cluster.SupervisorReport{}, "")
	if refusal, ok := errors.AsType[*cluster.Refusal](err); !ok || refusal.Kind != "incompatible" || !strings.Contains(refusal.Msg, `"gust-protocol/9`) {
		t.Errorf("got %v", err)
	}
}

func TestAMachineThatDoesNotSeeTheBlobStore(t *testing.T) {
	r := start(t, nimbus.Config{})
	r.must(os.Remove(filepath.Join(r.config.Dir, "blobs", protocol.TokenBlob)))
	r.join(simcluster.Machine{ID: "a", Slots: 1})
	r.refused(r.submit(protocol.Submission{Topology: wordCount("wc")}), protocol.Invalid, "set blobstore.dir")
}

func TestATopologyKeepsItsStoreToItself(t *testing.T) {
	r := start(t, nimbus.Config{})
	submit := func(name string, store any) error {
		_, err := r.Submit(t.Context(), protocol.Submission{
			Topology: wordCount(name), Dir: "/data", Replace: true, Overrides: spec.Config{core.CheckpointStore: store},
		})
		return err
	}
	r.must(submit("one", "/data/own"))
	r.refused(submit("two", "./own/"), protocol.Invalid, `topology "one" keeps its state in /data/own`)
	r.refused(submit("one", nil), protocol.Invalid, "its replacement would look in")
	r.must(submit("one", "own"))
	r.must(submit("two", "s3://bucket/two?region=r"))
	r.refused(submit("three", "s3://bucket/two/?region=r"), protocol.Invalid, `topology "two"`)
}

func TestAnothersTokenFileIsNotSentOut(t *testing.T) {
	c := nimbus.Config{Dir: t.TempDir(), Store: t.TempDir()}
	if err := os.WriteFile(filepath.Join(c.Store, protocol.TokenBlob), []byte("hush"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := nimbus.New(c); err == nil || !strings.Contains(err.Error(), "a folder of its own") {
		t.Errorf("got %v", err)
	}
}

func TestStateOutlivesAKillUntilItIsRemoved(t *testing.T) {
	r := start(t, nimbus.Config{})
	r.join(simcluster.Machine{ID: "a", Slots: 2})
	store, err := blob.Open(filepath.Join(r.config.Dir, "blobs/state"))
	r.must(err)
	for _, name := range []string{"wc/attempts/1", "wc/checkpoints/latest", "wc/dead-letters/1.jsonl", "wc/notes.txt", "wc2/checkpoints/latest"} {
		r.must(store.Put(t.Context(), name, strings.NewReader("x")))
	}
	r.must(r.submit(protocol.Submission{Topology: wordCount("wc")}))
	r.refused(r.RemoveState(t.Context(), "wc"), protocol.AlreadyAlive, "kill it before")
	r.kill("wc")
	r.refused(r.RemoveState(t.Context(), ""), protocol.Invalid, "name")
	r.refused(r.RemoveState(t.Context(), "wc2/checkpoints"), protocol.Invalid, "name")
	r.must(r.RemoveState(t.Context(), "wc"))
	r.refused(r.RemoveState(t.Context(), "wc"), protocol.NotAlive, "no state")
	if left, err := store.List(t.Context(), ""); err != nil || strings.Join(left, " ") != "wc/attempts/1 wc/notes.txt wc2/checkpoints/latest" {
		t.Errorf("it leaves %q, %v", left, err)
	}
	r.must(r.submit(protocol.Submission{Topology: wordCount("wc")}))
}
