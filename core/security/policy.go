package security

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/gust-stream/gust/core/config"
)

// These are the keys of the security settings.
const (
	// DirKey names the folder of this process's identity, and turns mutual TLS on.
	DirKey = "security.dir"
	// OpenKey lets ports that have no authentication bind more than loopback.
	OpenKey = "security.allow.unauthenticated"
)

// A Policy says how one process listens and connects. The zero value has no TLS, and
// serves only on loopback.
type Policy struct {
	folder *folder
	open   bool
}

// ReadPolicy loads the identity that the settings name, if any. Its files are
// read again within a second of a change.
func ReadPolicy(settings config.Values) (p Policy, err error) {
	r := settings.Reader()
	dir := r.String(DirKey, "")
	p.open = r.Bool(OpenKey, false)
	if dir == "" || r.Err() != nil {
		return p, r.Err()
	}
	if dir, err = filepath.Abs(dir); err == nil {
		p.folder, err = openFolder(dir)
	}
	if err != nil {
		return Policy{}, fmt.Errorf(`setting %s: want the folder of one identity, as "gust certs" makes it: %w`, DirKey, err)
	}
	return p, nil
}

// Secured reports whether links use TLS.
func (p Policy) Secured() bool { return p.folder != nil }

// Expires returns when this process's certificate expires, or the zero time if it has none.
func (p Policy) Expires() time.Time {
	if !p.Secured() {
		return time.Time{}
	}
	return p.folder.latest().own.Leaf.NotAfter
}

// Settings returns the settings that give another process on this machine the same policy.
func (p Policy) Settings() config.Values {
	settings := config.Values{DirKey: "", OpenKey: p.open}
	if p.Secured() {
		settings[DirKey] = p.folder.dir
	}
	return settings
}

// Listen takes over a listener, for peers that must have a certificate with this
// role. If the policy forbids the port, Listen closes the listener and returns the reason.
func (p Policy) Listen(l net.Listener, role Role) (net.Listener, error) {
	if err := p.mayServe(l); err != nil || !p.Secured() {
		return l, err
	}
	return listener{l, p.serverConfig(tls.RequireAnyClientCert, role)}, nil
}

// ListenHTTP is Listen for a web port, whose callers may bring a token instead of
// a certificate. Its server must pass each request to [Policy.AdmitRequest].
func (p Policy) ListenHTTP(l net.Listener) (net.Listener, error) {
	if err := p.mayServe(l); err != nil || !p.Secured() {
		return l, err
	}
	return tls.NewListener(l, p.serverConfig(tls.RequestClientCert, Anyone)), nil
}

func (p Policy) mayServe(l net.Listener) (err error) {
	if p.Secured() {
		own := p.folder.latest()
		if err = own.vet(callerOf(own.own.Leaf), Cluster); err != nil {
			err = fmt.Errorf("cannot serve with the identity in %s (%s): %w", p.folder.dir, DirKey, err)
		}
	} else if addr, ok := l.Addr().(*net.TCPAddr); ok && !addr.IP.IsLoopback() && !p.open {
		err = fmt.Errorf("%s is not loopback, and anyone who reached it could run code or change state: "+
			`set %s to an identity from "gust certs", or pass --allow-unauthenticated`, addr, DirKey)
	}
	if err != nil {
		_ = l.Close()
	}
	return err
}

func (p Policy) serverConfig(auth tls.ClientAuthType, role Role) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		c := p.folder.latest()
		return &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c.own}, SessionTicketsDisabled: true,
			ClientAuth: auth, ClientCAs: c.roots, // The list of authorities keeps a browser from offering other certificates.
			VerifyConnection: func(state tls.ConnectionState) error {
				if len(state.PeerCertificates) == 0 { // ClientAuth has allowed a caller with no certificate.
					return nil
				}
				return c.verify(state.PeerCertificates, x509.ExtKeyUsageClientAuth, role)
			},
		}, nil
	}}
}

// Connect takes over a connection that this process has dialled, and makes sure
// that a member of the cluster is at its other end.
func (p Policy) Connect(ctx context.Context, raw net.Conn) (net.Conn, error) {
	if !p.Secured() {
		return raw, nil
	}
	c := p.folder.latest()
	secured := conn{tls.Client(raw, &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &c.own, nil },
		InsecureSkipVerify:   true, // VerifyConnection checks the peer instead, without host names.
		VerifyConnection: func(state tls.ConnectionState) error {
			return c.verify(state.PeerCertificates, x509.ExtKeyUsageServerAuth, Cluster)
		},
	})}
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		if !errors.As(err, new(*Denial)) && ctx.Err() == nil {
			err = fmt.Errorf("%w (does it have %s too?)", err, DirKey)
		}
		return nil, fmt.Errorf("TLS with %s: %w", raw.RemoteAddr(), err)
	}
	return secured, nil
}

// Admit checks the peer of a connection from [Policy.Listen] for one request, and
// returns a context for [Need].
func (p Policy) Admit(ctx context.Context, from net.Conn, role Role) (context.Context, error) {
	if !p.Secured() {
		return ctx, nil
	}
	secured, ok := from.(conn)
	if !ok || !secured.ConnectionState().HandshakeComplete {
		return ctx, &Denial{Reason: "the connection has no TLS"}
	}
	return p.admit(ctx, callerOf(secured.ConnectionState().PeerCertificates[0]), role)
}

// Readmit checks again the caller behind a context from [Policy.Admit] or [Policy.AdmitRequest].
// A long response calls it repeatedly, to stop once the identity has expired or been revoked.
func (p Policy) Readmit(ctx context.Context) error {
	who, known := ctx.Value(callerKey{}).(*caller)
	if !p.Secured() || !known {
		return nil
	}
	return p.folder.latest().vet(who, Anyone)
}

func (p Policy) admit(ctx context.Context, who *caller, role Role) (context.Context, error) {
	return context.WithValue(ctx, callerKey{}, who), p.folder.latest().vet(who, role)
}

type listener struct {
	net.Listener
	config *tls.Config
}

func (l listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return conn{tls.Server(raw, l.config)}, nil
}

// A conn closes without TLS's closing alert. Sending the alert can block. An idle peer would
// also take the alert for data, and think that the connection is open. Frames have lengths,
// so a truncated frame is detected without the alert.
type conn struct{ *tls.Conn }

func (c conn) Close() error { return c.NetConn().Close() }
