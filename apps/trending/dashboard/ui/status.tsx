// The header's details: the sources, and what happened to their posts and of the alerts.
import { Dialog } from "@web/controls.tsx";
import type { VNode } from "preact";
import type { Alerts, Feed, Status } from "./api.ts";
import { seconds, useLocale } from "./locale.ts";

export function StatusDialog({ status, onClose }: { status: Status; onClose(): void }): VNode {
  const { t } = useLocale();
  const { feeds = [], faults } = status;
  const others = (status.sources ?? []).filter((source) => !feeds.some((feed) => feed.source === source));
  const { posts, skipped, repeats, filtered, ahead, edited, deleted } = status;
  return (
    <Dialog title={t.details} closeLabel={t.close} onClose={onClose}>
      <ul class="sources">
        {feeds.map((feed) => (
          <FeedState key={feed.source} feed={feed} />
        ))}
        {status.generated ? <li>{t.generated}</li> : others.map((source) => <li key={source}>{source}</li>)}
      </ul>
      <Counts counts={{ posts, skipped, repeats: repeats || undefined, filtered, ahead, edited, deleted }} />
      {status.segments_full?.map((field) => (
        <p key={field} class="notice">
          {t.segmentsFull(field)}
        </p>
      ))}
      {status.alerts && <AlertCounts alerts={status.alerts} />}
      {faults.length > 0 && (
        <section>
          <h2>{t.faults}</h2>
          <ul class="entries" lang="en">
            {faults.map((fault) => (
              <li key={fault}>{fault}</li>
            ))}
          </ul>
        </section>
      )}
    </Dialog>
  );
}

function FeedState({ feed: { source, connected, since, error, gaps = [] } }: { feed: Feed }): VNode {
  const locale = useLocale();
  const { t } = locale;
  let [state, text] = ["loading", t.connecting];
  if (connected) [state, text] = ["live", t.connected];
  else if (error) [state, text] = ["lost", t.disconnected];
  return (
    <li class="feed">
      <p>{source}</p>
      <p>
        <strong class="state" data-state={state}>
          {text}
        </strong>{" "}
        {since && <span class="muted">{t.began(locale.moment(seconds(since)))}</span>}
        {!connected && error && <small lang="en">{error}</small>}
      </p>
      {gaps.map(({ from, to, cause }) => (
        <p key={from} class="notice gap">
          {t.gap(locale.span(from, to))}
          <small lang="en">{cause}</small>
        </p>
      ))}
    </li>
  );
}

function AlertCounts({ alerts: { sent, waiting, failed, dropped, paused, error } }: { alerts: Alerts }): VNode {
  const { t } = useLocale();
  return (
    <section>
      <h2>{t.alerts}</h2>
      <Counts counts={{ sent, waiting, failed, dropped }} />
      {paused && (
        <p class="notice">
          {t.alertsPaused}
          <small lang="en">{paused}</small>
        </p>
      )}
      {error && (
        <p class="notice" id="alert-error">
          {t.alertError}
          <small lang="en">{error}</small>
        </p>
      )}
    </section>
  );
}

/** Leaves out the counts that are absent. */
function Counts({ counts }: { counts: Record<string, number | undefined> }): VNode {
  const { t } = useLocale();
  return (
    <dl class="counts">
      {Object.entries(counts).map(
        ([name, count]) =>
          count !== undefined && (
            <div key={name} data-count={name}>
              <dt>{t.counts[name]}</dt>
              <dd>{count.toLocaleString(t.locale)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
