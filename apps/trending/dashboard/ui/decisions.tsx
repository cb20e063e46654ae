// What moderators have decided, each with the button that undoes it.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Lists, Removed, Selection, StoryChange, StoryDecision } from "./api.ts";
import { useLocale } from "./locale.ts";
import { ChangeButton, EditorButton, ModerateButton, type Target, useModerator } from "./moderator.tsx";
import { Paged } from "./paged.tsx";
import { contains, Filter } from "./search.tsx";
import type { Words } from "./words/en.ts";

const shownEntries = 10;

interface Entry {
  key: string;
  name: string;
  buttons: VNode;
}

export function Decisions({ lists }: { lists: Lists }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const [filter, setFilter] = useState("");
  const sections = sectionsOf(lists, t);
  const long = sections.some(([, entries]) => entries.length > shownEntries);
  const found = ({ key, name }: Entry): boolean => contains(name, filter) || contains(key, filter);
  return (
    <>
      {(long || filter) && <Filter label={t.findDecision} onText={setFilter} />}
      {sections.map(([title, entries]) => (
        <Section key={title} title={title} entries={entries.filter(found)} />
      ))}
      {lists.erased ? <p class="muted">{t.erasedCount(locale.count(lists.erased))}</p> : null}
      {lists.blocked > 0 && <p class="muted">{t.blocked(locale.count(lists.blocked))}</p>}
    </>
  );
}

function Section({ title, entries }: { title: string; entries: Entry[] }): VNode {
  const locale = useLocale();
  return (
    <section>
      <h2>
        {title} {entries.length > shownEntries && <span class="muted">{locale.count(entries.length)}</span>}
      </h2>
      {entries.length === 0 && <p class="entries muted">{locale.t.none}</p>}
      {entries.length > 0 && (
        <Paged items={entries} first={shownEntries} class="entries">
          {({ key, name, buttons }) => (
            <li key={key}>
              <bdi>{name}</bdi>
              {buttons}
            </li>
          )}
        </Paged>
      )}
    </section>
  );
}

/** The first two sections are there even if they are empty, so that the dialog shows what it is for. */
function sectionsOf(lists: Lists, t: Words): [title: string, entries: Entry[]][] {
  const handles = new Map(Object.entries(lists.handles ?? {}));
  const undoing = (action: "unhide" | "unmute", key: string, name: string): Entry => ({
    key,
    name,
    buttons: <ModerateButton action={action} target={key} name={name} />,
  });
  const removed = (key: string, name: string, selection: Selection, target: string): Entry => ({
    key,
    name,
    buttons: <RemovedButtons target={{ selection, name: target }} />,
  });
  const author = (key: string): Entry => {
    const name = handles.get(key) ?? key;
    return removed(key, name, { authors: [key] }, t.postsBy(name));
  };
  const post = ({ id, example }: Removed): Entry => {
    const name = example ? [example.name || example.author, example.text].filter(Boolean).join(": ") : id;
    return removed(id, name, { posts: [id] }, t.thePost(example?.text ?? id));
  };
  const text = ({ id, example }: Removed): Entry => {
    const name = example?.text ?? id;
    return removed(id, name, { texts: [id] }, t.copiesOf(name));
  };
  const others: [string, Entry[]][] = [
    [t.stories, storyEntries(lists.stories ?? [], t)],
    [t.removedAuthors, (lists.removed ?? []).map(author)],
    [t.removedPosts, (lists.removed_posts ?? []).map(post)],
    [t.removedTexts, (lists.removed_texts ?? []).map(text)],
  ];
  return [
    [t.hiddenTopics, lists.hidden.map((topic) => undoing("unhide", topic, topic))],
    [t.mutedAuthors, lists.muted.map((key) => undoing("unmute", key, handles.get(key) ?? key))],
    ...others.filter(([, entries]) => entries.length > 0),
  ];
}

/** A removed post is in no sample, so this is the only place from which it can be erased. */
function RemovedButtons({ target }: { target: Target }): VNode {
  const { t } = useLocale();
  const { removal, offerErasure } = useModerator();
  const { selection, name } = target;
  return (
    <>
      <ChangeButton action="restore" text={t.restore} name={name} change={{ restore: selection }} />
      {removal && <EditorButton action="erase" text={`${t.erase}…`} name={name} onClick={() => offerErasure(target)} />}
    </>
  );
}

/** Has a line for each decision, so that a story's title can be undone while it stays joined. */
function storyEntries(decisions: StoryDecision[], t: Words): Entry[] {
  const titles = new Map(decisions.map(({ id, title, found }) => [id, title || found]));
  const entry = (action: string, name: string, stories: StoryChange): Entry => ({
    key: JSON.stringify(stories),
    name,
    buttons: <ChangeButton action={action} text={t.undo} name={name} change={{ stories }} />,
  });
  return decisions.flatMap(({ id, found, hidden, title, joined_to: to }) => [
    ...(hidden ? [entry("unhide", t.didHide(title || found), { unhide: [id] })] : []),
    ...(title ? [entry("unretitle", t.didRetitle(found, title), { retitle: { [id]: "" } })] : []),
    ...(to ? [entry("unjoin", t.didJoin(title || found, titles.get(to)), { unjoin: [id] })] : []),
  ]);
}
