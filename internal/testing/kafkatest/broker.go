// Package kafkatest runs a real Kafka on loopback for tests and
// benchmarks, from the jars that .ci/install/kafka.sh installs. A broker takes
// seconds to start, so a package's tests should share one.
package kafkatest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/IBM/sarama"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// patience bounds every wait, generously: test machines are often overloaded.
const patience = 3 * time.Minute

// This is the only account of the SASL listener, for PLAIN and both SCRAM mechanisms.
const (
	User     = "gust"
	Password = "test-password"
)

// A Broker keeps its addresses and data from Start until Close.
type Broker struct {
	ID int32 // Node 1 is also the controller.

	Addr     string // This listener has no TLS.
	TLSAddr  string // This listener has TLS, and requires a client certificate.
	SASLAddr string // This listener has SASL over TLS.

	// These are the PEM files of a self-signed certificate for 127.0.0.1. The broker and
	// the client both use it, and it is also their authority.
	CertFile, KeyFile string

	host string
	// joined counts the nodes that have joined this one.
	joined     int32
	controller string
	dir        string
	// process is nil while the broker is stopped.
	process *os.Process
	exited  chan struct{}
	// killed says that the broker has been killed since its last start.
	killed bool
}

// Start returns a new, empty broker that is ready for requests.
func Start() (*Broker, error) { return StartOn("127.0.0.1") }

// StartOn is Start for an address in a test's own network namespace.
func StartOn(host string) (*Broker, error) { return start(host, 1, "") }

// Join starts another node of b's cluster. Stop it before closing it, or b goes on
// giving it partitions.
func (b *Broker) Join() (*Broker, error) {
	b.joined++
	return start(b.host, b.ID+b.joined, b.controller)
}

func start(host string, id int32, controller string) (*Broker, error) {
	dir, err := os.MkdirTemp("", "kafkatest")
	if err != nil {
		return nil, err
	}
	b := &Broker{host: host, ID: id, controller: controller, dir: dir}
	for _, step := range []func() error{b.writeCertificate, b.configure, b.format, b.Restart} {
		if err := step(); err != nil {
			b.Close()
			return nil, fmt.Errorf("starting Kafka (has .ci/install/kafka.sh run?): %w", err)
		}
	}
	return b, nil
}

const properties = `process.roles={roles}
node.id={node}
log.dirs={dir}/data
listeners=PLAINTEXT://{plain},SSL://{tls},SASL_SSL://{sasl}{controller listener}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
broker.session.timeout.ms=60000
broker.heartbeat.interval.ms=500
num.network.threads=2
num.io.threads=2
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
log.retention.ms=-1
log.index.size.max.bytes=1048576
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=8388608
ssl.keystore.type=PEM
ssl.keystore.location={dir}/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location={dir}/cert.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_{user}="{password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={security}.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
`

func (b *Broker) configure() error {
	var own string
	for _, addr := range []*string{&b.Addr, &b.TLSAddr, &b.SASLAddr, &own} {
		port, err := testenv.ReservePort(b.host)
		if err != nil {
			return err
		}
		*addr = net.JoinHostPort(b.host, fmt.Sprint(port))
	}
	roles, listener := "broker", ""
	if b.ID == 1 {
		roles, listener, b.controller = "broker,controller", ",CONTROLLER://"+own, own
	}
	text := strings.NewReplacer(
		"{node}", fmt.Sprint(b.ID), "{roles}", roles, "{controller}", b.controller, "{controller listener}", listener,
		"{dir}", b.dir, "{plain}", b.Addr, "{tls}", b.TLSAddr, "{sasl}", b.SASLAddr,
		"{security}", "org.apache.kafka.common.security", "{user}", User, "{password}", Password,
	).Replace(properties)
	return os.WriteFile(b.file("server.properties"), []byte(text), 0o600)
}

func (b *Broker) format() error {
	account := fmt.Sprintf("=[name=%s,password=%s]", User, Password)
	_, err := runJava("kafka.tools.StorageTool", "format", "--cluster-id", "Z3VzdC10ZXN0LWNsdXN0ZQ",
		"--config", b.file("server.properties"),
		"--add-scram", "SCRAM-SHA-256"+account, "--add-scram", "SCRAM-SHA-512"+account)
	return err
}

// Restart stops the broker if it runs, and starts it again on its old data.
func (b *Broker) Restart() error {
	b.Stop()
	log, err := os.Create(b.file("server.log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := java("kafka.Kafka", b.file("server.properties"))
	if b.killed {
		// The controller refuses a broker until the session of its killed process has expired.
		cmd.Args = append(cmd.Args, "--override", "broker.session.timeout.ms=5000")
		b.killed = false
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	b.process, b.exited = cmd.Process, exited
	if err := b.await(b.ready); err != nil {
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w\n%s", err, text)
	}
	return nil
}

// ready succeeds once the broker answers and groups have their coordinator.
func (b *Broker) ready() error {
	client, err := sarama.NewClient([]string{b.Addr}, Config())
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	_, err = client.Coordinator("kafkatest")
	return err
}

// await retries check until it succeeds, for as long as the broker lives.
func (b *Broker) await(check func() error) error {
	deadline := time.After(patience)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-b.exited:
			return errors.New("the broker is not running")
		case <-deadline:
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop shuts the broker down in order and waits for its end.
func (b *Broker) Stop() { b.signal(syscall.SIGTERM) }

// Kill ends the broker as kill -9 does, and keeps its data for Restart.
func (b *Broker) Kill() {
	b.signal(syscall.SIGKILL)
	b.killed = true
}

// Close ends the broker and deletes its data.
func (b *Broker) Close() {
	b.Kill()
	_ = os.RemoveAll(b.dir)
}

func (b *Broker) signal(sig os.Signal) {
	if b.process == nil {
		return
	}
	_ = b.process.Signal(sig)
	select {
	case <-b.exited:
	case <-time.After(patience):
		_ = b.process.Kill()
		<-b.exited
	}
	b.process = nil
}

func (b *Broker) file(name string) string { return filepath.Join(b.dir, name) }

// java prepares a JVM that is tuned to start quickly and stay small.
func java(class string, args ...string) *exec.Cmd {
	flags := []string{
		"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", filepath.Join(testenv.Tools(), "kafka", "libs", "*"), class,
	}
	cmd := exec.Command("java", append(flags, args...)...)
	testenv.DieWithTest(cmd)
	return cmd
}

func runJava(class string, args ...string) (string, error) {
	out, err := java(class, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", class, err, out)
	}
	return string(out), nil
}
