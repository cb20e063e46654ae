package nimbus

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/gust-stream/gust/core/config"
)

const sslPrefix = "storm.zookeeper.ssl."

// ZooKeeperTLS secures the link to ZooKeeper. Its files are PEM or PKCS #12. They are read
// for each connection, so renewing them needs no restart.
type ZooKeeperTLS struct {
	// TrustStore holds the authorities of the servers' certificates. The default is the system's authorities.
	TrustStore, TrustStorePassword string
	// KeyStore holds this Nimbus's key and certificates, for servers that ask for them.
	KeyStore, KeyStorePassword string
	// AnyHostname accepts a trusted certificate that was issued for another host.
	AnyHostname bool
}

// readZooKeeperTLS returns nil unless TLS is turned on.
func readZooKeeperTLS(r *config.Reader) *ZooKeeperTLS {
	if !r.Bool(sslPrefix+"enable", false) {
		return nil
	}
	return &ZooKeeperTLS{
		TrustStore: r.String(sslPrefix+"truststore.path", ""), TrustStorePassword: r.String(sslPrefix+"truststore.password", ""),
		KeyStore: r.String(sslPrefix+"keystore.path", ""), KeyStorePassword: r.String(sslPrefix+"keystore.password", ""),
		AnyHostname: !r.Bool(sslPrefix+"hostnameVerification", true),
	}
}

// load reads the files.
func (z *ZooKeeperTLS) load() (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	if z.TrustStore != "" {
		roots, err := readTrustStore(z.TrustStore, z.TrustStorePassword)
		if err != nil {
			return nil, fmt.Errorf("setting %struststore.path: %s: %w", sslPrefix, z.TrustStore, err)
		}
		c.RootCAs = roots
	}
	if z.KeyStore != "" {
		own, err := readKeyStore(z.KeyStore, z.KeyStorePassword)
		if err != nil {
			return nil, fmt.Errorf("setting %skeystore.path: %s: %w", sslPrefix, z.KeyStore, err)
		}
		c.Certificates = []tls.Certificate{own}
	}
	if z.AnyHostname {
		c.InsecureSkipVerify = true // VerifyConnection verifies the chain instead.
		c.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, c.RootCAs) }
	}
	return c, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: poolOf(chain[1:])})
	return err
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// readStoreFile tells the formats apart by their contents: keytool writes PKCS #12 also to a file named *.jks.
func readStoreFile(path string) (data []byte, isPEM bool, err error) {
	const jksMagic = "\xfe\xed\xfe\xed"
	data, err = os.ReadFile(path)
	if bytes.HasPrefix(data, []byte(jksMagic)) {
		err = errors.New(`it is a JKS file: convert it with "keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype pkcs12"`)
	}
	return data, bytes.Contains(data, []byte("-----BEGIN ")), err
}

func readTrustStore(path, password string) (*x509.CertPool, error) {
	data, isPEM, err := readStoreFile(path)
	if err != nil {
		return nil, err
	}
	if isPEM {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(data) {
			return nil, errors.New("it holds no certificate")
		}
		return pool, nil
	}
	authorities, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil {
		return nil, fmt.Errorf("it is not PEM, and reading it as PKCS #12 failed: %w", err)
	}
	return poolOf(authorities), nil
}

func readKeyStore(path, password string) (tls.Certificate, error) {
	data, isPEM, err := readStoreFile(path)
	switch {
	case err != nil:
		return tls.Certificate{}, err
	case isPEM && bytes.Contains(data, []byte("ENCRYPTED")):
		return tls.Certificate{}, errors.New("its PEM key is encrypted: decrypt it, or use PKCS #12")
	case isPEM:
		return tls.X509KeyPair(data, data)
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("it is not PEM, and reading it as PKCS #12 failed: %w", err)
	}
	own := tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range issuers {
		own.Certificate = append(own.Certificate, issuer.Raw)
	}
	return own, nil
}
