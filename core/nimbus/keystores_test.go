//go:build integration

package nimbus_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/internal/testing/zktest"
)

// selfSigned returns a new key and its certificate for 127.0.0.1, as PEM.
func selfSigned(name string) (keyPEM, certPEM []byte) {
	key := got(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: got(x509.MarshalPKCS8PrivateKey(key))}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: got(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
}

func TestTLSToZooKeeper(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name) }
	write := func(name string, parts ...[]byte) {
		got(0, os.WriteFile(file(name), slices.Concat(parts...), 0o600))
	}
	keytool := func(args string) {
		cmd := exec.Command("keytool", strings.Fields(args+" -storepass secret -J-XX:TieredStopAtLevel=1")...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("keytool %s: %v\n%s", args, err, out)
		}
	}
	for _, name := range []string{"server", "nimbus", "stranger"} {
		key, cert := selfSigned(name)
		write(name+".pem", key, cert)
		write(name+"-cert.pem", cert)
	}
	keytool("-genkeypair -keyalg EC -dname CN=java -keystore java.p12")
	keytool("-exportcert -rfc -file java-cert.pem -keystore java.p12")
	keytool("-importcert -noprompt -file server-cert.pem -keystore trust.p12")
	write("clients.pem", got(os.ReadFile(file("nimbus-cert.pem"))), got(os.ReadFile(file("java-cert.pem"))))
	write("old.jks", []byte("\xfe\xed\xfe\xed\x00\x00\x00\x02"))
	server := got(zktest.StartWith("127.0.0.1", zktest.Options{KeyStore: file("server.pem"), TrustStore: file("clients.pem")}))
	t.Cleanup(server.Close)
	byName := strings.Replace(server.TLSAddr, "127.0.0.1", "localhost", 1)

	const leads = "leading the cluster"
	for _, c := range []struct {
		name, addr, keys, trust, password string
		anyHostname                       bool
		want                              string
	}{
		{"PEM", server.TLSAddr, "nimbus.pem", "server-cert.pem", "", false, leads},
		{"PKCS 12", server.TLSAddr, "java.p12", "trust.p12", "secret", false, leads},
		{"an untrusted server", server.TLSAddr, "nimbus.pem", "stranger-cert.pem", "", false, "unknown authority"},
		{"an untrusted client", server.TLSAddr, "stranger.pem", "server-cert.pem", "", false, "cannot use a ZooKeeper server"},
		{"another host's certificate", byName, "nimbus.pem", "server-cert.pem", "", false, "wanted to match localhost"},
		{"any host", byName, "nimbus.pem", "server-cert.pem", "", true, leads},
		{"any host, but untrusted", byName, "nimbus.pem", "stranger-cert.pem", "", true, "unknown authority"},
		{"a port without TLS", server.Addr, "nimbus.pem", "server-cert.pem", "", false, "the TLS handshake failed"},
		{"a wrong password", server.TLSAddr, "java.p12", "trust.p12", "wrong", false, "password incorrect"},
		{"JKS", server.TLSAddr, "old.jks", "server-cert.pem", "", false, "keytool -importkeystore"},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := got(os.Create(filepath.Join(t.TempDir(), "log")))
			t.Cleanup(func() { _ = log.Close() })
			r := &rig{T: t, config: got(nimbus.ReadConfig(config.Values{
				"storm.local.dir": t.TempDir(), "blobstore.dir": t.TempDir(), "nimbus.thrift.port": 0, "nimbus.http.port": -1,
				"storm.zookeeper.servers": []any{c.addr}, "storm.zookeeper.root": "/" + c.name,
				"storm.zookeeper.ssl.enable": true, "storm.zookeeper.ssl.hostnameVerification": !c.anyHostname,
				"storm.zookeeper.ssl.keystore.path": file(c.keys), "storm.zookeeper.ssl.keystore.password": c.password,
				"storm.zookeeper.ssl.truststore.path": file(c.trust), "storm.zookeeper.ssl.truststore.password": c.password,
			}))}
			r.config.Log = slog.New(slog.NewTextHandler(log, nil))
			n, err := nimbus.New(r.config)
			if err != nil {
				if !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %q", err, c.want)
				}
				return
			}
			r.background(n.Run)
			said := func(words string) bool { return strings.Contains(string(got(os.ReadFile(log.Name()))), words) }
			r.until("it leads or is refused", func() bool { return said(leads) || c.want != leads && said(c.want) && said("not leading") })
			if said(leads) != (c.want == leads) {
				t.Fatalf("want %q in:\n%s", c.want, got(os.ReadFile(log.Name())))
			}
			if c.want == leads {
				r.Client = client.New(r.config.Security, n.Addr())
				defer r.Close()
				got(r.List(t.Context()))
			}
		})
	}
}
