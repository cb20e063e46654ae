package alerts

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
)

// taskFor returns a task whose goroutines do not run, and its log.
func taskFor(t *testing.T, saved []byte, addresses ...string) (*task, *strings.Builder) {
	t.Helper()
	a, err := New(Config{Addresses: addresses}, Plan{}, &answers.Service{Config: &bolts.Config{Stories: true}})
	must(t, err)
	var log strings.Builder
	task, err := a.newTask(slog.New(slog.NewTextHandler(&log, nil)), saved)
	must(t, err)
	return task, &log
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *task) counts() string {
	status, _ := t.report(struct{}{})
	return fmt.Sprintf("waiting %d, failed %d: %s", status.Waiting, status.Failed, status.Error)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTheOutboxIsBoundedInSizeAndTime(t *testing.T) {
	task, log := taskFor(t, nil, "http://127.0.0.1:1/T0PSECRET")
	task.decide(memory{}, sightingsOf(strings.Repeat("#x 9|", maxWaiting+1)), noon)
	task.expire(noon.Add(retryFor))
	expect(t, task.counts(), "waiting 100, failed 1: address 1 (127.0.0.1:1): gave up: 100 alerts are waiting already")
	task.expire(noon.Add(retryFor + time.Second))
	expect(t, task.counts(), "waiting 0, failed 101: address 1 (127.0.0.1:1): gave up: it could not be sent within an hour")
	if strings.Count(log.String(), "gave up on an alert") != 101 || strings.Contains(log.String(), "T0PSECRET") {
		t.Error(log)
	}
}

func TestTheStateHasNoTextAndFollowsItsAddresses(t *testing.T) {
	const one, two = "http://127.0.0.1:1/one", "http://127.0.0.1:1/two"
	task, _ := taskFor(t, nil, one, two)
	m, fresh := task.currentMemory().observe(noon, sightingsOf("s1 9 zebra #zebra =zebra | #zebra 9 | #zebrafish 9"), task.rules)
	task.decide(m, fresh, noon)
	saved, err := task.save(1)
	must(t, err)
	if text := string(saved[stateName]); strings.Contains(text, "zebra") || strings.Contains(text, "127.0.0.1") {
		t.Error(text)
	}
	task, _ = taskFor(t, saved[stateName], two, one)
	expect(t, task.counts(), "waiting 4, failed 0: ")
	task, _ = taskFor(t, saved[stateName], two)
	expect(t, task.counts(), "waiting 2, failed 2: an earlier run's address: gave up: the address is no longer given")
	expect(t, fmt.Sprint(task.restore([]byte(`{"version": 2, "outbox": 1}`), noon)), "it has version 2, and this program reads version 1")
}
