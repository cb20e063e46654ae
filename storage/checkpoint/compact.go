package checkpoint

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// tierWidth files of one size are merged into one of the next, so a change
	// is rewritten once for each fourfold step from its size to the state's.
	tierWidth = 4
	// smallFile is the size below which a file costs its request, not its bytes.
	smallFile = 32 << 10
	// maxChain is the length at which commits wait for compaction.
	maxChain = 48
	// maxJobs lets small files be merged while a long merge runs.
	maxJobs = 2
	// purgeRate bounds, in bytes a second, the rewriting that is done only
	// because many records look dead.
	purgeRate = 1 << 20
)

// pickTier returns where the files that are worth merging start; they run to
// the end. The bottom of a chain is merged as soon as the rest is as large,
// which bounds the space that replaced records take.
func pickTier(files []file, bottom bool) (from int, ok bool) {
	var newer int64
	for i, f := range slices.Backward(files) {
		size := max(f.Size, smallFile)
		outgrown := newer >= (tierWidth-1)*size || bottom && i == 0 && newer >= size
		if outgrown && len(files)-i >= tierWidth {
			from, ok = i, true
		}
		newer += size
	}
	return from, ok
}

// worthPurging reports whether a chain seems to be mostly deleted or expired.
// Sizes cannot show that: a deletion is small, and an expiry writes nothing.
func worthPurging(chain []file, now int64) bool {
	var size, records, dead int64
	for _, f := range chain {
		size, records, dead = size+f.Size, records+f.Records, dead+f.Deletions
		if f.LastExpiry <= now {
			dead += f.Expiring
		}
	}
	return size > smallFile && 3*dead >= records && now-chain[0].Written > size/purgeRate
}

// compactor merges stretches of the chain in the background. Its methods are
// called under the Log's lock; a job's goroutine touches only the job. The
// jobs' stretches do not overlap, and stay in the chain until they are adopted.
type compactor struct {
	store  *shelf
	ctx    context.Context
	cancel context.CancelFunc
	jobs   []*job // in the chain's order
}

type job struct {
	inputs []file
	name   string
	done   chan struct{} // closed once output and err are set
	output file
	err    error
}

func newCompactor(store *shelf) *compactor {
	ctx, cancel := context.WithCancel(context.Background())
	return &compactor{store: store, ctx: ctx, cancel: cancel}
}

// start begins a merge, if one is due among the files newer than every job's.
func (c *compactor) start(chain []file) {
	if len(c.jobs) == maxJobs {
		return
	}
	free := 0
	if len(c.jobs) > 0 {
		inputs := c.jobs[len(c.jobs)-1].inputs
		free = slices.Index(chain, inputs[0]) + len(inputs)
	}
	from, ok := pickTier(chain[free:], free == 0)
	if free == 0 && (worthPurging(chain, time.Now().Unix()) || !ok && len(chain) >= maxChain) {
		from, ok = 0, true
	}
	if !ok {
		return
	}
	c.merge(chain[free+from:], free+from == 0)
}

// merge starts a job for files that are newer than every other job's.
func (c *compactor) merge(files []file, bottom bool) *job {
	j := &job{inputs: slices.Clone(files), name: c.store.newName(deltaSuffix), done: make(chan struct{})}
	c.jobs = append(c.jobs, j)
	go func() {
		defer close(j.done)
		j.output, j.err = c.store.write(c.ctx, j.name, c.store.runs(j.inputs), bottom)
	}()
	return j
}

// finished removes and returns the jobs that have ended.
func (c *compactor) finished() []*job {
	var ended []*job
	c.jobs = slices.DeleteFunc(c.jobs, func(j *job) bool {
		select {
		case <-j.done:
			ended = append(ended, j)
			return true
		default:
			return false
		}
	})
	return ended
}

// outputs returns the names that the jobs write.
func (c *compactor) outputs() []string {
	var names []string
	for _, j := range c.jobs {
		names = append(names, j.name)
	}
	return names
}

func (c *compactor) stop() {
	c.cancel()
	for _, j := range c.jobs {
		<-j.done
	}
	c.jobs = nil
}

// adoptCompactions puts finished merges in the place of their inputs. If the
// chain has grown too long, as when no attempt lives to see a merge end, it
// first waits for one.
func (l *Log) adoptCompactions(ctx context.Context) error {
	if len(l.chain) >= maxChain {
		l.compactor.start(l.chain)
		select {
		case <-l.compactor.jobs[len(l.compactor.jobs)-1].done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for _, j := range l.compactor.finished() {
		l.scrub.adopt(j)
		if _, ok := errors.AsType[*DamagedError](j.err); ok {
			return j.err
		}
		if j.err != nil {
			l.warn(ctx, "cannot compact checkpoint files", j.err)
			continue
		}
		at := slices.Index(l.chain, j.inputs[0])
		l.chain = slices.Replace(l.chain, at, at+len(j.inputs), j.output)
	}
	return nil
}
