//go:build heavy

package stormsuite

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// cheap are the options that make a JVM start with the least work.
var cheap = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"}

// tools returns a path in the folder that the scripts in .ci/install fill.
func tools(path string) string { return filepath.Join(testenv.Tools(), path) }

func files(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s: have .ci/install/storm.sh and stormsuite.sh run?", pattern)
	}
	return paths
}

// compile adds classes to a folder.
func compile(t *testing.T, classes, sources string, libraries ...string) {
	t.Helper()
	args := []string{"-proc:none", "-encoding", "UTF-8", "-Xlint:all,-path,-classfile", "-Werror", "-d", classes}
	for _, option := range cheap {
		args = append(args, "-J"+option)
	}
	args = append(args, "-cp", strings.Join(append(libraries, classes), ":"))
	if output, err := exec.Command("javac", append(args, files(t, sources)...)...).CombinedOutput(); err != nil {
		t.Fatalf("compiling %s: %v\n%s", sources, err, output)
	}
}

// buildJar makes the kind of jar that Storm's users submit: it holds their classes and connectors, but not Storm's client.
func buildJar(t *testing.T) string {
	classes, libraries := t.TempDir(), files(t, tools("stormsuite/app/*.jar"))
	compile(t, classes, "topologies/suite/*.java", slices.Concat(files(t, tools("storm/libs/*.jar")), libraries)...)
	compile(t, classes, "topologies/old/*.java", files(t, tools("stormsuite/old/*.jar"))...)
	must(t, os.CopyFS(filepath.Join(classes, "resources"), os.DirFS("topologies/resources")))

	file, err := os.Create(filepath.Join(folder(t, "jar"), "suite.jar"))
	must(t, err)
	jar := zip.NewWriter(file)
	must(t, jar.AddFS(os.DirFS(classes)))
	seen := map[string]bool{}
	for _, path := range libraries {
		library, err := zip.OpenReader(path)
		must(t, err)
		for _, entry := range library.File {
			if !seen[entry.Name] && !entry.FileInfo().IsDir() && !strings.HasPrefix(entry.Name, "META-INF/") {
				seen[entry.Name] = true
				must(t, jar.Copy(entry))
			}
		}
		must(t, library.Close())
	}
	must(t, jar.Close())
	must(t, file.Close())
	return file.Name()
}
