//go:build integration && linux

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

var (
	// serves matches the lines that a reader would leave running in another terminal.
	serves = regexp.MustCompile(`^gust (dev|drpc|run reach|trending .*(--follow|security\.dir))`)
	// unfit matches those that need more than made-up files, or never end.
	unfit = regexp.MustCompile(`kafka://|wss://|--alert|/var/log|curl -N|/api/posts|\$ID`)
)

const madeUpFiles = `
mkdir -p logs archive/2015
for i in 1 2 3; do echo "{\"text\": \"#GOPDebate\", \"author\": \"a$i\", \"time\": \"2015-08-07T02:0$i:00Z\"}"; done | tee posts.jsonl >logs/a.jsonl
printf 'time,author,text\n2015-08-07T02:00:00Z,ana,#GOPDebate\n' | tee archive/2015/a.csv | gzip | tee posts.csv.gz >export.csv.gz
printf 'ana\tbo\n' | gzip >edges.tsv.gz
echo 'foo.com,ana' >posts.csv
cp "$CHECKOUT/apps/trending/testdata/exports/twitter-archive.zip" "$CHECKOUT/cmd/gust/testdata/misread/no-header.csv" .
echo '{"result": {"hits": [{"words": "#kites"}]}}' >reply.json
ln -s "$CHECKOUT/examples" .
`

func TestTheManualsBlocksRun(t *testing.T) {
	t.Parallel()
	gust := testenv.Build(t, "cmd/gust")
	for name, follow := range map[string]func(*reader){
		"trending": func(r *reader) {
			r.block("docs/sources.md", "--once", `(?s)picnic +2.*GOPDebate +1.*kites +1.*picnic +2`)
			r.block("README.md", "posts.csv.gz --once", "")
			r.block("README.md", "gust call", `(?s)"stories":.*("topics":.*){3}`)
			r.block("docs/stories.md", "--once", `(?s)No stories.*"title":.*"stories":`)
			r.block("docs/trending.md", "gust call topic", `"topic":"gopdebate"`)
			r.block("docs/moderation.md", "trending.moderate", `{}`)
			r.block("docs/history.md", "--report", `"entries":`)
			r.block("docs/dashboard.md", "auth()", `"topics":`)
		},
		"security": func(r *reader) {
			r.block("docs/security.md", "--host", "")
			r.block("docs/security.md", "--role", "")
			r.enter("gust trending posts.jsonl -c security.dir=certs/cluster")
			r.block("docs/security.md", "curl", `(?s)("topics":.*){3}`)
		},
		"reach on a server": func(r *reader) { r.block("docs/drpc.md", "gust drpc", ""); r.enter("gust call reach foo.com/blog/1") },
		"reach from files":  func(r *reader) { r.block("docs/drpc.md", "--followers", ""); r.enter("gust call reach foo.com") },
		"cluster": func(r *reader) {
			r.block("README.md", "gust dev", `count +bolt +6`)
			r.block("docs/monitoring.md", "curl", `"name":"trending"`)
			r.enter("gust kill trending")
			r.enter("cat >cities.yaml <<'END'\n" + regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(readPage(r.T, "docs/yaml.md"))[1] + "END")
			r.block("docs/yaml.md", "gust run", `"takings":12`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := &reader{T: t, gust: gust, dir: t.TempDir()}
			r.config, r.addresses = freePorts(t)
			r.enter(madeUpFiles)
			follow(r)
		})
	}
}

// A reader pastes blocks of the manual into a shell, with free ports in place of the default ones.
type reader struct {
	*testing.T
	gust, dir, config string
	addresses         *strings.Replacer
}

// block runs a page's first shell block that has some text. Its output must match want.
func (r *reader) block(page, text, want string) {
	r.Helper()
	for _, block := range shellBlock.FindAllStringSubmatch(readPage(r.T, page), -1) {
		if strings.Contains(block[1], text) {
			if out := r.enter(block[1]); !regexp.MustCompile(want).MatchString(out) {
				r.Errorf("%s: want %s from\n%sbut got\n%s", page, want, block[1], out)
			}
			return
		}
	}
	r.Fatalf("%s has no block with %q", page, text)
}

// enter starts the lines that serve, and then runs the rest. Each must succeed.
func (r *reader) enter(lines string) string {
	r.Helper()
	var script strings.Builder
	for line := range strings.Lines(r.addresses.Replace(lines)) {
		switch {
		case unfit.MatchString(line):
		case serves.MatchString(line):
			r.serve(strings.TrimSuffix(strings.TrimPrefix(line, "gust "), "&\n"))
		default:
			script.WriteString(line)
		}
	}
	cmd := r.shell(`gust() { "$GUST" --config "$PORTS" "$@"; }; curl() { command curl -fsS --noproxy '*' "$@"; }` + "\n" + script.String())
	cmd.Stderr = r.Output()
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("%v from\n%s\nafter\n%s", err, &script, out)
	}
	return string(out)
}

// serve returns once gust says that it is ready, and stops it at the end of the test.
func (r *reader) serve(args string) {
	cmd := r.shell(`exec "$GUST" --config "$PORTS" ` + args)
	log, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	p := drpcProcess{cmd, bufio.NewScanner(log)}
	r.Cleanup(func() { p.ends(r.T, syscall.SIGTERM) })
	p.logs(r.T, "Dashboard:|The cluster is ready|DRPC server listening|serving the console")
	go func() { _, _ = io.Copy(io.Discard, log) }()
}

func (r *reader) shell(script string) *exec.Cmd {
	checkout, _ := filepath.Abs("../..")
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "GUST="+r.gust, "PORTS="+r.config, "CHECKOUT="+checkout, "GUST_TOKEN=made-up-for-this-test")
	testenv.DieWithTest(cmd)
	return cmd
}
