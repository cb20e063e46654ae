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

func TestTwoTopologiesThatServeOneFunctionAreReported(t *testing.T) {
	c := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 1, 6)
	submit := func(name, answer string, flags ...string) {
		path := filepath.Join(c.Dir, name+".yaml")
		text := fmt.Sprintf(`name: %s
spouts: [{id: who, use: drpc-in, parallelism: 2}]
bolts:
  - {id: name, use: map, from: who, set: {result: '"%s"'}}
  - {id: answer, use: drpc-out, from: name}
`, name, answer)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c.Gust(append([]string{"submit", path}, flags...)...)
		c.AwaitRunning(name)
	}
	// await waits until a text is in what read returns, or until it is not.
	await := func(text string, present bool, read func() string) {
		t.Helper()
		c.Await(fmt.Sprintf("%q to be present: %t", text, present), func(context.Context) error {
			if got := read(); strings.Contains(got, text) != present {
				return fmt.Errorf("got %s", got)
			}
			return nil
		})
	}
	serverLog := func() string {
		text, err := os.ReadFile(filepath.Join(c.Calls.Dir, "daemon.log"))
		return fmt.Sprint(string(text), err)
	}
	describe := func() string { return c.Gust("describe", "shop") }
	c.Daemon("ui", "ui")
	console := func() string {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/console/events", c.UIPort))
		if err != nil {
			return err.Error()
		}
		defer func() { _ = response.Body.Close() }()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if strings.Contains(lines.Text(), `"shop"`) {
				return lines.Text()
			}
		}
		t.Fatal("the console's events ended")
		return ""
	}

	submit("shop", "first", "--workers", "2")
	submit("shop", "second", "--workers", "2", "--replace")
	await("second", true, func() string { return c.Call("who", "") })
	c.Gust("rebalance", "shop", "-n", "1", "-w", "0")
	c.AwaitRunning("shop")
	c.Call("who", "")
	if text := serverLog() + describe(); strings.Contains(text, "DRPC function") {
		t.Fatalf("one topology was taken for two: %s", text)
	}

	submit("blog", "blog")
	await(`The DRPC function "who" is served by "shop" and also by "blog"`, true, describe)
	await("shared-function", true, console)
	await("several topologies serve one DRPC function", true, serverLog)
	await("another topology serves this DRPC function", true, func() string { return c.Gust("logs", "blog") })

	c.Gust("kill", "blog", "-w", "0")
	await("DRPC function", false, describe)
	await("shared-function", false, console)
}
