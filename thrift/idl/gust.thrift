// Gust's own services. They share ports with Storm's, whose clients do not
// multiplex, so every method's name starts with "gust".

namespace go gust

struct Answer {
  1: string result
  // When the state behind the answer was read, in Unix nanoseconds; 0 if none was.
  2: i64 as_of
  // Grows each time that this state is restored; 0 if that is not known.
  3: i64 attempt
}

exception CallFailure {
  // One of the kinds in docs/drpc.md, such as "timeout".
  1: string kind
  2: string msg
  // The bolt at fault, if one is.
  3: string component
  // The call never reached a function, so sending it again repeats nothing.
  4: bool not_run
}

// For callers, beside DistributedRPC.
service Calls {
  // A timeout of 0 asks for the server's default.
  Answer gustCall(1: string name, 2: string arguments, 3: i64 timeout_nanos) throws (1: CallFailure failure)
}

struct ServerInfo {
  // Where Links is served; 0 for the port that was asked.
  1: i32 invocations_port
  2: list<string> functions
  // Where functions are watched; 0 if nowhere.
  3: i32 http_port
  // The newest version of the link that the server speaks; 0 from a server that speaks only version 1.
  4: i32 link_version
  // The limit on a direct call's arguments, in bytes; 0 from a server that does not know direct calls.
  5: i32 max_direct_bytes
  // The time-out of a call that brings none.
  6: i64 timeout_nanos
}

// A task that takes direct calls.
struct Target {
  // Empty if it is the server's host.
  1: string host
  2: i32 port
  // Names the task's function and server. It is not a secret.
  3: string id
  // A secret that the task accepts for two seconds after it has made it.
  4: string key
}

struct Route {
  // Empty if the function must be called through the server.
  1: list<Target> targets
  2: i32 max_bytes
  3: i64 timeout_nanos
}

// For callers, beside Calls. It needs the same role as a call of the function.
service Routes {
  Route gustRoute(1: string name) throws (1: CallFailure failure)
}

// The call has not run. The caller should send it to the server, which queues it or says what is wrong.
exception Declined {
  1: string reason
}

// On a worker's port for direct calls. An empty frame in place of a reply says that the worker is closing the
// connection, and has not run the call.
service Direct {
  Answer gustCallDirect(1: string id, 2: string key, 3: string arguments, 4: i64 timeout_nanos)
    throws (1: CallFailure failure, 2: Declined declined)
  // Says whether the port has the target with this id.
  bool gustHasTarget(1: string id)
}

// On both Thrift ports of a DRPC server.
service Directory {
  ServerInfo gustDescribe()
}

// For topologies, beside DistributedRPCInvocations.
service Links {
  // Offers to serve a function, with at most `window` calls unanswered. After the
  // reply, each frame is one bare struct: Push from the server, Reply to it.
  // With version 2, the topology promises to obey Push.read_only.
  void gustLink(1: i32 version, 2: string name, 3: i32 window) throws (1: CallFailure failure)
}

enum PushKind {
  CALL = 1
  // Nobody waits for this call any more. It still needs its reply.
  CANCEL = 2
  // Answers WITHDRAW: no call follows. Has no id.
  WITHDRAWN = 3
  // The other topologies that serve the function have changed. It is sent only after SERVES. Has no id.
  SHARED = 4
  // Answers each ALIVE. An older server does not send it, and an older topology ignores it. Has no id.
  ALIVE = 5
}

struct ServingTopology {
  // The same in all of a topology's workers, and across its replacements.
  1: string id
  2: string name
}

struct Sharing {
  1: list<ServingTopology> others
}

struct Push {
  1: PushKind kind
  2: i64 id
  3: string arguments
  // Time left, rather than a deadline, since clocks differ between machines.
  4: i64 timeout_nanos
  5: optional Sharing sharing
  // The call is for a watch, so it must fail rather than change state.
  6: bool read_only
}

enum ReplyKind {
  DONE = 1
  // The call was not started: give it to someone else.
  RETURNED = 2
  // Push no more calls. Has no id.
  WITHDRAW = 3
  // Sent every second. The server hangs up on a topology that falls silent. Has no id.
  ALIVE = 4
  // Says which topology this is. An older worker never sends it, and an older server ignores it. Has no id.
  SERVES = 5
  // Reports on direct calls, at least every second. It is sent only to a server that knows them. Has no id.
  DIRECT = 6
}

struct DirectReport {
  1: Target target
  // The direct calls that use a place in the window.
  2: i32 running
  // The calls that have ended since the last report, by "ok" or the kind of their failure.
  3: map<string, i64> ended
}

struct Reply {
  1: ReplyKind kind
  2: i64 id
  3: optional Answer answer
  4: optional CallFailure failure
  5: optional ServingTopology topology
  6: optional DirectReport direct
}
