package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestYAMLCommands(t *testing.T) {
	binary, dir := testenv.Build(t, "cmd/gust"), t.TempDir()
	manual, err := os.ReadFile("../../docs/yaml.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"cities.yaml": regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1],
		"log.yaml": `{spouts: [{id: s, className: stdin}], bolts: [{id: log, className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt}],
			streams: [{from: s, to: log, grouping: {type: SHUFFLE}}]}`,
		"java.yaml": "spouts:\n  - id: s\n    className: com.example.Spout",
		"once.yaml": "{spouts: [{id: s, use: stdin}], bolts: [{id: once, use: dedupe, from: s, by: text, within: 1m}]}",
		"odd.yaml":  `{spouts: [{id: 'a"] --> <b>', use: stdin}], bolts: [{id: end, use: stdout, from: 'a"] --> <b>', format: "${form}", fields: text, parallelism: 2}]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	const sales = `{"city": "Oslo", "price": 12}` + "\n" + `{"city": "Oslo", "price": 2}` + "\n" + `{"city": "Lima"}` + "\n" + `{"city": "Oslo", "price": 30}`
	for _, c := range []struct {
		args, stdin, stdout, stderr string
		status                      int
	}{
		{"run cities.yaml", sales, `{"city":"Oslo","takings":12}` + "\n" + `{"city":"Oslo","takings":42}` + "\n", "component=dear tuples=1", 0},
		{"run cities.yaml --dry-run", sales, "bolt totals: table\n  from dear (by city)\n  emits city, takings\n", "", 0},
		{"run odd.yaml --var form=csv", "=1+1", "text\n'=1+1\n", "", 0},
		{"run odd.yaml --var form=csv --dry-run=mermaid", "", `flowchart LR
  n0(["a#34;#93; --#62; #60;b#62;<br>stdin"])
  n1["end<br>stdout, 2 tasks"]
  n0 -->|"shuffle"| n1`, "", 0},
		{"run odd.yaml --var form=cvs", "", "", `odd.yaml:1: component "end": option "format": unknown value "cvs"`, 1},
		{"run odd.yaml --dry-run mermaid", "", "", "--dry-run=mermaid", 2},
		{"submit cities.yaml -c nimbus.thrift.port=0", "", "", `spout "lines": a cluster's workers have no standard input`, 1},
		{"run once.yaml --dry-run", "", "", `once.yaml: bolt "once": a dedupe needs topology.guarantee: exactly-once`, 1},
		{"run once.yaml --dry-run -c topology.guarantee=exactly-once", "", "bolt once: dedupe", "", 0},
		{"run log.yaml", "hello there", "", "hello there", 0},
		{"run java.yaml", "", "", "java.yaml:3: this is a Java class, but a JVM of Java 17 or later is missing", 1},
		{"submit app.jar", "", "", `run "gust jar app.jar MAIN_CLASS"`, 1},
		{"run trendng", "", "", `did you mean "trending"?`, 2},
		{"components top", "", "  n       integer   how many to keep, up to 10000 (default 10)\n", "", 0},
		{"components --json", "", `{"name":"where","type":"text",`, "", 0},
		{"components windw", "", "", `did you mean "window"?`, 1},
	} {
		var stdout, stderr strings.Builder
		cmd := exec.Command(binary, strings.Fields(c.args)...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(c.stdin), &stdout, &stderr
		cmd.Env = append(os.Environ(), "JAVA_HOME="+dir) // which has no Java
		err := cmd.Run()
		if cmd.ProcessState.ExitCode() != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("gust %s gave %v and\n%s%s", c.args, err, &stdout, &stderr)
		}
	}
}
