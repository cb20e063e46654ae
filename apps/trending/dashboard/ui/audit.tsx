import { withParams } from "@web/address.tsx";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Audit, type AuditAction, type Change, isReference, type Lists, type Selection } from "./api.ts";
import { seconds, useLocale } from "./locale.ts";
import { ChangeButton } from "./moderator.tsx";
import { Refused, useRequest } from "./request.tsx";
import type { Words } from "./words/en.ts";
import { excerpt } from "./words/excerpt.ts";

const pageLength = "10";
const shownNames = 3;

/** Every action, a page at a time. It is read again when the lists change, as an undo is an action too. */
export function AuditLog({ token, lists }: { token: string; lists: Lists }): VNode {
  const { t } = useLocale();
  // The number before which each page starts, from the second page to the shown one.
  const [starts, setStarts] = useState<number[]>([]);
  const url = withParams("api/audit", { n: pageLength, before: String(starts.at(-1) ?? "") });
  const { answer, refusal, retry } = useRequest<Audit>(url, token, lists);
  if (refusal) return <Refused refusal={refusal} onRetry={retry} />;
  if (!answer) return <p class="muted">{t.loading}</p>;
  const last = answer.actions.at(-1)?.number ?? 0;
  return (
    <>
      <ul class="entries audit">
        {answer.actions.map((action) => (
          <Line key={action.number} action={action} lists={lists} />
        ))}
        {answer.actions.length === 0 && <li class="muted">{t.none}</li>}
      </ul>
      {(answer.more || starts.length > 0) && (
        <div class="row">
          <button
            type="button"
            id="newer"
            disabled={starts.length === 0}
            onClick={() => setStarts(starts.slice(0, -1))}
          >
            {t.newer}
          </button>
          <button
            type="button"
            id="older"
            disabled={!answer.more}
            onClick={() => starts.includes(last) || setStarts([...starts, last])}
          >
            {t.older}
          </button>
        </div>
      )}
    </>
  );
}

function Line({ action, lists }: { action: AuditAction; lists: Lists }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const parts = describe(action, lists, t);
  const undo = inverse(action.change);
  return (
    <li data-number={action.number}>
      <div>
        <time class="muted" dateTime={action.time}>
          {locale.moment(seconds(action.time))}
        </time>
        {parts.map((part) => (
          <p key={part}>{part}</p>
        ))}
      </div>
      {undo && <ChangeButton action="undo" text={t.undo} name={parts.join(" ")} change={undo} />}
    </li>
  );
}

/** Returns a line for each part of an action. */
function describe({ change, handles = {} }: AuditAction, lists: Lists, t: Words): string[] {
  const examples = [...(lists.removed_posts ?? []), ...(lists.removed_texts ?? [])];
  const quotes = new Map(examples.flatMap(({ id, example }) => (example ? [[id, `“${excerpt(example.text)}”`]] : [])));
  const authors = new Map(Object.entries(handles));
  const titles = new Map(lists.stories?.map(({ id, found }) => [id, `“${found}”`]));
  const title = (id: string): string => titles.get(id) ?? id;
  const line = (what: string, names: string[] = []): string[] =>
    names.length === 0 ? [] : [t.did(what, names.slice(0, shownNames), names.length)];
  const named = (keys: string[] = [], known = authors): string[] =>
    keys.map((key) => known.get(key) ?? key).sort((a, b) => Number(isReference(a)) - Number(isReference(b)));
  const selected = (verb: "remove" | "restore" | "erase"): string[] =>
    (["authors", "posts", "texts"] as const).flatMap((kind) =>
      line(t.acts[`${verb}.${kind}`], named(change[verb]?.[kind], kind === "authors" ? authors : quotes)),
    );
  const { hide = [], unhide = [], retitle = {}, join = [], unjoin = [] } = change.stories ?? {};
  const retitled = Object.entries(retitle).map(([id, to]) => (to ? `${title(id)} → “${to}”` : title(id)));
  return [
    ...line(t.acts.hide, change.hide),
    ...line(t.acts.unhide, change.unhide),
    ...line(t.acts.mute, named(change.mute)),
    ...line(t.acts.unmute, named(change.unmute)),
    ...selected("remove"),
    ...selected("restore"),
    ...selected("erase"),
    ...line(t.acts.hideStory, hide.map(title)),
    ...line(t.acts.unhideStory, unhide.map(title)),
    ...line(t.acts.retitle, retitled),
    ...line(t.acts.join, join.flat().map(title)),
    ...line(t.acts.unjoin, unjoin.map(title)),
  ];
}

/**
 * The change that undoes another, if there is one. Nothing undoes erasing, and the log has neither a story's earlier
 * title nor the story that it was taken out of.
 */
function inverse({ hide, unhide, mute, unmute, remove, restore, erase, stories = {} }: Change): Change | undefined {
  const { retitle = {}, join = [], unjoin = [], hide: hidden, unhide: shown, ...listed } = stories;
  if (selects(erase) || Object.keys(retitle).length > 0 || unjoin.length > 0) return undefined;
  return {
    hide: unhide,
    unhide: hide,
    mute: unmute,
    unmute: mute,
    remove: restore,
    restore: remove,
    stories: { ...listed, hide: shown, unhide: hidden, unjoin: join.flatMap((ids) => ids.slice(1)) },
  };
}

const selects = (selection: Selection = {}): boolean => Object.values(selection).some((items) => items.length > 0);
