//go:build integration && unix

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/kafkatest"
	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

func TestCrashAndResume(t *testing.T) {
	binary := testenv.Build(t, "cmd/gust")
	for name, test := range map[string]func(*crashRig){
		"50 kills on a file":            (*crashRig).testKillsOnAFile,
		"50 kills on Kafka":             (*crashRig).testKillsOnKafka,
		"broken checkpoints are seen":   (*crashRig).testBrokenCheckpoints,
		"another parallelism":           (*crashRig).testParallelism,
		"two runs on one folder":        (*crashRig).testSharedFolder,
		"damaged checkpoint":            (*crashRig).testDamage,
		"nothing left without a folder": (*crashRig).testNothingLeft,
	} {
		t.Run(name, func(t *testing.T) { test(newCrashRig(t, binary)) })
	}
}

// crashFeed is how many posts are added whenever a run has caught up.
const crashFeed = 20_000

// A crashPhase is what the blob store shows a process to be doing.
type crashPhase string

const (
	phaseStart   crashPhase = "starting"
	phaseRestore crashPhase = "restoring"           // it has claimed, and not yet adopted a checkpoint
	phaseDelta   crashPhase = "writing a delta"     // for a checkpoint or a compaction
	phaseCommit  crashPhase = "committing"          // from the manifest's first byte until the note of it
	phaseBetween crashPhase = "between checkpoints" // none of those
)

// latest returns the attempt and the name of the last manifest that was noted.
func (r *crashRig) latest() (attempt int, name string) {
	note, _ := os.ReadFile(filepath.Join(r.dataDir, "store", "checkpoints", "latest"))
	if _, rest, found := bytes.Cut(note, []byte("checkpoints/")); found {
		name = string(rest[:len(rest)-4])
		attempt, _ = strconv.Atoi(name[:10])
	}
	return attempt, name
}

// progressed reports whether p has committed since it adopted what it restored,
// which is the first file that an attempt writes.
func (r *crashRig) progressed(p *crashRun) bool {
	attempt, name := r.latest()
	return attempt == p.attempt && !strings.HasSuffix(name, "-000000000001.manifest")
}

func (r *crashRig) phase(p *crashRun) crashPhase {
	attempt, noted := r.latest()
	if attempt < p.attempt {
		if attempt > 0 && len(r.stored("attempts/%010d", p.attempt)) > 0 && len(r.stored("checkpoints/%010d-*", p.attempt)) == 0 {
			return phaseRestore
		}
		return phaseStart
	}
	if manifests := r.stored("checkpoints/*.manifest"); filepath.Base(manifests[len(manifests)-1]) != noted {
		return phaseCommit
	}
	phase := phaseBetween
	for _, partial := range r.stored(".partial/*") {
		if data, _ := os.ReadFile(partial); bytes.HasPrefix(data, []byte("gust-manifest")) {
			return phaseCommit
		} else if bytes.HasPrefix(data, []byte("gust-delta")) {
			phase = phaseDelta
		}
	}
	return phase
}

// killAtRandom kills one run at a seeded moment: at any time, or aimed at a phase.
// What it returns is read from the disk after the death, so it is proof and not intent.
func (r *crashRig) killAtRandom(moments *rand.Rand) (p *crashRun, phase crashPhase, killed bool) {
	aim := []crashPhase{phaseRestore, phaseDelta, phaseCommit, phaseBetween, phaseBetween, phaseStart}[moments.IntN(6)]
	delay := time.Duration(moments.Int64N(int64(40 * time.Millisecond)))
	early := moments.IntN(4) == 0
	p = r.start("--parallelism", strconv.Itoa(1+moments.IntN(3)))
	switch aim {
	case phaseRestore:
		p.await(func() bool { return r.phase(p) != phaseStart })
		time.Sleep(delay / 8)
	case phaseStart:
		time.Sleep(delay)
	default:
		p.await(func() bool { return r.phase(p) == phaseBetween && (early || r.progressed(p)) })
		time.Sleep(delay)
		p.await(func() bool { return aim == phaseBetween || r.phase(p) == aim })
	}
	killed, phase = p.kill(), r.phase(p)
	// Else the next run would be credited with this one's unfinished writes.
	r.must(os.RemoveAll(filepath.Join(r.dataDir, "store", ".partial")))
	return p, phase, killed
}

// crash kills at least so many runs, a tenth of them in each delicate phase and
// a third after they committed progress. It returns the first difference
// between an answer and the plain count.
func (r *crashRig) crash(seed uint64, kills int) error {
	moments := rand.New(rand.NewPCG(seed, 0))
	died, total, progressed := map[crashPhase]int{}, 0, 0
	enough := func() bool {
		return total >= kills && progressed >= kills/3 && min(died[phaseRestore], died[phaseDelta], died[phaseCommit]) >= kills/10
	}
	r.feed(crashFeed)
	for runs := 0; !enough(); runs++ {
		if runs == 1000 {
			r.t.Fatalf("%d runs died only in these phases: %v", runs, died)
		}
		p, phase, killed := r.killAtRandom(moments)
		if strings.Contains(p.stderr.String(), "damaged") {
			r.t.Fatalf("a kill damaged a checkpoint:\n%s", &p.stderr)
		}
		if killed {
			died[phase]++
			total++
			if r.progressed(p) {
				progressed++
			}
			r.feed(crashFeed / 10)
			continue
		}
		if err := r.check(p); err != nil {
			return fmt.Errorf("seed %d, after %d kills: %w", seed, total, err)
		}
		r.feed(crashFeed)
	}
	r.t.Logf("seed %d: %d kills over %d posts, %d after progress: %v", seed, total, r.posts, progressed, died)
	return r.check(r.run())
}

func (r *crashRig) testKillsOnAFile() { r.must(r.crash(1, 50)) }

func (r *crashRig) testKillsOnKafka() {
	broker, err := kafkatest.Start()
	r.must(err)
	defer broker.Close()
	r.must(broker.CreateTopic("posts", 3))
	r.source = "kafka://" + broker.Addr + "/posts"
	r.write = func(lines []string) error { return broker.Produce("posts", lines...) }
	r.must(r.crash(2, 25))

	// The broker goes down under a run that is reading, which must wait it out.
	p := r.freezeInMidRun()
	broker.Stop()
	r.must(p.Process.Signal(syscall.SIGCONT))
	r.must(broker.Restart())
	<-p.ended
	r.must(r.check(p))

	r.must(r.crash(3, 25))
}

// freezeInMidRun returns a stopped process that has committed some of its input.
func (r *crashRig) freezeInMidRun() *crashRun {
	for feed := 2 * crashFeed; ; feed *= 2 {
		r.feed(feed)
		p := r.start()
		if p.await(func() bool { return len(r.stored("checkpoints/%010d-*.delta", p.attempt)) > 0 }) && p.Process.Signal(syscall.SIGSTOP) == nil {
			// The work folder is removed before the lock is given up.
			if _, err := os.Stat(filepath.Join(r.dataDir, "gust-work")); err == nil {
				return p
			}
			_ = p.Process.Signal(syscall.SIGCONT)
		}
		<-p.ended
		r.must(r.check(p))
	}
}

// testBrokenCheckpoints shows that the kill tests can fail. It commits what a
// faulty engine might: valid files whose state and positions do not belong together.
func (r *crashRig) testBrokenCheckpoints() {
	ctx := r.t.Context()
	tamper := func(change func(c *checkpoint.Checkpoint, state kv.Store, j *checkpoint.Journal)) {
		store, err := blob.Open(filepath.Join(r.dataDir, "store"))
		r.must(err)
		log, err := checkpoint.Open(ctx, store, checkpoint.Options{})
		r.must(err)
		state, journal := kv.NewMemory(), log.NewJournal()
		c, err := log.Restore(ctx, state)
		r.must(err)
		change(c, state, journal)
		r.must(log.Commit(ctx, *c, []*checkpoint.Delta{journal.Cut()}))
		r.must(log.Close())
	}
	var early []byte
	r.must(r.crash(4, 3))
	tamper(func(c *checkpoint.Checkpoint, _ kv.Store, _ *checkpoint.Journal) { early = c.Meta })
	r.must(r.crash(5, 3)) // so tampering that changes nothing does no harm

	good := filepath.Join(r.t.TempDir(), "data")
	r.must(os.CopyFS(good, os.DirFS(r.dataDir)))
	tamper(func(c *checkpoint.Checkpoint, _ kv.Store, _ *checkpoint.Journal) { c.Meta = early })
	if r.crash(6, 3) == nil {
		r.t.Error("positions that lag behind the state went unnoticed")
	}

	r.dataDir = good
	tamper(func(_ *checkpoint.Checkpoint, state kv.Store, j *checkpoint.Journal) {
		r.must(state.Scan(nil, nil, func(key, _ []byte) bool {
			r.must(j.Append(kv.Record{Key: key, Deleted: true}))
			return true
		}))
	})
	if r.crash(7, 3) == nil {
		r.t.Error("state that was not saved went unnoticed")
	}
}

func (r *crashRig) testParallelism() {
	for _, tasks := range []string{"2", "5", "1", "3"} {
		r.feed(5000)
		r.must(r.check(r.run("--parallelism", tasks)))
	}
	r.must(r.check(r.run("--parallelism", "4"))) // a finished run answers again
	r.expectRefusal(r.run("--syntax", "cashtag"), "--syntax")
	r.must(r.check(r.run()))
}

func (r *crashRig) testSharedFolder() {
	first := r.freezeInMidRun()
	r.expectRefusal(r.run(), r.dataDir, "in use")
	r.must(first.Process.Signal(syscall.SIGCONT))
	<-first.ended
	r.must(r.check(first))
}

func (r *crashRig) testDamage() {
	spoil := func(path string) {
		data, err := os.ReadFile(path)
		r.must(err)
		data[len(data)/2] ^= 1
		r.must(os.WriteFile(path, data, 0o600))
	}
	remove := func(path string) { r.must(os.Remove(path)) }
	for _, harm := range []func(string){spoil, remove} {
		for range 2 {
			r.feed(5000)
			r.must(r.check(r.run()))
		}
		_, name := r.latest()
		harm(r.stored("checkpoints/%s", name)[0])
		p := r.run()
		r.must(r.check(p))
		if !strings.Contains(p.stderr.String(), name) {
			r.t.Errorf("no warning names %s:\n%s", name, &p.stderr)
		}
	}

	for range 3 { // until no kept checkpoint is the empty first one
		r.feed(100)
		r.must(r.check(r.run()))
	}
	for _, delta := range r.stored("checkpoints/*.delta") {
		spoil(delta)
	}
	r.expectRefusal(r.run(), ".delta is damaged")
}

func (r *crashRig) testNothingLeft() {
	home := r.t.TempDir()
	r.t.Chdir(home)
	r.t.Setenv("HOME", home)
	r.t.Setenv("TMPDIR", home)
	expectNothing := func(after string) {
		if left, err := os.ReadDir(home); err != nil || len(left) > 0 {
			r.t.Errorf("%s left %v (%v)", after, left, err)
		}
	}
	r.dataDir = ""
	r.feed(3 * crashFeed)
	r.must(r.check(r.run()))
	expectNothing("a finished run")

	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		p := r.start()
		p.await(func() bool {
			manifests, _ := filepath.Glob(filepath.Join(home, "*", "store", "checkpoints", "*.manifest"))
			return len(manifests) > 0
		})
		_ = p.Process.Signal(signal)
		<-p.ended
		if signal == os.Kill {
			r.must(r.check(r.run())) // which clears up after it
		}
		expectNothing("the signal " + signal.String())
	}
}
