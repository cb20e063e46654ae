//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// flinkMemory has the parts that Flink's own scripts derive from its defaults: 1,728 MB for a TaskManager, and
// 1,600 MB for the JobManager. An entry may replace any of them. Sizes are in "m".
var flinkMemory = []string{
	"taskmanager.memory.framework.heap.size=128m", "taskmanager.memory.task.heap.size=384m", "taskmanager.memory.managed.size=512m",
	"taskmanager.memory.framework.off-heap.size=128m", "taskmanager.memory.task.off-heap.size=0m",
	"taskmanager.memory.network.min=128m", "taskmanager.memory.network.max=128m", "taskmanager.memory.jvm-metaspace.size=256m",
	"taskmanager.memory.jvm-overhead.min=192m", "taskmanager.memory.jvm-overhead.max=192m",
	"jobmanager.memory.heap.size=1024m",
}

// These settings are the race's own, and do not reach Flink's file.
const (
	// jvmSetting has options for each TaskManager's JVM.
	jvmSetting = "jvm"
	// jobManagerSetting has options for the JobManager's JVM.
	jobManagerSetting = "jobmanager-jvm"
	// growSetting, if "true", leaves out the -Xms that Flink's scripts set, so that heaps start small.
	growSetting = "heaps-grow"
)

// startFlink starts a session cluster with c.workers TaskManagers. Together they have just enough slots for the job,
// so each runs a part of it.
func startFlink(c *cluster, job, input, tasks string) {
	workers := max(c.workers, 1)
	settings := parse(slices.Concat(flinkMemory, []string{
		"jobmanager.rpc.address=127.0.0.1", "taskmanager.host=127.0.0.1", "taskmanager.cpu.cores=2",
		fmt.Sprint("taskmanager.numberOfTaskSlots=", (c.tasks+workers-1)/workers),
		"execution.checkpointing.dir=file://" + c.path("checkpoints"),
	}, c.settings))
	jobManager, taskManager, err := flinkOptions(settings)
	c.note(err)
	for _, key := range []string{jvmSetting, jobManagerSetting, growSetting} {
		delete(settings, key)
	}
	c.write("config.yaml", asYAML(settings)...)

	java := []string{"java", "-Djava.io.tmpdir=" + c.dir, "-cp", jars("flink") + "/*"}
	for _, name := range []string{"lang", "net", "io", "nio", "time", "util", "util.concurrent", "util.concurrent.atomic"} {
		java = append(java, "--add-opens=java.base/java."+name+"=ALL-UNNAMED")
	}
	c.daemon("jobmanager", slices.Concat(java, jobManager,
		[]string{"org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint", "--configDir", c.dir})...)
	started := 0
	addTaskManager := func() {
		name := fmt.Sprint("taskmanager-", started)
		started++
		command := slices.Concat(java, taskManager, []string{"org.apache.flink.runtime.taskexecutor.TaskManagerRunner", "--configDir", c.dir})
		if settings["execution.state-recovery.from-local"] == "true" {
			// A new process finds its local state only if it has the old one's id, which also names its folder.
			command = append(command, "-D", "taskmanager.resource-id="+name)
		}
		var start func()
		start = func() { c.restarts[c.daemon(name, command...)] = start }
		start()
	}
	for range workers {
		addTaskManager()
	}
	c.addStandby = func() {
		addTaskManager()
		c.await(flinkHasFreeSlot)
	}
	c.submit(with(java, "race.Jobs", c.dir, job, input, tasks)...) // The submitter retries until the JobManager is up.
}

func flinkHasFreeSlot() error {
	response, err := http.Get("http://127.0.0.1:8081/overview")
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var overview struct {
		Free int `json:"slots-available"`
	}
	if err := json.NewDecoder(response.Body).Decode(&overview); err != nil {
		return err
	}
	if overview.Free == 0 {
		return errors.New("no TaskManager has a free slot")
	}
	return nil
}

// flinkOptions derives the JVMs' options from the memory settings, as Flink's scripts do.
func flinkOptions(settings map[string]string) (jobManager, taskManager []string, err error) {
	sum := func(keys ...string) string {
		total := 0
		for _, key := range keys {
			digits, found := strings.CutSuffix(settings[key], "m")
			size, notNumber := strconv.Atoi(digits)
			if !found || notNumber != nil {
				err = fmt.Errorf("%s is %q, and must be a size such as 512m", key, settings[key])
			}
			total += size
		}
		return fmt.Sprint(total, "m")
	}
	heap := func(size string) []string {
		if settings[growSetting] == "true" {
			return []string{"-Xmx" + size}
		}
		return []string{"-Xmx" + size, "-Xms" + size}
	}
	const part = "taskmanager.memory."
	jobManager = with(heap(sum("jobmanager.memory.heap.size")), strings.Fields(settings[jobManagerSetting])...)
	taskManager = slices.Concat(heap(sum(part+"framework.heap.size", part+"task.heap.size")), []string{
		"-XX:MaxDirectMemorySize=" + sum(part+"framework.off-heap.size", part+"task.off-heap.size", part+"network.max"),
		"-XX:MaxMetaspaceSize=" + sum(part+"jvm-metaspace.size"),
	}, strings.Fields(settings[jvmSetting]))
	return jobManager, taskManager, err
}
