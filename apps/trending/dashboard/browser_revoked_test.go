//go:build integration

package dashboard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/gust-stream/gust/core/security"
)

func (s stage) revokedViewer(t *testing.T) {
	dir := t.TempDir()
	own, err := security.Issue(dir, security.Identity{Name: "cluster", Roles: []security.Role{security.Cluster}, Life: time.Hour})
	must(t, err)
	viewer, err := security.Issue(dir, security.Identity{Name: "viewer", Roles: []security.Role{security.View, security.Call("trending")}, Life: time.Hour})
	must(t, err)
	secret, err := os.ReadFile(filepath.Join(viewer, "token"))
	must(t, err)
	p := s.gust(t, "-c", security.DirKey+"="+own, "-")

	b := s.open(t, "about:blank")
	must(t, proto.SecuritySetIgnoreCertificateErrors{Ignore: true}.Call(b.page))
	_, err = b.page.SetExtraHeaders([]string{"Authorization", "Bearer " + strings.TrimSpace(string(secret))})
	must(t, err)
	must(t, b.page.Navigate(p.url))
	b.element("main[aria-busy=false]")
	b.shows("[role=alert]", "")

	must(t, os.WriteFile(filepath.Join(own, "revoked"), []byte("viewer\n"), 0o600))
	b.await(`selector => /Reload it to sign in again.*"viewer" is revoked/.test(document.querySelector(selector)?.textContent)`, "main.lost [role=alert]", "true")
}
