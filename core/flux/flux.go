// Package flux reads a topology from a YAML file. The file may use the syntax of Storm's Flux, a shorter syntax
// for registered components, or a mix of the two. docs/yaml.md is the manual.
package flux

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/nearest"
)

// Options holds the inputs of [Load] that do not come from the file.
type Options struct {
	// Vars are the values of ${name}. They override Filter and the file's own vars.
	Vars map[string]string
	// Filter is a Java properties file of more values for ${name}.
	Filter string
	// Env lets ${ENV-NAME} stand for an environment variable.
	Env bool
	// Defaults and Overrides are the settings with lower and higher priority than the file's own. Load uses
	// them to check the file, and a topologySource sees the Overrides.
	Defaults, Overrides map[string]any
	// Jars hold the Java classes that the file names. They come before the file's own jars.
	Jars []string
}

// A File is a valid topology, ready for [registry.Registry.Build] or for submission.
type File struct {
	Topology spec.Topology
	// Resources is the folder in which shell components run. It is "" if none is
	// needed, or if they run in the folder "resources" of the jars.
	Resources string
	// Jars are the absolute paths of the jars. To run the topology, put them on its setting topology.classpath.
	Jars []string
	// Warnings lists what was ignored, each with its file and line.
	Warnings []string
}

// Load reads a file and the files that it includes, and validates the topology against a registry. An error
// begins with the file and line of the problem.
//
// If the file names Java classes, Load builds their objects in a JVM that it
// starts, so their constructors run. What they print goes to standard error.
func Load(path string, r *registry.Registry, options Options) (*File, error) {
	l := &loader{registry: r, config: map[string]any{}}
	var err error
	if l.vars, err = newVars(options); err != nil {
		return nil, err
	}
	for _, jar := range options.Jars {
		if err := l.addJar(".", jar); err != nil {
			return nil, err
		}
	}
	root, err := l.load(path, true)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(options.Vars)) {
		if !l.vars.used[name] {
			return nil, fmt.Errorf("%s: %w", path, nearest.Unknown("variable", name, slices.Sorted(maps.Keys(l.vars.used))))
		}
	}
	l.connect()
	l.checkSettings()
	l.checkJava()
	resources := l.resources(root)
	if len(l.faults) > 0 {
		return nil, errors.Join(l.faults...)
	}
	t := l.topology(path)
	if l.firstJava() != nil {
		if t, err = l.buildJava(t, options, root); err != nil {
			return nil, err
		}
	}
	if t, err = r.Complete(t); err != nil {
		return nil, l.locate(err, root)
	}
	t = java.Adapt(t) // Adapt runs again for the groupings that Complete has chosen.
	if err := l.checkShells(t, options, root); err != nil {
		return nil, err
	}
	return &File{Topology: t, Resources: resources, Jars: l.jars, Warnings: l.warnings}, nil
}

// A loader collects a topology from files. Its methods record an error and continue, so that one run reports
// all errors that can be found from the files alone.
type loader struct {
	registry *registry.Registry
	vars     *vars
	open     []string // open lists the files being read. Each is included by the one before it.
	files    int

	name       string
	config     map[string]any
	written    []setting
	components []*component
	streams    []*node

	jars         []string
	jarResources bool      // jarResources is true if a jar has a folder "resources".
	objects      objectSet // objects holds Flux's "components".
	hooks        objectSet
	source       *node // source is the topologySource.
	groupings    []javaGrouping

	faults   []error
	warnings []string
}

// maxFaults keeps a file that is not a topology at all from filling the screen.
const maxFaults = 10

func (l *loader) fail(at *node, err error) {
	if len(l.faults) < maxFaults {
		l.faults = append(l.faults, at.withLine(err))
	}
}

func (l *loader) failf(at *node, format string, args ...any) { l.fail(at, fmt.Errorf(format, args...)) }

func (l *loader) warnf(at *node, format string, args ...any) {
	l.warnings = append(l.warnings, at.withLine(fmt.Errorf(format, args...)).Error())
}

func (l *loader) topology(path string) spec.Topology {
	t := spec.Topology{Name: l.name, Config: l.config}
	if t.Name == "" {
		t.Name, _, _ = strings.Cut(filepath.Base(path), ".")
	}
	for _, c := range l.components {
		t.Components = append(t.Components, c.Component)
	}
	return t
}

func (l *loader) resources(root *node) string {
	beside := filepath.Dir(root.file)
	if given := root.get("resources"); given != nil {
		dir := resolve(beside, l.text(given))
		if !isDir(dir) {
			l.failf(given, "resources: %s is not a folder", dir)
		}
		return dir
	}
	if dir := resolve(beside, "resources"); isDir(dir) {
		return dir
	}
	for _, c := range l.components {
		if c.Shell != nil && (!l.jarResources || namesFileIn(beside, c.Shell.Command)) {
			return resolve(beside, ".")
		}
	}
	return ""
}

// namesFileIn reports whether a command needs dir. Many jars have resources only for Storm's own adapters.
func namesFileIn(dir string, command []string) bool {
	return slices.ContainsFunc(command, func(word string) bool { return filepath.IsLocal(word) && exists(filepath.Join(dir, word)) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// resolve returns the absolute form of a path that is relative to dir.
func resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkShells checks that the shell components can run under the topology's guarantee.
func (l *loader) checkShells(t spec.Topology, options Options, root *node) error {
	t.Config = spec.Merge(options.Defaults, t.Config, options.Overrides)
	warnings, err := multilang.Check(t)
	if err != nil {
		return l.locate(err, root)
	}
	for _, warning := range warnings {
		l.warnf(l.subject(warning, root), "%s", warning)
	}
	return nil
}

// locate finds the line of an error that the registry or the engine has found.
func (l *loader) locate(err error, root *node) error {
	if fault, ok := errors.AsType[*registry.Error](err); ok {
		if c := l.component(fault.Component); c != nil {
			return c.place(fault).withLine(err)
		}
		return cmp.Or(l.source, root).withLine(err) // The component is not in the file, because Java code made it.
	}
	joined, ok := errors.AsType[interface {
		error
		Unwrap() []error
	}](err)
	if !ok {
		return l.subject(err.Error(), root).withLine(err)
	}
	var faults []error
	for _, fault := range joined.Unwrap() {
		faults = append(faults, l.locate(fault, root))
	}
	return errors.Join(faults...)
}

// subject returns the node that one of the engine's messages is about.
func (l *loader) subject(message string, root *node) *node {
	for _, c := range l.components {
		if strings.HasPrefix(strings.TrimPrefix(message, "shell "), fmt.Sprintf("%s %q", c.role(), c.ID)) {
			return c.at
		}
	}
	for _, key := range root.get("config").keyNodes() {
		if strings.Contains(message, key.text) {
			return key
		}
	}
	return cmp.Or(l.source, root)
}
