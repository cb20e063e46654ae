package guest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
)

const (
	defaultHeapMB  = 768 // This is Storm's default.
	defaultSilence = 30 * time.Second
)

// A setup tells the JVM the whole topology, and which part of it is here.
type setup struct {
	Session     string      `json:"session"`
	PidDir      string      `json:"pid_dir"`
	Resources   string      `json:"resources"`
	Port        int         `json:"port"`
	Tasks       []int       `json:"tasks"`
	Config      spec.Config `json:"config"`
	WorkerHooks [][]byte    `json:"worker_hooks,omitempty"`
	Acking      bool        `json:"acking"`
	BeatMillis  int64       `json:"beat_ms"`
	HangMillis  int64       `json:"hang_ms"`
	Components  []component `json:"components"`
}

type component struct {
	ID         string        `json:"id"`
	Spout      bool          `json:"spout"`
	FirstTask  int           `json:"first_task"`
	Tasks      int           `json:"tasks"`
	Code       *Code         `json:"code,omitempty"` // Code is nil unless the component is Java.
	Config     spec.Config   `json:"config"`
	MaxPending int           `json:"max_pending"`
	Durable    bool          `json:"durable"` // Durable says that its proxy stores its state.
	Streams    []spec.Stream `json:"streams,omitempty"`
	Inputs     []input       `json:"inputs,omitempty"`
}

type input struct {
	Source     string   `json:"source"`
	Stream     string   `json:"stream"`
	Edge       int      `json:"edge"` // Edge is the index among the source's outgoing edges.
	Grouping   string   `json:"grouping"`
	Fields     []string `json:"fields,omitempty"`
	Serialized []byte   `json:"serialized,omitempty"`
}

// settings are what is needed to start a worker's JVM and to watch it.
type settings struct {
	setup              setup
	options, classpath []string
	silence            time.Duration
}

func readSettings(t *task.Task) (settings, error) {
	values := config.Values(javaConfig(t.Plan.Config(&graph.Node{})))
	values = values.Over(config.Values{"topology.name": t.Plan.Name, "storm.id": fmt.Sprintf("%s-0-%d", t.Plan.Name, started.Unix())})
	r, code := values.Reader(), t.Node.Guest.(*Code)
	// Storm's classes cast these to lists.
	for _, key := range []string{"drpc.servers", "nimbus.seeds", "storm.zookeeper.servers", "transactional.zookeeper.servers"} {
		if values[key] != nil {
			values[key] = r.Strings(key)
		}
	}
	s := settings{
		classpath: listOf(values[java.KeyClasspath], filepath.SplitList),
		silence:   r.Seconds("topology.subprocess.timeout.secs", r.Seconds("supervisor.worker.timeout.secs", defaultSilence)),
	}
	s.setup = setup{
		Resources: cmp.Or(code.Resources, workingDir()), Port: t.Worker.Port, Tasks: t.Worker.Tasks, Config: spec.Config(values),
		WorkerHooks: code.WorkerHooks, Acking: t.Plan.Settings.Acking,
		BeatMillis: s.beat().Milliseconds(), HangMillis: max(s.silence, t.Plan.Settings.Timeout).Milliseconds(),
	}
	for _, n := range t.Plan.Nodes {
		s.setup.Components = append(s.setup.Components, describe(n))
	}
	s.options = options(t, values, r)
	return s, r.Err()
}

// started gives a local run a topology id that a rollback does not change.
var started = time.Now()

// beat returns the time between a JVM's heartbeats.
func (s *settings) beat() time.Duration { return max(time.Millisecond, min(time.Second, s.silence/4)) }

// workingDir returns a folder that exists: a JVM does not start in one that is gone.
func workingDir() string {
	if dir, err := os.Getwd(); err == nil {
		return dir
	}
	return os.TempDir()
}

// javaConfig leaves out what JSON cannot hold, and nulls, which would hide Storm's defaults.
func javaConfig(values map[string]any) spec.Config {
	plain := spec.Config{}
	for key, value := range graph.PlainNumbers(values) {
		if _, err := json.Marshal(value); err == nil && value != nil {
			plain[key] = value
		}
	}
	return plain
}

func describe(n *graph.Node) component {
	c := component{
		ID: n.ID, Spout: n.Spout, FirstTask: n.FirstTask, Tasks: n.Parallelism, Config: javaConfig(n.Config),
		MaxPending: n.Settings.MaxPending, Durable: n.Keyed || n.ID == checkpointSpout,
	}
	c.Code, _ = n.Guest.(*Code)
	for _, s := range n.Streams {
		stream := spec.Stream{Name: s.Name, Direct: s.Direct}
		for _, f := range s.Fields {
			stream.Fields = append(stream.Fields, f.Name)
		}
		c.Streams = append(c.Streams, stream)
	}
	for _, e := range n.In {
		g := e.Grouping
		c.Inputs = append(c.Inputs, input{e.From.ID, e.Source().Name, slices.Index(e.From.Out, e), g.Kind.String(), g.Fields, g.Serialized})
	}
	return c
}

// options returns the JVM's options. A later one overrides an earlier one, so the topology's come last.
func options(t *task.Task, values config.Values, r *config.Reader) []string {
	heap := r.Int("worker.heap.memory.mb", r.Int("topology.worker.max.heap.size.mb", defaultHeapMB, 1, 1<<30), 1, 1<<30)
	asked := 0.0 // asked is the memory that the tasks request through setMemoryLoad.
	for _, id := range t.Worker.Tasks {
		load, _ := strconv.ParseFloat(fmt.Sprint(t.Plan.Setting(t.Plan.NodeOf(id), "topology.component.resources.onheap.memory.mb")), 64)
		asked += load
	}
	port, megabytes := strconv.Itoa(t.Worker.Port), strconv.Itoa(max(heap, int(asked)))
	placeholders := strings.NewReplacer(
		"%ID%", port, "%WORKER-ID%", port, "%WORKER-PORT%", port, "%TOPOLOGY-ID%", r.String("storm.id", ""), "%HEAP-MEM%", megabytes)
	gc := values["topology.worker.gc.childopts"]
	if gc == nil {
		gc = values["worker.gc.childopts"]
	}
	all := []string{"-Xmx" + megabytes + "m", "-XX:+ExitOnOutOfMemoryError"}
	for _, value := range []any{values["worker.childopts"], values["topology.worker.childopts"], gc} {
		for _, option := range listOf(value, strings.Fields) {
			all = append(all, placeholders.Replace(option))
		}
	}
	return all
}

// listOf reads a setting that Storm takes as a list, or as one string that it splits.
func listOf(value any, split func(string) []string) (items []string) {
	switch value := value.(type) {
	case string:
		return split(value)
	case []string:
		return value
	case []any:
		for _, item := range value {
			items = append(items, fmt.Sprint(item))
		}
	}
	return items
}
