package diagnosis_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/diagnosis"
)

// expect matches a result against a pattern. The result is one line with the state, and then its text or each finding.
func expect(t *testing.T, result diagnosis.Result, pattern string) {
	t.Helper()
	got := string(result.Verdict.State)
	for _, f := range result.Findings {
		got += fmt.Sprintf(" [%s] %s", strings.TrimSpace(string(f.Kind)+" "+f.Component), f.Text)
	}
	if result.Findings == nil {
		got += " " + result.Verdict.Text
	}
	// A pattern must name every finding, so its ".*" does not cross a bracket.
	if !regexp.MustCompile("^" + strings.NewReplacer("[", `\[`, "]", `\]`, ".*", `[^\[]*`).Replace(pattern+".*") + "$").MatchString(got) {
		t.Errorf("got:  %s\nwant: %s", got, pattern)
	}
}

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

// A scene is a healthy spout and bolt on one worker, for a case to change.
type scene struct {
	diagnosis.Evidence
	worker      *figures.Worker
	spout, bolt *figures.Task
}

func newScene() *scene {
	recent := figures.Totals{Over: 10 * time.Second, Emitted: 5, Executed: 5, Acked: 5}
	s := &scene{}
	s.Summary = protocol.Summary{Name: "t", Status: protocol.Active, Running: true, Tasks: 2}
	s.At, s.Workers = now, []protocol.WorkerInfo{{Host: "a", Port: 1, Phase: protocol.Running, Tasks: []int{1, 2}}}
	s.Metrics = []figures.Worker{{At: now, ReportsHealth: true, Timeout: 30 * time.Second, Checkpoint: figures.Checkpoint{Due: now}, Tasks: []figures.Task{
		{ID: 1, Component: "in", Head: "in", Spout: true, Total: recent, Recent: recent},
		{ID: 2, Component: "out", Head: "out", Total: recent, Recent: recent},
	}}}
	s.worker, s.spout, s.bolt = &s.Metrics[0], &s.Metrics[0].Tasks[0], &s.Metrics[0].Tasks[1]
	return s
}

// old makes the worker one of the last release. Its last checkpoint was so many seconds ago.
func (s *scene) old(checkpointAge int) {
	s.worker.ReportsHealth = false
	s.worker.Checkpoint = figures.Checkpoint{ID: 1, At: ago(checkpointAge)}
}

func (s *scene) quiet() *scene {
	s.spout.Recent = figures.Totals{Over: 10 * time.Second}
	s.bolt.Recent = s.spout.Recent
	return s
}

// exit adds the exits of one worker, each so many seconds ago.
func (s *scene) exit(port int, cause string, ages ...int) {
	for _, age := range ages {
		s.Restarts++
		s.Exits = append(s.Exits, protocol.TaskError{Time: ago(age), Host: "a", Port: port, Text: cause})
	}
}

func (s *scene) saturate(maxTasks int) {
	s.bolt.Recent.Busy, s.bolt.Fill = s.bolt.Recent.Over, 1
	s.Components = []protocol.ComponentInfo{{ID: "out", MaxParallelism: maxTasks}}
}

func TestOnlyEvidenceOfProgressIsHealthy(t *testing.T) {
	lag := []figures.Metric{{Name: figures.KafkaLag, Value: 7}}
	for want, change := range map[string]func(*scene){
		"healthy":                              func(*scene) {},
		"idle":                                 func(s *scene) { s.quiet() },
		"healthy It is making":                 func(s *scene) { s.old(1) },
		"unknown .*no checkpoint.*earlier rel": func(s *scene) { s.old(11) },
		"unknown The spout in .*earlier rel":   func(s *scene) { s.quiet().old(1) },
		"starting Task 1 is not running":       func(s *scene) { s.Metrics = nil },
		"starting Task 2 is not running":       func(s *scene) { s.worker.Tasks = s.worker.Tasks[:1] },
		"starting Task 1 is not running yet":   func(s *scene) { s.worker.Restarting = true },
		"starting Its tasks have only just":    func(s *scene) { s.bolt.Total.Over = time.Second },
		"starting The worker at a:1 has not":   func(s *scene) { s.Running, s.Workers[0].Phase = false, protocol.Starting },
		"inactive":                             func(s *scene) { s.quiet().Status = protocol.Inactive },
		"changing It is being killed":          func(s *scene) { s.Status = protocol.Killed },
		"changing It is being rebalanced":      func(s *scene) { s.Status = protocol.Rebalancing },
		"unknown No Nimbus answers":            func(s *scene) { s.NimbusDown = true },
		"unknown .*no metrics from a:2":        func(s *scene) { s.Unanswered = errors.New("a:2") },
		"unknown A checkpoint .*11s ago.*disk": func(s *scene) { s.worker.Checkpoint = figures.Checkpoint{Due: ago(11), WaitingFor: "the disk"} },
		"unknown .*3 of its tuples are pend":   func(s *scene) { s.spout.Pending, s.spout.Recent.Acked = 3, 0 },
		"unknown .*4 tuples wait for it":       func(s *scene) { s.quiet().bolt.Queued = 4 },
		"unknown .*it holds 2 tuples":          func(s *scene) { s.quiet().bolt.Held, s.bolt.HeldFor = 2, 15*time.Second },
		"unknown .*7 tuples wait in its":       func(s *scene) { s.quiet().spout.Metrics = lag },
		"unknown .*waits for room":             func(s *scene) { s.quiet().spout.Recent.Blocked = 9 * time.Second },
		"unknown .*in one call for 3s":         func(s *scene) { s.quiet().spout.InCall = 3 * time.Second },
	} {
		s := newScene()
		change(s)
		expect(t, diagnosis.Diagnose(s.Evidence), want)
	}
	expect(t, diagnosis.Diagnose(diagnosis.Evidence{}), "faulty [unassigned]")
}

func TestFindings(t *testing.T) {
	const killed, printed = "the worker ended with signal: killed", "the worker ended with exit status 3, after printing:\nstarted\nno licence"
	lost := figures.Failure{At: ago(5), Text: "a:2 is gone"}
	for _, c := range []struct {
		want   string
		change func(*scene)
	}{
		{"faulty [unassigned] .*no slot", func(s *scene) { s.Workers, s.Scheduling = nil, "no slot is free" }},
		{"faulty [cannot-run] .*its code is lost", func(s *scene) { s.Failure = "its code is lost" }},
		{"faulty [worker-lost] .*a:1 sends no heartbeat", func(s *scene) { s.Workers[0].Phase = protocol.Silent }},
		{"faulty [worker-lost] .*a:1 was lost 29s ago.*killed", func(s *scene) { s.exit(1, killed, 29) }},
		{"healthy", func(s *scene) { s.exit(1, killed, 31) }},
		{"faulty [crash-loop] .*3 restarts.*1s ago, at a:1.*killed", func(s *scene) { s.exit(1, killed, 1, 1, 1) }},
		{"faulty [crash-loop] .*status 3. Its last log line: no licence", func(s *scene) { s.exit(1, printed, 9, 5, 1) }},
		{"faulty [worker-lost] .*It printed: panic: no map$", func(s *scene) { s.exit(1, printed+"\npanic: no map\n\ngoroutine 7:\nmain.go:3", 1) }},
		{"faulty [outage in] in has been waiting for Kafka .*The same holds for out. The latest error: refused", func(s *scene) {
			s.saturate(0)
			s.spout.OutageOf, s.spout.Outage = "Kafka", figures.Failure{At: ago(3), Text: "refused"}
			s.bolt.OutageOf, s.bolt.Outage = s.spout.OutageOf, s.spout.Outage
		}},
		{"healthy", func(s *scene) { s.bolt.OutageOf, s.bolt.Outage = "Redis", figures.Failure{At: ago(1), Text: "refused"} }},
		{"healthy", func(s *scene) { s.exit(1, killed, 41, 36, 31) }},
		{"faulty [crash-loop]", func(s *scene) { s.exit(1, killed, 300, 200, 100) }}, // A slow loop does not look healthy between its exits.
		{"faulty [worker-lost]", func(s *scene) { s.exit(1, killed, 260, 130, 1) }},
		{"faulty [worker-lost]", func(s *scene) { s.exit(1, killed, 1); s.exit(2, killed, 1); s.exit(3, killed, 1) }},
		{"faulty [worker-lost]", func(s *scene) { s.exit(2, killed, 5); s.worker.Failure = lost }},
		{"unknown No Nimbus", func(s *scene) { s.exit(1, killed, 1); s.NimbusDown = true }},
		{"faulty [rolled-back] .*5s ago: a:2 is gone", func(s *scene) { s.worker.Failure = lost }},
		{"faulty [worker-lost] .*broke 5s ago.*a:2 is gone", func(s *scene) { s.worker.Disconnect = lost }},
		{"faulty [unreachable] .*a:2", func(s *scene) { s.worker.Disconnect, s.worker.Unreachable = lost, []string{"a:2"} }},
		{"faulty [disk-full] The worker at a:1 .*/data", func(s *scene) { s.worker.DiskFull = "/data needs 1 MiB" }},
		{"faulty [rejecting out] .*5 of 5", func(s *scene) { s.bolt.Recent.Rejected, s.bolt.Total = 5, figures.Totals{Executed: 10, Rejected: 10} }},
		{"healthy", func(s *scene) { s.bolt.Recent.Rejected, s.bolt.Total.Executed, s.bolt.Total.Rejected = 5, 21, 10 }},
		{"healthy", func(s *scene) { s.bolt.Total.Rejected = 10 }},
		{"faulty [checkpoint-overdue]", func(s *scene) { s.worker.Checkpoint.Due = ago(31) }},
		{"faulty [checkpoint-failing] .*since 2030-01-01T11:58:00Z .2m0s ago.*denied", func(s *scene) {
			s.worker.Checkpoint = figures.Checkpoint{Due: ago(120), FailingSince: ago(120), Error: "denied"}
		}},
		{"faulty [bottleneck out] .*gust rebalance t -e out=2", func(s *scene) { s.saturate(2) }},
		{"faulty [bottleneck out] .*cannot give out more than its 1 tasks", func(s *scene) { s.saturate(1) }},
		{"faulty [bottleneck out] .*a parallelism of 2 for out", func(s *scene) { s.saturate(0); s.Local = true }},
		{"faulty [bottleneck out] .*a parallelism of 2 for out", func(s *scene) { s.saturate(2); s.Status = protocol.Rebalancing }},
	} {
		s := newScene()
		c.change(s)
		expect(t, diagnosis.Diagnose(s.Evidence), c.want)
	}
}

func TestThePageAndTheManualHaveEveryKindAndState(t *testing.T) {
	words, wordsErr := os.ReadFile("../../core/console/ui/words.ts")
	manual, manualErr := os.ReadFile("../../docs/console.md")
	if err := errors.Join(wordsErr, manualErr); err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(strings.NewReplacer("[", " ", "]", " ").Replace(fmt.Sprint(diagnosis.Kinds, diagnosis.States))) {
		const languages = 2
		if labels := regexp.MustCompile(`(?m)^    "?`+name+`"?: `).FindAll(words, -1); len(labels) < languages {
			t.Errorf("the page has %d labels for %s", len(labels), name)
		}
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
