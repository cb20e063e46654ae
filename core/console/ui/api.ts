// What the server sends: see overview.go, view.go and history.go. It leaves out empty lists. Lengths of time are seconds.
import { type Params, withParams } from "@web/address.tsx";
import { useEffect, useState } from "preact/hooks";

export interface Summary {
  id: string;
  name: string;
  status: "ACTIVE" | "INACTIVE" | "REBALANCING" | "KILLED";
  uptime_secs: number;
  num_workers: number;
  num_tasks: number;
  running: boolean;
  failure?: string;
  scheduling?: string;
  verdict: Verdict;
  findings?: Finding[];
  unseen?: string;
}

/** The server decides it, in internal/diagnosis. There are findings only if it is faulty. */
export interface Verdict {
  state: "healthy" | "idle" | "faulty" | "starting" | "changing" | "inactive" | "unknown";
  text: string;
}

export interface Finding {
  kind: string;
  component: string;
  text: string;
  tasks?: number;
}

export interface Happening {
  time: string;
  text: string;
  topology?: string;
}

export interface Supervisor {
  id: string;
  host: string;
  addr: string;
  uptime_secs: number;
  slots: number;
  used: number;
  problem?: string;
  down: boolean;
}

export interface TopologyRow extends Summary {
  dashboard: boolean;
  rate: number;
  /** The console has asked its workers at least once. */
  seen: boolean;
  /** Some tasks are missing from the rate. */
  partial: boolean;
}

export interface Cluster {
  local: boolean;
  uptime_secs: number;
  nimbuses?: string[];
  supervisors?: Supervisor[];
  topologies?: TopologyRow[];
  functions?: string[];
  events?: Happening[];
  nimbus_down?: string;
  drpc_down?: string;
}

export interface Metrics {
  tasks: number;
  emitted: number;
  executed: number;
  acked: number;
  failed: number;
  timed_out: number;
  rejected: number;
  emit_rate: number;
  execute_rate: number;
  fail_rate: number;
  p50?: number;
  p90?: number;
  p99?: number;
  load: number;
  blocked: number;
  fill: number;
  queued: number;
  pending: number;
  held: number;
  held_for: number;
  state_bytes: number;
  kafka_lag?: number;
  watermark?: string;
  partition?: string;
  hot_key?: { key: string; share: number };
}

export interface Input {
  source: string;
  stream: string;
  grouping: { kind: string; fields?: string[] };
  rate: number;
}

export interface Component {
  id: string;
  spout: boolean;
  parallelism: number;
  head: string;
  streams?: string[];
  inputs?: Input[];
  metrics: Metrics;
  tasks?: { id: number; worker: string; metrics: Metrics }[];
  user_metrics?: { task: number; name: string; labels?: Record<string, string>; value: number }[];
}

export interface Worker {
  id: string;
  host: string;
  port: number;
  pid: number;
  phase: string;
  uptime_secs: number;
  crashes: number;
  error?: string;
  tasks: number[] | null;
}

export interface Field {
  name: string;
  value: string;
}

export interface Topology extends Summary {
  revision: number;
  rejection?: string;
  rollbacks: number;
  restarts: number;
  checkpoint?: { age: number; took: number; bytes: number };
  whole: Metrics;
  components?: Component[];
  workers?: Worker[];
  /** The ids of the workers that have just sent their metrics. */
  answered?: string[];
  /** Nimbus does not answer, so all but the metrics is remembered from earlier. */
  stale: boolean;
  errors?: { time: string; component: string; task: number; text: string }[];
  events?: Happening[];
  warnings?: string[];
  settings?: Field[];
}

export interface History {
  times: number[];
  values: Record<string, (number | null)[]>;
}

export interface Events {
  cluster: Cluster;
  topology: Topology;
  history: History;
}

export interface Rights {
  admin: boolean;
  functions?: string[];
}

interface Tuple {
  time?: string;
  component: string;
  task: number;
  stream: string;
  fields?: Field[];
}

export interface Sample {
  tuples?: Tuple[];
  unseen?: string;
}

export interface Letters {
  tuples?: (Tuple & { cause: string; failed_in?: string; truncated?: boolean })[];
  replay?: Replay;
}

export interface Replay {
  requested: string;
  component?: string;
  state: "waiting" | "running" | "done" | "failed";
  replayed: number;
  kept: number;
  reasons?: Record<string, number>;
  late?: Record<string, number>;
  error?: string;
}

export interface Logs {
  parts: { worker: string; text: string }[] | null;
  next: string;
  unseen?: string;
}

/** A request whose outcome is unknown. The server may have run it, or may still run it. */
class Unconfirmed extends Error {}

/** Throws the server's error if it refuses. */
export async function request(route: string, params: Params, init: RequestInit): Promise<Response> {
  const response = await fetch(withParams(`console/${route}`, params), init).catch((error) => {
    throw new Unconfirmed(messageOf(error));
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.error ?? `${response.status} ${response.statusText}`;
  // A 5xx without the console's own JSON comes from a proxy, which cannot know what the console did.
  const unknown = response.status === 504 || (response.status >= 500 && !body.error);
  throw unknown ? new Unconfirmed(message) : new Error(message);
}

export async function get<T>(route: string, params: Params, signal: AbortSignal): Promise<T> {
  return (await request(route, params, { signal })).json();
}

export async function post<T>(route: string, params: Params, body: unknown): Promise<T> {
  return (await request(route, params, { method: "POST", body: JSON.stringify(body) })).json();
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export interface Outcome<T> {
  value?: T;
  error?: string;
  /** The action has failed, but it may still take effect. */
  unconfirmed?: boolean;
  busy: boolean;
}

/** Fetches a route, and fetches it again whenever its parameters or the round change. */
export function useGet<T>(route: string, params: Params, round: unknown): Outcome<T> {
  const url = withParams(route, params);
  const [outcome, setOutcome] = useState<Outcome<T> & { url: string }>({ url, busy: true });
  useEffect(() => {
    const left = new AbortController();
    setOutcome((old) => ({ ...old, busy: true }));
    get<T>(route, params, left.signal).then(
      (value) => left.signal.aborted || setOutcome({ url, value, busy: false }),
      (error) => left.signal.aborted || setOutcome({ url, error: messageOf(error), busy: false }),
    );
    return () => left.abort();
  }, [url, round]);
  return outcome.url === url ? outcome : { busy: true };
}

/** Runs a button's action, and tracks its outcome. */
export function useAction<T>(): [Outcome<T>, (action: () => Promise<T>) => void] {
  const [outcome, setOutcome] = useState<Outcome<T>>({ busy: false });
  const run = (action: () => Promise<T>): void => {
    setOutcome({ busy: true });
    action().then(
      (value) => setOutcome({ value, busy: false }),
      (error) => setOutcome({ error: messageOf(error), unconfirmed: error instanceof Unconfirmed, busy: false }),
    );
  };
  return [outcome, run];
}
