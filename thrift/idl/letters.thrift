// Nimbus's service for dead letters. It is served beside Operators.

namespace go letters

include "cluster.thrift"

// Each call is for one component, or with "" for all. Each returns JSON, as package internal/deadletter defines it.
service DeadLetters {
  // Returns a Listing.
  string gustDeadLetters(1: string protocol, 2: string name, 3: string component, 4: i32 limit) throws (1: cluster.Refusal refusal)
  // Returns a Replay.
  string gustReplayDeadLetters(1: string protocol, 2: string name, 3: string component) throws (1: cluster.Refusal refusal)
}
