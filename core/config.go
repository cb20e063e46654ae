package core

import "github.com/gust-stream/gust/internal/settings"

// Configuration keys for a topology or a component. A length of time is a
// number in the key's unit, or a time.Duration.
const (
	// MessageTimeout is how long a tuple tree may take, or a bolt may hold tuples
	// at a barrier: 30 seconds unless set. The longest value in a topology is also the
	// deadline of a checkpoint and of a drain.
	MessageTimeout = settings.KeyMessageTimeout
	// MaxSpoutPending stops a spout task while it has this many trees open: 262,144
	// unless set. It is checked before each call of Next.
	MaxSpoutPending = settings.KeyMaxSpoutPending
	// MaxRetries is how often a spout's tuple is replayed before it goes to the
	// dead letters. Unless set there is no limit. It has no effect under exactly
	// once, and a run warns of that.
	MaxRetries = settings.KeyMaxRetries
	// TickInterval is the time between calls of a bolt's Tick.
	TickInterval = settings.KeyTick
)

// Configuration keys for a whole topology.
const (
	// Guarantee is AtLeastOnce, unless set to ExactlyOnce.
	Guarantee = settings.KeyGuarantee
	// Ackers set to 0 turns tuple trees off, as in Storm: a failed tuple is lost.
	// Other numbers have no effect, since spout tasks track their own trees.
	Ackers = settings.KeyAckers
	// CheckpointInterval is the time between checkpoints: 1000 ms unless set.
	CheckpointInterval = settings.KeyCheckpointInterval
	// CheckpointStore is a folder or an s3:// URL for checkpoints and dead
	// letters. Unless set they are in the data folder.
	CheckpointStore = settings.KeyCheckpointStore
	// AllowRewind set to true lets a topology that publishes go back to an older
	// checkpoint when the newest is damaged.
	AllowRewind = settings.KeyAllowRewind
	// StateCacheMB is the memory for decoded state, shared evenly by a process's
	// keyed tasks: 128 MiB unless set.
	StateCacheMB = settings.KeyCacheMB
)

// The values of [Guarantee].
const (
	// AtLeastOnce tracks each spout tuple's tree, and replays it if it fails.
	AtLeastOnce = settings.AtLeastOnce
	// ExactlyOnce rolls state and source positions back together on a failure.
	ExactlyOnce = settings.ExactlyOnce
)
