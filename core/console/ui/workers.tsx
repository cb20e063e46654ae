import type { VNode } from "preact";
import { request, type Topology, useAction, type Worker } from "./api.ts";
import { absent, useLocale } from "./locale.ts";
import { addressOf, type Column, Dot, Table, Trouble } from "./parts.tsx";

async function download(topology: string, worker: string, kind: string): Promise<void> {
  const profile = await (await request("profile", { topology, worker, kind }, { method: "POST" })).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(profile);
  link.download = `${topology}-${worker}-${kind}.${kind === "stacks" ? "txt" : "prof"}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const colours: Record<string, string> = { running: "live", failed: "lost", silent: "lost" };

/** A worker is green only if it has just answered. What Nimbus last heard from it is not enough. */
function WorkerStatus({ worker, topology }: { worker: Worker; topology: Topology }): VNode {
  const { t } = useLocale();
  const answered = topology.answered?.includes(worker.id);
  if (topology.stale && answered) return <Dot state="live">{t.answers}</Dot>;
  if (topology.stale || (worker.phase === "running" && !answered)) {
    return (
      <>
        <Dot state="">{t.unknown}</Dot> <span class="muted">{topology.stale ? t.noAnswer : t.onlyNimbusHears}</span>
      </>
    );
  }
  return (
    <>
      <Dot state={colours[worker.phase] ?? "past"}>{t.phases[worker.phase] ?? worker.phase}</Dot> {worker.error}
    </>
  );
}

export function WorkersTab({ topology, admin }: { topology: Topology; admin: boolean }): VNode {
  const { t, duration } = useLocale();
  const [profiling, run] = useAction<void>();
  const fromNimbus = (value: string | number): string | number => (topology.stale ? absent : value);
  const columns: Column<Worker>[] = [
    { title: t.worker, kind: "name", cell: addressOf },
    { title: t.status, kind: "prose", cell: (w) => <WorkerStatus worker={w} topology={topology} /> },
    { title: "PID", cell: (w) => fromNimbus(w.pid) },
    { title: t.uptime, cell: (w) => fromNimbus(duration(w.uptime_secs)) },
    { title: t.restarts, cell: (w) => fromNimbus(w.crashes) },
    { title: t.tasks, cell: (w) => w.tasks?.length ?? 0 },
  ];
  const buttons = (w: Worker): VNode[] =>
    Object.entries(t.profiles).map(([kind, label]) => (
      <button
        type="button"
        key={kind}
        disabled={profiling.busy}
        onClick={() => run(() => download(topology.name, w.id, kind))}
      >
        {label}
      </button>
    ));
  if (admin) columns.push({ title: profiling.busy ? t.profiling : t.profile, cell: buttons });
  return (
    <>
      <Trouble detail={profiling.error} />
      <Table id="workers" rows={topology.workers} columns={columns} />
    </>
  );
}
