import { Link, navigate, withParams } from "@web/address.tsx";
import { Choice } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { History, HistoryEntry } from "./api.ts";
import { Axis, Lane, type Scale } from "./lanes.tsx";
import { EstimateNote, Notes } from "./list.tsx";
import { seconds, useLocale } from "./locale.ts";
import { Paged } from "./paged.tsx";
import { queryOf, type View } from "./view.ts";

const spans = ["6h", "24h", "7d", "all"];
const shownEntries = 100;

/** Entries come in the order in which they entered, which also breaks the ties of the other orders. */
const orders: Record<string, (a: HistoryEntry, b: HistoryEntry) => number> = {
  entered: () => 0,
  peak: (a, b) => a.peak_rank - b.peak_rank,
  stayed: (a, b) => b.stayed_seconds - a.stayed_seconds,
};

const lengthOf = (view: View): number => Number(queryOf(view).n) || 10;

interface HistoryProps {
  view: View;
  history: History | undefined;
  hasStories: boolean;
}

/** Everything that was on a list during a span. */
export function HistoryView({ view, history, hasStories }: HistoryProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  useEffect(() => {
    document.title = `${t.history} · Gust`;
  }, [t]);
  const lists = Object.entries(hasStories ? { stories: t.stories, ...t.by } : t.by);
  const { history: span = "", ...query } = queryOf(view);
  const complete = history && !history.pending;
  return (
    <>
      <div class="headline">
        <div>
          <h1>{t.history}</h1>
          <p class="muted">{history ? <Scope history={history} n={lengthOf(view)} /> : "\u00a0"}</p>
        </div>
        <div class="row controls">
          <Choice name="by" label={t.list} value={view.by} options={lists} onChange={(by) => navigate({ by })} />
          <Choice
            name="history"
            label={t.span}
            value={view.history}
            options={spans.map((length) => [length, locale.window(length)])}
            onChange={(length) => navigate({ history: length })}
          />
          <a
            class="button"
            id="export"
            href={complete ? withParams("api/history.csv", { ...query, span }) : undefined}
            aria-disabled={!complete}
            download
          >
            {t.export}
          </a>
        </div>
      </div>
      {history && <Answer view={view} history={history} />}
    </>
  );
}

function Scope({ history, n }: { history: History; n: number }): VNode {
  const locale = useLocale();
  return (
    <span id="scope">
      <span class="part">{locale.span(history.from, history.to)} · </span>
      <span class="part">
        {locale.t.historyScope(n, locale.duration(history.window_seconds), locale.duration(history.step_seconds))}
      </span>
    </span>
  );
}

function Answer({ view, history }: { view: View; history: History }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const { entries, lists, pending = 0 } = history;
  return (
    <>
      <Notes notes={history.notes} words={t.historyNotes} />
      {pending > 0 && (
        <label class="notice row" id="pending">
          {t.pending(locale.count(lists - pending), locale.count(lists))}
          <progress max={lists} value={lists - pending} />
        </label>
      )}
      {entries.length > 0 && <Table view={view} history={history} />}
      {entries.length === 0 && pending === 0 && <p class="empty muted">{t.noHistory}</p>}
      <EstimateNote among={entries} />
    </>
  );
}

function Table({ view, history }: { view: View; history: History }): VNode {
  const { t } = useLocale();
  const [ticks, setTicks] = useState<number[]>([]);
  const depth = lengthOf(view);
  const scale = { from: seconds(history.from), to: seconds(history.to), step: history.step_seconds, depth, ticks };
  const order = Object.hasOwn(orders, view.order) ? view.order : "entered";
  return (
    <div class="history">
      <div class="heads">
        <Axis scale={scale} onTicks={setTicks} />
        {Object.keys(orders).map((name) => (
          <button
            key={name}
            type="button"
            class={`quiet ${name}`}
            aria-pressed={name === order}
            aria-label={t.sortBy(t.orders[name] ?? name)}
            onClick={() => navigate({ order: name }, "replace")}
          >
            {t.orders[name]}
          </button>
        ))}
      </div>
      <Paged items={history.entries.toSorted(orders[order])} first={shownEntries} class="stays">
        {(entry) => <Row key={`${entry.story ?? entry.topic} ${entry.entered}`} entry={entry} scale={scale} />}
      </Paged>
    </div>
  );
}

function Row({ entry, scale }: { entry: HistoryEntry; scale: Scale }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const { story = "", topic = "" } = entry;
  const [posts, authors] = [locale.count(entry.posts), locale.count(entry.authors, entry.estimated)];
  const counts = `${posts} ${t.posts(posts)}`;
  return (
    <li data-story={entry.story} data-topic={entry.topic}>
      <div class="what">
        <Link class="title" title={entry.sample?.text} to={{ story, topic, span: "", until: entry.peak_at }}>
          <bdi>{entry.title}</bdi>
        </Link>
        <p class="muted">{t.atPeak(entry.authors > 0 ? `${authors} ${t.authors(authors)} · ${counts}` : counts)}</p>
      </div>
      <Lane entry={entry} scale={scale} />
      <time class="entered" dateTime={entry.entered}>
        {locale.moment(seconds(entry.entered))}
      </time>
      <strong class="peak">{t.rank(entry.peak_rank)}</strong>
      <span class="stayed">{locale.duration(entry.stayed_seconds)}</span>
    </li>
  );
}
