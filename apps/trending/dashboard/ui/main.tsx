import "@web/look.css";
import "./page.css";
import { Link, navigate, useAddress, withParams } from "@web/address.tsx";
import { type Live, useLive } from "@web/live.ts";
import { usePreferences } from "@web/preferences.ts";
import { render, type VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type Events, noSuchStory } from "./api.ts";
import { Header } from "./header.tsx";
import { MissingPostNotices } from "./health.tsx";
import { HistoryView } from "./history.tsx";
import { Locale, LocaleContext, useLocale } from "./locale.ts";
import { Moderation } from "./moderation.tsx";
import { RankingView } from "./ranking.tsx";
import { Problem } from "./request.tsx";
import { StoriesView } from "./stories.tsx";
import { StoryView } from "./story.tsx";
import { type Busiest, TimelineBar } from "./timeline.tsx";
import { TopicView } from "./topic.tsx";
import { busiestOf, eventOf, homeOf, isBare, queryOf, type View, viewOf } from "./view.ts";

const events = ["status", "features", "timeline", "ranking", "topic", "stories", "story", "history"] as const;

function App(): VNode {
  const params = useAddress();
  const { language, theme } = usePreferences(params);
  const [opening, setOpening] = useState("");
  const view = viewOf(params, opening);
  const live = useLive<Events>(withParams("api/events", { ...queryOf(view), busiest: busiestOf(view) }), events);
  const { status, features, timeline } = live.values;
  const busiest = { end: timeline?.busiest, length: features?.busiest ? busiestOf(view) : "" };

  // A finished file opens on its busiest window, which only the stream's first events reveal.
  const opensAt = status?.live === false ? (busiest.end ?? "") : "";
  useLayoutEffect(() => setOpening(opensAt), [opensAt]);

  // A page with no parameters opens on stories, if the status says that the feed has them. The address then names them,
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
      <Moderation durable={status?.durable ?? true} removal={features?.removal ?? false}>
        <Header
          status={status}
          hasHistory={features?.history ?? false}
          lost={lost}
          view={view}
          language={language}
          theme={theme}
        />
        <Content view={view} live={{ ...live, lost }} busiest={busiest} undecided={undecided} />
        {status && timeline && timeline.points.length > 0 && (
          <TimelineBar busiest={busiest} timeline={timeline} status={status} view={view} shown={shown} />
        )}
      </Moderation>
    </LocaleContext.Provider>
  );
}

interface ContentProps {
  view: View;
  live: Live<Events>;
  busiest: Busiest;
}

function Content({ undecided, ...props }: ContentProps & { undecided: boolean }): VNode {
  const { t } = useLocale();
  const { view, live } = props;
  const { status } = live.values;
  const event = eventOf(view);
  const failure = (isMissing(live) ? "" : live.failures[event]) || live.failures.status;
  return (
    <main aria-busy={!live.fresh[event] && !live.refusal && !isMissing(live)} class={live.lost ? "lost" : ""}>
      {live.denial && <Problem text={t.signInAgain} detail={live.denial} />}
      {live.refusal && (
        <Problem text={t.badAddress} detail={live.refusal}>
          <Link class="button push" to={{ ...homeOf(status?.stories ?? false), segment: "" }}>
            {t.startOver}
          </Link>
        </Problem>
      )}
      {!live.refusal && failure && <Problem text={t.retrying} detail={failure} />}
      {status && !live.lost && <MissingPostNotices status={status} />}
      {isUnknownSegment(view, live) && (
        <p class="notice row" data-note="unknown_segment">
          {t.unknownSegment(view.segment)}
          <Link class="button push" to={{ segment: "" }}>
            {t.allPosts}
          </Link>
        </p>
      )}
      {!live.refusal && !undecided && <Answer {...props} />}
    </main>
  );
}

function isUnknownSegment(view: View, { values, fresh }: Live<Events>): boolean {
  return [eventOf(view), "timeline" as const].some(
    (event) =>
      event !== "topic" && fresh[event] && values[event]?.notes?.some(({ code }) => code === "unknown_segment"),
  );
}

/** A missing story is not an error of the page: the story's view reports it. */
function isMissing(live: Live<Events>): boolean {
  return live.failures.story?.startsWith(noSuchStory) ?? false;
}

function Answer({ view, live, busiest }: ContentProps): VNode {
  const { status, ranking, topic, stories, story, history } = live.values;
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
          now={status?.now}
        />
      );
    case "history":
      return <HistoryView view={view} history={history} hasStories={status?.stories ?? false} />;
    case "stories":
      return <StoriesView view={view} answer={stories} waiting={waiting} busiest={busiest} />;
    case "ranking":
      return <RankingView view={view} ranking={ranking} waiting={waiting} />;
  }
}

document.body.replaceChildren();
render(<App />, document.body);
