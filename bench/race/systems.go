//go:build linux

package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// starters bring up a one-machine cluster and submit a job, as each system's own
// scripts would. The heap sizes are those scripts' defaults.
var starters = map[string]func(c *cluster, job, input, tasks string){
	gust: startGust, jar: startJar, storm: startStorm, flink: startFlink,
}

const nimbusPort, drpcPort = 6627, 3772

func binary(name string) string { return filepath.Join(os.Getenv(binariesVariable), name) }

// startGustDaemons starts each daemon with the given command. It does not use "gust dev", whose single process
// would save memory.
func startGustDaemons(c *cluster, job string, command ...string) {
	daemon := func(name string) {
		c.daemon(name, with(command, name, "--data-dir", c.path(name), "-c", "drpc.servers=127.0.0.1")...)
	}
	daemon("nimbus")
	c.awaitPort(nimbusPort)
	daemon("supervisor")
	if isFunction(job) {
		daemon("drpc")
	}
}

func startGust(c *cluster, job, input, tasks string) {
	startGustDaemons(c, job, binary("gust"))
	args := []string{binary("jobs"), "submit"}
	for _, setting := range c.settings {
		args = append(args, "-c", setting)
	}
	c.submit(append(args, job, input, tasks)...)
}

// startJar gives Gust the jar and the storm.yaml that Storm gets, and only the client's libraries.
func startJar(c *cluster, job, input, tasks string) {
	c.note(os.Mkdir(c.path("storm"), 0o700))
	c.note(os.Symlink(filepath.Join(testenv.Tools(), "storm", "libs"), c.path("storm/lib")))
	writeStormSettings(c)
	// The settings go into a jar, because "gust jar" puts no folder on the class path.
	c.note(zipFolder(c.path("conf.jar"), c.path("conf")))
	command := []string{"env", "STORM_HOME=" + c.path("storm"), binary("gust")}
	startGustDaemons(c, job, command...)
	c.submit(with(command, "jar", "--jars", "conf.jar", filepath.Join(jars("storm"), "jobs.jar"), "race.Jobs", job, input, tasks)...)
}

func zipFolder(file, dir string) error {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	if err := errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()); err != nil {
		return err
	}
	return os.WriteFile(file, packed.Bytes(), 0o600)
}

// writeStormSettings writes the file that race.Jobs reads from its class path.
func writeStormSettings(c *cluster) {
	c.write("conf/storm.yaml", asYAML(parse(with([]string{"storm.local.hostname=127.0.0.1", "drpc.servers=[127.0.0.1]"}, c.settings...)))...)
}

func startStorm(c *cluster, job, input, tasks string) {
	lib := jars("storm")
	c.note(os.Symlink(lib, c.path("lib")))
	c.note(os.Symlink(lib, c.path("lib-worker")))
	writeStormSettings(c)
	c.write("log4j2/worker.xml", `<Configuration><Appenders><File name="log" fileName="`+c.path("worker.log")+`"/></Appenders>`,
		`<Loggers><Root level="warn"><AppenderRef ref="log"/></Root></Loggers></Configuration>`)
	java := func(heap string, args ...string) []string {
		return append([]string{"java", "-Xmx" + heap, "-Dstorm.home=" + c.dir, "-Dstorm.log.dir=" + c.path("logs"), "-cp", "conf:lib/*"}, args...)
	}
	c.daemon("zookeeper", "java", "-Xmx1000m", "-Dzookeeper.admin.enableServer=false", "-cp", "/usr/share/java/zookeeper.jar",
		"org.apache.zookeeper.server.ZooKeeperServerMain", "2181", "zookeeper", "2000")
	c.awaitPort(2181)
	c.daemon("nimbus", java("1024m", "org.apache.storm.daemon.nimbus.Nimbus")...)
	c.daemon("supervisor", java("256m", "org.apache.storm.daemon.supervisor.Supervisor")...)
	if isFunction(job) {
		c.daemon("drpc", java("768m", "race.DrpcDaemon")...)
	}
	c.awaitPort(nimbusPort)
	c.submit(java("256m", "-Dstorm.jar=lib/jobs.jar", "race.Jobs", job, input, tasks)...)
}

// Flink's own script derives these parts from its default of 1,728 MB for a TaskManager.
var flinkMemory = []string{
	"taskmanager.memory.framework.heap.size=128m", "taskmanager.memory.task.heap.size=384m", "taskmanager.memory.managed.size=512m",
	"taskmanager.memory.framework.off-heap.size=128m", "taskmanager.memory.task.off-heap.size=0b",
	"taskmanager.memory.network.min=128m", "taskmanager.memory.network.max=128m", "taskmanager.memory.jvm-metaspace.size=256m",
	"taskmanager.memory.jvm-overhead.min=192m", "taskmanager.memory.jvm-overhead.max=192m",
}

// startFlink takes the setting "jvm" as the TaskManager's options.
func startFlink(c *cluster, job, input, tasks string) {
	settings := parse(slices.Concat(flinkMemory, []string{
		"jobmanager.rpc.address=127.0.0.1", "taskmanager.host=127.0.0.1", "taskmanager.cpu.cores=2", "taskmanager.numberOfTaskSlots=" + tasks,
		"execution.checkpointing.dir=file://" + c.path("checkpoints"),
	}, c.settings))
	options := strings.Fields(settings["jvm"])
	delete(settings, "jvm")
	c.write("config.yaml", asYAML(settings)...)
	java := []string{"java", "-Djava.io.tmpdir=" + c.dir, "--add-opens=java.base/java.util=ALL-UNNAMED", "-cp", jars("flink") + "/*"}
	c.daemon("jobmanager", with(java, "-Xmx1g", "-Xms1g", "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint", "--configDir", c.dir)...)
	c.replace = func() {
		c.daemon("taskmanager", slices.Concat(java, []string{"-Xmx512m", "-Xms512m"}, options,
			[]string{"org.apache.flink.runtime.taskexecutor.TaskManagerRunner", "--configDir", c.dir})...)
	}
	c.replace()
	c.submit(with(java, "race.Jobs", c.dir, job, input, tasks)...) // The submitter retries until the JobManager is up.
}

func isFunction(job string) bool { return job == "echo" || job == "reach" }

func jars(peer string) string { return filepath.Join(testenv.Tools(), "race", peer, "lib") }

func parse(settings []string) map[string]string {
	values := map[string]string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		values[key] = value
	}
	return values
}

func asYAML(values map[string]string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, key+": "+values[key])
	}
	return lines
}
