// What any part of the page can ask of the moderator, and the buttons that do so.
import { type Context, createContext, type VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Action, Change, Post, Selection } from "./api.ts";
import { useLocale } from "./locale.ts";

/** What a change did, in words, and the change that undoes it, if one does. */
export interface Done {
  text: string;
  undo?: Change;
}

/** Posts to remove or erase, with the words that name them. */
export interface Target {
  selection: Selection;
  name: string;
}

interface Moderator {
  signedIn: boolean;
  /** The topology can remove a post or a text, and can erase. An older one removes only authors. */
  removal: boolean;
  open(): void;
  /** Sends a change. With done, it then says so, and offers to undo it. */
  act(change: Change, done?: Done): Promise<void>;
  /** Offers the ways to remove a post. */
  offerRemoval(post: Post): void;
  /** Asks for a confirmation, and then erases. */
  offerErasure(target: Target): void;
}

export const ModeratorContext: Context<Moderator> = createContext<Moderator>({
  signedIn: false,
  removal: false,
  open() {},
  async act() {},
  offerRemoval() {},
  offerErasure() {},
});
export const useModerator = (): Moderator => useContext(ModeratorContext);

/** Acts on a topic or an author. target is its key on the server, and name is what people see. */
export function ModerateButton({ action, target, name }: { action: Action; target: string; name: string }): VNode {
  const { t } = useLocale();
  const change = { [action]: [target] };
  if (action === "unhide" || action === "unmute") {
    return <ChangeButton action={action} text={t.undo} name={name} change={change} />;
  }
  const done = { text: action === "hide" ? t.didHide(name) : t.didMute(name), undo: { [`un${action}`]: [target] } };
  return <ChangeButton action={action} text={t[action]} name={name} change={change} done={done} />;
}

interface ButtonProps {
  action: string;
  text: string;
  /** What the button acts on. */
  name: string;
}

export function ChangeButton({ change, done, ...button }: ButtonProps & { change: Change; done?: Done }): VNode {
  const moderator = useModerator();
  const [busy, setBusy] = useState(false);
  const click = async (): Promise<void> => {
    setBusy(true);
    await moderator.act(change, done);
    setBusy(false);
  };
  return <EditorButton {...button} busy={busy} onClick={click} />;
}

/** Shows only to a moderator. */
export function EditorButton(props: ButtonProps & { busy?: boolean; onClick(): void }): VNode | null {
  const { action, text, name, busy, onClick } = props;
  if (!useModerator().signedIn) return null;
  return (
    <button
      type="button"
      class="moderate"
      data-action={action}
      aria-label={`${text}: ${name}`}
      disabled={busy}
      onClick={onClick}
    >
      {text}
    </button>
  );
}
