// What the list of stories and the ranking of tags share.
import { type Params, withParams } from "@web/address.tsx";
import type { VNode } from "preact";
import type { Note, Ranking } from "./api.ts";
import { day, seconds, useLocale } from "./locale.ts";

export function Scope({
  answer: { from, to, posts, since },
}: {
  answer: Pick<Ranking, "from" | "to" | "posts" | "since">;
}): VNode {
  const locale = useLocale();
  const count = locale.count(posts);
  const parts = [locale.span(from, to), `${count} ${locale.t.posts(count)}`];
  if (since) {
    const long = seconds(to) - seconds(from) > day;
    parts.push(locale.t.since(long ? locale.moment(seconds(since)) : locale.clock(seconds(since))));
  }
  return (
    <span id="scope">
      {parts.map((part, i) => (
        <span class="part">{i < parts.length - 1 ? `${part} · ` : part}</span>
      ))}
    </span>
  );
}

/** These notes are about the feed, and not about one list. The header and the page's top have them. */
const shownElsewhere = ["posts_ahead", "unknown_segment"];

/** A note that the page has no translation for is shown in the server's words. */
export function Notes({ notes = [], words }: { notes: Note[] | undefined; words: Record<string, string> }): VNode {
  return (
    <>
      {notes
        .filter(({ code }) => !shownElsewhere.includes(code))
        .map(({ code, text }) => (
          <p key={code} class="notice" data-note={code}>
            {words[code] ?? text}
          </p>
        ))}
    </>
  );
}

/** Explains the sign of an estimate, if there is one. It is not a tooltip, since a touch screen has no hover. */
export function EstimateNote({ among }: { among: { estimated?: boolean }[] }): VNode | null {
  const { t } = useLocale();
  if (!among.some(({ estimated }) => estimated)) return null;
  return (
    <p id="estimates" class="muted footnote">
      {t.estimateHint}
    </p>
  );
}

/** A share of copies is highlighted if it is at least this large. */
export const notableCopies = 0.3;

export function Copies({ share }: { share: number }): VNode {
  const locale = useLocale();
  return (
    <span class={share >= notableCopies ? "copies notable" : "copies"} title={locale.t.copiesHint}>
      {locale.percent(share)} {locale.t.copies}
    </span>
  );
}

interface ExportProps {
  route: string;
  query: Params;
  /** How many items a search finds. All of them are exported, up to the most that the route gives. */
  matches: number | undefined;
  most: number;
}

export function Export({ route, query, matches, most }: ExportProps): VNode {
  const locale = useLocale();
  const n = matches ? Math.min(matches, most) : 0;
  let text = locale.t.export;
  if (n > 0) text = (n === matches ? locale.t.exportAll : locale.t.exportFirst)(locale.count(n));
  return (
    <a class="button" id="export" href={withParams(route, n > 0 ? { ...query, n: String(n) } : query)} download>
      {text}
    </a>
  );
}

export function Sparkline({ counts }: { counts: number[] }): VNode {
  // Smoothed, and never scaled up far: from across a room, single posts should not look like bursts.
  const values = counts.map((count, i) => ((counts[i - 1] ?? count) + 2 * count + (counts[i + 1] ?? count)) / 4);
  const top = Math.max(2, ...values);
  const last = Math.max(1, values.length - 1);
  const points = values.map((value, i) => `${i / last},${1 - value / top}`).join(" ");
  return (
    <svg class="spark" viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
      <polygon points={`0,1 ${points} 1,1`} />
      <polyline points={points} />
    </svg>
  );
}
