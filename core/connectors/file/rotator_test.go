package file

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// rotator is the model of one log: a writer, and a program that rotates its
// file as logrotate does. Each call of step makes one change to the folder, so
// the reader can be shown every state in between.
type rotator struct {
	*race
	path      string
	naming    string // "number", "date", "number inside" or "date inside"
	modes     []string
	compress  string // "", "at once" or "delayed"
	keepsTime bool   // If true, a compressed file has the time of its original.
	keep      int    // This is how many rotations are kept. 0 keeps all.

	live      *generation // This is the file at path, or nil if there is none.
	writing   *generation // This is the file that the writer has open.
	file      *os.File
	unwritten string // the rest of a write that was split
	rotations []*rotation
	dates     int
	plan      []func() bool // the steps of a rotation; each returns false to be run again
	doomed    bool          // If true, what is written is about to be truncated or deleted.
}

// generation is the text of one file.
type generation struct {
	text string
	rows []string
}

type rotation struct {
	label      int
	compressed bool
	rows       []string
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func newRotator(r *race, name string) *rotator {
	all := []string{"create", "nocreate", "copytruncate", "copy", "renamecopy"}
	// No mix has both copy and renamecopy: a copy of a file that is only ever seen as p.log.tmp is not recognised.
	mixed := pick(r.random, all[:4], []string{"create", "copytruncate", "renamecopy"})
	m := &rotator{
		race: r, path: filepath.Join(r.dir, name),
		naming:    pick(r.random, "number", "number", "date", "number inside", "date inside"),
		modes:     pick(r.random, mixed, all[:1], all[1:2], all[2:3], all[2:3], all[3:4], all[4:]),
		compress:  pick(r.random, "", "at once", "delayed"),
		keepsTime: r.random.IntN(3) > 0,
		keep:      pick(r.random, 0, 0, 1, 2, 4),
	}
	if !r.config.Follow {
		m.keep, m.modes = 0, pick(r.random, all[:1], all[2:3], all[3:4], all[:4])
	}
	m.reopen()
	return m
}

func (m *rotator) String() string {
	return fmt.Sprintf("%s: %s, %v, compress %q, keep %d", filepath.Base(m.path), m.naming, m.modes, m.compress, m.keep)
}

func (m *rotator) nameOf(r *rotation) string {
	stem := strings.TrimSuffix(m.path, ".log")
	day := time.Date(2024, 5, r.label, 0, 0, 0, 0, time.UTC)
	name := map[string]string{
		"number":        fmt.Sprintf("%s.%d", m.path, r.label),
		"number inside": fmt.Sprintf("%s.%d.log", stem, r.label),
		"date":          m.path + day.Format("-20060102"),
		"date inside":   stem + day.Format("-2006-01-02.log"),
	}[m.naming]
	if r.compressed {
		name += m.suffix
	}
	return name
}

func (m *rotator) step() {
	switch {
	case len(m.plan) > 0 && m.random.IntN(4) > 0:
		m.continueRotation()
	case len(m.plan) == 0 && m.random.IntN(4) == 0:
		m.planRotation()
	default:
		m.write()
	}
}

func (m *rotator) continueRotation() {
	if m.plan[0]() {
		m.plan = m.plan[1:]
	}
}

// finish completes the write and the rotation that are under way.
func (m *rotator) finish() {
	for m.finishWrite(); len(m.plan) > 0; {
		m.continueRotation()
	}
}

func (m *rotator) write() {
	if m.doomed && m.writing.text == "" && !m.config.Follow {
		return // The run would rightly be refused: see TestAnEmptyCopyDoesNotExplainATruncation.
	}
	if m.unwritten == "" {
		if m.writing.text == "" {
			m.unwritten = m.header
			for _, row := range m.firstRows {
				m.addRow(row)
			}
		}
		for range pick(m.random, 1, 1, 1, 3, 30) {
			m.serial++
			m.addRow(fmt.Sprintf("%s %06d,话题%s", filepath.Base(m.path), m.serial, m.padding))
		}
	}
	size := len(m.unwritten)
	if m.config.Follow && m.random.IntN(4) == 0 {
		size = 1 + m.random.IntN(size)
	}
	m.flush(size)
}

func (m *rotator) addRow(row string) {
	m.unwritten += row + "\n"
	m.writing.rows = append(m.writing.rows, row)
	if m.doomed {
		m.optional[row]++
	} else {
		m.written[row]++
	}
}

func (m *rotator) finishWrite() { m.flush(len(m.unwritten)) }

func (m *rotator) flush(size int) {
	if size == 0 {
		return
	}
	m.trace("write %d bytes to %s", size, filepath.Base(m.path))
	must(m.file.WriteString(m.unwritten[:size]))
	m.writing.text, m.unwritten = m.writing.text+m.unwritten[:size], m.unwritten[size:]
	m.touch(m.file)
}

func (m *rotator) create() {
	if m.live == nil {
		m.trace("create %s", filepath.Base(m.path))
		m.live = new(generation)
		m.appendTo(m.path, "")
	}
}

func (m *rotator) reopen() {
	if m.file != nil {
		m.finishWrite()
		check(m.file.Close())
	}
	m.create()
	m.file, m.writing = must(os.OpenFile(m.path, os.O_WRONLY|os.O_APPEND, 0)), m.live
}

func (m *rotator) appendTo(path, text string) {
	if _, err := os.Stat(path); err != nil {
		m.trace("%s gets inode %d", filepath.Base(path), m.inodes.create(path))
	}
	f := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0))
	must(f.WriteString(text))
	m.touch(f)
	check(f.Close())
}

func (m *rotator) rename(from, to string) {
	m.trace("rename %s to %s", filepath.Base(from), filepath.Base(to))
	check(os.Rename(from, to))
}

func (m *rotator) remove(path string) {
	m.trace("remove %s", filepath.Base(path))
	m.inodes.remove(path)
}

func (m *rotator) then(step func()) {
	m.plan = append(m.plan, func() bool { step(); return true })
}

// thenCopy writes what text returns to a new file, piece by piece. It calls
// finished in the same step as the last piece.
func (m *rotator) thenCopy(path func() string, text func() string, finished func()) {
	copied := 0
	m.plan = append(m.plan, func() bool {
		rest := text()[copied:]
		size := pick(m.random, 0, m.random.IntN(len(rest)+1), len(rest))
		m.trace("copy %d of %d bytes to %s", size, len(rest), filepath.Base(path()))
		m.appendTo(path(), rest[:size])
		copied += size
		if size < len(rest) {
			return false
		}
		finished()
		return true
	})
}

func (m *rotator) planRotation() {
	if m.compress == "delayed" && len(m.rotations) > 0 {
		m.thenPack(m.rotations[len(m.rotations)-1])
	}
	newest, old := &rotation{label: 1}, m.live
	if strings.HasPrefix(m.naming, "date") {
		m.dates++
		newest.label = m.dates
	} else {
		for _, r := range m.rotations {
			m.then(func() {
				from := m.nameOf(r)
				r.label++
				m.rename(from, m.nameOf(r))
			})
		}
	}
	m.rotations = append(m.rotations, newest)
	name := func() string { return m.nameOf(newest) }
	moveTo := func(path func() string) {
		m.then(func() { m.rename(m.path, path()); m.live = nil })
	}
	switch mode := pick(m.random, m.modes...); mode {
	case "create", "nocreate":
		moveTo(name)
		if mode == "create" {
			m.then(m.create)
		}
		m.then(func() { m.reopen(); newest.rows = old.rows })
	case "renamecopy":
		moveTo(func() string { return m.path + ".tmp" })
		m.then(func() { m.reopen(); newest.rows = old.rows; m.markTraceless(old.rows) })
		m.thenCopy(name, func() string { return old.text }, func() {})
		m.then(func() { m.remove(m.path + ".tmp") })
	case "copy":
		m.thenCopy(name, func() string { return old.text }, func() {})
	case "copytruncate":
		// A line that the truncation cuts is broken for any reader, so the model has none.
		whole := func() string { m.finishWrite(); return old.text }
		m.thenCopy(name, whole, func() { m.doomed, newest.rows = true, slices.Clone(old.rows) })
		m.then(func() {
			m.finishWrite()
			m.trace("truncate %s", filepath.Base(m.path))
			check(m.file.Truncate(0))
			m.touch(m.file)
			m.live, m.doomed = new(generation), false
			m.writing = m.live
		})
	}
	if m.compress == "at once" {
		m.thenPack(newest)
	}
	m.then(m.removeOldest)
}

func (m *rotator) thenPack(r *rotation) {
	var data string
	m.then(func() { data = packers[m.suffix](string(must(os.ReadFile(m.nameOf(r))))) })
	m.thenCopy(func() string { return m.nameOf(r) + m.suffix }, func() string { return data }, func() {})
	m.then(func() {
		if m.keepsTime {
			when := must(os.Stat(m.nameOf(r))).ModTime()
			check(os.Chtimes(m.nameOf(r)+m.suffix, when, when))
		}
	})
	m.then(func() { m.remove(m.nameOf(r)); r.compressed = true })
}

func (m *rotator) removeOldest() {
	for m.keep > 0 && len(m.rotations) > m.keep {
		oldest := m.rotations[0]
		if !m.mayRemove(oldest.rows) {
			return
		}
		m.remove(m.nameOf(oldest))
		m.rotations = m.rotations[1:]
	}
}
