// Package engine runs a plan: a goroutine for each task, the links between tasks, checkpoints and
// rollbacks, on one worker or several.
//
// # Lifetimes
//
// A [Run] is one worker's share of a topology (run.go). It holds one attempt at a time for each of its two
// parts. An attempt is one life of the tasks, and a rollback replaces it (attempt.go, rollback.go). An
// attempt holds one session at a time. A session lasts while all workers are connected (session.go).
// Worker 0 is the session's leader, and the others are its followers. A local run has only a leader.
//
// An executor is one goroutine (executor.go). It runs a spout task (spout.go) or a bolt task (bolt.go),
// and the bolt tasks that are chained to it.
//
// # A checkpoint, step by step
//
// A checkpoint holds every source's position and every bolt's state as of one cut through the stream. Barriers
// mark that cut. They travel on the same links as tuples, so they keep their place among the tuples.
//
//  1. The leader runs the coordinator. At each interval, coordinator.checkpoint picks the next id and orders
//     every worker to take that checkpoint (coordinator.go). Only one checkpoint is in flight at a time.
//  2. On each worker, session.upload calls spout.barrier for every spout task (follower.go, barrier.go). The
//     spout saves its position, and then sends a barrier on all its links.
//  3. A bolt blocks each link that has delivered the barrier, and sets that link's later batches aside. Once
//     all its links are blocked, the bolt is aligned: it has executed all tuples before the cut, and none after.
//  4. The aligned bolt flushes. Under exactly once it also waits for its held tuples. Then runner.save writes
//     its changed state to its journal (snapshot.go), and the bolt sends the barrier on and unblocks its links.
//  5. Once all its tasks have a snapshot, session.upload stores the worker's journals and attachments. The
//     worker sends the leader a receipt, which only names the files.
//  6. The coordinator writes one manifest with all receipts and the meta (meta.go). Package storage/checkpoint then
//     checks that no newer attempt has taken over. That write and that check are the commit.
//  7. On each worker, session.notifyCommitted runs the tasks' Committed hooks. Only now may a sink publish
//     its output. Under exactly once, dead letters are published now too (publish.go).
//
// If an upload or the commit fails, the tasks keep running, and the next checkpoint carries the changes.
//
// # After a failure
//
// Under exactly once, any failure of a task or a worker stops the attempt on every worker. The next attempt
// restores the last committed checkpoint (restore.go): state and sources go back to the same cut, so each
// tuple's effect on state counts once.
//
// Under at least once, a spout replays a failed tuple by itself, and a checkpoint also saves the tuples that
// are not acked yet (pending.go). A lost worker can often restart without a rollback (recovery.go).
package engine
