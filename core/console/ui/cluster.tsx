import { Link, navigate, type Params } from "@web/address.tsx";
import { Dialog } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Cluster, post, type Rights, type Supervisor, type TopologyRow, useAction } from "./api.ts";
import { absent, useLocale } from "./locale.ts";
import { ActionError, AtLeast, DashboardLink, Dot, Happenings, home, Meter, Status, Table, Tile } from "./parts.tsx";

interface ClusterProps {
  cluster: Cluster;
  rights: Rights | undefined;
  params: Params;
}

export function ClusterView({ cluster, rights, params }: ClusterProps): VNode {
  const { t, duration } = useLocale();
  const up = cluster.supervisors?.filter((s) => !s.down) ?? [];
  const sum = (key: "used" | "slots"): number => up.reduce((total, s) => total + s[key], 0);
  const may = (name: string): boolean => Boolean(rights?.admin || rights?.functions?.includes(name));
  return (
    <>
      <div class="headline">
        <div>
          <h1>{cluster.local ? t.process : t.cluster}</h1>
          {!cluster.nimbus_down && <p class="muted">{t.up(duration(cluster.uptime_secs))}</p>}
        </div>
        {!cluster.local && !cluster.nimbus_down && (
          <dl class="tiles">
            <Tile label={t.topologies}>{cluster.topologies?.length ?? 0}</Tile>
            <Tile label={t.supervisors}>{up.length}</Tile>
            <Tile label={t.slots}>{`${sum("used")} / ${sum("slots")}`}</Tile>
          </dl>
        )}
      </div>
      <Topologies cluster={cluster} />
      <div class="halves">
        <div>
          {!cluster.local && <Machines cluster={cluster} />}
          <h2>{t.functions}</h2>
          <ul id="functions" class="card chips">
            {cluster.functions?.map((name) => (
              <li key={name}>{may(name) ? <Link to={{ function: name }}>{name}</Link> : <span>{name}</span>}</li>
            )) ?? <li class="muted">{cluster.drpc_down ? t.down : t.none}</li>}
          </ul>
        </div>
        <div>
          <h2>{t.recentEvents}</h2>
          <Happenings events={cluster.events} empty={cluster.nimbus_down ? t.unknown : t.none} />
        </div>
      </div>
      {params.function && rights && (
        <Call key={params.function} name={params.function} allowed={may(params.function)} />
      )}
    </>
  );
}

function Topologies({ cluster }: { cluster: Cluster }): VNode {
  const { t, rate, duration } = useLocale();
  const fromNimbus = (value: string | number): string | number => (cluster.nimbus_down ? absent : value);
  const input = (x: TopologyRow): VNode | string =>
    !x.seen || (x.partial && x.rate === 0) ? absent : <AtLeast partial={x.partial}>{rate(x.rate)}</AtLeast>;
  return (
    <Table
      id="topologies"
      rows={cluster.topologies}
      empty={
        cluster.nimbus_down ? (
          t.unknown
        ) : (
          <>
            {t.noTopologies} <code>gust submit trending</code>
          </>
        )
      }
      columns={[
        { title: t.topology, kind: "name", cell: (x) => <Link to={{ ...home, topology: x.name }}>{x.name}</Link> },
        { title: t.status, kind: "name", cell: (x) => <Status of={x} cluster={cluster} /> },
        {
          title: t.diagnosis,
          kind: "prose",
          cell: ({ verdict, findings }) => {
            const found = findings?.map((f) => [t.kinds[f.kind] ?? f.kind, f.component].filter(Boolean).join(": "));
            return (
              <span class={found ? "warm" : "muted"} title={verdict.text} data-verdict={verdict.state}>
                {found?.join(" · ") ?? t.verdicts[verdict.state]}
              </span>
            );
          },
        },
        { title: t.input, cell: input },
        { title: t.workers, cell: (x) => fromNimbus(x.num_workers) },
        { title: t.tasks, cell: (x) => fromNimbus(x.num_tasks) },
        { title: t.uptime, cell: (x) => fromNimbus(duration(x.uptime_secs)) },
        { title: "", cell: (x) => x.dashboard && <DashboardLink name={x.name} /> },
      ]}
    />
  );
}

function Machines({ cluster }: { cluster: Cluster }): VNode {
  const { t, duration } = useLocale();
  const isUp = (s: Supervisor): boolean => !s.down && !cluster.nimbus_down;
  const role = (addr: string): VNode => {
    if (cluster.nimbus_down) return <Dot state="lost">{t.down}</Dot>;
    return addr === cluster.nimbuses?.[0] ? <Dot state="live">{t.leader}</Dot> : <Dot state="">{t.standby}</Dot>;
  };
  return (
    <>
      <h2>{t.supervisors}</h2>
      <Table
        id="supervisors"
        rows={cluster.supervisors}
        empty={cluster.nimbus_down ? t.unknown : t.none}
        columns={[
          { title: t.address, kind: "name", cell: (s) => <span title={s.id}>{s.addr}</span> },
          {
            title: t.status,
            kind: "prose",
            cell: (s) => {
              if (cluster.nimbus_down) return <Dot state="">{t.unknown}</Dot>;
              if (s.down) return <Dot state="lost">{t.down}</Dot>;
              return <Dot state={s.problem ? "past" : "live"}>{s.problem ?? t.ready}</Dot>;
            },
          },
          {
            title: t.slots,
            cell: (s) =>
              isUp(s) && (
                <>
                  {`${s.used} / ${s.slots}`} <Meter share={s.used / Math.max(s.slots, 1)} calm />
                </>
              ),
          },
          { title: t.uptime, cell: (s) => isUp(s) && duration(s.uptime_secs) },
        ]}
      />
      <h2>{t.nimbuses}</h2>
      <Table
        id="nimbuses"
        rows={cluster.nimbuses}
        empty={t.unknown}
        columns={[
          { title: t.address, kind: "name", cell: (addr) => addr },
          { title: t.status, kind: "prose", cell: role },
        ]}
      />
    </>
  );
}

function Call({ name, allowed }: { name: string; allowed: boolean }): VNode {
  const { t, duration } = useLocale();
  const [args, setArgs] = useState("");
  const [answer, run] = useAction<{ result: string; took: number }>();
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!answer.busy) run(() => post("call", { function: name }, args));
  };
  return (
    <Dialog title={name} closeLabel={t.close} onClose={() => navigate({ function: "" })}>
      {allowed ? (
        <form class="call" onSubmit={submit}>
          <label>
            {t.args}
            <textarea
              rows={3}
              spellcheck={false}
              value={args}
              onInput={(event) => setArgs(event.currentTarget.value)}
              onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)}
            />
          </label>
          <div class="row">
            <span class="muted">{answer.value && `${t.took} ${duration(answer.value.took)}`}</span>
            <button type="submit" class="primary push" aria-busy={answer.busy}>
              {t.call}
            </button>
          </div>
          <ActionError outcome={answer} warning={t.callUnconfirmed} />
          {answer.value && <pre id="result">{answer.value.result}</pre>}
        </form>
      ) : (
        <p>{t.mayNotCall(name)}</p>
      )}
    </Dialog>
  );
}
