// Package s3test runs SeaweedFS, a real S3 server, for tests. It also has a
// mock server for tests that need only Go, a proxy that injects faults, and a
// server that counts bytes for benchmarks.
package s3test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

const (
	keyID, keySecret = "test-id", "test-secret"

	identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
	"credentials": [{"accessKey": "` + keyID + `", "secretKey": "` + keySecret + `"}]}]}`
)

// A Server has one bucket, "gust", and lasts until its test ends.
type Server struct {
	// URL is its address, and Query is the parameters of a location in it.
	URL, Query string

	t         *testing.T
	dir, addr string
	args      []string
	// cmd is nil while the server is down.
	cmd *exec.Cmd
}

// Start starts a server on a host's address, and puts its keys in the environment.
func Start(t *testing.T, host string) *Server {
	t.Setenv("AWS_ACCESS_KEY_ID", keyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", keySecret)
	t.Setenv("AWS_SESSION_TOKEN", "")
	s := &Server{t: t, dir: t.TempDir(), args: []string{
		"server", "-dir=.", "-ip=" + host, "-ip.bind=" + host, "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
		"-filer.localSocket=filer.sock", "-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0",
	}}
	s.must(os.WriteFile(filepath.Join(s.dir, "s3.json"), []byte(identities), 0o600))
	var port int
	for flag := range strings.FieldsSeq("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port") {
		// A port is reserved only on one address, so that must be the server's.
		var err error
		if port, err = testenv.ReservePort(host); err != nil {
			t.Fatal(err)
		}
		s.args = append(s.args, fmt.Sprintf("-%s=%d", flag, port))
		if part, ok := strings.CutSuffix(flag, ".port.grpc"); ok {
			socket := fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port) // No flag changes this path.
			t.Cleanup(func() { _ = os.Remove(socket) })
		}
	}
	s.addr = fmt.Sprintf("%s:%d", host, port)
	s.URL = "http://" + s.addr
	s.Query = "?region=us-east-1&endpoint=" + s.URL
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("SeaweedFS (has .ci/install/s3.sh run?): %v", err)
	}
}

// Restart kills the server if it runs, and starts it again on its old data.
func (s *Server) Restart() {
	s.Kill()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	s.must(err)
	defer func() { _ = log.Close() }()
	cmd := exec.Command(filepath.Join(testenv.Tools(), "s3", "bin", "weed"), s.args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, []string{"HOME=" + s.dir, "TMPDIR=" + s.dir}, log, log
	testenv.DieWithTest(cmd)
	s.must(cmd.Start())
	s.cmd = cmd
	client, err := minio.New(s.addr, &minio.Options{Creds: credentials.NewStaticV4(keyID, keySecret, ""), Region: "us-east-1", MaxRetries: 1})
	s.must(err)
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_ = client.MakeBucket(s.t.Context(), "gust", minio.MakeBucketOptions{}) // If this fails, so does the Put below.
		if _, err = client.PutObject(s.t.Context(), "gust", "probe", strings.NewReader("x"), 1, minio.PutObjectOptions{}); err == nil {
			return
		}
		if time.Now().After(deadline) {
			text, _ := os.ReadFile(log.Name())
			s.t.Fatalf("SeaweedFS did not start: %v\n%s", err, text)
		}
	}
}

// Signal signals a server that is up.
func (s *Server) Signal(signal syscall.Signal) { _ = s.cmd.Process.Signal(signal) }

// Kill ends the server with no warning.
func (s *Server) Kill() {
	if s.cmd != nil {
		_, _, s.cmd = s.cmd.Process.Kill(), s.cmd.Wait(), nil
	}
}
