import { Link } from "@web/address.tsx";
import { Dialog, Icon, Preferences } from "@web/controls.tsx";
import type { Language, Theme } from "@web/preferences.ts";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Status } from "./api.ts";
import { seconds, useLocale } from "./locale.ts";
import { useModerator } from "./moderation.tsx";
import { homeOf, tagRanking, type View } from "./view.ts";

interface HeaderProps {
  status: Status | undefined;
  lost: boolean;
  view: View;
  language: Language;
  theme: Theme;
}

export function Header({ status, lost, view, language, theme }: HeaderProps): VNode {
  const { t } = useLocale();
  const moderator = useModerator();
  const source = status?.generated ? t.generated : status?.sources.map((name) => name.split("/").pop()).join(", ");
  return (
    <header>
      <Link class="brand" to={homeOf(status?.stories ?? false)}>
        <Icon name="gust" />
        Gust
      </Link>
      {status?.stories && <Lists view={view} />}
      <p class="source muted">{source}</p>
      <div class="health">
        <State status={status} lost={lost} held={view.at !== ""} />
        {status && !lost && <Figures status={status} />}
      </div>
      <div class="settings">
        <button type="button" id="moderate" class="quiet" onClick={moderator.open}>
          {t.moderate}
        </button>
        <Preferences language={language} theme={theme} labels={t} />
      </div>
    </header>
  );
}

/** Both links keep the window, so that the two lists of one time are a click apart. */
function Lists({ view }: { view: View }): VNode {
  const { t } = useLocale();
  const list = { search: "", topic: "", story: "", span: "" };
  const onStories = view.by === "stories" && !view.topic;
  const ranking = view.by === "stories" ? tagRanking(view.window) : view.by;
  return (
    <nav class="lists">
      <Link id="stories" current={onStories} to={{ ...list, by: "stories" }}>
        {t.stories}
      </Link>
      <Link id="tags" current={!onStories} to={{ ...list, by: ranking }}>
        {t.tags}
      </Link>
    </nav>
  );
}

function State({ status, lost, held }: Pick<HeaderProps, "status" | "lost"> & { held: boolean }): VNode {
  const locale = useLocale();
  const { t } = locale;
  let [state, text] = ["archive", t.archive];
  if (lost) [state, text] = ["lost", t.reconnecting];
  else if (!status) [state, text] = ["loading", t.loading];
  else if (status.live && held) [state, text] = ["past", t.past];
  else if (status.replay) [state, text] = ["live", t.replay(locale.count(status.replay))];
  else if (status.live) [state, text] = ["live", t.live];
  return (
    <strong class="state" data-state={state} role="status">
      {text}
    </strong>
  );
}

function Figures({ status }: { status: Status }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const [showFaults, setShowFaults] = useState(false);
  const flowing = status.live && !status.replay;
  const posts = locale.count(status.posts);
  const skipped = t.skipped(locale.count(status.skipped));
  return (
    <>
      {flowing && status.arrived && <Freshness arrived={seconds(status.arrived)} />}
      {status.replay ? <span>{locale.moment(seconds(status.now))}</span> : null}
      {(flowing || status.rate > 0) && <span id="rate">{t.rate(locale.count(status.rate))}</span>}
      {!flowing && <span>{`${posts} ${t.posts(posts)}`}</span>}
      {status.faults.length === 0 ? (
        <span id="skipped">{skipped}</span>
      ) : (
        <button type="button" id="skipped" class="quiet" onClick={() => setShowFaults(true)}>
          {skipped}
        </button>
      )}
      {showFaults && (
        <Dialog title={skipped} closeLabel={t.close} onClose={() => setShowFaults(false)}>
          <ul class="entries">
            {status.faults.map((fault) => (
              <li key={fault}>{fault}</li>
            ))}
          </ul>
        </Dialog>
      )}
    </>
  );
}

/** Counts on by itself, since a silent feed sends nothing. */
function Freshness({ arrived }: { arrived: number }): VNode {
  const locale = useLocale();
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <span id="freshness">{locale.t.lastPost(locale.ago(now / 1000 - arrived))}</span>;
}
