//go:build integration && linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A learner types a page's commands, with free ports in place of the default ones.
type learner struct {
	*testing.T
	dir, path, config string
	background        *exec.Cmd
}

// freePorts writes a configuration file that moves every port. The replacer does the
// same to the addresses that pages give to curl.
func freePorts(t *testing.T) (file string, addresses *strings.Replacer) {
	file, drpc, ui := filepath.Join(t.TempDir(), "ports.yaml"), testenv.FreePort(t), testenv.FreePort(t)
	ports := fmt.Sprintf("logviewer.port: 0\ndrpc.http.port: %d\nui.port: %d\n", drpc, ui)
	for _, key := range []string{"nimbus.thrift.port", "nimbus.http.port", "drpc.port", "drpc.invocations.port"} {
		ports += fmt.Sprintln(key+":", testenv.FreePort(t))
	}
	ports += fmt.Sprintf("supervisor.slots.ports: [%d, %d, %d]", testenv.FreePort(t), testenv.FreePort(t), testenv.FreePort(t))
	if err := os.WriteFile(file, []byte(ports), 0o600); err != nil {
		t.Fatal(err)
	}
	return file, strings.NewReplacer(":3774", fmt.Sprint(":", drpc), ":8080", fmt.Sprint(":", ui))
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	l := &learner{T: t, dir: t.TempDir(), path: filepath.Dir(testenv.Build(t, "cmd/gust"))}
	l.config, _ = freePorts(t)
	t.Cleanup(func() { l.signal(syscall.SIGTERM) })

	page, err := os.ReadFile("../../docs/tutorial.md")
	l.must(err)
	for _, block := range regexp.MustCompile("(?:`(\\S+)`:\n\n)?```(\\w+)\n((?s).*?)```").FindAllStringSubmatch(string(page), -1) {
		file, text := filepath.Join(l.dir, block[1]), block[3]
		switch block[2] {
		case "go":
			l.must(os.WriteFile(file, []byte(text), 0o600))
		case "diff":
			old, err := os.ReadFile(file)
			l.must(err)
			context, added, _ := strings.Cut(text[1:], "+")
			l.must(os.WriteFile(file, []byte(strings.Replace(string(old), context, context+added, 1)), 0o600))
		case "console":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, want, _ := strings.Cut(step, "\n")
				l.enter(command, strings.TrimSpace(want))
			}
		default:
			t.Fatal("cannot follow a block of", block[2])
		}
	}

	l.enter("gust dev &", "")
	l.enter("./words submit --name '$(date)'", "")
	l.enter("./words submit", "")
	l.enter("gust call count be", "0")
	l.enter("gust __complete describe ''", "words\n:4")
	l.enter("gust __complete call ''", "add\nanagrams\ncount\n:4")
}

func (l *learner) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// enter runs a command, whose first lines of output must be want.
func (l *learner) enter(command, want string) {
	if dir, ok := strings.CutPrefix(command, "cd "); ok {
		l.dir = filepath.Join(l.dir, dir)
		return
	}
	if signal, ok := map[string]syscall.Signal{"kill $!": syscall.SIGTERM, "kill -9 $!": syscall.SIGKILL}[command]; ok {
		l.signal(signal)
		return
	}
	if command, ok := strings.CutSuffix(command, " &"); ok {
		l.background = l.command(command)
		l.background.Stderr = l.Output()
		l.must(l.background.Start())
		return
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		var stderr bytes.Buffer
		cmd := l.command(command)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		// A person would have seen the server come up.
		if err != nil && strings.Contains(stderr.String(), "connection refused") && time.Now().Before(deadline) {
			continue
		}
		if err != nil || want != "" && !strings.HasPrefix(string(out), want+"\n") {
			l.Fatalf("%s: want %q, got %v and\n%s%s", command, want, err, out, &stderr)
		}
		return
	}
}

func (l *learner) command(line string) *exec.Cmd {
	line = regexp.MustCompile(`^(gust( __complete)?|\./\w+)`).ReplaceAllString(line, `$1 --config "$$0"`)
	cmd := exec.Command("sh", "-c", "exec "+line, l.config)
	cmd.Dir, cmd.Env = l.dir, append(os.Environ(), "PATH="+l.path+":"+os.Getenv("PATH"))
	testenv.DieWithTest(cmd)
	return cmd
}

// signal ends the command in the background, if there is one.
func (l *learner) signal(signal syscall.Signal) {
	if cmd := l.background; cmd != nil {
		l.background = nil
		l.must(cmd.Process.Signal(signal))
		err := cmd.Wait()
		if signal == syscall.SIGTERM {
			l.must(err)
		}
	}
}
