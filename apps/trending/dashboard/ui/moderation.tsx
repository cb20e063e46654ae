import { Choice, Dialog, Icon } from "@web/controls.tsx";
import { recall, remember } from "@web/preferences.ts";
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Change, Lists, Note, Post } from "./api.ts";
import { AuditLog } from "./audit.tsx";
import { Decisions } from "./decisions.tsx";
import { useLocale } from "./locale.ts";
import { type Done, ModeratorContext, type Target } from "./moderator.tsx";
import { EraseDialog, RemoveDialog } from "./removal.tsx";
import { type Refusal, Refused, request } from "./request.tsx";

/** A cluster's dashboards share an origin, but not a token. */
const tokenName = `token:${location.pathname}`;

/** The result of the last request. */
interface Outcome {
  done?: Done;
  notes?: Note[];
  refusal?: Refusal;
  retry?(): void;
}

interface ModerationProps {
  durable: boolean;
  /** As in a Moderator. */
  removal: boolean;
  children: ComponentChildren;
}

/**
 * Holds the moderator's token, for this tab only, and shows what was last done. The dialogs are here too, since a live
 * update may take away the post that opened one.
 */
export function Moderation({ durable, removal, children }: ModerationProps): VNode {
  const { t } = useLocale();
  const [token, setToken] = useState(() => recall("sessionStorage", tokenName));
  const [isOpen, setOpen] = useState(false);
  const [lists, setLists] = useState<Lists | null>(null);
  const [outcome, setOutcome] = useState<Outcome>({});
  const [removing, offerRemoval] = useState<Post | null>(null);
  const [erasing, offerErasure] = useState<Target | null>(null);

  const keep = (token: string): void => {
    remember("sessionStorage", tokenName, token);
    setToken(token);
  };
  const send = async (token: string, change?: Change, done?: Done): Promise<void> => {
    // Keep showing the last change's result while the dialog only reads the lists.
    setOutcome((last) => (change ? {} : { done: last.done, notes: last.notes }));
    try {
      const lists = await request<Lists>("api/moderation", token, change);
      setLists(lists);
      keep(token);
      if (change) setOutcome({ done, notes: lists.notes });
    } catch (error) {
      const refusal = error as Refusal;
      setOutcome({ refusal, retry: () => send(token, change, done) });
      if (refusal.status !== 401) return;
      keep("");
      setOpen(true);
    }
  };
  const act = (change: Change, done?: Done): Promise<void> => send(token, change, done);
  const open = (): void => {
    setOpen(true);
    if (token) send(token);
  };
  const close = (): void => {
    setOpen(false);
    if (outcome.refusal) setOutcome({});
  };

  return (
    <ModeratorContext.Provider value={{ signedIn: token !== "", removal, open, act, offerRemoval, offerErasure }}>
      {children}
      {isOpen && (
        <Dialog title={t.moderate} closeLabel={t.close} onClose={close}>
          {!durable && <p class="notice">{t.notSaved}</p>}
          <Remarks outcome={outcome} />
          {token ? <Records {...{ token, lists, removal }} onSignOut={() => keep("")} /> : <SignIn onToken={send} />}
        </Dialog>
      )}
      {removing && <RemoveDialog post={removing} onClose={() => offerRemoval(null)} />}
      {erasing && <EraseDialog target={erasing} onClose={() => offerErasure(null)} />}
      <div role="status" class="toasts">
        {token && !isOpen && (outcome.done || outcome.notes || outcome.refusal) && (
          <Toast outcome={outcome} durable={durable} onUndo={act} onClose={() => setOutcome({})} />
        )}
      </div>
    </ModeratorContext.Provider>
  );
}

/** Why a request failed, or what a change could not do. A note's own text says how much remains. */
function Remarks({ outcome: { refusal, retry, notes = [] } }: { outcome: Outcome }): VNode {
  const { t } = useLocale();
  return (
    <>
      {refusal && <Refused refusal={refusal} onRetry={retry} />}
      {notes.map(({ code, text }) => (
        <p key={code + text} class="notice" data-note={code}>
          {t.changeNotes[code]}
          <small lang="en">{text}</small>
        </p>
      ))}
    </>
  );
}

interface ToastProps {
  outcome: Outcome;
  durable: boolean;
  onUndo(change: Change): void;
  onClose(): void;
}

function Toast({ outcome, durable, onUndo, onClose }: ToastProps): VNode {
  const { t } = useLocale();
  const { done } = outcome;
  const undo = done?.undo;
  return (
    <div class="toast">
      <div>
        {done && (
          <p>
            {done.text} {!durable && <span class="muted">{t.notSaved}</span>}
          </p>
        )}
        <Remarks outcome={outcome} />
      </div>
      {undo && (
        <button type="button" id="undo" onClick={() => onUndo(undo)}>
          {t.undo}
        </button>
      )}
      <button type="button" class="quiet" aria-label={t.close} onClick={onClose}>
        <Icon name="close" />
      </button>
    </div>
  );
}

function SignIn({ onToken }: { onToken(token: string): void }): VNode {
  const { t } = useLocale();
  const input = useRef<HTMLInputElement>(null);
  const submit = (event: Event): void => {
    event.preventDefault();
    onToken(input.current?.value.trim() ?? "");
  };
  return (
    <form class="row sign-in" onSubmit={submit}>
      <p class="muted">{t.tokenHint}</p>
      <input ref={input} type="password" required autocomplete="off" placeholder={t.token} aria-label={t.token} />
      <button type="submit">{t.signIn}</button>
    </form>
  );
}

interface RecordsProps {
  token: string;
  lists: Lists | null;
  removal: boolean;
  onSignOut(): void;
}

function Records({ token, lists, removal, onSignOut }: RecordsProps): VNode {
  const { t } = useLocale();
  const [tab, setTab] = useState("decisions");
  return (
    <>
      <p class="muted">{t.signedIn}</p>
      <div class="row">
        {removal && (
          <Choice name="records" label={t.moderate} value={tab} options={Object.entries(t.records)} onChange={setTab} />
        )}
        <button type="button" class="push" onClick={onSignOut}>
          {t.signOut}
        </button>
      </div>
      {lists && (tab === "audit" ? <AuditLog token={token} lists={lists} /> : <Decisions lists={lists} />)}
    </>
  );
}
