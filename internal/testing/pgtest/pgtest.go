// Package pgtest runs a real PostgreSQL and PgBouncer on loopback for tests, from
// what .ci/install/postgres.sh and pgbouncer.sh install.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A Server keeps its address and data until its test ends.
type Server struct {
	URL string

	t        testing.TB
	bin, dir string
	port     int
	// owner is the user that runs the server if the test runs as root, which PostgreSQL refuses. Otherwise it is nil.
	owner   *syscall.Credential
	process *exec.Cmd
}

// Start returns a new server that is ready for queries.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, port: testenv.FreePort(t)}
	s.URL = urlAt(s.port)
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb, err := exec.LookPath(append(found, "initdb")[0])
	s.check("finding PostgreSQL, which .ci/install/postgres.sh installs", err)
	s.bin = filepath.Dir(initdb)

	s.dir, err = os.MkdirTemp("", "gust-postgres") // Only root could enter t.TempDir.
	s.check("making a folder", err)
	t.Cleanup(func() { s.Stop(); _ = os.RemoveAll(s.dir) })
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		s.check("finding a user", err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		s.check("handing over the folder", os.Chown(s.dir, uid, gid))
	}
	out, err := s.command(initdb, "-D", "data", "-U", "gust", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	s.check("initdb: "+string(out), err)
	s.Restart()
	return s
}

func urlAt(port int) string {
	return fmt.Sprintf("postgres://gust@127.0.0.1:%d/postgres?sslmode=disable", port)
}

func (s *Server) check(doing string, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s: %v", doing, err)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{}
	testenv.DieWithTest(cmd)
	cmd.SysProcAttr.Credential = s.owner
	return cmd
}

// Stop ends the server as a crash would, and waits for that.
func (s *Server) Stop() {
	if s.process != nil {
		_, _ = s.process.Process.Signal(syscall.SIGQUIT), s.process.Wait()
		s.process = nil
	}
}

// Restart stops the server if it runs, and starts it on its old data.
func (s *Server) Restart() {
	s.t.Helper()
	s.restart()
}

// AddSmallDisk restarts the server with the tablespace "small", on a disk of 4 MiB.
// The disk is in a mount namespace of the server's own, and is lost at the next restart.
func (s *Server) AddSmallDisk() {
	s.t.Helper()
	// The second unshare leaves the role of root, which PostgreSQL refuses.
	const script = `mkdir small && mount -t tmpfs -o size=4m tmpfs small && exec unshare --map-user=1 --map-group=1 "$@"`
	s.restart("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh")
	s.Query(fmt.Sprintf("CREATE TABLESPACE small LOCATION '%s'", filepath.Join(s.dir, "small")))
}

// restart runs the server through a wrapper, if one is given.
func (s *Server) restart(wrapper ...string) {
	s.t.Helper()
	s.Stop()
	words := append(wrapper, filepath.Join(s.bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-F")
	process := s.command(words[0], words[1:]...)
	s.serve(process, s.URL)
	s.process = process
}

// serve starts a process, and waits until it answers queries at url.
func (s *Server) serve(process *exec.Cmd, url string) {
	s.t.Helper()
	log, err := os.CreateTemp(s.dir, "log")
	s.check("making the log", err)
	defer func() { _ = log.Close() }()
	process.Stderr = log
	s.check("starting "+process.Path, process.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		_, err := query(url, "SELECT 1")
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			_ = process.Process.Kill()
			text, _ := os.ReadFile(log.Name())
			s.t.Fatalf("%s did not start: %v\n%s", process.Path, err, text)
		}
	}
}

// Query runs statements, and returns the last one's rows with "|" between their cells.
func (s *Server) Query(sql string) []string {
	s.t.Helper()
	rows, err := query(s.URL, sql)
	s.check(sql, err)
	return rows
}

func query(url, sql string) (rows []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, url+"&timezone=UTC")
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
			if cell == nil {
				cells[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows, nil
}
