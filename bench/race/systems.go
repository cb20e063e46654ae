//go:build linux

package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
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
	for _, setting := range with(c.workerSetting(), c.settings...) {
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
	local := []string{"storm.local.hostname=127.0.0.1", "drpc.servers=[127.0.0.1]"}
	c.write("conf/storm.yaml", asYAML(parse(slices.Concat(local, c.workerSetting(), c.settings)))...)
}

// workerSetting gives Gust and Storm the entry's number of workers.
func (e entry) workerSetting() []string {
	return []string{fmt.Sprint("topology.workers=", max(e.workers, 1))}
}

func startStorm(c *cluster, job, input, tasks string) {
	lib := jars("storm")
	c.note(os.Symlink(lib, c.path("lib")))
	c.note(os.Symlink(lib, c.path("lib-worker")))
	writeStormSettings(c)
	c.write("log4j2/worker.xml", `<Configuration><Appenders><File name="log" fileName="`+c.path("worker.log")+`"/></Appenders>`,
		`<Loggers><Root level="warn"><AppenderRef ref="log"/></Root></Loggers></Configuration>`)
	// Storm's script takes a daemon's options from these settings. The one for ZooKeeper is the race's own.
	options := parse(with([]string{
		"zookeeper.childopts=-Xmx1000m", "nimbus.childopts=-Xmx1024m", "supervisor.childopts=-Xmx256m", "drpc.childopts=-Xmx768m",
	}, c.settings...))
	java := func(name string, args ...string) []string {
		return slices.Concat([]string{"java"}, strings.Fields(options[name+".childopts"]), args)
	}
	home := []string{"-Dstorm.home=" + c.dir, "-Dstorm.log.dir=" + c.path("logs"), "-cp", "conf:lib/*"}
	daemon := func(name, class string) { c.daemon(name, java(name, with(home, class)...)...) }
	c.daemon("zookeeper", java("zookeeper", "-Dzookeeper.admin.enableServer=false", "-cp", "/usr/share/java/zookeeper.jar",
		"org.apache.zookeeper.server.ZooKeeperServerMain", "2181", "zookeeper", "2000")...)
	c.awaitPort(2181)
	daemon("nimbus", "org.apache.storm.daemon.nimbus.Nimbus")
	daemon("supervisor", "org.apache.storm.daemon.supervisor.Supervisor")
	if isFunction(job) {
		daemon("drpc", "race.DrpcDaemon")
	}
	c.awaitPort(nimbusPort)
	c.submit(java("client", with(home, "-Dstorm.jar=lib/jobs.jar", "race.Jobs", job, input, tasks)...)...)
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
