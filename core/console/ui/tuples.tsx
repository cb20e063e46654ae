import { navigate } from "@web/address.tsx";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Component, type Field, type Sample, type Topology, useGet } from "./api.ts";
import { useLocale } from "./locale.ts";
import { Table, Trouble } from "./parts.tsx";

export function Values({ fields }: { fields: Field[] | undefined }): VNode {
  return (
    <dl class="values">
      {fields?.map(({ name, value }) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <samp>{value}</samp>
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface TapProps {
  topology: Topology;
  open: Component | undefined;
  stream: string;
}

export function TapTab({ topology, open, stream }: TapProps): VNode {
  const { t, moment } = useLocale();
  const [round, setRound] = useState(0);
  const spouts = topology.components?.filter((c) => c.spout);
  const source = open ?? spouts?.find((c) => c.metrics.emitted > 0) ?? spouts?.[0];
  const component = source?.id ?? "";
  const { value, error, busy } = useGet<Sample>("tap", { topology: topology.name, component, stream }, round);
  return (
    <>
      <div class="row">
        <select
          aria-label={t.component}
          value={component}
          onChange={(event) => navigate({ component: event.currentTarget.value, task: "", stream: "" })}
        >
          {topology.components?.map(({ id }) => (
            <option key={id} value={id}>
              {id}
            </option>
          ))}
        </select>
        <select
          aria-label={t.stream}
          value={stream}
          onChange={(event) => navigate({ component, stream: event.currentTarget.value })}
        >
          <option value="">{t.allStreams}</option>
          {source?.streams?.map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <button type="button" id="again" onClick={() => setRound(round + 1)}>
          {t.again}
        </button>
        <span class="muted" role="status">
          {busy && t.listening}
        </span>
      </div>
      <Trouble detail={error ?? value?.unseen} />
      {value && (
        <Table
          id="tapped"
          rows={value.tuples}
          empty={t.quiet}
          columns={[
            { title: t.time, kind: "name", cell: (x) => moment(x.time ?? "") },
            { title: t.task, cell: (x) => x.task },
            { title: t.stream, kind: "name", cell: (x) => x.stream },
            { title: t.values, kind: "prose", cell: (x) => <Values fields={x.fields} /> },
          ]}
        />
      )}
    </>
  );
}
