import { Dialog, Icon } from "@web/controls.tsx";
import { recall, remember } from "@web/preferences.ts";
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import { type Action, type Change, type Lists, Refusal, request, type StoryChange, type StoryDecision } from "./api.ts";
import { useLocale } from "./locale.ts";

/** What a change did, in words, and the change that undoes it. */
export interface Done {
  text: string;
  undo: Change;
}

interface Moderator {
  signedIn: boolean;
  open(): void;
  /** Sends a change. With done, it then offers to undo it. */
  act(change: Change, done?: Done): Promise<void>;
}

const ModeratorContext = createContext<Moderator>({ signedIn: false, open() {}, async act() {} });
export const useModerator = (): Moderator => useContext(ModeratorContext);

/** A cluster's dashboards share an origin, but not a token. */
const tokenName = `token:${location.pathname}`;

/** Holds the moderator's token, for this tab only, and shows the dialog and what was last done. */
export function Moderation({ durable, children }: { durable: boolean; children: ComponentChildren }): VNode {
  const { t } = useLocale();
  const [token, setToken] = useState(() => recall("sessionStorage", tokenName));
  const [isOpen, setOpen] = useState(false);
  const [lists, setLists] = useState<Lists | null>(null);
  const [done, setDone] = useState<Done | null>(null);
  const [problem, setProblem] = useState("");

  const keep = (token: string): void => {
    remember("sessionStorage", tokenName, token);
    setToken(token);
  };
  const send = async (token: string, change?: Change): Promise<boolean> => {
    setProblem("");
    try {
      const write = change && { method: "POST", body: JSON.stringify(change) };
      setLists(await request<Lists>("api/moderation", { ...write, headers: { Authorization: `Bearer ${token}` } }));
      keep(token);
      return true;
    } catch (error) {
      const wrongToken = error instanceof Refusal && error.status === 401;
      if (wrongToken) keep("");
      setProblem(wrongToken ? t.wrongToken : (error as Error).message);
      setOpen(true);
      return false;
    }
  };
  const act = async (change: Change, done?: Done): Promise<void> => {
    setDone(null);
    if (await send(token, change)) setDone(done ?? null);
  };
  const open = (): void => {
    setOpen(true);
    if (token) send(token);
  };

  return (
    <ModeratorContext.Provider value={{ signedIn: token !== "", open, act }}>
      {children}
      {isOpen && (
        <Dialog title={t.moderate} closeLabel={t.close} onClose={() => setOpen(false)}>
          {!durable && <p class="notice">{t.fleeting}</p>}
          {problem && (
            <p class="notice bad" role="alert">
              {problem}
            </p>
          )}
          {token ? <Decisions lists={lists} onSignOut={() => keep("")} /> : <SignIn onToken={send} />}
        </Dialog>
      )}
      <div role="status" class="toasts">
        {done && token && (
          <Toast done={done} durable={durable} onUndo={() => act(done.undo)} onClose={() => setDone(null)} />
        )}
      </div>
    </ModeratorContext.Provider>
  );
}

interface ToastProps {
  done: Done;
  durable: boolean;
  onUndo(): void;
  onClose(): void;
}

function Toast({ done, durable, onUndo, onClose }: ToastProps): VNode {
  const { t } = useLocale();
  return (
    <div class="toast">
      <p>
        {done.text} {!durable && <span class="muted">{t.fleeting}</span>}
      </p>
      <button type="button" id="undo" onClick={onUndo}>
        {t.undo}
      </button>
      <button type="button" class="quiet" aria-label={t.close} onClick={onClose}>
        <Icon name="close" />
      </button>
    </div>
  );
}

function SignIn({ onToken }: { onToken(token: string): void }): VNode {
  const { t } = useLocale();
  const [typed, setTyped] = useState("");
  const submit = (event: Event): void => {
    event.preventDefault();
    onToken(typed.trim());
  };
  return (
    <form class="row sign-in" onSubmit={submit}>
      <p class="muted">{t.tokenHint}</p>
      <input
        type="password"
        required
        autocomplete="off"
        placeholder={t.token}
        aria-label={t.token}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <button type="submit">{t.signIn}</button>
    </form>
  );
}

function Decisions({ lists, onSignOut }: { lists: Lists | null; onSignOut(): void }): VNode {
  const locale = useLocale();
  const { t } = locale;
  return (
    <>
      <p class="muted">{t.signedIn}</p>
      {lists && (
        <>
          {lists.stories && lists.stories.length > 0 && <StoryEntries decisions={lists.stories} />}
          <Entries title={t.hiddenTopics} names={lists.hidden} undo="unhide" />
          <Entries title={t.mutedAuthors} names={lists.muted} undo="unmute" />
          {lists.blocked > 0 && <p class="muted">{t.blocked(locale.count(lists.blocked))}</p>}
        </>
      )}
      <div>
        <button type="button" onClick={onSignOut}>
          {t.signOut}
        </button>
      </div>
    </>
  );
}

function Entries({ title, names, undo }: { title: string; names: string[]; undo: Action }): VNode {
  const { t } = useLocale();
  return (
    <section>
      <h2>{title}</h2>
      <ul class="entries">
        {names.map((name) => (
          <li key={name}>
            <bdi>{name}</bdi>
            <ModerateButton action={undo} target={name} name={name} />
          </li>
        ))}
        {names.length === 0 && <li class="muted">{t.none}</li>}
      </ul>
    </section>
  );
}

/** Has a line for each decision, so that a story's title can be undone while it stays joined. */
function StoryEntries({ decisions }: { decisions: StoryDecision[] }): VNode {
  const { t } = useLocale();
  const titles = new Map(decisions.map(({ id, title, found }) => [id, title || found]));
  const entry = (action: string, text: string, stories: StoryChange): VNode => (
    <li key={JSON.stringify(stories)}>
      <span>{text}</span>
      <ChangeButton action={action} text={t.undo} name={text} change={{ stories }} />
    </li>
  );
  return (
    <section>
      <h2>{t.stories}</h2>
      <ul class="entries">
        {decisions.flatMap(({ id, found, hidden, title, joined_to: to }) => [
          hidden && entry("unhide", t.didHide(title || found), { unhide: [id] }),
          title && entry("unretitle", t.didRetitle(found, title), { retitle: { [id]: "" } }),
          to && entry("unjoin", t.didJoin(title || found, titles.get(to)), { unjoin: [id] }),
        ])}
      </ul>
    </section>
  );
}

/** Acts on a topic or an author. target is what the server knows, and name what a person does. */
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
