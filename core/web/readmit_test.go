package web

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
)

func TestAStreamEndsWhenItsViewerIsRevokedOrExpires(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	own, err := security.Issue(dir, security.Identity{Name: "cluster", Roles: []security.Role{security.Cluster}, Life: time.Hour})
	check(err)
	policy, err := security.ReadPolicy(config.Values{security.DirKey: own})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	listener, err = policy.ListenHTTP(listener)
	check(err)
	var hub Hub
	server := NewServer(Admit(policy, security.View, Handler(func(w http.ResponseWriter, r *http.Request) error {
		return hub.Serve(w, r, Feed{Event: "clock", Every: 20 * time.Millisecond, Fetch: func(context.Context) (any, error) { return time.Now(), nil }})
	})))
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()

	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	watch := func(name string, life time.Duration) io.Reader {
		folder, err := security.Issue(dir, security.Identity{Name: name, Roles: []security.Role{security.View}, Life: life})
		check(err)
		token, err := os.ReadFile(filepath.Join(folder, "token"))
		check(err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, URL(listener, policy), nil)
		check(err)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
		response, err := client.Do(request)
		check(err)
		t.Cleanup(func() { _ = response.Body.Close() })
		return response.Body
	}
	expiring, revoked, valid := watch("brief", 3*time.Second), watch("leaver", time.Hour), watch("stayer", time.Hour)
	check(os.WriteFile(filepath.Join(own, "revoked"), []byte("leaver\n"), 0o600))

	for stream, reason := range map[io.Reader]string{revoked: "is revoked", expiring: "has expired"} {
		text, err := io.ReadAll(stream)
		check(err)
		before, last, _ := strings.Cut(string(text), "event: denied\n")
		if !strings.Contains(before, "event: clock") || !strings.Contains(last, reason) || strings.Contains(last, "event:") {
			t.Errorf("want values, and then only a denial that says %q, got %.200q and %q", reason, before, last)
		}
	}
	// The other viewer still gets values from after those denials.
	ended := time.Now()
	for lines := bufio.NewScanner(valid); lines.Scan(); {
		if at, err := time.Parse(`data: "`+time.RFC3339Nano+`"`, lines.Text()); err == nil && at.After(ended) {
			return
		}
	}
	t.Error("the stream of a valid viewer has ended")
}
