package file

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// putMany writes files of one size that each hold a header and one row.
func putMany(dir, prefix, header string, n int) (rows []string) {
	for i := range n {
		rows = append(rows, fmt.Sprintf("%06d", i))
		put(filepath.Join(dir, prefix+rows[i]), header+rows[i]+"\n")
	}
	return rows
}

func followMany(t *testing.T, files int, descriptors uint64) {
	var limit syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: descriptors, Max: limit.Max}))
	defer func() { check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	dir := t.TempDir()
	config := following(filepath.Join(dir, "*"))
	rows := putMany(dir, "f", "", files)
	r := start(t, config, nil)
	r.expect(rows...)
	var more []string
	for _, row := range rows {
		more = append(more, "more "+row)
		extend(filepath.Join(dir, "f"+row), "more "+row+"\n")
	}
	r.expect(more...)
	saved := r.stop()
	extend(filepath.Join(dir, "f"+rows[0]), "last\n")
	finish(t, config, saved, "last")
}

func TestFollowsMoreFilesThanDescriptors(t *testing.T) { followMany(t, 300, 128) }

func TestResumingMovedFilesIsLinear(t *testing.T) {
	// The work for a file depends on whether it has another text's inode. Which file gets
	// a freed inode depends on other processes, so no case frees one before its last write.
	alike := strings.Repeat(" ", 2*headSize) + "\n"
	for name, c := range map[string]struct {
		header string
		move   func(from, to, text, otherText string)
	}{
		"renamed": {"", func(from, to, _, _ string) { check(os.Rename(from, to)) }},
		"copied":  {alike, func(_, to, text, _ string) { put(to, text) }},
		"copied to a used inode": {alike, func(from, to, _, otherText string) {
			check(os.Rename(from, to))
			put(to, otherText)
		}},
	} {
		accesses := func(files int) (count int) {
			dir := t.TempDir()
			config := linesOf(filepath.Join(dir, "*"))
			rows := putMany(dir, "a", c.header, files)
			saved := finish(t, config, nil, rows...)
			for i, row := range rows { // in reverse, so that the order gives no hint
				from, to := filepath.Join(dir, "a"+row), filepath.Join(dir, "b"+rows[files-1-i])
				c.move(from, to, c.header+row+"\n", c.header+rows[(i+1)%files]+"\n")
			}
			for _, row := range rows {
				check(os.RemoveAll(filepath.Join(dir, "a"+row)))
			}
			source := must(New(config))
			source.onAccess = func() { count++ }
			r := must(resume(t, source, saved))
			defer r.close()
			r.expect()
			return count
		}
		if few, many := accesses(40), accesses(400); many > 11*few {
			t.Errorf("%s: 40 files take %d accesses, and 400 take %d", name, few, many)
		}
	}
}
