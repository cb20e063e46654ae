// An editor's controls for a story. The moderation dialog lists what was decided, and undoes it.
import { Dialog } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Story } from "./api.ts";
import { useLocale } from "./locale.ts";
import { ChangeButton, EditorButton, useModerator } from "./moderator.tsx";

const longestTitle = 200;

/** The window in which a story was shown, where the server looks for it. */
interface Listed {
  window: string;
  at: string;
  segment: string;
}

/** An open dialog. It holds the stories as they were listed, so that live updates do not move its choices. */
export interface Edit {
  kind: "retitle" | "join";
  story: Story;
  others: Story[];
  listed: Listed;
}

interface ButtonsProps {
  story: Story;
  /** The stories of its list. */
  among?: Story[];
  listed: Listed;
  onEdit(edit: Edit): void;
}

export function StoryButtons({ story, among = [], listed, onEdit }: ButtonsProps): VNode | null {
  const { t } = useLocale();
  if (!useModerator().signedIn) return null;
  const { id, title } = story;
  const others = among.filter((other) => other.id !== id);
  const opener = (kind: Edit["kind"]): VNode => (
    <EditorButton action={kind} text={t[kind]} name={title} onClick={() => onEdit({ kind, story, others, listed })} />
  );
  return (
    <div class="row">
      <ChangeButton
        action="hide"
        text={t.hide}
        name={title}
        change={{ stories: { ...listed, hide: [id] } }}
        done={{ text: t.didHide(title), undo: { stories: { ...listed, unhide: [id] } } }}
      />
      {opener("retitle")}
      {others.length > 0 && opener("join")}
    </div>
  );
}

export function EditDialog({ edit, onClose }: { edit: Edit; onClose(): void }): VNode {
  const { t } = useLocale();
  return (
    <Dialog title={t[edit.kind]} closeLabel={t.close} onClose={onClose}>
      {edit.kind === "retitle" ? <Retitle edit={edit} /> : <Join edit={edit} />}
    </Dialog>
  );
}

// Both forms have the method "dialog": the browser closes the dialog, and gives the focus back to its button.

function Retitle({ edit: { story, listed } }: { edit: Edit }): VNode {
  const { t } = useLocale();
  const moderator = useModerator();
  const input = useRef<HTMLInputElement>(null);
  const submit = (): void => {
    const title = input.current?.value.trim() ?? story.title;
    if (title === story.title) return;
    const retitle = (to: string) => ({ stories: { ...listed, retitle: { [story.id]: to } } });
    const done = { text: t.didRetitle(story.title, title), undo: retitle(story.retitled ? story.title : "") };
    moderator.act(retitle(title), title ? done : undefined);
  };
  return (
    <form method="dialog" class="row retitle" onSubmit={submit}>
      <input
        ref={input}
        type="text"
        dir="auto"
        maxLength={longestTitle}
        aria-label={t.title}
        defaultValue={story.title}
      />
      <button type="submit">{t.save}</button>
    </form>
  );
}

function Join({ edit: { story, others, listed } }: { edit: Edit }): VNode {
  const { t } = useLocale();
  const moderator = useModerator();
  const joinTo = (other: Story): void => {
    const done = { text: t.didJoin(story.title, other.title), undo: { stories: { ...listed, unjoin: [story.id] } } };
    moderator.act({ stories: { ...listed, join: [[other.id, story.id]] } }, done);
  };
  return (
    <form method="dialog" class="options join">
      <p class="muted">{t.joinHint(story.title)}</p>
      {others.map((other) => (
        <button key={other.id} type="submit" value={other.id} onClick={() => joinTo(other)}>
          <bdi>{other.title}</bdi>
        </button>
      ))}
    </form>
  );
}
