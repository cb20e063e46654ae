package security

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

const (
	authorityName = "authority"
	year          = 365 * 24 * time.Hour
)

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9._@-]{0,63}$`)

// An Identity is what [Issue] signs.
type Identity struct {
	Name  string
	Roles []Role
	// Hosts are the names and addresses under which a holder of the role Cluster is reached.
	// Browsers and some other clients check them. The loopback addresses are always included.
	Hosts []string
	// Life is how long the identity is valid. It is a year unless set.
	Life time.Duration
}

// Issue writes an identity's folder within dir, and returns its path. It replaces an earlier
// folder of that identity. The first call creates the authority, in dir/authority.
func Issue(dir string, who Identity) (string, error) {
	if err := who.check(); err != nil {
		return "", err
	}
	authority, err := openAuthority(filepath.Join(dir, authorityName))
	if err != nil {
		return "", fmt.Errorf("the authority: %w", err)
	}
	template := who.template()
	files, err := sign(template, &authority)
	if err != nil {
		return "", err
	}
	if files[authorityFile], err = os.ReadFile(filepath.Join(dir, authorityName, certFile)); err != nil {
		return "", err
	}
	if !slices.Contains(who.Roles, Cluster) {
		token, err := signToken(authority.PrivateKey, who, template.NotAfter)
		if err != nil {
			return "", err
		}
		files[tokenFile] = []byte(token + "\n")
	}
	folder := filepath.Join(dir, who.Name)
	return folder, writeFolder(folder, files)
}

func (who Identity) check() error {
	if !validName.MatchString(who.Name) || who.Name == authorityName {
		return fmt.Errorf("%.80q cannot name an identity: want up to 64 small letters, digits and . _ @ -, and not %q", who.Name, authorityName)
	}
	for _, role := range who.Roles {
		if !role.valid() {
			return fmt.Errorf("unknown role %.80q: want admin, view, call:FUNCTION, call:* or cluster", role)
		}
	}
	switch {
	case len(who.Roles) == 0:
		return fmt.Errorf("%s needs a role", who.Name)
	case len(who.Hosts) > 0 && !slices.Contains(who.Roles, Cluster):
		return errors.New("only the role cluster serves ports, and so has hosts")
	}
	return nil
}

func (who Identity) template() *x509.Certificate {
	t := &x509.Certificate{
		Subject: pkix.Name{CommonName: who.Name}, NotAfter: time.Now().Add(cmp.Or(who.Life, year)),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, role := range who.Roles {
		t.Subject.OrganizationalUnit = append(t.Subject.OrganizationalUnit, rolePrefix+string(role))
	}
	if !slices.Contains(who.Roles, Cluster) {
		return t
	}
	t.ExtKeyUsage = append(t.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	for _, host := range append([]string{"localhost", "127.0.0.1", "::1"}, who.Hosts...) {
		if ip := net.ParseIP(host); ip != nil {
			t.IPAddresses = append(t.IPAddresses, ip)
		} else {
			t.DNSNames = append(t.DNSNames, host)
		}
	}
	return t
}

func openAuthority(dir string) (tls.Certificate, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		files, err := sign(&x509.Certificate{
			Subject: pkix.Name{CommonName: "Gust authority " + rand.Text()[:8]}, NotAfter: time.Now().Add(20 * year),
			IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		}, nil)
		if err = errors.Join(err, writeFolder(dir, files)); err != nil {
			return tls.Certificate{}, err
		}
	}
	return tls.LoadX509KeyPair(filepath.Join(dir, certFile), filepath.Join(dir, keyFile))
}

// sign returns the files of a new key and its certificate, which signs itself if authority is nil.
func sign(template *x509.Certificate, authority *tls.Certificate) (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	authority = cmp.Or(authority, &tls.Certificate{Leaf: template, PrivateKey: key})
	template.NotBefore = time.Now().Add(-time.Hour) // Another machine's clock may be behind.
	certDER, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return map[string][]byte{
		certFile: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyFile:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, err
}

func writeFolder(dir string, files map[string][]byte) error {
	err := os.MkdirAll(dir, 0o700)
	for name, content := range files {
		if err == nil {
			err = renameio.WriteFile(filepath.Join(dir, name), content, 0o600)
		}
	}
	return err
}
