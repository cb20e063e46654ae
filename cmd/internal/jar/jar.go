// Package jar runs the main method of a program that was built for Storm. It serves "gust jar".
//
// The program runs in a JVM whose Storm clients are redirected to a proxy in this process, the front. The
// front hands each topology to a target: a cluster, a cluster in this process, or a check.
// So the program needs no address or certificate, and nothing here opens a serialized object.
package jar

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/internal/java"
)

// A Program is a Java program, with the flags that it was given.
type Program struct {
	Jar, Class string
	Args, Jars []string
	// Settings are those of --config and -c, and Overrides those of -c alone.
	Settings, Overrides config.Values
	Options             *submit.Options
	// Log receives Gust's own messages. The program writes to this process's standard output and error.
	Log io.Writer
}

// An Exit is an exit status other than 0, whose reason has been printed.
type Exit int

func (e Exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// A session is one run of a program.
type session struct {
	Program
	runtime java.Runtime
	// dir is private, because whoever reaches its sockets acts with the user's certificate.
	dir string
	// refused says that a submission has failed.
	refused atomic.Bool
}

// longestDir leaves room for a socket's name within the 104 bytes that macOS allows its path.
const longestDir = 64

// open checks for Java, Storm's libraries and the jars, and reports everything that is missing at once.
func open(p Program) (*session, error) {
	runtime, missing := java.Find()
	jars := append([]string{p.Jar}, p.Jars...)
	for i := range jars {
		var err error
		jars[i], err = findJar(jars[i])
		missing = errors.Join(missing, err)
	}
	if missing != nil {
		return nil, missing
	}
	p.Jar, p.Jars = jars[0], jars[1:]
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || len(parent) > longestDir {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "gust-jar-")
	return &session{Program: p, runtime: runtime, dir: dir}, err
}

func findJar(path string) (string, error) {
	archive, err := zip.OpenReader(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("the jar %s does not exist", path)
	case err != nil:
		return "", fmt.Errorf("%s cannot be read as a jar: %w", path, err)
	}
	_ = archive.Close()
	return filepath.Abs(path)
}

func (s *session) close() { _ = os.RemoveAll(s.dir) }

func (s *session) printError(err error) {
	_, _ = fmt.Fprintln(s.Log, "gust:", terminal.Safe(err.Error()))
}

// blobCall reports whether an event says that the program has called the blob store, and returns that as a problem.
func blobCall(event string) (java.Problem, bool) {
	method, found := strings.CutPrefix(event, "blob ")
	return java.Problem{What: "the program calls " + method + ", and Gust does not serve Storm's blob store", Remedy: java.BlobRemedy}, found
}

// Submit runs a program against the cluster that its settings name, as "storm jar" does.
// The JVM is asked to end when first ends, and is killed when second does.
func Submit(first, second context.Context, p Program) error {
	s, err := open(p)
	if err != nil {
		return err
	}
	defer s.close()
	target, err := newCluster(s, s.Settings)
	if err != nil {
		return err
	}
	defer target.nimbus.Close()
	jvm, err := s.start(second, "cluster", target, s.Settings)
	if err != nil {
		return err
	}
	defer jvm.close()
	defer context.AfterFunc(first, jvm.terminate)()
	for event := range jvm.events {
		s.refuseBlob(event)
	}
	return target.outcome(jvm.status)
}

func (s *session) refuseBlob(event string) {
	if problem, found := blobCall(event); found {
		s.printError(errors.New(problem.String()))
	}
}
