//go:build integration

package console

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
)

func TestPageOfARevokedViewer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	own := must(security.Issue(dir, security.Identity{Name: "cluster", Roles: []security.Role{security.Cluster}, Life: time.Hour}))
	viewer := must(security.Issue(dir, security.Identity{Name: "viewer", Roles: []security.Role{security.View}, Life: time.Hour}))
	policy := must(security.ReadPolicy(config.Values{security.DirKey: own}))
	listener := must(policy.ListenHTTP(must(net.Listen("tcp", "127.0.0.1:0"))))
	server := web.NewServer(web.Admit(policy, security.View, New(t.Context(), start(t, time.Millisecond, idle, nil), DRPC{})))
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	b := open(t, "about:blank")
	b.do(proto.SecuritySetIgnoreCertificateErrors{Ignore: true}.Call(b.page))
	token := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(viewer, "token")))))
	must(b.page.SetExtraHeaders([]string{"Authorization", "Bearer " + token}))
	b.do(b.page.Navigate(web.URL(listener, policy)))
	b.shows("#connection", "^Live$")

	b.do(os.WriteFile(filepath.Join(own, "revoked"), []byte("viewer\n"), 0o600))
	b.shows("#connection", "^Signed out$")
	b.shows("body > [role=alert]", `Reload it to sign in again.*"viewer" is revoked`)
}
