// Package java is what Gust's commands, daemons and workers share about Java: where
// the JVM and Storm's libraries are, how the host is started on them, and which
// topologies it can run. The host is the Java project in the folder host.
//
// Nothing here opens a serialized object.
package java

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const (
	// StormVersion is the release of Storm's libraries that the host is built against.
	StormVersion = "2.8.3"
	// stormSeries matches the releases of Storm that have the constructors that the host calls.
	stormSeries = "2.8."
	// leastJava is the oldest Java that runs Storm's classes.
	leastJava = 17
)

// needed are the libraries without which the host cannot start.
var needed = []string{"storm-client", "storm-shaded-deps", "kryo", "minlog", "objenesis", "reflectasm", "metrics-core", "slf4j-api"}

// A Runtime is a JVM with Storm's libraries.
type Runtime struct {
	// Java is the path of the java program.
	Java string
	// Jars are Storm's own jars, and those in its folder extlib.
	Jars []string
}

// Find returns this machine's runtime. Its error names all that is missing, with the remedy.
func Find() (Runtime, error) {
	jars, noJars := FindLibraries()
	program, noJava := findJava()
	return Runtime{program, jars}, errors.Join(noJava, noJars)
}

// InstallDir returns the folder that "gust jar --install" fills. It has the layout of $STORM_HOME.
func InstallDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "gust", "storm-"+StormVersion), err
}

// FindLibraries returns Storm's jars from $STORM_HOME if it has them, and otherwise from [InstallDir].
// Unlike Find it starts no process.
func FindLibraries() ([]string, error) {
	problem := errors.New("STORM_HOME is not set")
	if home := os.Getenv("STORM_HOME"); home != "" {
		jars, err := librariesIn(home)
		if err == nil {
			return jars, nil
		}
		problem = fmt.Errorf("STORM_HOME is %s, but %w", home, err)
	}
	if dir, err := InstallDir(); err == nil {
		if jars, err := librariesIn(dir); err == nil {
			return jars, nil
		}
	}
	return nil, fmt.Errorf(`the libraries of Storm are missing (%w): run "gust jar --install", or set STORM_HOME to a Storm %sx`, problem, stormSeries)
}

func librariesIn(home string) ([]string, error) {
	home, err := filepath.Abs(home) // The path must be absolute, since a worker runs in another folder.
	if err != nil {
		return nil, err
	}
	jars := jarsIn(filepath.Join(home, "lib-worker"))
	if versionOf(jars, needed[0]) == "" {
		jars = jarsIn(filepath.Join(home, "lib"))
	}
	switch version := versionOf(jars, needed[0]); {
	case version == "":
		return nil, errors.New("neither its lib-worker nor its lib has storm-client")
	case !strings.HasPrefix(version, stormSeries):
		return nil, fmt.Errorf("it has storm-client %s", version)
	}
	var missing []string
	for _, name := range needed {
		if versionOf(jars, name) == "" {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("it lacks the jars of %s", strings.Join(missing, ", "))
	}
	return append(jars, jarsIn(filepath.Join(home, "extlib"))...), nil
}

func jarsIn(dir string) (jars []string) {
	entries, _ := os.ReadDir(dir) // A missing folder has no jars.
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".jar") {
			jars = append(jars, filepath.Join(dir, entry.Name()))
		}
	}
	return jars
}

var jarName = regexp.MustCompile(`^(.+?)-(\d.*)\.jar$`)

// versionOf returns the version in the name of a library's jar, or "" if there is no such jar.
func versionOf(jars []string, library string) string {
	for _, jar := range jars {
		if parts := jarName.FindStringSubmatch(filepath.Base(jar)); parts != nil && parts[1] == library {
			return parts[2]
		}
	}
	return ""
}

var javaVersion = regexp.MustCompile(`version "(?:1\.)?(\d+)`)

func findJava() (string, error) {
	name, remedy := "java", "install one, or set JAVA_HOME"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		name, remedy = filepath.Join(home, "bin", "java"), "point JAVA_HOME at one"
	}
	fail := func(problem any) (string, error) {
		return "", fmt.Errorf("a JVM of Java %d or later is missing (%v): %s", leastJava, problem, remedy)
	}
	program, err := exec.LookPath(name)
	if err != nil {
		return fail(err)
	}
	output, err := exec.Command(program, "-Xmx32m", "-version").CombinedOutput()
	parts := javaVersion.FindSubmatch(output)
	if parts == nil {
		return fail(cmp.Or(err, fmt.Errorf("%s gives no version", program)))
	}
	if version, _ := strconv.Atoi(string(parts[1])); version < leastJava {
		return fail(fmt.Sprintf("%s is Java %d", program, version))
	}
	return filepath.Abs(program)
}
