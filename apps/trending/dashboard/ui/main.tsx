import "@web/look.css";
import "./page.css";
import { Link, navigate, useAddress, withParams } from "@web/address.tsx";
import { type Live, useLive } from "@web/live.ts";
import { usePreferences } from "@web/preferences.ts";
import { render, type VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type Events, noSuchStory } from "./api.ts";
import { Header } from "./header.tsx";
import { Locale, LocaleContext, useLocale } from "./locale.ts";
import { Moderation } from "./moderation.tsx";
import { RankingView } from "./ranking.tsx";
import { StoriesView } from "./stories.tsx";
import { StoryView } from "./story.tsx";
import { TimelineBar } from "./timeline.tsx";
import { TopicView } from "./topic.tsx";
import { eventOf, homeOf, isBare, queryOf, type View, viewOf } from "./view.ts";

const events = ["status", "timeline", "ranking", "topic", "stories", "story"] as const;

function App(): VNode {
  const params = useAddress();
  const { language, theme } = usePreferences(params);
  const [opening, setOpening] = useState("");
  const view = viewOf(params, opening);
  const live = useLive<Events>(withParams("api/events", queryOf(view)), events);
  const { status, timeline } = live.values;

  // A finished file opens on its busiest hour, which only the stream's first events reveal.
  const busiest = status?.live === false ? (timeline?.busiest ?? "") : "";
  useLayoutEffect(() => setOpening(busiest), [busiest]);

  // The bare page opens on stories, if the status says that the feed has them. The address then names them,
  // so that it still means stories once it gains a window or a time.
  const opensOnStories = isBare(params) && status?.stories === true;
  useLayoutEffect(() => {
    if (opensOnStories) navigate({ by: "stories" }, "replace");
  }, [opensOnStories]);
  const undecided = opensOnStories || (isBare(params) && !status);

  const zone = status?.zone ?? "UTC";
  const locale = useMemo(() => new Locale(language, theme, zone), [language, theme, zone]);
  // The server may be there while the topology behind it is not.
  const lost = live.lost || Boolean(live.failures.status);
  const shown = live.values[eventOf(view)];
  return (
    <LocaleContext.Provider value={locale}>
      <Moderation durable={status?.durable ?? true}>
        <Header status={status} lost={lost} view={view} language={language} theme={theme} />
        <Content view={view} live={{ ...live, lost }} undecided={undecided} />
        {status && timeline && timeline.points.length > 0 && (
          <TimelineBar timeline={timeline} status={status} view={view} shown={shown} />
        )}
      </Moderation>
    </LocaleContext.Provider>
  );
}

interface ContentProps {
  view: View;
  live: Live<Events>;
}

function Content({ view, live, undecided }: ContentProps & { undecided: boolean }): VNode {
  const { t } = useLocale();
  const event = eventOf(view);
  const failure = isMissing(live) ? "" : live.failures[event];
  const problem = live.refusal || failure || live.failures.status;
  return (
    <main aria-busy={!live.fresh[event] && !live.refusal && !isMissing(live)} class={live.lost ? "lost" : ""}>
      {problem && (
        <p class="notice bad row" role="alert">
          {problem}
          {live.refusal && (
            <Link class="button push" to={homeOf(live.values.status?.stories ?? false)}>
              {t.startOver}
            </Link>
          )}
        </p>
      )}
      {!live.refusal && !undecided && <Answer view={view} live={live} />}
    </main>
  );
}

/** A story that is not there is no fault: its view says so itself. */
function isMissing(live: Live<Events>): boolean {
  return live.failures.story?.startsWith(noSuchStory) ?? false;
}

function Answer({ view, live }: ContentProps): VNode {
  const { status, timeline, ranking, topic, stories, story } = live.values;
  const waiting = status?.posts === 0;
  switch (eventOf(view)) {
    case "topic":
      return <TopicView key={view.topic} view={view} latest={live.fresh.topic ? topic : undefined} />;
    case "story":
      return (
        <StoryView
          key={view.story}
          view={view}
          latest={live.fresh.story ? story : undefined}
          missing={isMissing(live)}
        />
      );
    case "stories":
      return <StoriesView view={view} answer={stories} waiting={waiting} busiest={timeline?.busiest} />;
    case "ranking":
      return <RankingView view={view} ranking={ranking} waiting={waiting} />;
  }
}

document.body.replaceChildren();
render(<App />, document.body);
