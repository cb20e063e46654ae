// Small components that several views share.
import { Link, type Params } from "@web/address.tsx";
import type { ComponentChildren, VNode } from "preact";
import type { Cluster, Component, Happening, Outcome, Summary, Verdict } from "./api.ts";
import { useLocale } from "./locale.ts";

/** These parameters clear the address, except for the language and the theme. */
export const home: Params = { topology: "", component: "", task: "", tab: "", stream: "", function: "" };

export function Trouble({ title, detail }: { title?: string; detail?: string | undefined }): VNode | null {
  return detail === undefined ? null : (
    <p class="notice trouble" role="alert">
      {title && <strong>{title} </strong>}
      <span>{detail}</span>
    </p>
  );
}

/** Shows the error of an action. If the action's outcome is unknown, it says that the action may still take effect. */
export function ActionError({ outcome, warning }: { outcome: Outcome<unknown>; warning: string }): VNode | null {
  // The server's further lines give the same warning, for the command line.
  return outcome.unconfirmed ? (
    <Trouble title={warning} detail={outcome.error?.split("\n")[0]} />
  ) : (
    <Trouble detail={outcome.error} />
  );
}

/** Marks a sum or a maximum that lacks some tasks as a lower bound. */
export function AtLeast({ partial, children }: { partial: boolean; children: ComponentChildren }): VNode {
  const { t } = useLocale();
  if (!partial) return <>{children}</>;
  return (
    <span class="partial" title={t.partialHint}>
      ≥{children}
    </span>
  );
}

/** Reports whether some of a component's tasks are missing from its metrics. */
export const isPartial = (c: Component): boolean => c.metrics.tasks < c.parallelism;

/** Shows a topology's status, which only Nimbus knows. */
export function Status({ of, cluster }: { of: Summary; cluster: Cluster }): VNode {
  const { t } = useLocale();
  if (cluster.nimbus_down) return <Dot state="">{t.unknown}</Dot>;
  let [state, text] = ["past", t.statuses[of.status]];
  if (of.failure) [state, text] = ["lost", t.cannotRun];
  else if (of.status === "ACTIVE") [state, text] = of.running ? ["live", text] : ["past", t.starting];
  return <Dot state={state}>{text}</Dot>;
}

/** Only a topology that is known to work is green. */
export function VerdictDot({ verdict: { state } }: { verdict: Verdict }): VNode {
  const { t } = useLocale();
  return <Dot state={state === "healthy" || state === "idle" ? "live" : ""}>{t.verdicts[state]}</Dot>;
}

export function Dot({ state, children }: { state: string; children: ComponentChildren }): VNode {
  return (
    <strong class="state" data-state={state}>
      {children}
    </strong>
  );
}

/** A bar that turns orange when it is nearly full, unless calm is set. */
export function Meter({ share, calm }: { share: number; calm?: boolean }): VNode {
  return (
    <span class={share >= 0.8 && !calm ? "meter high" : "meter"} aria-hidden="true">
      <span style={{ width: `${100 * Math.min(share, 1)}%` }} />
    </span>
  );
}

export function Tile({ label, note, children }: { label: string; note?: string; children: ComponentChildren }): VNode {
  return (
    <div>
      <dt>{label}</dt>
      <dd>
        {children} {note && <small>{note}</small>}
      </dd>
    </div>
  );
}

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /** The default is a number. A name wraps only if it is very long, and prose takes the remaining width. */
  kind?: "name" | "prose";
}

interface TableProps<Row> {
  id: string;
  columns: Column<Row>[];
  rows: Row[] | undefined;
  empty?: ComponentChildren;
  marked?(row: Row): boolean;
}

export function Table<Row>({ id, columns, rows, empty, marked }: TableProps<Row>): VNode {
  const { t } = useLocale();
  if (!rows?.length) return <p class="card empty">{empty ?? t.none}</p>;
  return (
    <div class="card scroll">
      <table id={id}>
        <thead>
          <tr>
            {columns.map((column, i) => (
              <th key={i} scope="col" class={column.kind}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={at} class={marked?.(row) ? "marked" : ""}>
              {columns.map((column, i) => (
                <td key={i} class={column.kind}>
                  {column.kind === "name" ? <div>{column.cell(row)}</div> : column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Happenings({ events, empty }: { events: Happening[] | undefined; empty?: string }): VNode {
  const { t, moment } = useLocale();
  const columns: Column<Happening>[] = [
    { title: t.time, kind: "name", cell: (e) => moment(e.time) },
    { title: t.tabs.events, kind: "prose", cell: (e) => e.text },
  ];
  if (events?.[0]?.topology) {
    const cell = ({ topology = "" }: Happening): VNode => (
      <Link to={{ ...home, topology, tab: "events" }}>{topology}</Link>
    );
    columns.splice(1, 0, { title: t.topology, kind: "name", cell });
  }
  return <Table id="events" columns={columns} rows={events} empty={empty} />;
}

export function DashboardLink({ name }: { name: string }): VNode {
  const { t } = useLocale();
  return (
    <a class="button" href={`apps/${encodeURIComponent(name)}/`}>
      {t.dashboard} ↗
    </a>
  );
}

export const addressOf = ({ host, port }: { host: string; port: number }): string =>
  port ? `${host.includes(":") ? `[${host}]` : host}:${port}` : host;
