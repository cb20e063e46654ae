//go:build integration

package multilang_test

import (
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// tool returns a program of the Python environment that .ci/install makes.
func tool(name string) string { return filepath.Join(testenv.Tools(), "python", "bin", name) }

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	testenv.DieWithTest(cmd)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// quickJVM halves the time that a JVM takes to start.
const quickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

// compile returns a folder with the classes of the Java adapter and of some programs.
func compile(t *testing.T, classPath string, sources ...string) string {
	classes := t.TempDir()
	javac := exec.Command("javac", append([]string{"-d", classes, "-cp", classPath, "-proc:none"}, sources...)...)
	javac.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS="+quickJVM)
	output(t, javac)
	return classes
}

// Each adapter has a probe in testdata/probes: a bolt and a spout that behave as
// the two tests below describe. Ours also have one for conformingKeyedBolt.
func TestConformance(t *testing.T) {
	t.Parallel()
	adapters, probes := absolute(t, "adapters"), absolute(t, "testdata/probes")
	classes := compile(t, adapters+"/java", probes+"/Probe.java", probes+"/KeyedProbe.java")
	env := map[string]string{
		"PYTHONPATH": adapters + "/python", "PYTHONDONTWRITEBYTECODE": "1", "RUBYLIB": adapters + "/ruby", "JAVA_TOOL_OPTIONS": quickJVM,
		"CLASSPATH": strings.Join([]string{classes, "/usr/share/java/clojure.jar", adapters + "/clojure", probes}, ":"), "LC_ALL": "C",
	}
	for name, args := range map[string][]string{
		"python":  {tool("python"), "-S", probes + "/probe.py"},
		"pystorm": {tool("python"), probes + "/probe_pystorm.py"},
		"ruby":    {"ruby", probes + "/probe.rb"},
		"java":    {"java", "Probe"},
		"clojure": {"java", "clojure.main", "-m", "probe"},
	} {
		probe := func(t *testing.T, role string) multilang.Command {
			return multilang.Command{Args: append(slices.Clone(args), role), Dir: t.TempDir(), Env: env}
		}
		t.Run(name+"/bolt", func(t *testing.T) { t.Parallel(); conformingBolt(t, probe(t, "bolt"), name == "pystorm") })
		t.Run(name+"/spout", func(t *testing.T) { t.Parallel(); conformingSpout(t, probe(t, "spout")) })
	}
	for name, args := range map[string][]string{
		"python":  {tool("python"), "-S", probes + "/keyed.py", "conformance"},
		"ruby":    {"ruby", probes + "/keyed.rb"},
		"java":    {"java", "KeyedProbe"},
		"clojure": {"java", "clojure.main", "-m", "keyed"},
	} {
		t.Run(name+"/keyed", func(t *testing.T) {
			t.Parallel()
			conformingKeyedBolt(t, multilang.Command{Args: args, Dir: t.TempDir(), Env: env})
		})
	}
}

type order struct {
	Op  string
	Arg any
}

func probeStreams() []core.Stream {
	direct := multilang.Stream("direct", "op", "arg")
	direct.Direct = true
	return []core.Stream{
		multilang.Stream(core.DefaultStream, "op", "arg"), multilang.Stream("aside", "op", "arg"), multilang.Stream("unheard", "op", "arg"), direct,
	}
}

// typed formats a value so that no two different values look alike.
func typed(v any) string {
	switch v := v.(type) {
	case []any:
		var items []string
		for _, item := range v {
			items = append(items, typed(item))
		}
		return "[" + strings.Join(items, " ") + "]"
	case map[string]any:
		var items []string
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, fmt.Sprintf("%+q:%s", key, typed(v[key])))
		}
		return "{" + strings.Join(items, " ") + "}"
	case string:
		return fmt.Sprintf("%+q", v)
	case float64:
		return fmt.Sprintf("float(%v)", v)
	}
	return fmt.Sprint(v)
}

// orders is a bolt that adds each order, and the task that got it if there are several.
func (r *record) orders(verdict func(string) error) core.BoltSpec {
	return core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: core.Each(t, func(o order) error {
			line := o.Op + " " + typed(o.Arg)
			if _, tasks := t.Index(); tasks > 1 {
				line += fmt.Sprint(" at ", t.ID())
			}
			r.add(line)
			return verdict(line)
		})}, nil
	}}
}

func accept(string) error { return nil }

func awkwardValues() []any {
	var unicode []rune
	for r := rune(0); r <= 0x10ffff; r++ {
		if (r < 0xd800 || r > 0xdfff) && (r < 0x3000 || r%61 == 0 || r&0xffff >= 0xfffd) {
			unicode = append(unicode, r)
		}
	}
	return []any{
		nil, true, "", "\nend\n", string(unicode), 0, 1.0, math.Copysign(0, -1), 0.1, 1e300, 5e-324, 1<<53 + 1, math.MinInt64, uint64(math.MaxUint64),
		new(big.Int).Lsh(big.NewInt(-3), 200), []any{}, map[string]any{}, map[string]any{"键": []any{1, 1.0, "1", nil, map[string]any{"command": "sync"}}},
	}
}

// The tasks are: aside 1, direct 2 and 3, in 4, out 5, probe 6.
func conformingBolt(t *testing.T, probe multilang.Command, pystorm bool) {
	values := awkwardValues()
	if !pystorm { // whose simplejson refuses them
		values = append(values, math.NaN(), math.Inf(1), math.Inf(-1))
	}
	input := []order{{"context", nil}, {"tasks", 3}, {"noise", nil}}
	want := []string{`context ["probe" 6 "\u00e9" "in" "default" 4]`, "tasks [[1] [] [3] [1]]", "noise <nil>", "raise <nil>"}
	for _, v := range values {
		input, want = append(input, order{"echo", v}), append(want, "echo "+typed(v))
	}
	// The join fails once, and only anchors on both inputs bring both back.
	joins := []order{{"keep", 0}, {"keep", 0}}
	want = append(want, "joined [0 0]", "joined [0 0]")

	var out, aside, direct record
	topology := core.NewTopology("test").Set("answer", "é").Set(core.TickInterval, 0.02)
	topology.Spout("in", inTurn(input, []order{{"raise", nil}}, joins))
	topology.Bolt("probe", multilang.Bolt(probe, probeStreams()...)).From("in", core.Shuffle())
	topology.Bolt("out", out.orders(failOnce("joined"))).From("probe", core.Shuffle())
	topology.Bolt("aside", aside.orders(accept)).FromStream("probe", "aside", core.Shuffle())
	topology.Bolt("direct", direct.orders(accept)).FromStream("probe", "direct", core.Direct()).Parallelism(2)
	r := finish(t, topology)

	same(t, sorted(out.all()), sorted(want)...)
	same(t, aside.all(), "aside 1", "aside 4")
	same(t, direct.all(), "direct 3 at 3")
	for _, parts := range [][]string{{"stray text"}, {"WARN", "logged text"}, {"name=figure value=7"}, {"the child failed it", "raised on purpose"}} {
		r.log.await(t, 1, parts...)
	}
	if pystorm {
		r.log.await(t, 1, "lost a child", "exit status 1")
	} else {
		r.lost(t, 0)
	}
}

// inTurn is a spout that emits each group of orders once the one before is processed.
func inTurn(groups ...[]order) core.SpoutSpec {
	return core.SpoutSpec{Streams: []core.Stream{core.StreamOf[order](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, pending := core.Output[order](t, core.DefaultStream), 0
		return core.Spout{Ack: func(uint64) { pending-- }, Next: func() error {
			switch {
			case pending > 0:
				return core.ErrIdle
			case len(groups) == 0:
				return io.EOF
			}
			for _, o := range groups[0] {
				out.EmitID(o, 1)
			}
			pending, groups = len(groups[0]), groups[1:]
			return nil
		}}, nil
	}}
}

// The spout emits one tuple for each id in its configuration, and each fails once.
func conformingSpout(t *testing.T, probe multilang.Command) {
	ids := []any{1, "1", 1.0, new(big.Int).Lsh(big.NewInt(1), 70), []any{"é", 2}, map[string]any{"offset": 1<<53 + 1}}
	var out, events record
	topology := core.NewTopology("test").Set("ids", ids)
	topology.Spout("probe", multilang.Spout(probe, probeStreams()...))
	topology.Bolt("events", events.orders(accept)).FromStream("probe", "aside", core.Shuffle())
	topology.Bolt("out", out.orders(func(line string) error { return failOnce("first")(line) })).From("probe", core.Shuffle())
	r := start(t, topology)
	events.await(t, len(ids), "ack")
	r.Drain()
	must(t, r.Wait())

	var tuples, acks []string
	for _, id := range ids {
		tuples, acks = append(tuples, "first "+typed(id), "again "+typed(id)), append(acks, "ack "+typed(id))
	}
	same(t, sorted(out.all()), sorted(tuples)...)
	same(t, sorted(events.all("ack")), sorted(acks)...)
	same(t, events.all("tasks"), slices.Repeat([]string{"tasks [2]"}, len(ids))...)
	all := events.all()
	same(t, []string{all[0], all[len(all)-1]}, "activate <nil>", "deactivate <nil>")
	r.lost(t, 0)
}
