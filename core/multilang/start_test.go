package multilang_test

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestTheHandshake(t *testing.T) {
	t.Parallel()
	source := core.FromSlice([]string{"hello conf", "hello context"})
	source.Streams = append(source.Streams, multilang.Stream("calls", "args", "return-info"), multilang.Stream("keyword", "class"), multilang.Stream("idle", "词"))
	var out record
	topology := core.NewTopology("test").Set("own", []any{1, "é"}).Set("private", struct{ f func() }{}).Set(core.MessageTimeout, 2*time.Minute)
	topology.Spout("in", source)
	topology.Bolt("shell", multilang.Bolt(scripted(t, "bolt"), words)).From("in", core.Global()).FromStream("in", "calls", core.LocalOrShuffle()).Set("mine", true)
	topology.Bolt("out", out.sink(nil)).From("shell", core.Fields("word")).Parallelism(2)
	finish(t, topology)
	same(t, sorted(out.all()),
		`[{"componentid":"shell","source-\u003estream-\u003efields":{"in":{"default":["value"],"idle":["词"]}},`+
			`"source-\u003estream-\u003egrouping":{"in":{"calls":{"type":"LOCAL_OR_SHUFFLE"},"default":{"fields":[],"type":"FIELDS"}}},`+
			`"stream-\u003eoutputfields":{"default":["word"]},"stream-\u003etarget-\u003egrouping":{"default":{"out":{"fields":["word"],"type":"FIELDS"}}},`+
			`"streams":["default"],"task-\u003ecomponent":{"1":"in","2":"out","3":"out","4":"shell"},"taskid":4}]`,
		`[{"mine":true,"own":[1,"é"],"storm.id":"test","topology.message.timeout.secs":120,"topology.name":"test"}]`)
}

func TestArgumentsAndEnvironment(t *testing.T) {
	t.Parallel()
	command := scripted(t, "bolt", "", "two words; $HOME")
	must(t, os.Mkdir(filepath.Join(command.Dir, "bin"), 0o700))
	must(t, os.Symlink(command.Args[0], filepath.Join(command.Dir, "bin", "only-here")))
	command.Args[0], command.Env = "only-here", map[string]string{"PATH": "bin", "B": "component"}
	var out record
	topology := pipeline(command, out.sink(nil), "args", "env A", "env B", "env PATH")
	finish(t, topology.Set(multilang.Environment, map[string]any{"A": 1, "B": "topology"}))
	same(t, out.all(), `[["" "two words; $HOME"]]`, "[1]", "[component]", "["+os.Getenv("PATH")+":bin]")
}

func TestAChildThatCannotStartIsExplained(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	// Another process writes the file, since a file that this process has written may still be open in a fork.
	must(t, exec.Command("sh", "-c", `cd "$0"; printf '#!/no/python9\n' >script; printf '#!/bin/sh\r\n' >windows; chmod +x script windows`, dir).Run())
	for want, command := range map[string]multilang.Command{
		`the program "python9" is not installed`:             {Args: []string{"python9", "bolt.py"}},
		`the interpreter "/no/python9"`:                      {Args: []string{"./script"}, Dir: dir},
		`the interpreter "/bin/sh\r"`:                        {Args: []string{"./windows"}, Dir: dir},
		`absent" does not exist`:                             {Args: []string{"./absent"}, Dir: dir},
		"permission denied":                                  {Args: []string{"./plain"}, Dir: dir},
		"the working directory":                              {Args: []string{"sh"}, Dir: dir + "/absent"},
		"the command is empty":                               {},
		"(exit status 7); its standard error ends:\nno such": {Args: []string{"sh", "-c", "echo no such module >&2; exit 7"}},
		`sent "sync" before it answered the handshake`:       {Args: []string{"sh", "-c", `printf '{"command":"sync"}\nend\n'; sleep 3600`}},
		"did not answer the multilang handshake within 2s":   {Args: []string{"sleep", "3600"}},
	} {
		_, err := tryStart(t, pipeline(command, new(record).sink(nil)).Set(multilang.StartTimeout, shortTimeout))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "shell: ") {
			t.Errorf("%q: got %v, want %q", command.Args, err, want)
		}
	}
}

func TestARestartThatFailsIsTriedAgain(t *testing.T) {
	t.Parallel()
	command := scripted(t, "bolt")
	command.Args = append([]string{"sh", "-c", `mkdir 1 || ! mkdir 2 || exit 9; exec "$@"`, "sh"}, command.Args...)
	var out record
	r := finish(t, pipeline(command, out.sink(nil), "die"))
	same(t, out.all(), "[die]")
	r.log.await(t, 1, "lost a child", "exit status 9")
}

// openLifeline opens a named pipe, whose reader sees its end once all that hold it have died.
func openLifeline() *os.File {
	f, err := os.OpenFile("lifeline", os.O_WRONLY, 0)
	if err != nil {
		panic(err)
	}
	return f
}

// runWorker runs a child that starts a process of its own and then reads no more.
func runWorker() {
	self, _ := os.Executable()
	topology := pipeline(multilang.Command{Args: []string{self, "script", "bolt"}}, new(record).sink(nil), "spawn")
	panic(worker.Run(context.Background(), topology, worker.Options{}))
}

func TestNoChildOutlivesItsWorker(t *testing.T) {
	for name, begin := range map[string]func(*testing.T, multilang.Command) (end func() error){
		"closed": func(t *testing.T, c multilang.Command) func() error {
			return start(t, pipeline(c, new(record).sink(nil), "spawn")).Close
		},
		"killed": func(t *testing.T, c multilang.Command) func() error {
			cmd := exec.Command(c.Args[0], "script", "worker")
			cmd.Dir = c.Dir
			testenv.DieWithTest(cmd)
			must(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Wait() })
			return cmd.Process.Kill
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := scripted(t, "bolt")
			path := filepath.Join(command.Dir, "lifeline")
			must(t, syscall.Mkfifo(path, 0o600))
			end := begin(t, command)
			lifeline, err := os.Open(path)
			must(t, err)
			defer func() { _ = lifeline.Close() }()
			pidDir, err := bufio.NewReader(lifeline).ReadString('\n')
			must(t, err)
			must(t, end())
			_ = lifeline.SetReadDeadline(time.Now().Add(patience)) // macOS has none for these
			if _, err := io.ReadAll(lifeline); err != nil {
				t.Fatalf("the child or its own child lives on: %v", err)
			}
			if _, err := os.Stat(strings.TrimSpace(pidDir)); err == nil {
				t.Errorf("%s is left behind", pidDir)
			}
		})
	}
}

func TestWhatAGuaranteeMeansIsChecked(t *testing.T) {
	shell, keyed := &spec.Shell{Command: []string{"x"}}, &spec.Shell{Command: []string{"x"}, State: []string{"count"}}
	from := func(source string, kind spec.Kind) []spec.Input {
		return []spec.Input{{Source: source, Grouping: spec.Grouping{Kind: kind}}}
	}
	exact, stateless := spec.Config{core.Guarantee: core.ExactlyOnce}, spec.Config{multilang.Stateless: true}
	for _, c := range []struct {
		config           spec.Config
		component        spec.Component
		refusal, warning string
	}{
		{nil, spec.Component{Spout: true}, "", ""},
		{nil, spec.Component{Inputs: from("in", spec.Shuffle)}, "", ""},
		{nil, spec.Component{Inputs: from("in", spec.Fields)}, "", `shell bolt "c": what its children keep in memory is lost`},
		{nil, spec.Component{Inputs: from("in", spec.Fields), Config: stateless}, "", ""},
		{spec.Config{core.Ackers: 0}, spec.Component{Spout: true}, "", "none is ever replayed"},
		{exact, spec.Component{Spout: true, Config: stateless}, `shell spout "c": exactly once needs a source`, ""},
		{exact, spec.Component{Inputs: from("in", spec.Shuffle)}, multilang.Stateless, ""},
		{exact, spec.Component{Inputs: from("in", spec.Shuffle), Config: stateless}, "", ""},
		{exact, spec.Component{Inputs: from("step", spec.Fields)}, "", ""},
		{nil, spec.Component{Inputs: from("in", spec.Fields), Shell: keyed}, "", ""},
		{exact, spec.Component{Inputs: from("in", spec.Fields), Shell: keyed}, "", ""},
		{nil, spec.Component{Inputs: from("in", spec.PartialKey), Shell: keyed}, "use the fields grouping", ""},
		{spec.Config{multilang.Timeout: "soon"}, spec.Component{Spout: true}, "want a positive number of seconds", ""},
	} {
		c.component.ID, c.component.Shell = "c", cmp.Or(c.component.Shell, shell)
		warnings, err := multilang.Check(spec.Topology{Config: c.config, Components: []spec.Component{
			c.component, {ID: "in", Spout: true}, {ID: "step", Inputs: from("calls", spec.None)}, {ID: "calls", Spout: true, Transient: true},
		}})
		refusal := ""
		if err != nil {
			refusal = err.Error()
		}
		for _, pair := range [][2]string{{refusal, c.refusal}, {strings.Join(warnings, ""), c.warning}} {
			if got, want := pair[0], pair[1]; !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%v, %+v: got %q, want %q", c.config, c.component, got, want)
			}
		}
	}
}

func TestALocalRunIsCheckedToo(t *testing.T) {
	_, err := tryStart(t, pipeline(scripted(t, "bolt"), new(record).sink(nil)).Set(core.Guarantee, core.ExactlyOnce))
	if err == nil || !strings.Contains(err.Error(), multilang.Stateless) {
		t.Errorf("got %v", err)
	}
}
