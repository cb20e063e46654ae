// What the list of stories and the ranking of tags share.
import { navigate, useAddress } from "@web/address.tsx";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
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

const typingPauseMs = 200;

/** by goes into the address, which an emptied search could otherwise leave bare. */
export function Search({ by, label }: { by: string; label: string }): VNode {
  const search = useAddress().search ?? "";
  const [typed, setTyped] = useState(search);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => setTyped(search), [search]);
  useEffect(() => {
    if (typed === search) return;
    const timer = setTimeout(() => navigate({ by, search: typed }, search ? "replace" : "push"), typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      if (event.key === "/" && !(event.target as Element).matches("dialog *, [type=search]")) {
        event.preventDefault();
        input.current?.focus();
      }
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  return (
    <input
      ref={input}
      type="search"
      maxLength={200}
      placeholder={label}
      aria-label={label}
      aria-keyshortcuts="/"
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

/** A note that the page has no words for is shown in the server's. */
export function Notes({ notes = [], words }: { notes: Note[] | undefined; words: Record<string, string> }): VNode {
  return (
    <>
      {notes.map(({ code, text }) => (
        <p key={code} class="notice" data-note={code}>
          {words[code] ?? text}
        </p>
      ))}
    </>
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
