//go:build integration && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/s3test"
	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/storage/blob"
)

func TestBlobStore(t *testing.T) {
	gust, server := testenv.Build(t, "cmd/gust"), s3test.Start(t, "127.0.0.1")
	t.Run("deleted checkpoints", func(t *testing.T) { newCrashRig(t, gust).testDeletedCheckpoints() })
	t.Run("no conditional writes", func(t *testing.T) { newCrashRig(t, gust).testNoConditionalWrites() })
	t.Run("stalled replies", func(t *testing.T) { newCrashRig(t, gust).testStalledReplies(server) })
	t.Run("cluster with a role", func(t *testing.T) { testClusterWithARole(t, gust, server) })
}

func (r *crashRig) testDeletedCheckpoints() {
	r.feed(100)
	r.must(r.check(r.run()))
	store := filepath.Join(r.dataDir, "store")
	r.must(os.RemoveAll(filepath.Join(store, "checkpoints")))
	r.expectRefusal(r.run(), "checkpoints are gone", "delete "+store+"/commits/")

	r.must(os.RemoveAll(filepath.Join(store, "commits"))) // it is then as an older version leaves it
	p := r.run()
	r.must(r.check(p))
	if !strings.Contains(p.stderr.String(), "starting with no state") {
		r.t.Errorf("there is no warning in:\n%s", &p.stderr)
	}
}

func (r *crashRig) testNoConditionalWrites() {
	proxy := s3test.StartProxy(r.t, s3test.StartMock(r.t))
	proxy.Set(s3test.IgnoreCondition)
	r.feed(100)
	r.expectRefusal(r.run("-c", "topology.state.checkpoint.store=s3://gust/run"+proxy.Query), "If-None-Match")
}

func (r *crashRig) testStalledReplies(server *s3test.Server) {
	proxy := s3test.StartProxy(r.t, server.URL)
	store, err := blob.Open("s3://gust/run" + server.Query)
	r.must(err)
	r.must(store.Create(r.t.Context(), "warm", strings.NewReader(""))) // a new server's first writes outlast the short time-out
	logPath := filepath.Join(r.t.TempDir(), "log")
	log, err := os.Create(logPath)
	r.must(err)
	defer func() { _ = log.Close() }()

	r.feed(100)
	setting := "topology.state.checkpoint.store=s3://gust/run" + proxy.Query
	cmd := exec.CommandContext(r.t.Context(), r.binary, "trending", r.source, "--follow", "--addr", "127.0.0.1:0", "-c", setting+"&timeout=2s")
	cmd.Stderr = log
	r.must(cmd.Start())
	r.t.Cleanup(func() { _ = cmd.Wait() })
	logged := func() string {
		text, _ := os.ReadFile(logPath)
		return string(text)
	}
	feedUntil := func(what string, reached func() bool) {
		for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				r.t.Fatalf("waiting for %s:\n%s", what, logged())
			}
			r.feed(1)
		}
	}
	awaitCommit := func() {
		before, _ := blob.ReadAll(r.t.Context(), store, "checkpoints/latest")
		feedUntil("a commit", func() bool {
			latest, err := blob.ReadAll(r.t.Context(), store, "checkpoints/latest")
			return err == nil && string(latest) != string(before)
		})
	}
	awaitCommit()
	awaitCommit() // the first checkpoint is retried with no log line
	proxy.Set(proxy.StallBody)
	feedUntil("the stall to be logged", func() bool { return strings.Contains(logged(), "no progress") })
	proxy.Set(nil)
	awaitCommit()
	r.must(cmd.Process.Kill())
	_ = cmd.Wait()
	r.must(r.check(r.run("-c", setting)))
}

// The location names no endpoint and no keys, so a worker has only what it inherits from its Supervisor.
func testClusterWithARole(t *testing.T, gust string, server *s3test.Server) {
	sample := testenv.Build(t, "internal/testing/clustertest/sample")
	keys := fmt.Sprintf(`{"AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": %q}`,
		os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), time.Now().Add(time.Hour).Format(time.RFC3339))
	roles := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, keys)
	}))
	t.Cleanup(roles.Close)
	// Every service that a role can use is the mock on loopback, and so is the way to any other host.
	for _, name := range []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL_STS", "HTTPS_PROXY"} {
		t.Setenv(name, roles.URL)
	}
	for _, name := range []string{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	const location = "s3://gust/cluster?region=us-east-1&credentials=role"
	o := &operator{t: t, sample: sample, Cluster: clustertest.Dev(t, gust, "blobstore.dir: "+location)}
	store, err := blob.Open(location)
	if err != nil {
		t.Fatal(err)
	}
	checkpoints := func() []string {
		names, err := store.List(t.Context(), "state/sample/checkpoints/")
		if err != nil {
			t.Fatal(err)
		}
		return names
	}
	submit := []string{"submit", sample, "-c", "topology.guarantee=exactly-once", "--", "lines.txt"}

	o.write("a\na\n")
	o.Gust(submit...)
	o.awaitCount("a", 2)
	o.Await("a checkpoint", func(context.Context) error {
		if len(checkpoints()) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
	o.Gust("kill", "sample")
	for _, name := range checkpoints() {
		if err := store.Delete(t.Context(), name); err != nil {
			t.Fatal(err)
		}
	}
	o.refuses("(?s)checkpoints are gone.*gust purge", submit...)
	_, _ = o.Try("kill", "sample") // in case the refused topology is still listed
	o.Gust("purge", "sample")
	o.Gust(submit...)
	o.awaitCount("a", 2)
	if logs := o.Gust("logs", "sample"); strings.Contains(logs, "starting with no state") {
		t.Errorf("a purged store gave a warning:\n%s", logs)
	}
}
