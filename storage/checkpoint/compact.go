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
	// smallFile is the size below which a file's cost is mostly its request, and not its bytes.
	smallFile = 32 << 10
	// maxChain is the length at which commits wait for compaction.
	maxChain = 48
	// maxJobs lets small files be merged while a long merge runs.
	maxJobs = 2
	// purgeRate bounds, in bytes a second, the rewriting that is done only
	// because many records look dead.
	purgeRate = 1 << 20
)

// pickTier returns the index of the first file to merge. The merge takes all files from there to the end. The
// bottom (oldest) file of a chain is merged as soon as the rest is as large, which bounds the space that
// replaced records take.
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

// A compactor merges runs of adjacent layers of a chain in the background. Its methods are called under the
// lock of the chain's writer, and a job's goroutine touches only the job. The jobs' inputs do not overlap, and
// stay in the chain until the job's output is adopted.
type compactor struct {
	store  *deltaStore
	runs   func([]file) []run
	ctx    context.Context
	cancel context.CancelFunc
	jobs   []*job // jobs are in the order of their inputs in the chain.
}

type job struct {
	inputs []layer
	name   string
	// done is closed once output and err are set.
	done   chan struct{}
	output file
	err    error
}

// place returns where the job's inputs start in the chain.
func (j *job) place(chain []layer) int {
	return slices.IndexFunc(chain, func(l layer) bool { return l[0].same(j.inputs[0][0]) })
}

func newCompactor(store *deltaStore, runs func([]file) []run) *compactor {
	ctx, cancel := context.WithCancel(context.Background())
	return &compactor{store: store, runs: runs, ctx: ctx, cancel: cancel}
}

// start begins a merge, if one is due among the layers newer than every job's.
func (c *compactor) start(chain []layer) {
	if len(c.jobs) == maxJobs {
		return
	}
	free := 0
	if len(c.jobs) > 0 {
		last := c.jobs[len(c.jobs)-1]
		free = last.place(chain) + len(last.inputs)
	}
	sizes := totals(chain[free:])
	from, ok := pickTier(sizes, free == 0)
	if free == 0 && (worthPurging(sizes, time.Now().Unix()) || !ok && len(chain) >= maxChain) {
		from, ok = 0, true
	}
	if !ok {
		return
	}
	c.merge(chain[free+from:], free+from == 0)
}

// merge starts a job for layers that are newer than every other job's.
func (c *compactor) merge(layers []layer, bottom bool) *job {
	j := &job{inputs: slices.Clone(layers), name: c.store.newName(deltaSuffix), done: make(chan struct{})}
	c.jobs = append(c.jobs, j)
	ctx, runs := c.ctx, c.runs(filesOf(layers))
	go func() {
		defer close(j.done)
		j.output, j.err = c.store.write(ctx, j.name, merged(ctx, runs), bottom)
	}()
	return j
}

// mergeAll cancels the running jobs, and starts one job for the whole chain.
func (c *compactor) mergeAll(chain []layer) *job {
	c.stop()
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c.merge(chain, true)
}

// finished removes and returns the jobs that have ended. If the chain has grown too long, it first waits for a
// job. That happens, for example, when every attempt ends before its merge does.
func (c *compactor) finished(ctx context.Context, chain []layer) (ended []*job, err error) {
	if len(chain) >= maxChain {
		c.start(chain)
		select {
		case <-c.jobs[len(c.jobs)-1].done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.jobs = slices.DeleteFunc(c.jobs, func(j *job) bool {
		select {
		case <-j.done:
			ended = append(ended, j)
			return true
		default:
			return false
		}
	})
	return ended, nil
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

// A chainWriter adds changes to one chain, and compacts it.
type chainWriter struct {
	outbox
	// chain is what the next manifest will list.
	chain     []layer
	compactor *compactor
}

// appendPending turns the pending changes, if there are any, into the chain's newest layer.
func (w *chainWriter) appendPending(ctx context.Context, name func() string) error {
	if len(w.pending) == 0 {
		return nil
	}
	f, err := w.upload(ctx, name(), len(w.chain) == 0)
	if err == nil {
		w.chain = append(w.chain, layer{f})
	}
	return err
}

// adoptCompactions replaces the inputs of each finished merge with its output. It calls adopted for each job
// that has ended, even if the job failed.
func (w *chainWriter) adoptCompactions(ctx context.Context, adopted func(*job)) error {
	ended, err := w.compactor.finished(ctx, w.chain)
	for _, j := range ended {
		adopted(j)
		if _, ok := errors.AsType[*DamagedError](j.err); ok {
			return j.err
		}
		if j.err != nil {
			w.warn(ctx, "cannot compact checkpoint files", j.err)
			continue
		}
		at := j.place(w.chain)
		w.chain = slices.Concat(w.chain[:at], []layer{{j.output}}, w.chain[at+len(j.inputs):])
	}
	return err
}
