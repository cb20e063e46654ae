package jar

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/gust-stream/gust/core/spec"
)

func namesZooKeeper(t spec.Topology) bool {
	return t.Config["transactional.zookeeper.servers"] != nil || t.Config["storm.zookeeper.servers"] != nil
}

// A zooKeeper is the server in Storm's own jars, started when it is first needed. It has
// a JVM to itself, so that it outlasts the program's.
type zooKeeper struct {
	*session
	data string

	mu   sync.Mutex
	port int
	cmd  *exec.Cmd
	// input is the server's standard input. The server ends when it closes, also if this process dies.
	input io.Closer
}

// start returns the server's port on 127.0.0.1.
func (z *zooKeeper) start() (int, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.port != 0 {
		return z.port, nil
	}
	dir, err := os.MkdirTemp(z.dir, "zookeeper-") // The host's jar in z.dir is in use.
	if err != nil {
		return 0, err
	}
	options := []string{"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dgust.log.level.org.apache.storm.shade=ERROR"}
	argv, err := z.runtime.Command(dir, options, nil, "gust.host.submit.LocalZooKeeper", z.data)
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = z.Log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not end it before its topologies.
	input, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); { // The JVM may print warnings first.
		if _, err := fmt.Sscanf(lines.Text(), "port %d", &z.port); err == nil {
			z.cmd, z.input = cmd, input
			return z.port, nil
		}
	}
	_ = cmd.Wait() // The server has printed why it failed.
	return 0, fmt.Errorf("a ZooKeeper for Trident did not start in %s: name one with -c transactional.zookeeper.servers=HOST:PORT", z.data)
}

func (z *zooKeeper) stop() {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.cmd != nil {
		_ = z.input.Close()
		_ = z.cmd.Wait()
	}
}
