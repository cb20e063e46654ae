package wire

import (
	"cmp"
	"net"
	"strconv"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

const stormVersion = protocol.StormVersion

// ClusterSummary returns the cluster of the Nimbus at a host and port.
func ClusterSummary(c protocol.Cluster) *storm.ClusterSummary {
	summary := new(storm.ClusterSummary)
	for i, addr := range c.Nimbuses {
		host, port, _ := net.SplitHostPort(addr)
		number, _ := strconv.ParseUint(port, 10, 16)
		nimbus := &storm.NimbusSummary{Host: host, Port: int32(number), IsLeader: i == 0, Version: stormVersion}
		summary.Nimbuses = append(summary.Nimbuses, nimbus)
		if nimbus.IsLeader {
			nimbus.UptimeSecs = int32(c.UptimeSecs)
		}
	}
	for _, s := range c.Supervisors {
		summary.Supervisors = append(summary.Supervisors, &storm.SupervisorSummary{
			Host: s.Host, UptimeSecs: int32(s.UptimeSecs), NumWorkers: int32(s.Slots), NumUsedWorkers: int32(s.Used),
			SupervisorID: s.ID, Version: new(stormVersion),
		})
	}
	for _, t := range c.Topologies {
		summary.Topologies = append(summary.Topologies, TopologySummary(t))
	}
	return summary
}

// TopologySummary returns s in Storm's form, where each task is an executor.
func TopologySummary(s protocol.Summary) *storm.TopologySummary {
	return &storm.TopologySummary{
		ID: s.ID, Name: s.Name, NumTasks: int32(s.Tasks), NumExecutors: int32(s.Tasks), NumWorkers: int32(s.Workers),
		UptimeSecs: int32(s.UptimeSecs), Status: string(s.Status), StormVersion: new(stormVersion),
		SchedStatus: new(cmp.Or(s.Failure, s.Scheduling)), Owner: new(""),
	}
}

// TopologyInfo returns a description in Storm's form. Counts are by task, from task 1.
func TopologyInfo(d protocol.Description, t spec.Topology, counts []protocol.TaskCounts, options *storm.GetInfoOptions) *storm.TopologyInfo {
	info := &storm.TopologyInfo{
		ID: d.ID, Name: d.Name, UptimeSecs: int32(d.UptimeSecs), Status: string(d.Status), StormVersion: new(stormVersion),
		SchedStatus: new(cmp.Or(d.Failure, d.Scheduling)), Errors: errorInfos(d, options),
	}
	workers := make([]*protocol.WorkerInfo, len(counts))
	for i := range d.Workers {
		for _, task := range d.Workers[i].Tasks {
			workers[task-1] = &d.Workers[i]
		}
	}
	for _, c := range d.Components {
		component := t.Component(c.ID)
		for task := c.FirstTask; task < c.FirstTask+c.Parallelism && workers[task-1] != nil; task++ {
			w := workers[task-1]
			info.Executors = append(info.Executors, &storm.ExecutorSummary{
				ExecutorInfo: &storm.ExecutorInfo{TaskStart: int32(task), TaskEnd: int32(task)}, ComponentID: c.ID,
				Host: w.Host, Port: int32(w.Port), UptimeSecs: int32(w.UptimeSecs), Stats: executorStats(component, counts[task-1]),
			})
		}
	}
	return info
}

func errorInfos(d protocol.Description, options *storm.GetInfoOptions) map[string][]*storm.ErrorInfo {
	infos, choice := map[string][]*storm.ErrorInfo{}, cmp.Or(options, new(storm.GetInfoOptions)).GetNumErrChoice()
	for _, c := range d.Components {
		infos[c.ID] = nil
	}
	for _, e := range d.Errors {
		id := cmp.Or(e.Component, "__system")
		if choice == storm.NumErrorsChoice_ALL || choice == storm.NumErrorsChoice_ONE && len(infos[id]) == 0 {
			infos[id] = append(infos[id], &storm.ErrorInfo{Error: e.Text, ErrorTimeSecs: int32(e.Time.Unix()), Host: &e.Host, Port: new(int32(e.Port))})
		}
	}
	return infos
}

// executorStats puts a task's totals under its first stream and its first input,
// since tasks do not count by stream.
func executorStats(c *spec.Component, task protocol.TaskCounts) *storm.ExecutorStats {
	counts, millis, stream := task.Counts, task.Latency.Seconds()*1000, core.DefaultStream
	if len(c.Streams) > 0 {
		stream = c.Streams[0].Name
	}
	stats := &storm.ExecutorStats{
		Emitted: allTime(stream, counts.Emitted), Transferred: allTime(stream, counts.Emitted),
		Specific: new(storm.ExecutorSpecificStats), Rate: 1,
	}
	if c.Spout {
		stats.Specific.Spout = &storm.SpoutStats{
			Acked: allTime(stream, counts.Acked), Failed: allTime(stream, counts.Failed), CompleteMsAvg: allTime(stream, millis),
		}
		return stats
	}
	input := &storm.GlobalStreamId{ComponentId: c.Inputs[0].Source, StreamId: c.Inputs[0].Stream}
	stats.Specific.Bolt = &storm.BoltStats{
		Executed: allTime(input, counts.Executed), Failed: allTime(input, counts.Failed),
		Acked: allTime(input, max(0, counts.Executed-counts.Failed)), ExecuteMsAvg: allTime(input, millis), ProcessMsAvg: allTime(input, millis),
	}
	return stats
}

func allTime[K comparable, V any](key K, value V) map[string]map[K]V {
	return map[string]map[K]V{":all-time": {key: value}}
}
