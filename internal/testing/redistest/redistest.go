// Package redistest runs a real Redis on loopback for tests, from what .ci/install/redis.sh installs.
package redistest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// T is the part of testing.TB that a server needs.
type T interface {
	Helper()
	TempDir() string
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// A Server keeps its address and its folder until its test ends.
type Server struct {
	Port      int
	Addr, URL string

	t       T
	dir     string
	flags   []string
	process *exec.Cmd
}

// Durable holds the flags with which every confirmed write survives [Server.Kill].
var Durable = []string{"--appendonly", "yes", "--appendfsync", "no"}

// Start returns a new server that is ready for commands. flags are those of redis-server.
func Start(t T, flags ...string) *Server {
	t.Helper()
	port, err := testenv.ReservePort("127.0.0.1")
	if err != nil {
		t.Fatalf("%v", err)
	}
	s := &Server{Port: port, t: t, dir: t.TempDir(), flags: flags}
	s.Addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port))
	s.URL = "redis://" + s.Addr
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// Kill ends the server with SIGKILL, and waits for that.
func (s *Server) Kill() {
	if s.process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait()
		s.process = nil
	}
}

// Restart kills the server if it runs, and starts it in its old folder.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	log := filepath.Join(s.dir, "log")
	flags := []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(s.Port), "--dir", s.dir, "--logfile", log, "--save", ""}
	process := exec.Command("redis-server", append(flags, s.flags...)...)
	testenv.DieWithTest(process)
	if err := process.Start(); err != nil {
		s.t.Fatalf("has .ci/install/redis.sh run? %v", err)
	}
	s.process = process
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		_, err := s.Try("PING")
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			text, _ := os.ReadFile(log)
			s.t.Fatalf("Redis did not start: %v\n%s", err, text)
		}
	}
}

// Do runs a command, and returns the items of its reply, with nested lists made flat.
func (s *Server) Do(command ...any) []string {
	s.t.Helper()
	items, err := s.Try(command...)
	if err != nil {
		s.t.Fatalf("%.200v: %v", command[0], err)
	}
	return items
}

// Try is [Server.Do] for a command that may fail.
func (s *Server) Try(command ...any) ([]string, error) {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return nil, err
	}
	dialer := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	client := redis.NewClient(&redis.Options{Addr: s.Addr, Dialer: dialer, Protocol: 2, MaxRetries: -1, ReadTimeout: time.Minute})
	defer func() { _ = client.Close() }()
	reply, err := client.Do(context.Background(), command...).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return flat(reply), err
}

func flat(reply any) (items []string) {
	list, isList := reply.([]any)
	if !isList {
		return []string{fmt.Sprint(reply)}
	}
	for _, item := range list {
		items = append(items, flat(item)...)
	}
	return items
}
