package flux

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gust-stream/gust/internal/bundle"
)

// inJar joins a jar's path and an entry's name, as Java writes them.
const inJar = "!/"

// addJar puts a jar on the class path. It skips an empty name, which comes from a trailing comma.
func (l *loader) addJar(dir, name string) error {
	file := resolve(dir, name)
	if name == "" || slices.Contains(l.jars, file) {
		return nil
	}
	l.jars = append(l.jars, file) // A bad jar is added too, so that its classes cause no more errors.
	jar, err := zip.OpenReader(file)
	if err != nil {
		return fmt.Errorf("%s cannot be read as a jar (%w): check its path, and that it has been built", file, err)
	}
	defer func() { _ = jar.Close() }()
	if slices.ContainsFunc(jar.File, func(entry *zip.File) bool { return strings.HasPrefix(entry.Name, bundle.Resources+"/") }) {
		l.jarResources = true
	}
	return nil
}

func (l *loader) addJars(n *node) {
	if n != nil && len(l.open) > 0 {
		l.failf(n, "only the main file can name the jars")
		return
	}
	for _, item := range list(n) {
		if err := l.addJar(filepath.Dir(n.file), l.text(item)); err != nil {
			l.fail(item, err)
		}
	}
}

// findInJars returns the path of a resource in the first jar that has it, or "".
func (l *loader) findInJars(name string) string {
	name = path.Clean("/" + name)[1:]
	for _, file := range l.jars {
		if jar, err := zip.OpenReader(file); err == nil {
			_, err = fs.Stat(jar, name)
			_ = jar.Close()
			if err == nil {
				return file + inJar + name
			}
		}
	}
	return ""
}

// read returns the text of a file, or of an entry that findInJars has found.
func (l *loader) read(file string) (string, error) {
	at := slices.IndexFunc(l.jars, func(jar string) bool { return strings.HasPrefix(file, jar+inJar) })
	if at < 0 {
		return readText(file)
	}
	jar, err := zip.OpenReader(l.jars[at])
	if err != nil {
		return "", err
	}
	defer func() { _ = jar.Close() }()
	entry, err := jar.Open(strings.TrimPrefix(file, l.jars[at]+inJar))
	if err != nil {
		return "", err
	}
	defer func() { _ = entry.Close() }()
	return decodeText(file, entry)
}
