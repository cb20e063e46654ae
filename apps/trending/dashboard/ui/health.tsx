// How the feed is doing: the header's state and counts, and the notices that no viewer should miss.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Feed, Progress, Status } from "./api.ts";
import { seconds, useLocale } from "./locale.ts";
import { Problem } from "./request.tsx";
import { StatusDialog } from "./status.tsx";

interface HealthProps {
  status: Status | undefined;
  lost: boolean;
  /** The window is held at a time in the past. */
  held: boolean;
}

export function Health({ status, lost, held }: HealthProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="health">
      <State status={status} lost={lost} held={held} />
      {status && !lost && <FeedCounts status={status} onOpen={() => setOpen(true)} />}
      {status && isOpen && <StatusDialog status={status} onClose={() => setOpen(false)} />}
    </div>
  );
}

/** A feed with no error has not failed yet: it is making its first connection. */
const isDown = (feed: Feed): boolean => !feed.connected && Boolean(feed.error);

/** Rounds down, so that 100% is not shown too soon. */
const shareOf = ({ done, total }: Progress): number => Math.floor((100 * done) / Math.max(1, done, total)) / 100;

function State({ status, lost, held }: HealthProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  const feeds = status?.feeds ?? [];
  const down = feeds.filter(isDown).length;
  let [state, text] = ["archive", t.archive];
  if (lost) [state, text] = ["lost", t.reconnecting];
  else if (!status) [state, text] = ["loading", t.loading];
  else if (down > 0) [state, text] = ["lost", t.feedsDown(down, feeds.length)];
  else if (status.reading && !status.replay) [state, text] = ["past", t.reading];
  else if (feeds.some((feed) => !feed.connected)) [state, text] = ["loading", t.connecting];
  else if (status.live && held) [state, text] = ["past", t.past];
  else if (status.replay) [state, text] = ["live", t.replay(locale.count(status.replay))];
  else if (status.live) [state, text] = ["live", t.live];
  return (
    <strong class="state" data-state={state} role="status">
      {text}
    </strong>
  );
}

function FeedCounts({ status, onOpen }: { status: Status; onOpen(): void }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const flowing = status.live && !status.replay;
  const posts = locale.count(status.posts);
  const gaps = status.feeds?.some((feed) => feed.gaps?.length);
  const troubled = gaps || status.ahead || status.alerts?.failed || status.segments_full?.length;
  return (
    <>
      {status.reading && !status.replay && <span id="reading">{locale.percent(shareOf(status.reading))}</span>}
      {flowing && status.arrived && <Freshness arrived={seconds(status.arrived)} />}
      {status.replay ? <span>{locale.moment(seconds(status.now))}</span> : null}
      {(flowing || status.rate > 0) && <span id="rate">{t.rate(locale.count(status.rate))}</span>}
      {!flowing && <span>{`${posts} ${t.posts(posts)}`}</span>}
      {status.skipped > 0 && (
        <button type="button" id="skipped" class="quiet" onClick={onOpen}>
          {t.skipped(locale.count(status.skipped))}
        </button>
      )}
      <button type="button" id="details" class={troubled ? "quiet troubled" : "quiet"} onClick={onOpen}>
        {t.details}
        {troubled ? " !" : ""}
      </button>
    </>
  );
}

/** Updates itself on a timer, since a silent feed sends nothing. */
function Freshness({ arrived }: { arrived: number }): VNode {
  const locale = useLocale();
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <span id="freshness">{locale.t.lastPost(locale.ago(now / 1000 - arrived))}</span>;
}

/** Says why every answer may lack posts. */
export function MissingPostNotices({ status }: { status: Status }): VNode {
  const locale = useLocale();
  const { t } = locale;
  return (
    <>
      {status.feeds?.filter(isDown).map(({ source, since, error }) => (
        <Problem key={source} text={t.feedDown(source, since && locale.moment(seconds(since)))} detail={error} />
      ))}
      {status.reading && !status.replay && (
        <label class="notice row" id="partial">
          {t.partial}
          <progress value={shareOf(status.reading)} />
        </label>
      )}
    </>
  );
}
