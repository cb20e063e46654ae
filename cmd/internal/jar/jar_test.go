//go:build integration

package jar_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

const stackTrace = "\tat "

func TestWhatIsMissingIsNamed(t *testing.T) {
	empty := t.TempDir()
	gust(t, "jar absent.jar app.Main", "JAVA_HOME="+empty, "STORM_HOME="+empty, "HOME="+empty, "XDG_CACHE_HOME="+empty).
		ends(1, "Java 17 or later is missing", "gust jar --install", "absent.jar does not exist")
	gust(t, "jar app.jar app.Main --artifacts a:b:1").ends(2, "--artifacts", "--jars")
	nowhere := fmt.Sprint("jar -c nimbus.thrift.port=", testenv.FreePort(t), " app.jar ")
	for args, want := range map[string]string{
		"Main":             "app.jar has no class Main",
		"app.Parts":        `app.Parts has no method "public static void main`,
		"app.Main greet":   "lib.Greeting is missing: build it into the jar, or name the jar that has it with --jars",
		"app.Main cluster": `use "gust jar --local"`,
		"app.Main submit":  `Start a cluster with "gust dev"`,
	} {
		gust(t, nowhere+args).ends(1, want).lacks(stackTrace)
	}
}

func TestTheProgramHasItsArgumentsInputAndStatus(t *testing.T) {
	file := filepath.Join(t.TempDir(), "storm.yaml")
	if err := os.WriteFile(file, []byte("filed: 2.0\ntext: beaten"), 0o600); err != nil {
		t.Fatal(err)
	}
	gust(t, `jar -c nimbus.seeds=127.0.0.1:7 app.jar app.Main echo -c list=[1,"a,b"] --local --config `+file+` -c text=x+y=ü -- -c a=b`).
		ends(7, "[echo, --local, -c, a=b] typed", `list=[1,"a,b"] JSONArray`, "text=x+y=ü String", "filed=2.0 Double",
			"nimbus.seeds=[127.0.0.1]", "nimbus.thrift.port=7 Integer", "as a resource: 2.0")
	gust(t, "jar app.jar app.Main throw").ends(1, "the program's own fault", stackTrace+"app.Main.main")
}

func TestNoJVMOutlivesTheCommand(t *testing.T) {
	r := gust(t, "jar app.jar app.Main sleep")
	r.await("pid")
	_ = r.cmd.Process.Kill()
	r.wait() // the JVM holds the output open for as long as it lives
}

func TestSubmit(t *testing.T) {
	ports := fmt.Sprintf("-c supervisor.slots.ports=%d,%d", testenv.FreePort(t), testenv.FreePort(t))
	cluster := " -c nimbus.seeds=" + gust(t, "dev"+freePorts+ports).await(`Nimbus +(\S+)\n`) + " "
	gust(t, "jar --name first -n 2"+cluster+"app.jar app.Main submit --jars lib.jar -c greet=true").
		ends(0, "first is running on 2 workers", "first is ACTIVE with 2", `"greet":true`).
		lacks("nimbus.seeds", "storm.zookeeper.servers", "warning")
	gust(t, "logs first -f"+cluster).await(`(?s)hello from lib.*sum so far 6`)
	refused := gust(t, "jar --name first"+cluster+"app.jar app.Main submit").ends(1, "--replace")
	if lines := strings.Count(refused.String(), "\n"); lines != 1 {
		t.Errorf("the refusal takes %d lines:\n%s", lines, refused)
	}
	gust(t, "jar"+cluster+"app.jar app.Main faults").ends(1, "the cycle again → again", "Remedy").lacks(stackTrace)
	gust(t, "jar --name first --replace --inactive --no-wait"+cluster+"app.jar app.Main submit").ends(0, "first is submitted")
}

func TestCheck(t *testing.T) {
	gust(t, "jar --check app.jar app.Main faults").ends(1,
		"cycle (1 spout, 2 bolts, 3 tasks) cannot run", "the cycle again → again", "Remedy: remove the input",
		"secured (", "Kerberos", "Remedy", "topology.blobstore.map", "Remedy",
		"field (", "absent",
		"trident (", "can run on Gust", "needs ZooKeeper",
		"app.Main cannot run", "listBlobs", "Remedy").lacks(stackTrace)
	for _, program := range []string{"stay", "submit", "cluster"} { // they sleep, call Nimbus, and call a function
		gust(t, "jar --check app.jar app.Main "+program).ends(0, "can run on Gust").lacks("sum so far", stackTrace)
	}
	gust(t, "jar --check app.jar app.Main help").ends(1, "usage", "submits no topology")
}

const local = "jar --local" + freePorts + "app.jar app.Main "

func TestLocalSharesStaticFields(t *testing.T) {
	gust(t, local+"static --local-ttl 1 -c topology.workers=2").
		ends(0, "Console http://", "main has seen all", "cleanup with sum 6").lacks("INFO", "WARN")
}

func TestLocalCleansUpAtCtrlC(t *testing.T) {
	r := gust(t, local+"stay")
	r.await("sum so far 6")
	r.await("is running")
	_ = syscall.Kill(-r.cmd.Process.Pid, syscall.SIGINT) // a terminal sends it to the JVM too
	r.ends(0, "cleanup with sum 6").ends(0, "spout closed")
}

func TestLocalOutlastsItsJVM(t *testing.T) {
	r := gust(t, local+"static --local-ttl 0")
	pid, _ := strconv.Atoi(r.await(`seen all, pid (\d+)\n`))
	r.await("until Ctrl-C")
	_ = syscall.Kill(pid, syscall.SIGKILL)
	r.await(`numbers: .*sum so far 6`)
	_ = r.cmd.Process.Signal(syscall.SIGTERM)
	r.ends(1, "cleanup with sum 6", "the Java tasks crashed")
}

func TestLocalSaysWhyATopologyCannotStart(t *testing.T) {
	gust(t, local+"static --local-ttl 0 -c break=true").ends(1, "cannot run", "the bolt is broken").
		ends(1, stackTrace+"app.Parts$Sum.prepare").lacks("keeps trying")
}

func TestLocalGoesOnAfterACrashAndFails(t *testing.T) {
	gust(t, local+"crash --local-ttl 1").ends(1, "has 1 fields, but the tuple has 2", "the Java tasks crashed").ends(1, "the latency is known")
}

func TestLocalEndsWithTheProgram(t *testing.T) {
	gust(t, local+"exit --local-ttl 0").ends(3, "cleanup with sum 6")
	gust(t, local+"help --local-ttl 0").ends(0, "usage")
}

func TestLocalLeavesNoJVMAfterAKill(t *testing.T) {
	data := " --data-dir " + t.TempDir() + " "
	for range 2 { // the second run finds the first one's topology in the folder
		r := gust(t, strings.Replace(local, " ", data, 1)+"stay")
		r.await("sum so far 6")
		r.await("is running")
		_ = r.cmd.Process.Kill()
		r.wait()
	}
}

func TestLocalClusterAndLocalDRPC(t *testing.T) {
	gust(t, local+"cluster --local-ttl 0").ends(0, "hello!", "topologies: 1", "cleanup with sum 6", "cluster closed")
}

func TestLocalTrident(t *testing.T) {
	r := gust(t, local+"trident --local-ttl 0")
	port := r.await(`DRPC on port (\d+)\n`)
	r.await(`\[\["b",1\]\]`)
	gust(t, "call count a -c drpc.port="+port).ends(0, `[["a",2]]`)
	_ = r.cmd.Process.Signal(syscall.SIGTERM)
	r.ends(0).lacks("ERROR", "WARN")
}
