import { Link, navigate } from "@web/address.tsx";
import { Chart } from "@web/chart.tsx";
import { Choice, Icon } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import type { Topic } from "./api.ts";
import { Posts, RelatedTopics, Title, Totals } from "./detail.tsx";
import { FloodCard } from "./flood.tsx";
import { EstimateNote } from "./list.tsx";
import { seconds, useLocale } from "./locale.ts";
import { ModerateButton } from "./moderator.tsx";
import { curveOptions } from "./plots.ts";
import { noDetail, type View, windows } from "./view.ts";

const shownPosts = 8;

/** One topic. It keeps its last answer while that of another window is on the way. */
export function TopicView({ view, latest }: { view: View; latest: Topic | undefined }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const kept = useRef(latest);
  kept.current = latest ?? kept.current;
  const topic = kept.current;
  const label = topic?.label || view.topic;
  let back = view.by === "stories" ? t.stories : t.back;
  if (view.history) back = t.history;
  if (view.story) back = t.story;
  return (
    <>
      <div class="headline">
        <Title text={label} detail={topic ? locale.span(topic.from, topic.to) : t.loading} />
        <div class="row controls">
          <Link class="button back" to={view.story ? { topic: "", span: "" } : { ...noDetail, by: view.by }}>
            <Icon name="left" />
            {back}
          </Link>
          <Choice
            name="span"
            label={t.window}
            value={view.span}
            options={windows.map((span) => [span, locale.window(span)])}
            onChange={(span) => navigate({ span })}
          />
          {topic && <ModerateButton action={topic.hidden ? "unhide" : "hide"} target={topic.topic} name={label} />}
        </div>
      </div>
      {topic && <Details topic={topic} />}
    </>
  );
}

function Details({ topic }: { topic: Topic }): VNode {
  const { t } = useLocale();
  if (topic.posts === 0) return <p class="empty muted">{topic.hidden ? t.isHidden : t.noPosts}</p>;
  return (
    <>
      <div class="topic">
        <Curve topic={topic} />
        {topic.flood ? <FloodCard flood={topic.flood} /> : <Repeats topic={topic} />}
        <RelatedTopics title={t.related} topics={topic.related ?? []} />
        <Posts kind="recent" title={t.recent} posts={topic.recent?.slice(0, shownPosts) ?? []} />
      </div>
      <EstimateNote among={[topic, ...topic.points]} />
    </>
  );
}

function Curve({ topic }: { topic: Topic }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const { points } = topic;
  const data = useMemo<uPlot.AlignedData>(
    () => [points.map((p) => seconds(p.time)), points.map((p) => p.observed), points.map((p) => p.expected ?? null)],
    [points],
  );
  const [pointed, setPointed] = useState<number | null>(null);
  const point = pointed === null ? undefined : points[pointed];
  const title = (topic.authors > 0 ? t.authorsPer : t.postsPer)(locale.duration(topic.step_seconds));
  return (
    <section class="curve">
      <div class="row totals">
        <Totals of={topic} />
        <p class="row push legend muted">
          <span>{point ? locale.moment(seconds(point.time)) : title}</span>
          <span class="observed">
            {t.observed} {point && locale.count(point.observed, point.estimated)}
          </span>
          <span class="expected">
            {t.expected} {point?.expected !== undefined && locale.count(point.expected)}
          </span>
        </p>
      </div>
      <Chart label={title} data={data} options={() => curveOptions(locale, setPointed)} look={locale.look} />
    </section>
  );
}

/** Replaces the flood's card if there is no flood, or the topology is too old to look for one. */
function Repeats({ topic: { repeated, recent = [] } }: { topic: Topic }): VNode {
  const { t } = useLocale();
  const suspect = repeated && repeated.posts >= Math.max(3, recent.length / 4);
  return (
    <section class={suspect ? "repeats suspect" : "repeats"}>
      <h2>{t.repeats}</h2>
      {repeated ? (
        <>
          <p>{t.repeated(String(repeated.posts), String(recent.length), String(repeated.authors))}</p>
          <blockquote class="quoted muted">
            <bdi>{repeated.text}</bdi>
          </blockquote>
        </>
      ) : (
        <p class="muted">{t.noRepeats(recent.length)}</p>
      )}
    </section>
  );
}
