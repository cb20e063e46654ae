package file

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var (
	raceSeeds     = flag.Int("rotation.seeds", 40, "how many seeds TestRotationRace runs")
	raceFirstSeed = flag.Int("rotation.first", 0, "the first of those seeds")
)

// race runs a reader against rotators. They take their steps between the
// reader's own file accesses. The clock and the inodes are virtual, so a seed
// repeats itself.
type race struct {
	t      *testing.T
	random *rand.Rand
	dir    string
	config Config
	now    time.Time
	inodes *inodes
	logs   []*rotator
	pace   float64 // the chance that a rotator steps before a file access
	events []string

	suffix          string // suffix is the extension of a compressed file.
	header, padding string
	firstRows       []string // Every file begins with these rows.
	removesUnread   bool
	descriptors     int

	accesses  int
	serial    int
	written   map[string]int // rows that must be read, and how often
	optional  map[string]int // rows that were written between a copy and its truncation
	removed   map[string]bool
	traceless map[string]bool // rows whose loss needs no warning
	warnings  strings.Builder
	reader    *reader
	rows      []string
	saved     []byte
	savedRows int
}

// TestRotationRace checks that every row is read once, through any rotations,
// stops and kills. A row may be missing only if its file was deleted, and then
// there must be a warning, except as markTraceless says.
func TestRotationRace(t *testing.T) {
	for seed := *raceFirstSeed; seed < *raceFirstSeed+*raceSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { newRace(t, uint64(seed)).run() })
	}
}

// In these seeds the copy of renamecopy stalls in the middle of a row.
func TestAStalledCopyGivesNoHalfRow(t *testing.T) {
	for _, seed := range []uint64{2268, 5150, 6064, 6281} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { newRace(t, seed).run() })
	}
}

// In these seeds an inode is reused, or files that begin alike exchange their tracks.
func TestSeedsThatConfuseFiles(t *testing.T) {
	for _, seed := range []uint64{355, 478, 725, 1485, 1984, 3734, 4627} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { newRace(t, seed).run() })
	}
}

func newRace(t *testing.T, seed uint64) *race {
	random := rand.New(rand.NewPCG(seed, 13))
	r := &race{
		t: t, random: random, dir: t.TempDir(), now: time.Unix(1_700_000_000, 0),
		padding:     strings.Repeat("x", pick(random, 0, 0, 150, 1100)),
		suffix:      []string{".gz", ".gz", ".gz", ".zst"}[seed%4],
		descriptors: pick(random, 1, 2, 64),
		written:     map[string]int{}, optional: map[string]int{}, removed: map[string]bool{}, traceless: map[string]bool{},
	}
	r.inodes = newInodes(seed)
	r.config = Config{Format: Lines, Follow: random.IntN(8) > 0}
	switch random.IntN(5) {
	case 0:
		r.config.Format, r.header = CSV, "id,text"+strings.Repeat("t", pick(random, 0, 5000))+"\n"
	case 1:
		r.firstRows = []string{"started", "ready" + r.padding}
	}
	r.removesUnread = r.firstRows == nil && random.IntN(2) == 0
	glob := pick(random, "%s.log", "%s.log*", "%s*", "*.log", "*")
	for _, name := range []string{"p", "q"}[:1+random.IntN(2)] {
		r.logs = append(r.logs, newRotator(r, name+".log"))
		r.config.Paths = append(r.config.Paths, filepath.Join(r.dir, strings.ReplaceAll(glob, "%s", name)))
	}
	if r.config.Follow && glob != "*.log" && glob != "%s.log*" && random.IntN(2) == 0 {
		r.rotateBeforeStart(glob != "%s.log")
	}
	return r
}

// rotateBeforeStart makes rotations that are read only if the paths match them.
func (r *race) rotateBeforeStart(matched bool) {
	for _, log := range r.logs {
		keep := log.keep
		log.keep = 0
		for range 30 {
			log.step()
		}
		log.finish() // only p.log itself shows a glob such as * that p.log.1 is a rotation
		if !matched {
			for _, rotation := range log.rotations {
				for _, row := range rotation.rows {
					r.written[row]--
				}
			}
		}
		log.keep = keep
	}
}

func (r *race) trace(format string, args ...any) {
	r.events = append(r.events, fmt.Sprintf(format, args...))
}

func (r *race) fail(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s\n%+v\n%v\nheader %d, first rows %d, descriptors %d\n%s\nwarnings:\n%s", fmt.Sprintf(format, args...), r.config, r.logs,
		len(r.header), len(r.firstRows), r.descriptors, strings.Join(r.events, "\n"), &r.warnings)
}

// touch gives a file the virtual time, which often stands still between two writes.
func (r *race) touch(f *os.File) {
	r.now = r.now.Add(pick(r.random, 0, 0, time.Millisecond))
	when := unix.NsecToTimeval(r.now.UnixNano())
	check(unix.Futimes(int(f.Fd()), []unix.Timeval{when, when}))
}

// mayRemove reports whether a rotation with these rows may be deleted.
func (r *race) mayRemove(rows []string) bool {
	if len(rows) > 0 && !r.removesUnread && !slices.Contains(r.rows[:r.savedRows], rows[len(rows)-1]) {
		return false
	}
	for _, row := range rows {
		r.removed[row] = r.removesUnread
	}
	return true
}

// markTraceless records the rows that renamecopy moves. While they are only in p.log.tmp, the new p.log takes
// their track if the header fills the whole head. Nothing is then left to report their loss, as the manual
// says.
func (r *race) markTraceless(rows []string) {
	for _, row := range rows {
		r.traceless[row] = len(r.header) >= headSize
	}
}

func (r *race) start() {
	source := must(New(r.config))
	source.onStat = r.inodes.replace
	source.onAccess = func() {
		r.accesses++
		if r.accesses > 60_000 {
			r.fail("the reader does not come to rest")
		}
		for r.random.Float64() < r.pace {
			pick(r.random, r.logs...).step()
			r.pace *= 0.93 // A scan needs a pause at some point.
		}
	}
	log := slog.New(slog.NewTextHandler(&r.warnings, &slog.HandlerOptions{Level: slog.LevelWarn}))
	for {
		r.trace("START")
		r.reader = &reader{source: source, wake: func() {}, log: log, now: func() time.Time { return r.now }}
		r.reader.open.limit = r.descriptors
		if r.config.Follow { // with no events of its own
			r.reader.watcher = &watcher{timer: time.NewTimer(time.Hour)}
		}
		err := r.reader.restore(r.saved)
		if err == nil {
			return
		}
		if r.config.Follow || !errors.Is(err, os.ErrNotExist) && !strings.Contains(err.Error(), "no file matches") {
			r.fail("starting: %v", err)
		}
		r.finishRotations() // a finite run needs its file to be there
	}
}

func (r *race) finishRotations() {
	for _, log := range r.logs {
		log.finish()
	}
}

// read takes up to n rows, and reports whether that many were ready.
func (r *race) read(n int) bool {
	for range n {
		var row Row
		switch err := r.reader.next(&row); {
		case errors.Is(err, errWait) || errors.Is(err, io.EOF):
			return false
		case err != nil:
			r.fail("reading: %v", err)
		case row.Fault != "":
			r.fail("broken row %+v", row)
		}
		r.trace("READ %.12s from %s:%d", row.Text, filepath.Base(row.Source), row.Line)
		r.rows = append(r.rows, row.Text)
	}
	return true
}

func (r *race) checkpoint() {
	r.trace("CHECKPOINT")
	r.saved, r.savedRows = must(r.reader.encodePositions()), len(r.rows)
}

func (r *race) kill() {
	r.trace("KILL")
	r.reader.close()
	r.rows = r.rows[:r.savedRows]
}

func (r *race) steps(n int) {
	for range n {
		pick(r.random, r.logs...).step()
	}
}

func (r *race) run() {
	r.start()
	r.checkpoint()
	for range 60 {
		r.pace = pick(r.random, 0, 0, 0.02, 0.2, 0.6)
		switch action := r.random.IntN(20); {
		case action < 6:
			r.steps(pick(r.random, 1, 1, 3, 12))
		case action < 14:
			r.notify()
			r.read(pick(r.random, 1, 5, 1000))
		case action < 16:
			r.checkpoint()
		case action < 17: // No writer stops in the middle of a line of a rotated file.
			for _, log := range r.logs {
				if log.writing != log.live {
					log.finishWrite()
				}
			}
			r.now = r.now.Add(pick(r.random, time.Second, 5*time.Second, time.Hour))
		default:
			if r.random.IntN(2) == 0 {
				r.checkpoint()
			}
			r.kill()
			r.steps(pick(r.random, 0, 3, 30))
			r.start()
		}
	}
	r.finish()
	r.verify()
}

// notify tells the reader of changes as the system would, or only of some.
func (r *race) notify() {
	if w := r.reader.watcher; w != nil && r.random.IntN(3) > 0 {
		w.changed.Store(true)
	} else if w != nil {
		w.written = map[string]bool{pick(r.random, r.logs...).path: true}
	}
}

func (r *race) finish() {
	r.pace = 0
	r.finishRotations()
	r.trace("FINISH")
	for range 4 {
		if r.config.Follow {
			r.reader.watcher.changed.Store(true)
		} else {
			r.checkpoint()
			r.kill()
			r.start()
		}
		for r.read(1000) {
		}
		r.now = r.now.Add(2 * quietTime)
	}
	r.checkpoint()
	r.kill()
	for _, log := range r.logs {
		check(log.file.Close())
	}
}

func (r *race) verify() {
	counts := map[string]int{}
	for _, row := range r.rows {
		counts[row]++
		if counts[row] > r.written[row]+r.optional[row] {
			r.fail("%.12q was read %d times", row, counts[row])
		}
	}
	warnsOfLoss := strings.Contains(r.warnings.String(), "missing")
	for row, n := range r.written {
		if counts[row] < n && (!r.removed[row] || !warnsOfLoss && !r.traceless[row]) {
			r.fail("%.12q was read %d times of %d", row, counts[row], n)
		}
	}
	keepsAll := !slices.ContainsFunc(r.logs, func(log *rotator) bool { return log.keep > 0 })
	if warnings := r.warnings.String(); keepsAll && r.header == "" && len(r.optional) == 0 && strings.Contains(warnings, "line=") {
		r.fail("a file was reported lost, though none was deleted")
	}
	if positions, files := len(must(decodePositions(r.saved)).Files), len(must(os.ReadDir(r.dir))); positions > files {
		r.fail("%d positions are kept for %d files: %s", positions, files, r.saved)
	}
	r.verifyOrder()
}

// verifyOrder checks that the rows of each log were read as they were written.
func (r *race) verifyOrder() {
	if r.firstRows != nil || r.header != "" { // a file may then continue the track of a later one
		return
	}
	last := map[string]string{}
	for _, row := range r.rows {
		name, _, _ := strings.Cut(row, " ")
		log := r.logs[name[0]-'p']
		// A text can be out of sight until its copy is complete, and a later one is read meanwhile.
		movesByCopy := slices.Contains(log.modes, "renamecopy") || slices.Contains(log.modes, "copytruncate")
		if row < last[name] && !movesByCopy {
			r.fail("%.12q was read after %.12q", row, last[name])
		}
		last[name] = row
	}
}
