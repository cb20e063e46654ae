// Package window aggregates a stream in tumbling, sliding and session windows,
// by event time, processing time or count.
//
// [Bolt] keeps one aggregate in keyed state for each key and open window. It never stores the tuples. An
// event-time window closes when the watermark passes its end. To get watermarks, put [Assign] before the bolt,
// or use [Watermarks] in a spout.
//
// The end of a finite source closes all windows. Stopping a run closes no window: open windows are
// checkpointed, and continue when the run resumes.
package window
