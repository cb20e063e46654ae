package pgtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// StartPooler starts a PgBouncer in transaction mode, and returns its URL. All of
// its clients share so many connections to the server, which it uses in turn.
func (s *Server) StartPooler(connections int) string {
	s.t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	s.check("finding PgBouncer, which .ci/install/pgbouncer.sh installs", err)

	port := testenv.FreePort(s.t)
	settings := filepath.Join(s.dir, fmt.Sprintf("pgbouncer-%d.ini", port))
	s.check("writing PgBouncer's settings", os.WriteFile(settings, fmt.Appendf(nil, `[databases]
postgres = host=127.0.0.1 port=%d user=gust
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
`, s.port, port, connections), 0o644))

	process := s.command(program, settings)
	s.serve(process, urlAt(port))
	s.t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	return urlAt(port)
}
