//go:build integration && linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/promtest"
)

// A watcher looks at the sample program, on two workers, as other tools do.
type watcher struct {
	*operator
	topology       string // its path in Storm's API
	supervisorPort int
	logging        []*clustertest.Daemon // in JSON
}

// The sample is sent so many lines, and rejects so many more.
const goodLines, badLines = 5000, 3

func testMonitoring(t *testing.T, gust, sample string) {
	w := &watcher{operator: &operator{t: t, sample: sample, Cluster: clustertest.Start(t, gust, 1, 1)}}
	w.logging = []*clustertest.Daemon{
		w.Daemon("json", "supervisor", "--log-format", "json", "-c", "nimbs.seeds=misspelt"), w.Daemon("ui", "ui", "--log-format", "json"),
	}
	w.AwaitSupervisors(2)
	w.write("")
	w.Gust("submit", sample, "-n", "2", "--", "lines.txt")
	w.topology = "/topology/" + w.AwaitRunning("sample").ID
	for _, step := range []func(){w.countTuples, w.countCalls, w.readStormsKeys, w.readSupervisors, w.restartWorker, w.logJSON, w.changeAsStorm, w.loseNimbus} {
		step()
	}
}

func (w *watcher) awaitMetrics(port int, want map[string]float64) {
	w.t.Helper()
	w.Await("the metrics", func(context.Context) error {
		text, err := promtest.Get(http.DefaultClient, fmt.Sprint("http://127.0.0.1:", port, "/metrics"))
		return errors.Join(err, promtest.Check(text, want))
	})
}

func (w *watcher) countTuples() {
	var lines strings.Builder
	for i := range goodLines {
		fmt.Fprintln(&lines, "line", i%700)
	}
	w.write(lines.String() + strings.Repeat("reject me\n", badLines))
	const all = goodLines + badLines
	w.awaitMetrics(w.UIPort, map[string]float64{
		"gust_task_emitted_total topology=sample component=lines": all, "gust_spout_acked_total component=lines": all,
		"gust_bolt_executed_total component=count": all, "gust_bolt_execute_seconds_count component=count": all,
		"gust_task_rejected_total": badLines, "gust_task_failed_total": 0, "gust_spout_pending_tuples": 0, "gust_topology_running": 1,
	})
}

func (w *watcher) countCalls() {
	w.Call("sample-count", "once it is served")
	for range 7 {
		w.expect(w.Call("sample-count", "line 1"), "^8$")
	}
	_, _ = w.DRPC.Call(w.t.Context(), "sample-count", strings.Repeat("x", 1<<20+1))
	w.awaitMetrics(w.DRPCHTTPPort, map[string]float64{
		"gust_drpc_calls_total function=sample-count outcome=ok": 8, "gust_drpc_calls_total function=sample-count outcome=too-large": 1,
		"gust_drpc_calls_total function=sample-about": 0, "gust_drpc_running_calls": 0,
	})
}

// rest checks the answer to a request, given as "METHOD PATH BODY", at some of gjson's paths.
func (w *watcher) rest(request string, status int, want map[string]string) {
	w.t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	r, _ := http.NewRequest(parts[0], fmt.Sprint("http://127.0.0.1:", w.UIPort, "/api/v1", parts[1]), strings.NewReader(parts[2]))
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		w.t.Fatal(err)
	}
	body, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if response.StatusCode != status {
		w.t.Errorf("%s: %s: %s", request, response.Status, body)
	}
	for path, pattern := range want {
		w.expect(path+" is "+gjson.GetBytes(body, path).Raw, " is "+pattern+"$")
	}
}

func (w *watcher) readStormsKeys() {
	const decimal = `"\d+\.\d{3}"`
	all := fmt.Sprint(goodLines + badLines)
	w.rest("GET /cluster/summary", 200, map[string]string{"[supervisors,topologies,slotsTotal,slotsUsed,slotsFree]": `\[2,1,2,2,0\]`})
	w.rest("GET /cluster/configuration", 200, map[string]string{`nimbus\.thrift\.port`: fmt.Sprint(w.NimbusPort)})
	w.rest("GET /nimbus/summary", 200, map[string]string{"nimbuses.0.status": `"Leader"`, "nimbuses.0.port": fmt.Sprint(w.NimbusPort)})
	w.rest("GET /supervisor/summary", 200, map[string]string{"supervisors.#.slotsUsed": `\[1,1\]`, "supervisors.0.uptime": `"(\d+m )?\d+s"`})
	w.rest("GET /topology/summary", 200, map[string]string{"topologies.0.[name,status,workersTotal]": `\["sample","ACTIVE",2\]`})
	w.rest("GET /topology-workers"+strings.TrimPrefix(w.topology, "/topology"), 200, map[string]string{"hostPortList.#.port": `\[\d{5},\d{5}\]`})
	for _, rest := range []string{"", "/metrics?sys=1", "?window=600&sys=false"} {
		w.rest("GET "+w.topology+rest, 200, map[string]string{
			"msgTimeout": "30", "configuration.b": `"program"`, "workers.#": "2", "unseen": "",
			"topologyStats.#.window": `\["600","10800","86400",":all-time"\]`, "topologyStats.3.acked": all,
			`spouts.#(spoutId="lines").[emitted,transferred,acked,failed]`: `\[` + all + "," + all + "," + all + `,0\]`,
			`spouts.#(spoutId="lines").completeLatency`:                    decimal, `spouts.#(spoutId="lines").lastError`: `""`,
			`bolts.#(boltId="count").executed`: all, `bolts.#(boltId="count").capacity`: decimal,
		})
	}
	w.rest("GET "+w.topology+"/component/count", 200, map[string]string{
		"[id,name,componentType,tasks]": `\["count","sample","bolt",2\]`, "boltStats.3.executed": all,
		"inputStats.0.[component,stream,executed]": `\["lines","default",` + all + `\]`, "executorStats.#.id": `\["\[\d-\d\]","\[\d-\d\]"\]`,
	})
	w.rest("GET "+w.topology+"/component/lines", 200, map[string]string{
		"spoutSummary.3.completeLatency": `[\d.]+`, "outputStats.0.transferred": all, "executorStats.0.transferred": all, "componentErrors": `\[\]`,
	})
	w.rest("GET "+w.topology+"/visualization?sys=true", 200, map[string]string{
		`lines.[\:type,\:transferred]`: `\["spout",` + all + `\]`, `lines.\:stats.0.\:transferred.600.default`: all,
		`count.\:inputs.0.[\:component,\:stream,\:grouping]`: `\["lines","default","fields"\]`, `count.\:stats.#`: "2",
	})
	w.rest("GET "+w.topology+"/visualization-init", 200, map[string]string{`visualizationTable.0.\:row.#(\:stream="default").\:checked`: "true"})
	for request, status := range map[string]int{
		"GET /topology/sample": 500, "GET " + w.topology + "/component/absent": 500, "GET " + w.topology + "?window=60": 400,
		"GET /supervisor": 400, "GET /supervisor?id=absent": 500, "GET /supervisor?host=absent": 500, "GET /topology/sample/visualization": 500,
		"GET /cluster/summary?callback=f": 400, "GET " + w.topology + "/kill/0": 404, "POST " + w.topology + "/kill/-1": 400,
		"POST " + w.topology + `/rebalance/0 {"numWorkers": 1}`: 400, "POST " + w.topology + `/rebalance/0 {"rebalanceOptions": {"executors": {"absent": 1}}}`: 400,
	} {
		w.rest(request, status, map[string]string{"error": fmt.Sprintf(`"%d %s"`, status, http.StatusText(status)), "errorMessage": `".+"`})
	}
}

func (w *watcher) readSupervisors() {
	for _, worker := range w.Describe("sample").Workers {
		w.rest("GET /supervisor?sys=true&host=ignored&id="+worker.Supervisor, 200, map[string]string{
			"supervisors.#.[id,slotsUsed]":                                         fmt.Sprintf(`\[\[%q,1\]\]`, worker.Supervisor),
			"workers.#.[topologyName,port,executorsTotal,componentNumTasks.count]": fmt.Sprintf(`\[\["sample",%d,%d,1\]\]`, worker.Port, len(worker.Tasks)),
		})
		w.rest("GET /supervisor?host="+worker.Host, 200, map[string]string{"[supervisors.#,workers.#]": `\[2,2\]`})
	}
}

func (w *watcher) restartWorker() {
	victim := w.logging[0].Workers()[0]
	for _, worker := range w.Describe("sample").Workers {
		if worker.PID == victim {
			_, w.supervisorPort = reachable(worker.SupervisorAddr)
		}
	}
	w.awaitMetrics(w.supervisorPort, map[string]float64{"gust_supervisor_worker_restarts_total": 0})
	_ = syscall.Kill(victim, syscall.SIGKILL)
	w.AwaitRunning("sample", victim)
	w.awaitMetrics(w.supervisorPort, map[string]float64{"gust_supervisor_worker_restarts_total": 1, "gust_supervisor_workers": 1})
}

func (w *watcher) logJSON() {
	_, refusal := w.Try("describe", "absent", "--log-format", "json")
	_, said, _ := strings.Cut(fmt.Sprint(refusal), "\n")
	for _, file := range w.Files("supervisor/workers/sample/*.log") {
		if strings.HasPrefix(file, w.logging[0].Dir) {
			text, _ := os.ReadFile(file)
			w.expect(string(text), `(?s)"level":"INFO".*"level":"ERROR","msg":"from the Supervisor"`)
			said += string(text)
		}
	}
	for _, daemon := range w.logging {
		text, _ := os.ReadFile(daemon.Dir + "/daemon.log")
		said += string(text)
	}
	w.expect(said, `(?s)^[^\n]*"level":"ERROR".*absent.*from the Supervisor.*"level":"WARN","msg":"the setting nimbs.seeds`)
	for line := range strings.Lines(said) {
		var record struct{ Time, Level, Msg string }
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time == "" || record.Level == "" || record.Msg == "" {
			w.t.Errorf("not a record: %s", line)
		}
	}
	w.refuses("want text or json", "list", "--log-format", "xml")
}

func (w *watcher) changeAsStorm() {
	for _, step := range [][2]string{{"deactivate", "INACTIVE"}, {"activate", "ACTIVE"}} {
		w.rest("POST "+w.topology+"/"+step[0], 200, map[string]string{"[topologyOperation,status]": `\["` + step[0] + `","success"\]`})
		w.expect(string(w.Describe("sample").Status), "^"+step[1])
	}
	w.rest("POST "+w.topology+`/rebalance/5 {"rebalanceOptions": {"numWorkers": 1, "executors": {"count": 3}}, "callback": "foo"}`, 200, nil)
	w.awaitMetrics(w.UIPort, map[string]float64{"gust_topology_workers": 1, "gust_topology_running": 1})
	w.rest("GET "+w.topology+"/component/count", 200, map[string]string{"executorStats.#": "3"})
}

func (w *watcher) loseNimbus() {
	w.awaitMetrics(w.UIPort, map[string]float64{"gust_bolt_executed_total component=count": 0, "gust_topology_workers_unseen": 0})
	w.Nimbus.Kill()
	w.write("a\nb\n")
	w.awaitMetrics(w.UIPort, map[string]float64{"gust_ready": 0, "gust_bolt_executed_total component=count": 2})
	w.awaitMetrics(w.supervisorPort, map[string]float64{"gust_ready": 0})
	w.Nimbus.Start()
	w.awaitMetrics(w.supervisorPort, map[string]float64{"gust_ready": 1})
	w.rest("POST "+w.topology+"/kill/0", 200, map[string]string{"topologyOperation": `"kill"`})
	w.awaitMetrics(w.NimbusHTTPPort, map[string]float64{"gust_nimbus_topologies": 0, "gust_nimbus_slots_free": 2})
}
