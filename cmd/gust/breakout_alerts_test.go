//go:build integration && unix

package main

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/internal/feed"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

const breakoutSecret = "a secret of the test"

type breakoutAlert struct {
	ID, Topic, Link string
	Posts           int
	Generated       bool
	answer          chan struct{} // closing it lets the receiver reply
}

// readBreakout decodes a body, and checks its signature.
func readBreakout(body []byte, header func(string) string) (breakoutAlert, error) {
	var decoded struct{ Alert breakoutAlert }
	err := json.Unmarshal(body, &decoded)
	h := hmac.New(sha256.New, []byte(breakoutSecret))
	_, _ = fmt.Fprintf(h, "%s.%s.%s", decoded.Alert.ID, header("webhook-timestamp"), body)
	if header("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(h.Sum(nil)) {
		err = errors.Join(err, fmt.Errorf("a wrong signature for %s", body))
	}
	return decoded.Alert, err
}

// breakoutHook returns a webhook's URL, and its requests.
func breakoutHook(t *testing.T) (string, <-chan breakoutAlert) {
	alerts := make(chan breakoutAlert, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the sender was killed
		}
		alert, err := readBreakout(body, r.Header.Get)
		if err != nil {
			t.Error(err)
		}
		alert.answer = make(chan struct{})
		alerts <- alert
		select {
		case <-alert.answer:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/T0PSECRET", alerts
}

func nextBreakout(t *testing.T, alerts <-chan breakoutAlert) breakoutAlert {
	t.Helper()
	select {
	case alert := <-alerts:
		return alert
	case <-time.After(3 * time.Minute):
		t.Fatal("no alert came")
		return breakoutAlert{}
	}
}

// feedEveryday adds three hours of posts, up to now.
func (r *crashRig) feedEveryday() {
	var lines []string
	for i := range 540 {
		lines = append(lines, fmt.Sprintf(`{"time":%d,"author":"u%d","text":"#daily%d"}`, time.Now().Unix()-int64(20*i), i, i%3))
	}
	r.must(r.write(lines))
}

func (r *crashRig) feedBreakout(tag string) {
	var lines []string
	for i := range 60 {
		lines = append(lines, fmt.Sprintf(`{"time":%d,"author":"%s%d","text":"#%s"}`, time.Now().Unix(), tag, i, tag))
	}
	r.must(r.write(lines))
}

// A breakoutRun is a serving process that follows a rig's source.
type breakoutRun struct {
	*crashRun
	rig  *crashRig
	site string
}

func (r *crashRig) serveAlerts(flags ...string) *breakoutRun {
	port := func() string { return fmt.Sprint(testenv.FreePort(r.t)) }
	addr := "127.0.0.1:" + port()
	args := []string{"trending", r.source, "--follow", "--data-dir", r.dataDir, "--addr", addr, "--alert-rule", "kind=tag",
		"-c", "drpc.port=" + port(), "-c", "drpc.invocations.port=" + port(), "-c", "drpc.http.port=" + port()}
	p := &crashRun{Cmd: exec.CommandContext(r.t.Context(), r.binary, append(args, flags...)...), ended: make(chan struct{})}
	p.Env, p.Stderr = append(os.Environ(), "GUST_ALERT_SECRET="+breakoutSecret), &p.stderr
	testenv.DieWithTest(p.Cmd)
	r.must(p.Start())
	go func() {
		_ = p.Wait()
		close(p.ended)
	}()
	r.t.Cleanup(func() {
		<-p.ended
		if log := p.stderr.String(); strings.Contains(log, "T0PSECRET") || strings.Contains(log, breakoutSecret) || r.t.Failed() {
			r.t.Errorf("the log, which must have no secret:\n%s", log)
		}
	})
	return &breakoutRun{p, r, "http://" + addr + "/"}
}

func (p *breakoutRun) awaitStatus(what string, holds func(trending.Status) bool) {
	p.rig.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		response, err := http.Get(p.site + "api/status")
		if err != nil {
			continue
		}
		var status trending.Status
		err = json.NewDecoder(response.Body).Decode(&status)
		_ = response.Body.Close()
		if err == nil && status.Alerts != nil && holds(status) {
			return
		}
	}
	p.rig.t.Fatalf("still waiting for %s", what)
}

func TestABreakoutKeepsOneIDThroughKills(t *testing.T) {
	t.Parallel()
	url, alerts := breakoutHook(t)
	r := newCrashRig(t, testenv.Build(t, "cmd/gust"))
	r.feedEveryday()
	p := r.serveAlerts("--alert", url)
	p.awaitStatus("the watch", func(s trending.Status) bool { return s.Posts == 540 && s.Alerts.Paused == "" })
	r.feedBreakout("first")
	first := nextBreakout(t, alerts)
	if first.Topic != "first" || !strings.HasPrefix(first.Link, p.site+"?") {
		t.Errorf("got %+v", first)
	}
	ids := map[string]string{first.ID: first.Topic}
	accept := func(alert breakoutAlert) {
		ids[alert.ID] = alert.Topic
		close(alert.answer)
	}

	// It dies while the receiver has not answered, and then just after the answer.
	p.kill()
	p = r.serveAlerts("--alert", url)
	accept(nextBreakout(t, alerts))
	p.kill()

	// It dies with a breakout's posts read, and then with its alert decided.
	p = r.serveAlerts("--alert", url)
	r.feedBreakout("second")
	p.awaitStatus("the posts", func(s trending.Status) bool { return s.Posts == 660 })
	p.kill()
	p = r.serveAlerts("--alert", url)
	p.awaitStatus("the decision", func(s trending.Status) bool { return s.Alerts.Sent+s.Alerts.Waiting == 2 })
	p.kill()

	p = r.serveAlerts("--alert", url)
	p.awaitStatus("both alerts", func(s trending.Status) bool {
		for len(alerts) > 0 {
			accept(<-alerts)
		}
		return s.Alerts.Sent >= 2 && s.Alerts.Waiting == 0 && s.Alerts.Paused == ""
	})
	if topics := slices.Sorted(maps.Values(ids)); !slices.Equal(topics, []string{"first", "second"}) {
		t.Errorf("two breakouts gave the ids %v", ids)
	}
}

func TestBreakoutsGoToKafka(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, testenv.Build(t, "cmd/gust"))
	broker, err := kafkatest.Start()
	r.must(err)
	defer broker.Close()
	r.feedEveryday()
	p := r.serveAlerts("--alert", "kafka://"+broker.Addr+"/alerts")
	p.awaitStatus("the watch", func(s trending.Status) bool { return s.Posts == 540 && s.Alerts.Paused == "" })
	r.feedBreakout("first")
	p.awaitStatus("a failure", func(s trending.Status) bool { return strings.Contains(s.Alerts.Error, "topic alerts does not exist") })
	r.must(broker.CreateTopic("alerts", 1))
	p.awaitStatus("the alert", func(s trending.Status) bool { return s.Alerts.Sent == 1 })

	consumer, err := sarama.NewConsumer([]string{broker.Addr}, kafkatest.Config())
	r.must(err)
	defer func() { r.must(consumer.Close()) }()
	partition, err := consumer.ConsumePartition("alerts", 0, sarama.OffsetOldest)
	r.must(err)
	defer func() { r.must(partition.Close()) }()
	record, headers := <-partition.Messages(), map[string]string{}
	for _, h := range record.Headers {
		headers[string(h.Key)] = string(h.Value)
	}
	alert, err := readBreakout(record.Value, func(name string) string { return headers[name] })
	if err != nil || alert.Topic != "first" || alert.Posts != 60 || string(record.Key) != alert.ID {
		t.Errorf("%v: the key %s has %s", err, record.Key, record.Value)
	}
}

// pastBurst returns the largest burst of the generated feed that ended some hours ago.
func pastBurst() feed.Burst {
	now := time.Now()
	bursts := feed.New(feed.Config{Seed: 1, Start: now.Add(-24 * time.Hour), Stories: true}).Bursts(now.Add(-9*time.Hour), now.Add(-4*time.Hour))
	bursts = slices.DeleteFunc(bursts, func(b feed.Burst) bool { return b.Known || b.Copied })
	return slices.MaxFunc(bursts, func(a, b feed.Burst) int { return cmp.Compare(a.Share, b.Share) })
}

// On the generated feed the first alert comes at once, also when nothing meets the rule at present.
func TestBreakoutsOnAClusterWithTheURLInItsEnvironment(t *testing.T) {
	t.Parallel()
	url, alerts := breakoutHook(t)
	environment := fmt.Sprintf("topology.environment: {SECRET_HOOK: %q, HOOK_SECRET: %q}", url, breakoutSecret)
	c := clustertest.Dev(t, testenv.Build(t, "cmd/gust"), environment)
	topic := pastBurst().Topic
	c.Gust("submit", "trending", "--", "--alert", "env:SECRET_HOOK secret-env=HOOK_SECRET", "--alert-rule", "words="+topic, "--stories=false", "--parallelism", "1")
	alert := nextBreakout(t, alerts)
	close(alert.answer)
	if !alert.Generated || alert.Topic != topic || !strings.Contains(alert.Link, "/apps/trending/?") {
		t.Errorf("got %+v", alert)
	}
	c.Await("the status", func(context.Context) error {
		if status := c.Call("trending.status", ""); strings.Contains(status, `"sent":0`) {
			return errors.New(status)
		}
		return nil
	})
	if listed := c.Gust("describe", "trending", "--json"); strings.Contains(listed, "T0PSECRET") || strings.Contains(listed, breakoutSecret) {
		t.Errorf("a secret is listed: %s", listed)
	}
}
