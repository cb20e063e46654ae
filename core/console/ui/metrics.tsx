import { Link } from "@web/address.tsx";
import type { ComponentChildren, VNode } from "preact";
import type { Component, History, Metrics, Topology } from "./api.ts";
import { groupingOf } from "./graph.tsx";
import { Charts } from "./history.tsx";
import { absent, type Locale, useLocale } from "./locale.ts";
import { AtLeast, type Column, isPartial, Meter, Table } from "./parts.tsx";

interface MetricsRow {
  metrics: Metrics;
  spout: boolean;
  /** How many tasks the row should have. */
  parallelism: number;
}

/** Returns a column for each metric, except for those that are empty in all of these rows. */
function columnsFor<Row extends MetricsRow>(locale: Locale, rows: Row[]): Column<Row>[] {
  const { t, count, rate, percent, duration, bytes, moment } = locale;
  const meter = (share: number, calm: boolean): VNode => (
    <>
      {percent(share)} <Meter share={share} calm={calm} />
    </>
  );
  const fault = (n: number): VNode => <span class={n > 0 ? "warm" : "muted"}>{count(n)}</span>;
  const all: [title: string, cell: (f: Metrics) => ComponentChildren, used?: (f: Metrics) => unknown][] = [
    [t.in, (f) => rate(f.execute_rate), (f) => f.executed],
    [t.out, (f) => rate(f.emit_rate)],
    [t.load, (f) => meter(f.load, false)],
    [t.blocked, (f) => percent(f.blocked)],
    [
      t.queued,
      (f) => (
        <>
          {count(f.queued)}{" "}
          <span class="queue">
            <Meter share={f.fill} calm />
          </span>
        </>
      ),
      (f) => f.executed || f.queued,
    ],
    ["p50", (f) => duration(f.p50)],
    ["p90", (f) => duration(f.p90)],
    ["p99", (f) => duration(f.p99)],
    [t.executed, (f) => count(f.executed), (f) => f.executed],
    [t.emitted, (f) => count(f.emitted)],
    [t.acked, (f) => count(f.acked), (f) => f.acked],
    [t.failed, (f) => fault(f.failed)],
    [t.timedOut, (f) => fault(f.timed_out), (f) => f.timed_out],
    [t.rejected, (f) => fault(f.rejected), (f) => f.rejected],
    [t.pending, (f) => count(f.pending), (f) => f.pending || f.acked],
    [t.held, (f) => (f.held ? `${count(f.held)} · ${duration(Math.round(f.held_for))}` : "0"), (f) => f.held],
    [t.state, (f) => (f.state_bytes ? bytes(f.state_bytes) : absent), (f) => f.state_bytes],
    [t.kafkaLag, (f) => (f.kafka_lag === undefined ? absent : count(f.kafka_lag)), (f) => f.kafka_lag !== undefined],
    [t.watermark, (f) => (f.watermark ? moment(f.watermark) : absent), (f) => f.watermark],
    [t.partition, (f) => <Clipped text={f.partition} />, (f) => f.partition],
    [t.hotKey, (f) => <Clipped text={f.hot_key && `${percent(f.hot_key.share)} ${f.hot_key.key}`} />, (f) => f.hot_key],
  ];
  const ofSpouts = [t.acked, t.timedOut, t.pending];
  const ofBolts = [t.in, t.queued, t.executed, t.held];
  // Missing tasks could move these in either direction. The others are sums and maxima, which could only rise.
  const unbounded = ["p50", "p90", "p99", t.watermark, t.partition, t.hotKey];
  return all
    .filter(([, , used]) => !used || rows.some((row) => used(row.metrics)))
    .map(([title, cell]) => ({
      title,
      cell: ({ metrics, spout, parallelism }) => {
        if ((spout ? ofBolts : ofSpouts).includes(title)) return null;
        const partial = metrics.tasks < parallelism;
        const value = cell(metrics);
        if (metrics.tasks === 0 || value === absent || (partial && unbounded.includes(title))) return absent;
        return <AtLeast partial={partial}>{value}</AtLeast>;
      },
    }));
}

function Clipped({ text = absent }: { text: string | undefined }): VNode {
  return (
    <span class="clipped" title={text}>
      {text}
    </span>
  );
}

/** Puts each component after its sources. */
function inOrderOfFlow(components: Component[]): Component[] {
  const byId = new Map(components.map((c) => [c.id, c]));
  const depths = new Map<string, number>();
  const depthOf = (id: string): number => {
    const inputs = byId.get(id)?.inputs ?? [];
    const depth = depths.get(id) ?? Math.max(0, ...inputs.map((input) => 1 + depthOf(input.source)));
    depths.set(id, depth);
    return depth;
  };
  return components.toSorted((a, b) => depthOf(a.id) - depthOf(b.id));
}

interface MetricsProps {
  topology: Topology;
  open: Component | undefined;
  /** The chosen task, counted from 1 within the open component, or 0 for all tasks. */
  task: number;
  history: History | undefined;
}

export function MetricsTab({ topology, open, task, history }: MetricsProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  if (open) return <Tasks component={open} task={task} history={history} />;
  const rows = inOrderOfFlow(topology.components ?? []);
  const link = (c: Component): VNode => <Link to={{ component: c.id, task: "" }}>{c.id}</Link>;
  return (
    <>
      <Charts history={history} scope="topology" partial={rows.some(isPartial)} />
      <Table
        id="components"
        rows={rows}
        columns={[
          { title: t.component, kind: "name", cell: link },
          {
            title: t.tasks,
            cell: (c) =>
              isPartial(c) ? <span class="warm">{t.someOf(c.metrics.tasks, c.parallelism)}</span> : c.parallelism,
          },
          ...columnsFor(locale, rows),
        ]}
      />
    </>
  );
}

function Tasks({
  component: c,
  task,
  history,
}: {
  component: Component;
  task: number;
  history: History | undefined;
}): VNode {
  const locale = useLocale();
  const { t } = locale;
  const tasks = c.tasks?.map((each, i) => ({ ...each, number: i + 1, spout: c.spout, parallelism: 1 })) ?? [];
  const rows =
    tasks.length === 1
      ? tasks
      : [{ id: 0, number: 0, worker: "", spout: c.spout, metrics: c.metrics, parallelism: c.parallelism }, ...tasks];
  const link = ({ id, number }: (typeof rows)[number]): VNode => (
    <Link to={{ task: number && tasks.length > 1 ? String(number) : "" }}>{id || t.allTasks}</Link>
  );
  const labels = (all: Record<string, string> = {}): string =>
    Object.entries(all)
      .map(([name, value]) => ` ${name}=${JSON.stringify(value)}`)
      .join("");
  return (
    <>
      <div class="row about">
        <h2>{task > 0 && tasks[task - 1] ? `${c.id} · ${t.task} ${tasks[task - 1]?.id}` : c.id}</h2>
        <span class="muted">{c.spout ? t.spout : t.bolt}</span>
        {c.head !== c.id && <span class="muted">· {t.within(c.head)}</span>}
        {c.inputs?.map((input, i) => (
          <span class="muted" key={i}>
            · {t.from} <Link to={{ component: input.source, task: "" }}>{input.source}</Link>
            {input.stream === "default" ? "" : ` (${input.stream})`}, {groupingOf(input)}
          </span>
        ))}
      </div>
      <Charts
        history={history}
        scope={c.spout ? "spout" : "bolt"}
        partial={task > 0 ? !tasks[task - 1]?.metrics.tasks : isPartial(c)}
      />
      <Table
        id="tasks"
        rows={rows}
        marked={(row) => rows.length > 1 && row.number === task}
        columns={[
          { title: t.task, kind: "name", cell: link },
          ...columnsFor(locale, rows),
          { title: t.worker, kind: "name", cell: (row) => row.worker },
        ]}
      />
      {c.user_metrics && (
        <>
          <h2>{t.customMetrics}</h2>
          <Table
            id="metrics"
            rows={c.user_metrics}
            columns={[
              { title: t.task, kind: "name", cell: (m) => m.task },
              { title: t.name, kind: "prose", cell: (m) => <samp>{m.name + labels(m.labels)}</samp> },
              { title: t.value, cell: (m) => m.value },
            ]}
          />
        </>
      )}
    </>
  );
}
