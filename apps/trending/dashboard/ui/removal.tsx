// The dialogs that take posts out. Their forms have the method "dialog", so any choice closes them.
import { Dialog } from "@web/controls.tsx";
import type { VNode } from "preact";
import type { Post } from "./api.ts";
import { useLocale } from "./locale.ts";
import { type Target, useModerator } from "./moderator.tsx";

type Kind = "post" | "copies" | "author";

export function RemoveDialog({ post, onClose }: { post: Post; onClose(): void }): VNode {
  const { t } = useLocale();
  const { removal, act, offerErasure } = useModerator();
  const author = post.name || post.author || "";
  const targets: [Kind, Target][] = [];
  if (post.id) targets.push(["post", { selection: { posts: [post.id] }, name: t.thePost(post.text) }]);
  if (post.copy) targets.push(["copies", { selection: { texts: [post.copy] }, name: t.copiesOf(post.text) }]);
  if (post.author) targets.push(["author", { selection: { authors: [post.author] }, name: t.postsBy(author) }]);
  const remove = ({ selection, name }: Target): Promise<void> =>
    act({ remove: selection }, { text: t.didRemove(name), undo: { restore: selection } });
  const choices = (action: string, choose: (target: Target) => void): VNode[] =>
    targets.map(([kind, target]) => (
      <button key={kind} type="submit" data-action={`${action}-${kind}`} onClick={() => choose(target)}>
        {kind === "author" ? t.theirPosts(author) : t.targets[kind]}
      </button>
    ));
  return (
    <Dialog title={t.remove} closeLabel={t.close} onClose={onClose}>
      <blockquote dir="auto" class="quoted muted">
        {post.text}
      </blockquote>
      <form method="dialog" class="options">
        <p>{t.removeHint}</p>
        {choices("remove", remove)}
      </form>
      {removal && (
        <details class="erasing">
          <summary>{t.eraseInstead}</summary>
          <form method="dialog" class="options">
            {choices("erase", offerErasure)}
          </form>
        </details>
      )}
    </Dialog>
  );
}

/** Cancel comes first, so that it has the focus and a stray Enter erases nothing. */
export function EraseDialog({ target: { selection, name }, onClose }: { target: Target; onClose(): void }): VNode {
  const { t } = useLocale();
  const { act } = useModerator();
  return (
    <Dialog title={t.erasePermanently} closeLabel={t.close} onClose={onClose}>
      <p>{t.eraseWhat(name)}</p>
      <p class="notice bad">{t.eraseWarning}</p>
      <form method="dialog" class="row">
        <button type="submit" id="cancel" class="push">
          {t.cancel}
        </button>
        <button type="submit" id="erase" class="danger" onClick={() => act({ erase: selection }, { text: t.didErase })}>
          {t.erasePermanently}
        </button>
      </form>
    </Dialog>
  );
}
