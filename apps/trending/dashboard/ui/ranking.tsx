import { Link, navigate, type Params } from "@web/address.tsx";
import { Choice } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { RankedTopic, Ranking } from "./api.ts";
import { Copies, EstimateNote, Export, Notes, Scope, Sparkline } from "./list.tsx";
import { useLocale } from "./locale.ts";
import { ModerateButton } from "./moderator.tsx";
import { Matches, Search } from "./search.tsx";
import { useSlide } from "./slide.ts";
import { atMost, longest, queryOf, type View, windows } from "./view.ts";

interface RankingProps {
  view: View;
  ranking: Ranking | undefined;
  /** No post has come yet. */
  waiting: boolean;
}

export function RankingView({ view, ranking, waiting }: RankingProps): VNode {
  const { t } = useLocale();
  const by = ranking?.by ?? view.by;
  const heading = view.search ? t.results(view.search) : (t.heading[by] ?? by);
  useEffect(() => {
    document.title = `${heading} · Gust`;
  }, [heading]);
  return (
    <>
      <div class="headline">
        <div>
          <h1>{heading}</h1>
          <p class="muted">{ranking && !waiting ? <Scope answer={ranking} /> : "\u00a0"}</p>
        </div>
        <div class="row controls">
          {!view.search && <Choices view={view} />}
          <Search by={view.by} label={t.search} />
          <Export
            route="api/trending.csv"
            query={{ ...queryOf(view), by, n: atMost(view.n, longest.exportedTags) }}
            matches={view.search ? ranking?.matches : undefined}
            most={longest.exportedTags}
          />
        </div>
      </div>
      {ranking && <List ranking={ranking} view={view} waiting={waiting} />}
    </>
  );
}

/** Nothing can rise over the whole history, so choosing "rising" or "all" resets the other. */
function Choices({ view }: { view: View }): VNode {
  const locale = useLocale();
  return (
    <>
      <Choice
        name="by"
        label={locale.t.ranking}
        value={view.by}
        options={Object.entries(locale.t.by)}
        onChange={(by) => navigate(by === "rising" && view.window === "all" ? { by, window: "" } : { by })}
      />
      <Choice
        name="window"
        label={locale.t.window}
        value={view.window}
        options={windows.map((window) => [window, locale.window(window)])}
        onChange={(window) => navigate(window === "all" && view.by === "rising" ? { window, by: "" } : { window })}
      />
    </>
  );
}

function List({ ranking, view, waiting }: RankingProps & { ranking: Ranking }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const shown = ranking.topics.length;
  if (shown === 0) {
    let reason = ranking.posts > 0 ? t.noTopics : t.noPosts;
    if (waiting) reason = t.waiting;
    else if (view.search) reason = t.noMatch;
    return <p class="empty muted">{reason}</p>;
  }
  // A search covers the whole history, and so does the view of what it finds.
  const context: Params = view.search ? { span: "all", until: "now" } : { span: "", until: view.at };
  return (
    <>
      <Notes notes={ranking.notes} words={t.notes} />
      {shown === longest.tags && (ranking.matches ?? Number(view.n)) > shown && (
        <p class="notice">{t.longList(locale.count(shown))}</p>
      )}
      <ol class="ranking" style={{ "--rows": Math.max(5, Math.ceil(shown / 2)) }}>
        {ranking.topics.map((topic, i) => (
          <Row key={topic.topic} place={i + 1} topic={topic} by={ranking.by} context={context} />
        ))}
      </ol>
      {ranking.matches !== undefined && <Matches shown={shown} matches={ranking.matches} most={longest.tags} />}
      <EstimateNote among={ranking.topics} />
    </>
  );
}

interface RowProps {
  place: number;
  topic: RankedTopic;
  by: string;
  context: Params;
}

function Row({ place, topic, by, context }: RowProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  const byPosts = by === "posts" || topic.authors === 0;
  // Rising leaves out posts with too many topics, so its own count is the one to compare with the expected count.
  const posts = locale.count(byPosts ? (topic.observed ?? topic.posts) : topic.posts);
  const authors = locale.count(topic.observed ?? topic.authors, topic.estimated);
  let detail = byPosts ? `${authors} ${t.authors(authors)}` : `${posts} ${t.posts(posts)}`;
  if (topic.expected !== undefined) detail = t.usually(locale.count(topic.expected));
  else if (topic.authors === 0) detail = "";
  const all = locale.count(topic.posts);
  return (
    <li ref={useSlide<HTMLLIElement>(place)} data-topic={topic.topic}>
      <div class="place">
        <span>{place}</span>
        <Movement topic={topic} />
      </div>
      <div class="name">
        <Link class="label" title={`${topic.label} · ${all} ${t.posts(all)}`} to={{ ...context, topic: topic.topic }}>
          <bdi>{topic.label}</bdi>
        </Link>
        <ModerateButton action="hide" target={topic.topic} name={topic.label} />
      </div>
      <p class="typical muted">
        <bdi>{topic.typical?.text}</bdi>
      </p>
      <Sparkline counts={topic.spark ?? []} />
      <p class="figure">
        <strong>{byPosts ? posts : authors}</strong> {byPosts ? t.posts(posts) : t.authors(authors)}
      </p>
      <p class="detail muted">
        <span>{detail}</span> {topic.copies !== undefined && topic.copies >= 0.01 && <Copies share={topic.copies} />}
      </p>
    </li>
  );
}

function Movement({ topic: { moved, new: isNew } }: { topic: RankedTopic }): VNode | null {
  const { t } = useLocale();
  if (isNew) return <span class="movement new">{t.new}</span>;
  if (!moved) return null;
  const places = Math.abs(moved);
  const [direction, arrow] = moved > 0 ? (["up", "▲"] as const) : (["down", "▼"] as const);
  return (
    <span class={`movement ${direction}`} role="img" aria-label={t[direction](places)}>
      {`${arrow}${places}`}
    </span>
  );
}
