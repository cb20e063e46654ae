package security

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"
)

// These are the files in an identity's folder.
const (
	authorityFile = "ca.pem"
	certFile      = "cert.pem"
	keyFile       = "key.pem"
	tokenFile     = "token"
	revokedFile   = "revoked"
)

// recheck is how long a process uses what it has read, before it reads its folder again.
const recheck = time.Second

// credentials are the contents of a folder at one moment.
type credentials struct {
	certificates
	revoked []string
}

type certificates struct {
	own       tls.Certificate
	roots     *x509.CertPool
	tokenKeys jwt.VerificationKeySet
	// texts holds the files' contents, to detect a change.
	texts [][]byte
}

// A folder returns the latest complete credentials. A read may fail, for example between the
// writes of a new certificate and of its key. The last credentials then stay in use. The revoked
// names are read separately, so that an error in another file cannot delay a revocation.
type folder struct {
	dir       string
	current   atomic.Pointer[credentials]
	checked   atomic.Pointer[time.Time]
	complaint atomic.Value // It holds a string.
}

func openFolder(dir string) (*folder, error) {
	certs, certsErr := readCertificates(dir)
	revoked, revokedErr := readRevoked(dir, nil)
	f := &folder{dir: dir}
	f.current.Store(&credentials{certs, revoked})
	f.checked.Store(new(time.Now()))
	return f, cmp.Or(certsErr, revokedErr)
}

func (f *folder) latest() *credentials {
	if last := f.checked.Load(); time.Since(*last) > recheck && f.checked.CompareAndSwap(last, new(time.Now())) {
		f.reload()
	}
	return f.current.Load()
}

func (f *folder) reload() {
	c := *f.current.Load()
	certs, certsErr := readCertificates(f.dir)
	if certsErr == nil && !slices.EqualFunc(certs.texts, c.texts, bytes.Equal) {
		c.certificates = certs
		slog.Info("reloaded the certificates", "expires", c.own.Leaf.NotAfter)
	}
	revoked, revokedErr := readRevoked(f.dir, c.revoked)
	if revokedErr == nil && !slices.Equal(revoked, c.revoked) {
		c.revoked = revoked
		slog.Info("reloaded the revoked names", "count", len(revoked))
	}
	f.current.Store(&c)
	err := errors.Join(certsErr, revokedErr)
	if complaint := fmt.Sprint(err); f.complaint.Swap(complaint) != complaint && err != nil {
		slog.Warn("keeping what was loaded before", "cause", err)
	}
}

func readCertificates(dir string) (c certificates, err error) {
	c.roots = x509.NewCertPool()
	for _, name := range []string{authorityFile, certFile, keyFile} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return c, err
		}
		c.texts = append(c.texts, text)
	}
	if err := c.trust(c.texts[0]); err != nil {
		return c, fmt.Errorf("%s: %w", filepath.Join(dir, authorityFile), err)
	}
	if c.own, err = tls.X509KeyPair(c.texts[1], c.texts[2]); err != nil {
		return c, fmt.Errorf("%s and %s: %w", filepath.Join(dir, certFile), keyFile, err)
	}
	return c, nil
}

// trust accepts several authorities, so that a new one can replace an old one step by step.
func (c *certificates) trust(text []byte) error {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		authority, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return err
		}
		c.roots.AddCert(authority)
		c.tokenKeys.Keys = append(c.tokenKeys.Keys, authority.PublicKey)
	}
	if len(c.tokenKeys.Keys) == 0 {
		return errors.New("it holds no PEM certificate")
	}
	return nil
}

// readRevoked takes each line as a name, since another authority may issue any name. A name
// that Gust would not issue may be a typing error, so it gets a warning unless it is known.
func readRevoked(dir string, known []string) (names []string, err error) {
	for _, file := range []string{revokedFile, revokedFile + ".txt"} {
		path := filepath.Join(dir, file)
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, line := range strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
			line, _, _ = strings.Cut(line, "#")
			name := plainName(line)
			if name == "" {
				continue
			}
			names = append(names, name)
			if !validName.MatchString(name) && !slices.Contains(known, name) {
				slog.Warn("this line revokes only a certificate of exactly that name: write one name on each line", "file", path, "line", name)
			}
		}
	}
	return names, nil
}

// plainName folds letter case, and removes invisible characters: byte order marks, and the NULs of UTF-16.
func plainName(name string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || r == unicode.ReplacementChar {
			return -1
		}
		return unicode.ToLower(r)
	}, name))
}

// vet refuses a caller whose identity has expired or is revoked, also on a connection that is already open.
func (c *credentials) vet(who *caller, role Role) error {
	switch {
	case len(c.revoked) > 0 && slices.Contains(c.revoked, plainName(who.name)):
		return &Denial{Reason: fmt.Sprintf("%q is revoked", who.name)}
	case time.Now().After(who.expires):
		return &Denial{Reason: fmt.Sprintf("the certificate or token of %q has expired", who.name)}
	}
	return who.need(role)
}

// verify checks a peer's certificates. Host names are not compared: every holder
// of the role Cluster is trusted alike, and nobody else may serve.
func (c *credentials) verify(chain []*x509.Certificate, usage x509.ExtKeyUsage, role Role) error {
	options := x509.VerifyOptions{Roots: c.roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	for _, link := range chain[1:] {
		options.Intermediates.AddCert(link)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &Denial{Reason: "the peer's certificate: " + err.Error()}
	}
	return c.vet(callerOf(chain[0]), role)
}
