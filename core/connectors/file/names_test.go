package file

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEditedFileWithARotationsNameIsNotCountedTwice(t *testing.T) {
	for _, name := range []string{"p-2.log", "p_20240501.log", "p.1.log"} {
		for _, follow := range []bool{false, true} {
			dir := filepath.Dir(putTemp(t, "p.log", "a\n"))
			other := put(filepath.Join(dir, name), "b\nc\n")
			config := Config{Paths: []string{filepath.Join(dir, "*.log")}, Format: Lines, Follow: follow}
			saved := finish(t, config, nil, "a", "b", "c")
			put(other, "b\nedited\n")
			if !follow {
				check(os.Remove(filepath.Join(dir, "p.log"))) // a finished file may be deleted
			}
			r, err := resume(t, must(New(config)), saved)
			if err == nil {
				r.close()
			}
			wantError(t, err, name+" was replaced")
		}
	}
}

func TestAnotherWritersTruncatedFileIsReported(t *testing.T) {
	dir := filepath.Dir(putTemp(t, "p.log", "a\n"))
	other := put(filepath.Join(dir, "p-2.log"), "b\nc\n")
	r := start(t, following(filepath.Join(dir, "*.log")), nil)
	defer r.close()
	r.expect("a", "b", "c")
	put(other, "d\n")
	r.expect("d")
	r.expectWarning("truncated or replaced")
}

func TestRotationWithAnAddedExtensionIsReadOrReported(t *testing.T) {
	path := putTemp(t, "p.log", "a\n")
	saved := finish(t, following(path), nil, "a")
	check(os.Rename(path, path+".2.old"))
	age(path+".2.old", 2)
	put(path+".1.old", "b\n")
	put(path, "c\n")
	r := start(t, following(path), saved)
	r.expectInOrder("b", "c")
	r.expectWarning("")
	r.close()

	// Nothing was read from the empty file, so nothing shows where its text went.
	path = putTemp(t, "p.log", "")
	saved = finish(t, following(path), nil)
	put(path+".1.xz", "\xfd7zXZ\x00")
	put(path, "a\n")
	r = start(t, following(path), saved)
	defer r.close()
	r.expect("a")
	r.expectWarning("p.log.1.xz")
}

func TestCopyInAnotherFolderIsNotReadAgain(t *testing.T) {
	for _, glob := range []string{"*", "p.log*"} {
		path, old := putTemp(t, "p.log", "a\n"), t.TempDir()
		config := Config{Paths: []string{path, filepath.Join(old, glob)}, Format: Lines, Follow: true}
		r := start(t, config, nil)
		r.expect("a")
		copied := put(filepath.Join(old, "p.log.1"), "a\n")
		r.expect()
		put(path, "b\n")
		r.expect("b")
		put(copied+".gz", compressed("a\n"))
		r.expect()
		check(os.Remove(copied))
		r.expectWarning("")
		r.close()
	}
}
