//go:build heavy

package stormsuite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/promtest"
	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/internal/testing/zktest"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

const host = "127.0.0.1"

type settings = map[string]any

// A system is a running cluster, of Storm or of Gust. The test reaches both through Storm's Thrift API.
type system struct {
	nimbusPort, drpcPort int
	// atOnce is how many topologies run together.
	atOnce int
	jar    string
	// settings returns what a topology is given on this system alone.
	settings func(r *run) settings
	// submit runs a main class with the system's own command. Each of jars goes beside the suite's jar.
	submit func(r *run, jars []string, args ...string) error
	// workers returns the ids of a topology's worker processes.
	workers func(r *run) []int
	// metrics returns the latest values of the suite's metrics, each after its name in lower case.
	metrics func(r *run) []string
}

func connect(t *testing.T, port int) *thrift.Client {
	client := thrift.NewClient(net.JoinHostPort(host, strconv.Itoa(port)), security.Policy{})
	t.Cleanup(client.Close)
	return client
}

func startZooKeeper(t *testing.T) (port int) {
	server, err := zktest.Start(host)
	must(t, err)
	t.Cleanup(server.Close)
	port, err = strconv.Atoi(strings.TrimPrefix(server.Addr, host+":"))
	must(t, err)
	return port
}

var gustMetric = regexp.MustCompile(`(?m)^gust_user_storm_(suite[a-z]+)\S* (\S+)$`)

func startGust(t *testing.T) *system {
	home := t.TempDir()
	must(t, os.Symlink(tools("storm/libs"), filepath.Join(home, "lib")))
	t.Setenv("STORM_HOME", home)
	zooKeeper := startZooKeeper(t)
	c := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 1, 2*len(topologies), "worker.childopts: -Xmx256m "+strings.Join(cheap, " "))
	c.Daemon("ui", "ui")
	return &system{
		nimbusPort: c.NimbusPort, drpcPort: c.DRPCPort, atOnce: 3,
		settings: func(*run) settings {
			return settings{"transactional.zookeeper.servers": []string{host}, "transactional.zookeeper.port": zooKeeper}
		},
		submit: func(r *run, jars []string, args ...string) error {
			command := []string{"jar"}
			if jars != nil {
				command = append(command, "--jars", strings.Join(jars, ","))
			}
			_, err := c.Try(slices.Concat(command, []string{r.system.jar}, args)...)
			return err
		},
		workers: func(r *run) (pids []int) {
			description, err := c.Client.Describe(r.t.Context(), r.name)
			must(r.t, err)
			for _, worker := range description.Workers {
				pids = append(pids, worker.PID)
			}
			return pids
		},
		metrics: func(*run) (lines []string) {
			page, _ := promtest.Get(http.DefaultClient, fmt.Sprintf("http://%s:%d/metrics", host, c.UIPort))
			for _, match := range gustMetric.FindAllStringSubmatch(page, -1) {
				lines = append(lines, match[1]+" "+match[2])
			}
			return lines
		},
	}
}

func startStorm(t *testing.T) *system {
	const atOnce = 2
	home := folder(t, "home")
	s := &system{nimbusPort: testenv.FreePort(t), drpcPort: testenv.FreePort(t), atOnce: atOnce, settings: stormSettings, metrics: stormMetrics}
	s.submit = func(r *run, jars []string, args ...string) error { return r.submitStock(jars, args...) }
	s.workers = func(r *run) (pids []int) {
		for _, path := range files(r.t, filepath.Join(home, "logs/workers-artifacts", r.name+"-*/*/worker.pid")) {
			pid, err := strconv.Atoi(strings.Join(linesOf(path), ""))
			must(r.t, err)
			pids = append(pids, pid)
		}
		return pids
	}
	// There are spare slots, since those of an ended topology take a while to be free.
	var slots []int
	for range 2 * len(topologies) {
		slots = append(slots, testenv.FreePort(t))
	}
	options := strings.Join(cheap, " ")
	writeSettings(t, filepath.Join(home, "conf/storm.yaml"), settings{
		"storm.local.hostname": host, "storm.zookeeper.servers": []string{host}, "storm.zookeeper.port": startZooKeeper(t),
		"nimbus.seeds": []string{host}, "nimbus.thrift.port": s.nimbusPort, "supervisor.thrift.port": testenv.FreePort(t),
		"drpc.servers": []string{host}, "drpc.port": s.drpcPort, "drpc.invocations.port": testenv.FreePort(t), "drpc.request.timeout.secs": 10,
		"supervisor.slots.ports": slots, "worker.childopts": "-Xmx256m " + options, "topology.worker.logwriter.childopts": "-Xmx32m " + options,
		"nimbus.monitor.freq.secs": 1, "supervisor.monitor.frequency.secs": 1, "supervisor.heartbeat.frequency.secs": 1,
		// A worker that polls may learn of its topology's end by itself, and then it skips its hooks.
		"task.refresh.poll.secs": 600,
		// A slow machine must not make Storm move or restart a worker, or cut its shutdown short.
		"nimbus.task.timeout.secs": 120, "supervisor.worker.timeout.secs": 120, "supervisor.worker.shutdown.sleep.secs": 10,
		// Idle executors poll, and a hundred of them would fill a small machine.
		"topology.bolt.wait.progressive.level2.count": 0, "topology.bolt.wait.progressive.level3.sleep.millis": 20,
		"topology.spout.wait.progressive.level3.sleep.millis": 10, "topology.batch.flush.interval.millis": 0,
	})
	must(t, os.Symlink(tools("stormsuite/server"), filepath.Join(home, "lib")))
	must(t, os.Symlink(tools("storm/libs"), filepath.Join(home, "lib-worker")))
	write(t, filepath.Join(home, "log4j2/worker.xml"), `<Configuration><Appenders><File name="log"
fileName="${sys:workers.artifacts}/${sys:storm.id}/${sys:worker.port}/worker.log"><PatternLayout pattern="%d %p %c{1} %m%n"/></File></Appenders>
<Loggers><Root level="warn"><AppenderRef ref="log"/></Root></Loggers></Configuration>`)
	compile(t, filepath.Join(home, "conf"), "../../../bench/race/peers/storm/DrpcDaemon.java", files(t, tools("stormsuite/server/*.jar"))...)
	for _, class := range []string{"org.apache.storm.daemon.nimbus.Nimbus", "org.apache.storm.daemon.supervisor.Supervisor", "race.DrpcDaemon"} {
		daemon(t, home, class+".log", "java", append(slices.Clone(cheap), "-Xmx512m", "-Dstorm.home="+home, "-Dstorm.log.dir="+home+"/logs", "-cp", "conf:lib/*", class)...)
	}
	nimbus := storm.NewNimbusClient(connect(t, s.nimbusPort))
	must(t, await(func() error {
		cluster, err := nimbus.GetClusterInfo(t.Context())
		if err == nil && len(cluster.Supervisors) == 0 {
			return errors.New("no Supervisor has joined Storm: see the logs with -keep")
		}
		return err
	}))
	return s
}

// stormSettings give Storm what Gust has built in: a home for state, and a way out for metrics.
func stormSettings(r *run) settings {
	switch r.name {
	case "state":
		r.startRedis()
		return settings{
			"topology.state.provider":        "org.apache.storm.redis.state.RedisKeyValueStateProvider",
			"topology.state.provider.config": fmt.Sprintf(`{"jedisPoolConfig": {"host": %q, "port": %d, "timeout": 30000}}`, host, r.redis.Port),
		}
	case "core":
		return settings{
			"topology.metrics.consumer.register": []settings{{"class": "suite.Lifecycle$Consumer", "argument": r.dir, "parallelism.hint": 1}},
			"topology.enable.v2.metrics.tick":    true, "topology.v2.metrics.tick.interval.seconds": 2,
			// Without this, a data point that leaves its worker ends that worker.
			"topology.kryo.register": []string{"java.util.Collections$EmptyMap"},
		}
	}
	return nil
}

func stormMetrics(r *run) []string {
	latest := map[string]string{}
	for _, line := range linesOf(filepath.Join(r.dir, "metrics")) {
		name, _, _ := strings.Cut(line, " ")
		latest[name] = strings.ToLower(line)
	}
	return slices.Collect(maps.Values(latest))
}

// submitStock runs a main class on Storm's client alone, as the script "storm jar" does.
func (r *run) submitStock(jars []string, args ...string) error {
	conf := filepath.Join(r.dir, "conf")
	writeSettings(r.t, filepath.Join(conf, "storm.yaml"), settings{"nimbus.seeds": []string{host}, "nimbus.thrift.port": r.system.nimbusPort})
	classPath := append([]string{conf, tools("storm/libs/*"), r.system.jar}, jars...)
	ctx, cancel := context.WithTimeout(r.t.Context(), *patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, "java", slices.Concat(cheap, []string{"-Dstorm.jar=" + r.system.jar,
		"-Dstorm.dependency.jars=" + strings.Join(jars, ","), "-cp", strings.Join(classPath, ":")}, args)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, output)
	}
	return nil
}

// daemon runs a server until the test ends, and then kills it with the processes that it started.
func daemon(t *testing.T, dir, logName, program string, args ...string) {
	log, err := os.Create(filepath.Join(dir, logName))
	must(t, err)
	defer func() { _ = log.Close() }()
	// The shell kills its group when its input closes, which happens even if the test's process is killed.
	cmd := exec.Command("sh", append([]string{"-c", `"$@" & read _; kill -9 0`, "sh", program}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, log, log, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
}

// await calls check until it returns nil, and returns its last error if that takes too long.
func await(check func() error) error {
	deadline := time.Now().Add(*patience)
	for pause := 5 * time.Millisecond; ; pause = min(pause+5*time.Millisecond, 250*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func write(t *testing.T, path, text string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(t, os.WriteFile(path+".new", []byte(text), 0o600))
	must(t, os.Rename(path+".new", path)) // so no reader sees half of it
}

// writeSettings writes JSON, which is also YAML.
func writeSettings(t *testing.T, path string, values settings) {
	text, err := json.MarshalIndent(values, "", " ")
	must(t, err)
	write(t, path, string(text))
}

// linesOf returns none for a file that is not there yet.
func linesOf(path string) []string {
	text, _ := os.ReadFile(path)
	return split(string(text))
}

func split(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
}
