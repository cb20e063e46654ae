//go:build integration

package nimbus_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/internal/bundle"
	"github.com/gust-stream/gust/internal/testing/javatest"
	"github.com/gust-stream/gust/internal/testing/simcluster"
)

func TestStormsOwnSubmitterWithJarsAndArtifacts(t *testing.T) {
	libs := javatest.Libraries(t)
	jar := func(name string) string {
		found, _ := filepath.Glob(filepath.Join(libs, name+"-[0-9]*.jar"))
		if len(found) == 0 {
			t.Fatal("Storm's jars are missing: run .ci/install/storm.sh")
		}
		return found[0]
	}
	r := start(t, nimbus.Config{})
	r.join(simcluster.Machine{ID: "a", Slots: 2})
	host, port, _ := net.SplitHostPort(r.Seeds()[0])
	// The first is a real shaded jar, and the second takes several chunks.
	app, dependency, artifact := jar("storm-shaded-deps"), jar("storm-client"), jar("minlog")
	out, err := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(libs, "*"),
		fmt.Sprintf("-Dstorm.options=nimbus.seeds=[%q],nimbus.thrift.port=%s", host, port), "-Dstorm.jar="+app,
		"-Dstorm.dependency.jars="+dependency, fmt.Sprintf(`-Dstorm.dependency.artifacts={"my:log:1": %q}`, artifact),
		"testdata/Submit.java").CombinedOutput()
	if err != nil || !strings.Contains(string(out), `refused: Gust refuses getBlobMeta of "words"`) {
		t.Fatalf("%v: %s", err, out)
	}
	for _, name := range []string{"plain", "trident"} {
		r.until(name+" runs", func() bool { return r.describe(name).Running })
		r.same(r.jars(name), []string{string(got(os.ReadFile(dependency))), string(got(os.ReadFile(artifact)))})
	}
	r.same(len(r.describe("trident").Warnings), 0)
	r.same(got(r.Job(t.Context(), "plain")).Topology.Components[1].Class, "org.apache.storm.testing.TestWordSpout")
	r.must(bundle.Unpack(app, t.TempDir()))
}
