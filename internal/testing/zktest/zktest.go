// Package zktest runs a real ZooKeeper server for tests and benchmarks, from the
// package that .ci/install/zookeeper.sh installs.
package zktest

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// classPath adds the parts of Netty that TLS needs, and that Debian's jar does not name.
const classPath = "/usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar:/usr/share/java/netty-resolver.jar:/usr/share/java/netty-transport-native-unix-common.jar"

// A Server keeps its address and data from Start until Close.
type Server struct {
	Addr string
	// TLSAddr is the port that asks for TLS and a client's certificate, if [Options] has a key store.
	TLSAddr string

	dir string
	// cmd is nil while the server is down.
	cmd *exec.Cmd
}

// Start returns a new server that is ready, with ZooKeeper's usual tick of two seconds.
func Start(host string) (*Server, error) { return StartWith(host, Options{}) }

// Options change a server from the usual one.
type Options struct {
	// Settings are more lines of zoo.cfg, which override the usual ones.
	Settings []string
	// KeyStore and TrustStore are paths that end in ".pem": the server's key and certificate,
	// and the authorities of its clients.
	KeyStore, TrustStore string
}

// StartWith is Start with options.
func StartWith(host string, options Options) (*Server, error) {
	port, err := testenv.ReservePort(host)
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: net.JoinHostPort(host, fmt.Sprint(port))}
	lines := slices.Clone(options.Settings)
	if options.KeyStore != "" {
		tlsPort, err := testenv.ReservePort(host)
		if err != nil {
			return nil, err
		}
		s.TLSAddr = net.JoinHostPort(host, fmt.Sprint(tlsPort))
		lines = append(lines, "secureClientPortAddress="+host, fmt.Sprint("secureClientPort=", tlsPort),
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
			"ssl.keyStore.location="+options.KeyStore, "ssl.trustStore.location="+options.TrustStore,
			"ssl.hostnameVerification=false") // Otherwise the server would look the client's address up in DNS.
	}
	if s.dir, err = os.MkdirTemp("", "zktest"); err != nil {
		return nil, err
	}
	settings := fmt.Sprintf("tickTime=2000\ndataDir=%s\nclientPortAddress=%s\nclientPort=%d\npreAllocSize=4096\nadmin.enableServer=false\n",
		s.dir, host, port) + strings.Join(lines, "\n")
	if err = os.WriteFile(filepath.Join(s.dir, "zoo.cfg"), []byte(settings), 0o600); err == nil {
		err = s.Restart()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("starting ZooKeeper (has .ci/install/zookeeper.sh run?): %w", err)
	}
	return s, nil
}

// Restart kills the server if it runs, and starts it again on its old data.
func (s *Server) Restart() (err error) {
	s.Kill()
	cmd := exec.Command("java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dzookeeper.jmx.log4j.disable=true",
		"-cp", classPath, "org.apache.zookeeper.server.ZooKeeperServerMain", filepath.Join(s.dir, "zoo.cfg"))
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	testenv.DieWithTest(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd = cmd
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, err = s.LastWrite(); err == nil {
			return nil
		}
	}
	s.Kill()
	return fmt.Errorf("%w; its end was %v, after this output:\n%s", err, cmd.ProcessState, &output)
}

var zxid = regexp.MustCompile(`Zxid: (\w+)`)

// LastWrite returns the id of the server's last transaction.
func (s *Server) LastWrite() (string, error) {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, "srvr")
	text, _ := io.ReadAll(conn)
	if match := zxid.FindSubmatch(text); match != nil {
		return string(match[1]), nil
	}
	return "", fmt.Errorf("the server says %q", text)
}

// Kill ends the server with no warning.
func (s *Server) Kill() {
	if s.cmd != nil {
		_, _, s.cmd = s.cmd.Process.Kill(), s.cmd.Wait(), nil
	}
}

// Close ends the server and deletes its data.
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.dir)
}
