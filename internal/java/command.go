package java

import (
	_ "embed" // The host's jar is embedded in the binary.
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed host.jar
var hostJar []byte

// AttachEnv is the variable that makes a worker run its Java tasks in a JVM that is already
// running. It holds the path of the socket that gust.host.Worker.listen has opened.
const AttachEnv = "GUST_JVM"

// StoppedMessage is what a worker logs when its Java tasks have crashed.
const StoppedMessage = "the Java tasks have stopped"

// opened are the packages of the JDK whose classes Kryo must look into, to store them as state.
var opened = []string{"java.lang", "java.math", "java.time", "java.util", "java.util.concurrent", "java.util.concurrent.atomic"}

// Command writes the host's jar into dir, and returns the program and arguments that run
// one of its classes. Options come after the host's own, so they override those.
//
// Storm's libraries come before the user's class path, as they do on Storm.
func (r Runtime) Command(dir string, options, classpath []string, class string, args ...string) ([]string, error) {
	host := filepath.Join(dir, "gust-host.jar")
	paths := slices.Concat([]string{host}, r.Jars, classpath)
	for _, path := range paths {
		if strings.ContainsRune(path, os.PathListSeparator) {
			return nil, fmt.Errorf("%s cannot be on Java's class path, since it has a %q", path, os.PathListSeparator)
		}
	}
	argv := []string{
		r.Java, "-Dfile.encoding=UTF-8", "-XX:-UsePerfData",
		"-Dslf4j.provider=gust.host.Logs", "-Dslf4j.internal.verbosity=WARN", "-Dlog4j2.configurationFactory=gust.host.Log4jBridge",
		"-Dlog4j2.disableJmx=true", "-Dlog4j2.shutdownHookEnabled=false",
	}
	for _, name := range opened {
		argv = append(argv, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	argv = slices.Concat(argv, options, []string{"-cp", strings.Join(paths, string(os.PathListSeparator)), class}, args)
	return argv, os.WriteFile(host, hostJar, 0o600)
}
