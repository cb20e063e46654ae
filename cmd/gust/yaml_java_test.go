//go:build integration

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/javatest"
	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/internal/testing/zktest"
)

// A fluxProject is a copy of testdata/flux, with its classes and the folder "jar" built into app.jar.
type fluxProject struct{ gust, dir string }

func newFluxProject(t *testing.T) fluxProject {
	home := t.TempDir()
	javatest.Home(t, home)
	t.Setenv("STORM_HOME", home)
	p := fluxProject{testenv.Build(t, "cmd/gust"), filepath.Join(t.TempDir(), "my project")}
	if err := os.CopyFS(p.dir, os.DirFS("testdata/flux")); err != nil {
		t.Fatal(err)
	}
	p.write(t, "jar/resources/gust.py", readPage(t, "core/multilang/adapters/python/gust.py"))
	contents := filepath.Join(p.dir, "jar")
	javatest.Compile(t, contents, filepath.Join(p.dir, "Parts.java"))
	if out, err := exec.Command("jar", "cf", filepath.Join(p.dir, "app.jar"), "-C", contents, ".").CombinedOutput(); err != nil {
		t.Fatalf("jar: %v\n%s", err, out)
	}
	return p
}

func (p fluxProject) write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeLines gives mixed.yaml its input, and returns a check of its output against a plain computation.
func (p fluxProject) writeLines(t *testing.T) func(context.Context) error {
	type row struct{ Total, N int }
	var text strings.Builder
	want := map[string]row{}
	for i := range 500 {
		words := []string{"the", fmt.Sprint("w", i%37), "of", "a", fmt.Sprint("größe", i%5), fmt.Sprint("x", i*i%11)}
		text.WriteString(strings.Join(words, " ") + "\n")
		for _, word := range []string{words[1], words[4], words[5]} {
			word = strings.ReplaceAll(strings.ToUpper(word), "ß", "SS")
			want[word] = row{want[word].Total + len([]rune(word)), want[word].N + 1}
		}
	}
	p.write(t, "lines.txt", text.String())
	for _, name := range []string{"out.jsonl", "started"} {
		_ = os.Remove(filepath.Join(p.dir, name)) // of an earlier run
	}
	return func(context.Context) error {
		out, _ := os.ReadFile(filepath.Join(p.dir, "out.jsonl"))
		got := map[string]row{}
		for line := range strings.Lines(string(out)) {
			var last struct {
				Word string
				row
			}
			if err := json.Unmarshal([]byte(line), &last); err != nil {
				return err
			}
			got[last.Word] = last.row
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		_, err := os.Stat(filepath.Join(p.dir, "started")) // the worker hook's
		return err
	}
}

func TestFluxWithJavaClasses(t *testing.T) {
	p := newFluxProject(t)
	mixed := filepath.Join(p.dir, "mixed.yaml")

	t.Run("mixed", func(t *testing.T) {
		check := p.writeLines(t)
		run := startDRPCProcess(t, p.gust, "run", mixed, "-c", "ui.port=0")
		c := clustertest.Dev(t, p.gust)
		c.Await("the results of gust run", check)
		run.ends(t, syscall.SIGTERM)

		check = p.writeLines(t)
		c.Gust("submit", mixed, "--workers", "2")
		c.Await("the results on two workers", check)
	})

	t.Run("a topologySource with DRPC", func(t *testing.T) {
		file := p.write(t, "drpc.yaml", "{config: {mark: '?'}, topologySource: {className: sample.Parts}}")
		run := startDRPCProcess(t, p.gust, "run", file, "--jars", filepath.Join(p.dir, "app.jar"), "-c", "mark=!!", "-c", "ui.port=0")
		addr := run.logs(t, `thrift=(\S+)`)
		call := func() ([]byte, error) {
			return exec.Command(p.gust, "call", "-c", "drpc.servers="+addr, "exclaim", "hello").CombinedOutput()
		}
		// The server is up before the JVM. Each call waits two seconds for the function.
		out, err := call()
		for tries := 0; tries < 30 && strings.Contains(string(out), "unknown function"); tries++ {
			out, err = call()
		}
		if string(out) != "hello!!\n" {
			t.Errorf("the call gave %q and %v", out, err)
		}
		run.ends(t, syscall.SIGTERM)
	})

	t.Run("Trident", func(t *testing.T) {
		server, err := zktest.Start("127.0.0.1")
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		file := p.write(t, "trident.yaml", "{jars: app.jar, topologySource: {className: sample.Parts, methodName: trident}}")
		run := startDRPCProcess(t, p.gust, "run", file, "-c", "transactional.zookeeper.servers="+server.Addr, "-c", "ui.port=0")
		run.logs(t, `DEBUG: \[a\]`)
		run.ends(t, syscall.SIGTERM)
	})

	t.Run("graphs and errors", p.checkMessages)
}

func (p fluxProject) checkMessages(t *testing.T) {
	const bolt = "jars: app.jar\nspouts: [{id: s, use: stdin}]\nbolts:\n  - id: b\n    from: s\n    className: sample.Parts$"
	const fields = "\nincludes: [{resource: true, file: fields.yaml}]"
	for _, c := range []struct{ args, text, want string }{
		{"run mixed.yaml --dry-run", "", "bolt total: sample.Parts$Total, 3 tasks\n  from measure (by word)\n  from $checkpointspout (stream $checkpoint, all)\n"},
		{"submit t.yaml -c nimbus.thrift.port=0", bolt + "Splat", "t.yaml:6: the Java class sample.Parts$Splat was not found: check its spelling, or name its jar with --jars"},
		{"run t.yaml", bolt + "Split\n    constructorArgs: ['', {ref: word}]" + fields, "t.yaml:6: the constructor of sample.Parts$Split threw java.lang.IllegalArgumentException: name a field (Parts.java:"},
		{"run t.yaml", bolt + "Stuck", "t.yaml:6: sample.Parts$Stuck holds a java.lang.Thread, which is not Serializable"},
		{"run t.yaml", bolt + "ByInitial", "t.yaml:6: sample.Parts$ByInitial is not a bolt"},
		{"run t.yaml", bolt + "Exclaim\nconfig:\n  topology.guarantee: exactly-once", "t.yaml:8: topology.guarantee is exactly-once, and Java components"},
		{"run t.yaml --jars app.jar", "topologySource: {className: sample.Parts, methodName: trident}", "Trident, which keeps its transactions in ZooKeeper"},
	} {
		p.write(t, "t.yaml", c.text)
		cmd := exec.Command(p.gust, strings.Fields(c.args)...)
		cmd.Dir = p.dir
		if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), c.want) || (err == nil) != (c.text == "") {
			t.Errorf("gust %s on\n%s\ngave %v and\n%s\nwant %s", c.args, c.text, err, out, c.want)
		}
	}
}
