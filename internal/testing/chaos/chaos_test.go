//go:build heavy && linux

package chaos

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/s3test"
	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/internal/testing/zktest"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "of the schedule; 0 picks one")
	faultsFlag = flag.Int("faults", 8, "how many to bring")

	everySymptomFlag = flag.Bool("every-symptom", false, "check the diagnosis of every fault, and not only of the quick ones")
)

const (
	partitions = 3
	// binariesVariable is set inside the namespaces, where nothing can be downloaded to build them.
	binariesVariable = "GUST_CHAOS_BINARIES"
)

var topologies = []string{"trending", "relay", "ledger", "tail"}

func TestHeavyChaos(t *testing.T) {
	if w := enter(t); w != nil {
		seed := *seedFlag
		if seed == 0 {
			seed = uint64(time.Now().Unix())
		}
		t.Log("the seed is", seed)
		if err := w.showBothRecoveries(); err != nil {
			t.Error(err)
		}
		if err := w.runSchedule(seed, *faultsFlag); err != nil {
			t.Fatalf("%v\nTo bring the same faults again: make chaos SEED=%d FAULTS=%d", err, seed, *faultsFlag)
		}
	}
}

// A change replaces some text of a source file, for one build.
type change struct{ file, from, to string }

func build(t *testing.T, changes []change) (dir string) {
	dir, replaced := t.TempDir(), map[string]string{}
	for i, c := range changes {
		path, _ := filepath.Abs(filepath.Join("../../..", c.file))
		text, err := os.ReadFile(cmp.Or(replaced[path], path))
		if !bytes.Contains(text, []byte(c.from)) {
			t.Fatalf("%s lacks %q (%v)", c.file, c.from, err)
		}
		replaced[path] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		_ = os.WriteFile(replaced[path], bytes.Replace(text, []byte(c.from), []byte(c.to), 1), 0o600) // or the build fails
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replaced})
	_ = os.WriteFile(filepath.Join(dir, "overlay"), overlay, 0o600)
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-overlay", filepath.Join(dir, "overlay"), "-o", dir, "../../../cmd/gust", "./subject").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

// enter returns a running world if the test is in its namespaces. If not, it builds
// the programs, runs the test again in there, and returns nil.
func enter(t *testing.T, changes ...change) *world {
	if binaries := os.Getenv(binariesVariable); binaries != "" {
		return newWorld(t, binaries)
	}
	args := []string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	// The shell stays, as the first process, to reap orphans.
	cmd := exec.Command("unshare", append(args, "sh", "-c", `"$@"; exit $?`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$",
		fmt.Sprint("-seed=", *seedFlag), fmt.Sprint("-faults=", *faultsFlag), fmt.Sprint("-every-symptom=", *everySymptomFlag))...)
	cmd.Stdout, cmd.Stderr, cmd.Env = t.Output(), t.Output(), append(os.Environ(), binariesVariable+"="+build(t, changes), "TMPDIR="+t.TempDir())
	testenv.DieWithTest(cmd)
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	return nil
}

// A world is the hosts, the services and the load.
type world struct {
	t                        *testing.T
	dir, gust, config, store string
	patience                 time.Duration

	hosts     []*host
	zooKeeper *zktest.Server
	kafka     *kafkatest.Broker
	s3        *s3test.Server
	s3Proxy   *s3test.Proxy
	nimbus    *client.Client
	calls     *drpc.Client

	logs      *logs
	load      *load
	producing sync.Mutex           // held to pause the feed
	posts     [partitions][]string // as read from the topic
}

func newWorld(t *testing.T, binaries string) *world {
	w := &world{t: t, dir: t.TempDir(), gust: filepath.Join(binaries, "gust"), patience: 2 * time.Minute}
	w.buildNetwork()
	w.startServices()
	w.sh("%s certs %s", w.gust, w.dir)
	w.config, w.store = filepath.Join(w.dir, "cluster.yaml"), "s3://gust/chaos"+w.s3Proxy.Query+"&timeout=10s"
	w.must(os.WriteFile(w.config, fmt.Appendf(nil, `
security.dir: %s/cluster
storm.zookeeper.servers: %s
blobstore.dir: %s
nimbus.seeds: &hosts [10.77.0.11, 10.77.0.12, 10.77.0.13]
drpc.servers: *hosts
`, w.dir, w.zooKeeper.Addr, w.store), 0o600))
	settings, err := config.Load(w.config, nil)
	w.must(err)
	w.nimbus, err = client.FromConfig(settings)
	w.must(err)
	w.calls, err = drpc.ReadClient(settings)
	w.must(err)
	t.Cleanup(w.showLogs)
	for _, h := range w.hosts {
		h.boot()
	}
	w.must(w.await("the Supervisors", func(ctx context.Context) error {
		if cluster, err := w.nimbus.List(ctx); len(cluster.Supervisors) < 3 {
			return fmt.Errorf("%+v: %w", cluster, err)
		}
		return nil
	}))
	source, subject := "kafka://"+w.kafka.Addr+"/posts", filepath.Join(binaries, "subject")
	w.must(w.kafka.Produce("posts", `{"time":1700000000,"author":"u0","text":"0 on #t0"}`))
	w.logs = w.newLogs()
	for _, args := range [][]string{
		{"trending", "-n", "2", "--", source},
		{subject, "-n", "2", "--", "relay", source, "relayed"},
		{subject, "--", "ledger"},
		append([]string{subject, "--", "tail"}, w.logs.sources()...),
	} {
		_, err := w.try(w.patience, append([]string{"submit"}, args...)...)
		w.must(err)
	}
	w.startLoad()
	return w
}

func (w *world) startServices() {
	var zooErr, kafkaErr error
	var starting sync.WaitGroup
	starting.Go(func() { w.zooKeeper, zooErr = zktest.Start(hub) })
	starting.Go(func() { w.kafka, kafkaErr = kafkatest.StartOn(hub) })
	w.s3 = s3test.Start(w.t, hub)
	w.s3Proxy = s3test.StartProxy(w.t, w.s3.URL)
	starting.Wait()
	w.must(zooErr)
	w.must(kafkaErr)
	w.must(w.kafka.CreateTopic("posts", partitions))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// try runs a command as the cluster's administrator.
func (w *world) try(limit time.Duration, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, w.gust, append([]string{"--config", w.config, "-c", "security.dir=" + w.dir + "/admin"}, args...)...)
	cmd.Dir = w.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("gust %q: %w\n%s", args, err, out)
	}
	return string(out), err
}

func (w *world) hostAt(addr string) *host {
	for _, h := range w.hosts {
		if strings.HasPrefix(addr, h.ip) {
			return h
		}
	}
	return nil
}

func (w *world) leaderOr(fallback *host) *host {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if cluster, err := w.nimbus.List(ctx); err == nil {
		return w.hostAt(cluster.Nimbuses[0])
	}
	return fallback
}

func (w *world) showLogs() {
	if !w.t.Failed() {
		return
	}
	for _, name := range topologies {
		w.t.Log(w.try(20*time.Second, "describe", name))
	}
	own, _ := filepath.Glob(filepath.Join(w.dir, "*.log"))
	workers, _ := filepath.Glob("/run/host?/supervisor/workers/*/*.log")
	for _, path := range append(own, workers...) {
		text, _ := os.ReadFile(path)
		w.t.Logf("%s:\n%s", path, text[max(0, len(text)-4000):])
	}
}
