// What Supervisors, workers and commands ask of Nimbus, on its port beside
// Storm's service. The package core/nimbus/protocol explains each struct, and
// has the same fields in the same order.

include "storm.thrift"

namespace go cluster

typedef string JSON
typedef i64 UnixNanos

exception Refusal {
  1: string kind
  2: string msg
}

struct Topology {
  1: string name
  2: JSON config
  3: storm.StormTopology graph
}

struct Code {
  1: string SHA256
  2: i64 size
}

struct Launch {
  1: Code program
  2: Code archive
  3: list<string> args
  4: string dir
  5: optional list<Code> jars
}

struct Process {
  1: string worker
  2: i32 PID
  3: i32 crashes
  4: string error
}

struct SupervisorReport {
  1: string id
  2: string host
  3: list<i32> ports
  4: string addr
  5: string platform
  6: list<Process> processes
  7: list<string> cached
  8: i32 uptime_secs
  9: string store_token
  10: string store_error
  11: bool java
  12: string java_problem
}

struct Order {
  1: string worker
  2: i32 port
  3: string topology
  4: string name
  5: Launch launch
  6: map<string, string> env
}

struct Orders {
  1: list<Order> workers
  2: list<Code> prefetch
  3: string version
  4: string store
  5: string store_token
}

struct Counts {
  1: i64 emitted
  2: i64 executed
  3: i64 acked
  4: i64 failed
  5: i64 rejected
}

struct TaskCounts {
  1: i32 task
  2: Counts counts
  3: i64 latency
}

struct TaskError {
  1: UnixNanos time
  2: string component
  3: i32 task
  4: string text
  5: string host
  6: i32 port
}

struct TaskLoad {
  1: i32 task
  // These three are in nanoseconds.
  2: i64 over
  3: i64 busy
  4: i64 blocked
  5: i64 emitted
  6: map<string, i64> received
  7: i32 hot_percent
  8: i64 backlog
  9: i32 partitions
}

struct WorkerReport {
  1: string worker
  2: i32 PID
  3: i64 epoch
  4: string phase
  5: string error
  6: bool active
  7: i64 prepared
  8: i64 checkpoint
  9: i64 rollbacks
  10: list<TaskCounts> tasks
  11: list<TaskError> errors
  12: i32 uptime_secs
  13: optional list<string> unreachable
  14: optional list<TaskLoad> loads
  15: string trial
  16: string last_failure
}

struct Job {
  1: string id
  2: Topology topology
  3: JSON defaults
  4: JSON overrides
}

struct Placement {
  1: i64 epoch
  2: i32 self
  3: list<string> addrs
  // Two bytes a task, big-endian.
  4: binary owners
  5: map<string, i32> parallelism
}

struct Assignment {
  1: bool dismissed
  // Empty for a caller that knows any version, since it never changes.
  2: Job job
  3: optional Placement current
  4: optional Placement next
  5: bool active
  6: bool drain
  7: string version
  8: bool measure
  9: bool trial
}

// The field is absent if the caller has the current version.
struct OrdersReply {
  1: optional Orders orders
}

struct AssignmentReply {
  1: optional Assignment assignment
}

struct Chunk {
  // Empty at the end of the file.
  1: binary data
}

// Each heartbeat names the version that its sender has. The reply comes as soon
// as there is another, or else when the next heartbeat is due.
service Members {
  OrdersReply gustSupervise(1: string protocol, 2: SupervisorReport report, 3: string known) throws (1: Refusal refusal)
  AssignmentReply gustWork(1: string protocol, 2: WorkerReport report, 3: string known) throws (1: Refusal refusal)
  // Returns a download's handle, for gustRead to give its bytes in order.
  string gustOpen(1: string protocol, 2: Code code) throws (1: Refusal refusal)
  Chunk gustRead(1: string handle) throws (1: Refusal refusal)
}

struct Submission {
  1: Topology topology
  2: JSON overrides
  3: string program
  4: string archive
  5: list<string> args
  6: string dir
  7: bool inactive
  8: bool replace
  9: optional list<string> jars
}

struct Receipt {
  1: string id
  2: string name
  3: i32 revision
  4: list<string> warnings
}

struct Rebalance {
  1: string name
  // In nanoseconds; negative for the default.
  2: i64 wait
  3: i64 workers
  4: map<string, i64> parallelism
  5: JSON overrides
}

struct SupervisorInfo {
  1: string id
  2: string host
  3: string addr
  4: string platform
  5: i32 uptime_secs
  6: i32 slots
  7: i32 used
  8: string problem
  9: bool drained
  10: bool java
  11: string java_problem
}

struct Summary {
  1: string id
  2: string name
  3: string status
  4: i32 uptime_secs
  5: i32 workers
  6: i32 tasks
  7: bool running
  8: string failure
  9: string scheduling
}

struct Cluster {
  1: i32 uptime_secs
  2: list<SupervisorInfo> supervisors
  3: list<Summary> topologies
  4: list<string> nimbuses
}

struct ComponentInfo {
  1: string id
  2: bool spout
  3: i32 first_task
  4: i32 parallelism
  5: Counts counts
  6: i32 max_parallelism
}

struct WorkerInfo {
  1: string id
  2: string supervisor
  3: string supervisor_addr
  4: string host
  5: i32 port
  6: i32 PID
  7: string phase
  8: i32 uptime_secs
  9: i32 crashes
  10: string error
  11: list<i32> tasks
}

struct Event {
  1: UnixNanos time
  2: string text
}

struct Description {
  1: Summary summary
  2: i32 revision
  3: i32 rejected
  4: string rejection
  5: i64 epoch
  6: i64 checkpoint
  7: i64 rollbacks
  8: Launch launch
  9: list<ComponentInfo> components
  10: list<WorkerInfo> workers
  11: list<TaskError> errors
  12: list<Event> events
  13: list<string> warnings
  14: optional list<string> autoscaling
  15: i64 restarts
  16: optional list<TaskError> exits
  17: UnixNanos at
}

// For commands. They upload with Storm's calls.
service Operators {
  Receipt gustSubmit(1: string protocol, 2: Submission submission) throws (1: Refusal refusal)
  Receipt gustRebalance(1: string protocol, 2: Rebalance rebalance) throws (1: Refusal refusal)
  // Returns the topology's id.
  string gustKill(1: string protocol, 2: string name, 3: i64 wait_nanos) throws (1: Refusal refusal)
  void gustSetActive(1: string protocol, 2: string name, 3: bool active) throws (1: Refusal refusal)
  void gustRemoveState(1: string protocol, 2: string name) throws (1: Refusal refusal)
  // Returns the ids of the Supervisors that have this id or host.
  list<string> gustDrain(1: string protocol, 2: string supervisor, 3: bool drained) throws (1: Refusal refusal)
  // Returns a handle for gustRead.
  string gustExport(1: string protocol, 2: string name) throws (1: Refusal refusal)
  // Returns the topology's name.
  string gustImport(1: string protocol, 2: string location) throws (1: Refusal refusal)
  // Returns "" if the Nimbus that is asked leads, and else the leader's address.
  string gustLeader(1: string protocol) throws (1: Refusal refusal)
  Cluster gustList(1: string protocol) throws (1: Refusal refusal)
  Description gustDescribeTopology(1: string protocol, 2: string name) throws (1: Refusal refusal)
  Job gustJob(1: string protocol, 2: string name) throws (1: Refusal refusal)
}

// Beside Operators.
service Checkpoints {
  // Returns a handle for gustRead, which gives the metadata of the topology's latest checkpoint.
  string gustCheckpointMeta(1: string protocol, 2: string name) throws (1: Refusal refusal)
}
