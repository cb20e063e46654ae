package security

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gust-stream/gust/core/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func identity(dir, name string, roles ...Role) Policy {
	return must(ReadPolicy(config.Values{DirKey: must(Issue(dir, Identity{Name: name, Roles: roles}))}))
}

func (p Policy) path(name string) string { return filepath.Join(p.folder.dir, name) }

func (p Policy) token() string {
	return strings.TrimSpace(string(must(os.ReadFile(p.path(tokenFile)))))
}

// age has the folder read again at its next use.
func (p Policy) age() { p.folder.checked.Store(new(time.Now().Add(-2 * recheck))) }

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// meet returns what each end says of a connection, and the server's end.
func meet(t *testing.T, server, client Policy, role Role) (_ net.Conn, serverErr, clientErr error) {
	l := listener{must(net.Listen("tcp", "127.0.0.1:0")), server.serverConfig(tls.RequireAnyClientCert, role)}
	defer func() { _ = l.Close() }()
	dialled := make(chan error)
	go func() {
		raw := must(net.Dial("tcp", l.Addr().String()))
		t.Cleanup(func() { _ = raw.Close() })
		_, err := client.Connect(t.Context(), raw)
		dialled <- err
	}()
	accepted := must(l.Accept())
	t.Cleanup(func() { _ = accepted.Close() })
	serverErr = accepted.(conn).Handshake()
	if serverErr != nil {
		_ = accepted.Close()
	}
	return accepted, serverErr, <-dialled
}

func TestWhatEachRoleIncludes(t *testing.T) {
	needs := []Role{Cluster, Admin, View, Call("a"), Call("ab"), Call("*")}
	for held, want := range map[Role]string{
		Cluster: "yyyyyy", Admin: "-yyyyy", View: "--y---", Call("a"): "---y--", Call("*"): "---yyy", "": "------",
	} {
		for i, need := range needs {
			if err := (&caller{roles: []Role{held}}).need(need); (err == nil) != (want[i] == 'y') {
				t.Errorf("%q needing %q: %v", held, need, err)
			}
		}
	}
}

func TestBothEndsAreChecked(t *testing.T) {
	dir := t.TempDir()
	server, admin, stranger := identity(dir, "cluster", Cluster), identity(dir, "ann", Admin), identity(t.TempDir(), "cluster", Cluster)
	if _, err, clientErr := meet(t, server, admin, Anyone); err != nil || clientErr != nil {
		t.Fatal(err, clientErr)
	}
	if _, err, _ := meet(t, server, admin, Cluster); err == nil {
		t.Error("an administrator has passed for a member")
	}
	for name, impostor := range map[string]Policy{"an administrator": admin, "another authority's member": stranger} {
		if _, _, err := meet(t, impostor, server, Anyone); !errors.As(err, new(*Denial)) {
			t.Errorf("%s has passed for a server: %v", name, err)
		}
	}
	write(t, stranger.path(authorityFile), string(must(os.ReadFile(server.path(authorityFile)))))
	stranger.age()
	if _, err, _ := meet(t, server, stranger, Anyone); !errors.As(err, new(*Denial)) {
		t.Errorf("another authority's client has passed: %v", err)
	}
	expired := must(ReadPolicy(config.Values{DirKey: must(Issue(dir, Identity{Name: "old", Roles: []Role{Admin}, Life: -time.Minute}))}))
	if _, err, _ := meet(t, server, expired, Anyone); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("an expired client: %v", err)
	}
}

func TestFilesAreReloaded(t *testing.T) {
	dir := t.TempDir()
	server, admin := identity(dir, "cluster", Cluster), identity(dir, "ann", Admin)
	kept, _, _ := meet(t, server, admin, Anyone)
	first := server.folder.latest().own.Leaf

	write(t, server.path(keyFile), "half written")
	server.age()
	if !server.folder.latest().own.Leaf.Equal(first) {
		t.Error("a broken folder has displaced the whole one")
	}
	must(Issue(dir, Identity{Name: "cluster", Roles: []Role{Cluster}}))
	server.age()
	if server.folder.latest().own.Leaf.Equal(first) {
		t.Error("the new certificate is not in use")
	}
	write(t, server.path(keyFile), "half written") // which delays no revocation
	for text, revoked := range map[string]bool{
		"no name!\nann": true, "bob\n\ufeffann": true, "bob\na\x00n\x00n\x00\r\x00\n\x00": true, "ann smith": false,
		"anna\n# ann": false, "ann": true, "\ufeff Ann \r\n": true, "bob\r\rann # left\r": true, "\xff\xfea\x00n\x00n\x00": true,
	} {
		write(t, server.path(revokedFile), text)
		server.age()
		if _, err := server.Admit(t.Context(), kept, Admin); (err != nil) != revoked {
			t.Errorf("with %q revoked: %v", text, err)
		}
	}
}

func TestAnyNameCanBeRevoked(t *testing.T) {
	server := identity(t.TempDir(), "cluster", Cluster)
	write(t, server.path(revokedFile+".txt"), "alice smith\n")
	restarted := must(ReadPolicy(server.Settings()))
	for name, revoked := range map[string]bool{"Alice Smith": true, "alice": false} {
		if err := restarted.folder.latest().vet(&caller{name: name, expires: time.Now().Add(time.Hour)}, Anyone); (err != nil) != revoked {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTokens(t *testing.T) {
	dir := t.TempDir()
	server, viewer, foreign := identity(dir, "cluster", Cluster), identity(dir, "vic", View), identity(t.TempDir(), "vic", View)
	forged := claims{jwt.RegisteredClaims{Audience: []string{audience}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}, []Role{Admin}}
	try := func(role Role, header, value string) (*httptest.ResponseRecorder, int) {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set(header, value)
		if header == "Basic" {
			r.SetBasicAuth("anyone", value)
		}
		_, err := server.AdmitRequest(w, r, role)
		if denial, ok := errors.AsType[*Denial](err); ok {
			if len(value) > 20 && strings.Contains(err.Error(), value[len(value)-20:]) {
				t.Errorf("the token is in %q", err)
			}
			return w, denial.Status(w)
		}
		return w, http.StatusOK
	}
	for _, bad := range []string{
		"", "junk", foreign.token(), viewer.token() + "A",
		must(jwt.NewWithClaims(jwt.SigningMethodNone, forged).SignedString(jwt.UnsafeAllowNoneSignatureType)),
		must(jwt.NewWithClaims(jwt.SigningMethodES256, forged).SignedString(viewer.folder.latest().own.PrivateKey)),
		must(signToken(must(openAuthority(filepath.Join(dir, authorityName))).PrivateKey, Identity{Roles: []Role{View}}, time.Now().Add(-time.Minute))),
	} {
		if _, status := try(View, "Authorization", "Bearer "+bad); status != http.StatusUnauthorized {
			t.Errorf("%q gave %d", bad, status)
		}
	}
	signedIn, basic := try(View, "Basic", viewer.token())
	cookie := signedIn.Result().Cookies()[0]
	_, again := try(View, "Cookie", cookie.Name+"="+cookie.Value)
	_, bearer := try(View, "Authorization", "bearer "+viewer.token())
	_, above := try(Admin, "Authorization", "Bearer "+viewer.token())
	if basic != 200 || again != 200 || bearer != 200 || above != 403 || !cookie.HttpOnly || !cookie.Secure {
		t.Error(basic, again, bearer, above, cookie)
	}
}

// An unbound listener claims an address that this machine need not have.
type unbound struct {
	net.Listener
	ip string
}

func (l unbound) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.ip), Port: 1} }
func (unbound) Close() error     { return nil }

func TestOnlyLoopbackIsOpenUnasked(t *testing.T) {
	dir := t.TempDir()
	open, member, admin := must(ReadPolicy(config.Values{OpenKey: true})), identity(dir, "cluster", Cluster), identity(dir, "ann", Admin)
	for ip, loopback := range map[string]bool{"127.0.0.9": true, "::1": true, "::": false, "0.0.0.0": false, "192.0.2.1": false} {
		for policy, allowed := range map[Policy]bool{{}: loopback, open: true, member: true, admin: false} {
			_, err := policy.Listen(unbound{ip: ip}, Anyone)
			if _, webErr := policy.ListenHTTP(unbound{ip: ip}); (err == nil) != allowed || (webErr == nil) != allowed {
				t.Errorf("%v on %s: %v, %v", policy.Settings(), ip, err, webErr)
			}
		}
	}
	if Need(context.Background(), Cluster) != nil {
		t.Error("a call from this process is denied")
	}
}

func TestBadIdentities(t *testing.T) {
	for want, who := range map[string]Identity{
		`"../x"`: {Name: "../x"}, `"authority"`: {Name: "authority"}, "needs a role": {Name: "a"},
		`"Admin"`: {Name: "a", Roles: []Role{"Admin"}}, `"call:"`: {Name: "a", Roles: []Role{"call:"}},
		"has hosts": {Name: "a", Roles: []Role{View}, Hosts: []string{"h"}},
	} {
		if _, err := Issue(t.TempDir(), who); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", who, err)
		}
	}
}
