// Package bolts holds the steps of the trending topology, and the queries that
// they answer.
//
//	sources ─▶ parse ─┬──────────┬─▶ count     by shard: mentions and samples
//	                  └▶ dedupe ─┼─▶ archive   by shard: the posts, for stories
//	                             └─▶ totals    one task: volume, the crowd, the clock
//
// Totals tells count and archive when old minutes expire. Dedupe gets the posts whose
// ids matter. It remembers where each one is, and retracts it for an edit or a deletion.
//
// Parse and dedupe pack posts into a block for each shard and minute, so a tuple
// downstream carries many mentions. Tasks share no mutable memory. Everything that a task knows is in its
// state, and is read through queries.
package bolts

import (
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

const (
	// Format is the version of what the bolts store.
	Format = "2"
	// FormerFormat is the previous version. The bolts read it without conversion, since Format only adds to
	// it.
	FormerFormat = "1"
)

// These are the ids of the components.
const (
	Parse   = "parse"
	Dedupe  = "dedupe"
	Count   = "count"
	Archive = "archive"
	Totals  = "totals"
)

// These are the ids of the streams between the components.
const (
	idStream      = "identified"
	deltaStream   = "deltas"
	batchStream   = "batches"
	volumeStream  = "volumes"
	leftOutStream = "left_out"
	expiryStream  = "expiries"
	segmentStream = "segments"
	repeatStream  = "repeats"
)

// Config configures the bolts. It does not change while they run.
type Config struct {
	Parallelism int
	NewParser   func() *posts.Parser
	Dated       bool // Dated says that the first posts have times.
	// Syntax is empty if it must be chosen post by post.
	Syntax   topics.Syntax
	Keywords *topics.Keywords

	UniqueIDs     bool // UniqueIDs says that only the first of several rows with the same id counts.
	SkipReposts   bool
	MaxTopics     int
	NoRising      bool  // NoRising gives posts no fingerprint, so voices cannot be counted.
	Retention     int64 // Retention is in minutes. Zero keeps all posts.
	Blocked       Lists
	SegmentFields []string

	Endless     bool // Endless keeps the feed's clock running while no posts arrive.
	StillClock  bool // StillClock is for tests. It lets only posts move the clock, even in an endless feed.
	Serving     bool // Serving keeps the standard windows up to date, and logs broken rows.
	KeepSamples bool // KeepSamples stores sample posts, and all the marks that a removal needs.
	Stories     bool // Stories keeps the posts in the archive.
	Replay      Replay

	PartBytes, DayBytes int // PartBytes and DayBytes override partBytes and dayBytes, unless they are zero.
}

// Inputs names the components that feed the bolts. A name is empty if there is no such component.
type Inputs struct {
	Rows    string   // Rows emits file.Row.
	Live    []string // Live components emit file.Row. A post that arrives twice counts once.
	Kafka   []string // Kafka components emit kafka.Record.
	Posted  string   // Posted emits [Posted].
	Changes string   // Changes emits moderation.Change.
}

// Add adds the bolts to a topology.
func Add(t *core.Topology, c *Config, in Inputs) {
	parse := t.Bolt(Parse, c.parseBolt(in)).Parallelism(c.Parallelism)
	count := t.Bolt(Count, c.countBolt(in)).Parallelism(c.Parallelism)
	totals := t.Bolt(Totals, c.totalsBolt(in))
	count.FromStream(Totals, expiryStream, core.Fields("shard"))
	// The archive runs even with stories off, so that it keeps and expires what an earlier run stored.
	archive := t.Bolt(Archive, c.archiveBolt(in)).Parallelism(c.Parallelism).FromStream(Totals, expiryStream, core.Fields("shard"))

	rows := core.Shuffle()
	if c.UniqueIDs {
		// Only one task parses, even after a rebalance, so that the rows of one id reach dedupe in the
		// source's order.
		rows = core.Global()
	}
	for _, source := range slices.Concat([]string{in.Rows, in.Posted}, in.Live, in.Kafka) {
		if source != "" {
			parse.From(source, rows)
		}
	}
	if in.Changes != "" {
		parse.From(in.Changes, core.All())
		count.From(in.Changes, core.All())
		archive.From(in.Changes, core.All())
		totals.From(in.Changes, core.Global())
	}
	t.Bolt(Dedupe, c.dedupeBolt()).Parallelism(c.Parallelism).FromStream(Parse, idStream, core.Fields("key"))
	if c.UniqueIDs {
		parse.Parallelism(1)
	}
	totals.FromStream(Dedupe, repeatStream, core.Global())
	for _, packer := range []string{Parse, Dedupe} {
		count.FromStream(packer, deltaStream, core.Fields("shard"))
		archive.FromStream(packer, batchStream, core.Fields("shard"))
		for _, stream := range []string{volumeStream, leftOutStream, segmentStream} {
			totals.FromStream(packer, stream, core.Global())
		}
	}
}
