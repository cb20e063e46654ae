import { Dialog } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post, type Topology, useAction } from "./api.ts";
import { useLocale } from "./locale.ts";
import { ActionError } from "./parts.tsx";

export interface Change {
  kind: "activate" | "deactivate" | "rebalance" | "kill";
  advice?: [component: string, tasks: number];
}

interface ConfirmProps {
  change: Change;
  topology: Topology;
  onClose(): void;
}

/** Asks the user to confirm a change. A rebalance sends only the sizes that were edited. */
export function Confirm({ change: { kind, advice }, topology, onClose }: ConfirmProps): VNode {
  const { t } = useLocale();
  const [sizes, setSizes] = useState(new Map(advice && [[advice[0], String(advice[1])]]));
  const [workers, setWorkers] = useState<string>();
  const [wait, setWait] = useState("");
  const [outcome, run] = useAction<void>();
  const submit = (event: Event): void => {
    event.preventDefault();
    const body = {
      topology: topology.name,
      wait_secs: wait === "" ? null : Number(wait),
      workers: Number(workers ?? 0),
      parallelism: Object.fromEntries([...sizes].map(([id, tasks]) => [id, Number(tasks)])),
    };
    run(() => post(kind, {}, body).then(onClose));
  };
  const heads = topology.components?.filter((c) => c.head === c.id && (!advice || c.id === advice[0]));
  return (
    <Dialog title={`${t.changes[kind]} ${topology.name}`} closeLabel={t.close} onClose={onClose}>
      <form class="change" onSubmit={submit}>
        <p>{t.effects[kind]}</p>
        {kind === "rebalance" && (
          <>
            <fieldset>
              <legend>{t.tasks}</legend>
              {heads?.map(({ id, parallelism }) => (
                <Size
                  key={id}
                  label={id}
                  was={parallelism}
                  value={sizes.get(id)}
                  set={(n) => setSizes(new Map(sizes).set(id, n))}
                />
              ))}
            </fieldset>
            <Size label={t.workers} was={topology.num_workers} value={workers} set={setWorkers} />
          </>
        )}
        {(kind === "rebalance" || kind === "kill") && (
          <label>
            <span>{t.wait}</span>
            <input
              type="number"
              min={0}
              placeholder={t.timeOut}
              value={wait}
              onInput={(e) => setWait(e.currentTarget.value)}
            />
          </label>
        )}
        <ActionError outcome={outcome} warning={t.changeUnconfirmed} />
        <div class="row">
          <button type="button" class="push" onClick={onClose}>
            {t.cancel}
          </button>
          <button type="submit" class={kind === "kill" ? "primary danger" : "primary"} disabled={outcome.busy}>
            {t.changes[kind]}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

interface SizeProps {
  label: string;
  was: number;
  value: string | undefined;
  set(value: string): void;
}

function Size({ label, was, value, set }: SizeProps): VNode {
  const shown = value ?? String(Math.max(was, 1));
  return (
    <label>
      <span>{label}</span>
      {value !== undefined && Number(value) !== was && <small class="muted">{was} →</small>}
      <input type="number" min={1} max={4096} required value={shown} onInput={(e) => set(e.currentTarget.value)} />
    </label>
  );
}
