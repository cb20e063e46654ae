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
}

struct Reply {
  1: ReplyKind kind
  2: i64 id
  3: optional Answer answer
  4: optional CallFailure failure
  5: optional ServingTopology topology
}
