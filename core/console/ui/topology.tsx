import { Link, type Params } from "@web/address.tsx";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Cluster, History, Topology } from "./api.ts";
import { type Change, Confirm } from "./change.tsx";
import { Graph } from "./graph.tsx";
import { LettersTab } from "./letters.tsx";
import { absent, useLocale } from "./locale.ts";
import { LogsTab } from "./logs.tsx";
import { MetricsTab } from "./metrics.tsx";
import { AtLeast, DashboardLink, Happenings, Status, Table, Tile, Trouble, VerdictDot } from "./parts.tsx";
import { TapTab } from "./tuples.tsx";
import { WorkersTab } from "./workers.tsx";

interface TopologyProps {
  topology: Topology;
  history: History | undefined;
  cluster: Cluster;
  admin: boolean;
  params: Params;
}

/** These tabs show what only Nimbus knows. */
const remembered = ["errors", "workers", "events"];

export function TopologyView({ topology, history, cluster, admin, params }: TopologyProps): VNode {
  const { t, duration } = useLocale();
  const [change, setChange] = useState<Change>();
  const open = topology.components?.find((c) => c.id === params.component);
  const tabs = Object.keys(t.tabs) as (keyof typeof t.tabs)[];
  // An unknown tab opens the first. So does ?tab=figures, which is the old name of that tab.
  const tab = tabs.find((name) => name === params.tab) ?? "metrics";
  const errors = topology.errors?.filter((e) => !open || e.component === open.id) ?? [];

  // Under a tall graph, what a click has opened would be out of sight.
  const panel = useRef<HTMLElement>(null);
  const shown = useRef([open?.id, tab].join());
  useEffect(() => {
    const hidden = (panel.current?.getBoundingClientRect().top ?? 0) - 0.62 * innerHeight;
    if (shown.current !== [open?.id, tab].join() && hidden > 0) scrollBy(0, hidden);
    shown.current = [open?.id, tab].join();
  }, [open?.id, tab]);

  const changeable = admin && !cluster.nimbus_down && topology.status !== "KILLED";
  const kinds: Change["kind"][] = [topology.status === "INACTIVE" ? "activate" : "deactivate"];
  if (!cluster.local) kinds.push("rebalance", "kill");
  return (
    <>
      <div class="headline">
        <div>
          <h1>{topology.name}</h1>
          <p id="status" class="muted">
            <Status of={topology} cluster={cluster} />
            {!topology.stale &&
              ` · ${t.countOf(topology.num_workers, topology.num_tasks)} · ${t.up(duration(topology.uptime_secs))}`}
          </p>
        </div>
        <Vitals topology={topology} />
        <div id="actions" class="row">
          {cluster.topologies?.some((x) => x.name === topology.name && x.dashboard) && (
            <DashboardLink name={topology.name} />
          )}
          {changeable &&
            kinds.map((kind) => (
              <button type="button" key={kind} id={kind} onClick={() => setChange({ kind })}>
                {t.changes[kind]}…
              </button>
            ))}
        </div>
      </div>
      <Diagnosis topology={topology} advise={changeable && !cluster.local ? setChange : undefined} />
      <Graph topology={topology} open={open?.id} />
      <nav class="tabs">
        {tabs.map((name) => (
          <Link key={name} id={`tab-${name}`} current={name === tab} to={{ tab: name === "metrics" ? "" : name }}>
            {t.tabs[name]}
            {name === "errors" && errors.length > 0 && <b>{errors.length}</b>}
          </Link>
        ))}
        {open && (
          <Link class="chosen push" title={t.allComponents} to={{ component: "", task: "", stream: "" }}>
            {open.id} ✕
          </Link>
        )}
      </nav>
      <section class="panel" ref={panel}>
        {topology.stale && remembered.includes(tab) && (
          <p class="notice" id="stale">
            {t.remembered}
          </p>
        )}
        {tab === "metrics" && (
          <MetricsTab topology={topology} open={open} task={Number(params.task ?? 0)} history={history} />
        )}
        {tab === "errors" && (errors.length > 0 || !topology.stale) && <Errors errors={errors} />}
        {tab === "tap" && <TapTab topology={topology} open={open} stream={params.stream ?? ""} />}
        {tab === "letters" && <LettersTab topology={topology.name} component={open?.id ?? ""} mayReplay={changeable} />}
        {tab === "logs" && <LogsTab topology={topology.name} />}
        {tab === "workers" && <WorkersTab topology={topology} admin={admin} />}
        {tab === "events" && <Happenings events={topology.events} />}
        {tab === "settings" && <Settings topology={topology} />}
      </section>
      {change && <Confirm change={change} topology={topology} onClose={() => setChange(undefined)} />}
    </>
  );
}

function Vitals({ topology: { whole, checkpoint, restarts, rollbacks, num_tasks } }: { topology: Topology }): VNode {
  const { t, rate, duration, bytes, count } = useLocale();
  const partial = whole.tasks < num_tasks;
  return (
    <dl class="tiles">
      <Tile label={t.input}>
        {partial && whole.emit_rate === 0 ? absent : <AtLeast partial={partial}>{rate(whole.emit_rate)}</AtLeast>}
      </Tile>
      {partial && (
        <Tile label={t.answering}>
          <span class="warm" id="answering">
            {t.someOf(whole.tasks, num_tasks)}
          </span>
        </Tile>
      )}
      {whole.p99 !== undefined && <Tile label={t.completeLatency}>{partial ? absent : duration(whole.p99)}</Tile>}
      {whole.kafka_lag !== undefined && (
        <Tile label={t.kafkaLag}>
          <AtLeast partial={partial}>{count(whole.kafka_lag)}</AtLeast>
        </Tile>
      )}
      {restarts > 0 && <Tile label={t.workerRestarts}>{count(restarts)}</Tile>}
      {rollbacks > 0 && <Tile label={t.rollbacks}>{count(rollbacks)}</Tile>}
      {checkpoint && (
        <Tile label={t.checkpoint} note={t.checkpointTook(duration(checkpoint.took), bytes(checkpoint.bytes))}>
          {t.ago(checkpoint.age < 1 ? `<${duration(1)}` : duration(Math.floor(checkpoint.age)))}
        </Tile>
      )}
    </dl>
  );
}

function Diagnosis({
  topology,
  advise,
}: {
  topology: Topology;
  advise: ((change: Change) => void) | undefined;
}): VNode {
  const { t } = useLocale();
  const { findings, unseen, running, failure, scheduling, verdict } = topology;
  return (
    <section id="diagnosis" aria-label={t.diagnosis}>
      {!topology.stale && topology.status !== "KILLED" && (
        <>
          <Trouble title={t.cannotRun} detail={failure} />
          <Trouble title={t.rejection} detail={topology.rejection} />
          <Trouble detail={topology.num_workers > 0 ? scheduling : undefined} />
        </>
      )}
      {findings && <Trouble title={t.unseen} detail={running || failure ? unseen : undefined} />}
      {findings?.map(({ kind, component, text, tasks }) => {
        if (kind === "cannot-run" && failure && !topology.stale) return null; // The whole failure is shown above.
        const head = topology.components?.find((c) => c.id === component)?.head ?? component;
        return (
          <div class="finding" key={`${kind} ${component} ${tasks}`} data-kind={kind}>
            <Link to={{ component, task: "", stream: "", tab: evidence[kind] ?? "" }}>{t.kinds[kind] ?? kind}</Link>
            <Sentence text={text} advises={Boolean(tasks)} />
            {tasks && advise && running && (
              <button
                type="button"
                class="primary"
                onClick={() => advise({ kind: "rebalance", advice: [head, tasks] })}
              >
                {t.advice(head, tasks)}
              </button>
            )}
          </div>
        );
      })}
      {!findings && (
        <p class="verdict" data-verdict={verdict.state}>
          <VerdictDot verdict={verdict} /> <span lang="en">{verdict.text}</span>
        </p>
      )}
    </section>
  );
}

/** For each kind of finding, this is the tab that shows more about it. */
const evidence: Record<string, string> = {
  failing: "errors",
  outage: "errors",
  rejecting: "letters",
  "crash-loop": "logs",
  "worker-lost": "workers",
  "checkpoint-failing": "errors",
  "rolled-back": "events",
};

/** Shows a finding's text. If it gives advice, the command at its end is shown as code. */
function Sentence({ text, advises }: { text: string; advises: boolean }): VNode {
  const at = advises ? text.lastIndexOf(" gust rebalance ") + 1 : 0;
  return (
    <p lang="en">
      {at > 0 ? text.slice(0, at) : text}
      {at > 0 && <code>{text.slice(at)}</code>}
    </p>
  );
}

function Errors({ errors }: { errors: NonNullable<Topology["errors"]> }): VNode {
  const { t, moment } = useLocale();
  if (errors.length === 0) return <p class="card empty">{t.noErrors}</p>;
  return (
    <ul id="errors" class="card">
      {errors.map(({ time, component, task, text }) => {
        const [first, ...trace] = text.split("\n");
        const line = (
          <>
            <span class="muted">{moment(time)}</span>
            {component && <b>{task ? `${component} · ${t.task} ${task}` : component}</b>}
            <samp>{first}</samp>
          </>
        );
        return (
          <li key={`${time} ${task}`}>
            {trace.length === 0 ? (
              <div>{line}</div>
            ) : (
              <details>
                <summary>{line}</summary>
                <pre>{trace.join("\n")}</pre>
              </details>
            )}
          </li>
        );
      })}
    </ul>
  );
}

function Settings({ topology }: { topology: Topology }): VNode {
  const { t } = useLocale();
  return (
    <>
      {topology.warnings?.map((warning) => (
        <p class="notice" key={warning}>
          {warning}
        </p>
      ))}
      <Table
        id="settings"
        rows={topology.settings}
        columns={[
          { title: t.name, kind: "name", cell: (s) => s.name },
          { title: t.value, kind: "prose", cell: (s) => <samp>{s.value}</samp> },
        ]}
      />
    </>
  );
}
