//go:build integration && linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestUIServesASubmittedDashboard(t *testing.T) {
	gust := testenv.Build(t, "cmd/gust")
	c := clustertest.Dev(t, gust)
	if err := os.WriteFile(filepath.Join(c.Dir, "posts.jsonl"), []byte(strings.Repeat(`{"text": "#Comet"}`+"\n", 3)), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Gust("submit", "trending", "--name", "news", "--workers", "2", "--", "posts.jsonl")
	shows := func(url, want string) {
		t.Helper()
		c.Await(url, func(context.Context) error {
			response, err := http.Get(url)
			if err != nil {
				return err
			}
			defer func() { _ = response.Body.Close() }()
			lines := bufio.NewScanner(response.Body) // of an answer, or of a stream's first event
			for lines.Scan() && !strings.Contains(lines.Text(), "{") {
			}
			if body := lines.Text(); !strings.Contains(body, want) {
				return fmt.Errorf("%q is not in: %s", want, body)
			}
			return nil
		})
	}
	ui := startDRPCProcess(t, gust, "ui", "--config", c.Config, "--addr", "127.0.0.1:0", "-c", fmt.Sprint("drpc.servers=127.0.0.1:", c.DRPCPort))
	for _, root := range []string{fmt.Sprintf("http://127.0.0.1:%d/", c.UIPort), ui.logs(t, `UI: (\S+)`)} {
		shows(root+"console/events", `"num_workers":2`)
		shows(root+"console/events", `"dashboard":true`)
		shows(root+"apps/news/api/trending", `"label":"Comet","posts":3,`)
	}
	ui.ends(t, os.Interrupt)
	checkLocalConsole(t, gust)
}
