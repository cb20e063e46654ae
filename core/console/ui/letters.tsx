import { Dialog } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Letters, post, type Replay, useAction, useGet } from "./api.ts";
import { useLocale } from "./locale.ts";
import { ActionError, Table, Trouble } from "./parts.tsx";
import { Values } from "./tuples.tsx";

interface LettersProps {
  topology: string;
  /** The chosen component, or "" for all. */
  component: string;
  mayReplay: boolean;
}

export function LettersTab({ topology, component, mayReplay }: LettersProps): VNode {
  const { t, moment } = useLocale();
  const [round, setRound] = useState(0);
  const [asking, setAsking] = useState(false);
  const { value, error, busy } = useGet<Letters>("letters", { topology, component }, round);
  const refresh = (): void => setRound((old) => old + 1);

  // The list follows a replay until it has ended.
  const replaying = value?.replay?.state === "waiting" || value?.replay?.state === "running";
  useEffect(() => {
    if (!replaying || busy) return;
    const timer = setTimeout(refresh, 1000);
    return () => clearTimeout(timer);
  }, [replaying, busy, value]);

  return (
    <>
      <div class="row">
        <button type="button" onClick={refresh}>
          {t.refresh}
        </button>
        {mayReplay && value?.tuples && (
          <button type="button" id="replay" onClick={() => setAsking(true)}>
            {t.replay}…
          </button>
        )}
        <span class="muted" role="status">
          {busy && !replaying && t.loading}
        </span>
      </div>
      <Trouble detail={error} />
      {value?.replay && <LatestReplay replay={value.replay} />}
      {value && (
        <Table
          id="letters"
          rows={value.tuples}
          empty={t.noLetters}
          columns={[
            { title: t.time, kind: "name", cell: (x) => x.time && moment(x.time) },
            { title: t.component, kind: "name", cell: (x) => x.component },
            {
              title: t.cause,
              kind: "prose",
              cell: (x) => (
                <>
                  <p class="warm">{x.cause}</p>
                  {x.failed_in && <p class="muted">{t.failedIn(x.failed_in)}</p>}
                  <Values fields={x.fields} />
                  {x.truncated && <p class="muted">{t.truncatedValues}</p>}
                </>
              ),
            },
          ]}
        />
      )}
      {asking && (
        <ConfirmReplay topology={topology} component={component} onClose={() => setAsking(false)} onSent={refresh} />
      )}
    </>
  );
}

function LatestReplay({ replay }: { replay: Replay }): VNode {
  const { t, moment } = useLocale();
  return (
    <div id="replay-outcome" class={replay.state === "failed" ? "notice trouble" : "notice"} role="status">
      <p>
        <strong>{t.replayStates[replay.state]}</strong> {t.replayCounts(replay.replayed, replay.kept)}{" "}
        <span class="muted">
          {replay.component ?? t.allComponents} · {moment(replay.requested)}
        </span>
      </p>
      {replay.error && <p>{replay.error}</p>}
      {Object.entries(replay.reasons ?? {}).map(([reason, count]) => (
        <p key={reason}>{t.keptBecause(count, reason)}</p>
      ))}
      {Object.entries(replay.late ?? {}).map(([component, count]) => (
        <p key={component} class="warm">
          {t.lateFor(count, component)}
        </p>
      ))}
    </div>
  );
}

interface ConfirmProps {
  topology: string;
  component: string;
  onClose(): void;
  onSent(): void;
}

function ConfirmReplay({ topology, component, onClose, onSent }: ConfirmProps): VNode {
  const { t } = useLocale();
  const [outcome, run] = useAction<void>();
  const submit = (event: Event): void => {
    event.preventDefault();
    run(() => post("replay", {}, { topology, component }).then(onSent).then(onClose));
  };
  return (
    <Dialog title={t.replayOf(component || topology)} closeLabel={t.close} onClose={onClose}>
      <form class="change" onSubmit={submit}>
        <p>{t.replayEffect}</p>
        <ActionError outcome={outcome} warning={t.replayUnconfirmed} />
        <div class="row">
          <button type="button" class="push" onClick={onClose}>
            {t.cancel}
          </button>
          <button type="submit" class="primary" disabled={outcome.busy}>
            {t.replay}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
