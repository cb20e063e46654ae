import { Link, navigate, type Params } from "@web/address.tsx";
import { Chart } from "@web/chart.tsx";
import { Choice, Icon } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import type { StoryOverTime } from "./api.ts";
import { Posts, RelatedTopics, Title, Totals } from "./detail.tsx";
import { type Edit, EditDialog, StoryButtons } from "./editing.tsx";
import { FloodCard } from "./flood.tsx";
import { EstimateNote, Notes } from "./list.tsx";
import { minute, seconds, useLocale } from "./locale.ts";
import { curveOptions } from "./plots.ts";
import { noDetail, type View, windows } from "./view.ts";

const shownPosts = 20;

interface StoryProps {
  view: View;
  latest: StoryOverTime | undefined;
  /** The story is hidden, or is not in the window. */
  missing: boolean;
  /** Where windows end by default. */
  now: string | undefined;
}

/** One story. It keeps its last answer while that of another window is on the way. */
export function StoryView({ view, latest, missing, now }: StoryProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  const kept = useRef(latest);
  kept.current = missing ? undefined : (latest ?? kept.current);
  const story = kept.current;
  const [edit, setEdit] = useState<Edit | null>(null);
  let detail = missing ? "\u00a0" : t.loading;
  if (story) {
    const since = locale.before(seconds(story.since), seconds(story.to));
    detail = `${locale.span(story.from, story.to)} · ${t.began(since)}`;
  }
  // A story that is over is shown at its own time, so its tags must open there too.
  const over = story && now && !view.at && seconds(now) - seconds(story.to) > minute;
  return (
    <>
      <div class="headline">
        <Title text={story?.title ?? t.story} detail={detail} />
        <div class="row controls">
          <Link class="button back" to={{ ...noDetail, by: "stories" }}>
            <Icon name="left" />
            {view.history ? t.history : t.stories}
          </Link>
          <Choice
            name="span"
            label={t.window}
            value={view.span}
            options={windows.map((span) => [span, locale.window(span)])}
            onChange={(span) => navigate({ span })}
          />
          {story && (
            <StoryButtons
              story={story}
              listed={{ window: view.span, at: story.to, segment: view.segment }}
              onEdit={setEdit}
            />
          )}
        </div>
      </div>
      {story && <Details story={story} context={over ? { until: story.to } : {}} />}
      {missing && <Missing view={view} />}
      {edit && <EditDialog edit={edit} onClose={() => setEdit(null)} />}
    </>
  );
}

function Missing({ view }: { view: View }): VNode {
  const { t } = useLocale();
  return (
    <div class="empty nothing">
      <h2>{t.noStory}</h2>
      <p class="muted">{t.noStoryHint}</p>
      {(view.at || view.span !== view.window) && (
        <Link id="find" class="button" to={{ span: "", until: "now" }}>
          {t.findStory}
        </Link>
      )}
    </div>
  );
}

function Details({ story, context }: { story: StoryOverTime; context: Params }): VNode {
  const { t } = useLocale();
  return (
    <>
      <Notes notes={story.notes} words={t.storyNotes} />
      <div class="topic story">
        <Curve story={story} />
        {story.flood && <FloodCard flood={story.flood} />}
        <section class="terms">
          <h2>{t.terms}</h2>
          <ul class="row">
            {story.terms.map((term) => (
              <li key={term} class="chip">
                <bdi>{term}</bdi>
              </li>
            ))}
          </ul>
        </section>
        <RelatedTopics title={t.tags} topics={story.tags} context={context} />
        <Posts kind="representative" title={t.representative} posts={story.samples} />
        <Posts kind="recent" title={t.recent} posts={story.recent.slice(0, shownPosts)} />
      </div>
      <EstimateNote among={[story]} />
    </>
  );
}

function Curve({ story }: { story: StoryOverTime }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const { points } = story;
  const data = useMemo<uPlot.AlignedData>(
    () => [points.map((p) => seconds(p.time)), points.map((p) => p.posts)],
    [points],
  );
  const [pointed, setPointed] = useState<number | null>(null);
  const point = pointed === null ? undefined : points[pointed];
  const title = t.postsPer(locale.duration(story.step_seconds));
  return (
    <section class="curve">
      <div class="row totals">
        <Totals of={story} />
        <p class="figure" id="copies" title={t.copiesHint}>
          <strong>{locale.percent(story.copies)}</strong> {t.copies}
        </p>
        <p class="row push legend muted">
          <span class="observed">
            {point ? `${locale.moment(seconds(point.time))} · ${locale.count(point.posts)}` : title}
          </span>
        </p>
      </div>
      <Chart label={title} data={data} options={() => curveOptions(locale, setPointed, 1)} look={locale.look} />
    </section>
  );
}
