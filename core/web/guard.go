package web

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/httpconns"
)

// contentPolicy lets a page load only its own files, and never turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// NewServer returns a server that guards a handler against other sites' pages
// and against slow or oversized requests. Over loopback it answers only to
// localhost, IP addresses and the given host names, such as a reverse proxy's.
func NewServer(handler http.Handler, hosts ...string) *http.Server {
	var origins http.CrossOriginProtection
	guarded := Handler(func(w http.ResponseWriter, r *http.Request) error {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if !knownHost(r, hosts) {
			return Errorf(http.StatusForbidden, "over loopback, the Host header must be localhost, an IP address or a name given to --allow-host")
		}
		if origins.Check(r) != nil {
			return Errorf(http.StatusForbidden, "another site's page may not change anything here")
		}
		handler.ServeHTTP(w, r)
		return nil
	})
	return &http.Server{
		Handler:           guarded,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       transferTimeout,
		WriteTimeout:      2 * transferTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ConnState:         httpconns.Limit(httpconns.Max),
	}
}

// URL returns the root of a TCP listener's site, as a browser on this machine reaches it.
func URL(l net.Listener, policy security.Policy) string {
	addr := *l.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	if policy.Secured() {
		return "https://" + addr.String() + "/"
	}
	return "http://" + addr.String() + "/"
}

// Admit passes on only the requests of callers who have a role. The handler can
// ask for others with [security.Need].
func Admit(policy security.Policy, role security.Role, handler http.Handler) http.Handler {
	return Handler(func(w http.ResponseWriter, r *http.Request) error {
		ctx, err := policy.AdmitRequest(w, r, role)
		if err == nil {
			handler.ServeHTTP(w, r.WithContext(context.WithValue(ctx, policyKey{}, policy)))
		}
		return err
	})
}

type policyKey struct{}

// readmit checks again the identity of a caller whom [Admit] has let in.
func readmit(ctx context.Context) error {
	policy, admitted := ctx.Value(policyKey{}).(security.Policy)
	if !admitted {
		return nil
	}
	return policy.Readmit(ctx)
}

// knownHost stops DNS rebinding: a site that points its own name at 127.0.0.1
// would be its own origin, and could read everything. Over TLS such a site lacks the certificate.
func knownHost(r *http.Request, hosts []string) bool {
	if local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); r.TLS != nil || local != nil && !local.IP.IsLoopback() {
		return true
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	same := func(name string) bool { return strings.EqualFold(name, host) }
	return same("localhost") || slices.ContainsFunc(hosts, same)
}

// Token returns a request's bearer token, or a 401. No cookie ever stands in for
// it, so a browser cannot be tricked into sending it.
func Token(r *http.Request) (string, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if token == "" || !strings.EqualFold(scheme, "Bearer") {
		return "", Errorf(http.StatusUnauthorized, `token: send the header "Authorization: Bearer TOKEN"`)
	}
	return token, nil
}
