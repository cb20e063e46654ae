import { useEffect, useState } from "preact/hooks";

/** The server pings every five seconds, so a longer silence is a dead connection. */
const silenceMs = 15_000;
const longestPauseMs = 5_000;

export interface Live<Events> {
  /** The last good value of each event. They outlast a lost connection and a change of URL. */
  values: Partial<Events>;
  /** The events that have come from the present URL. */
  fresh: Partial<Record<keyof Events, boolean>>;
  /** The events whose latest fetch failed, with the server's error. */
  failures: Partial<Record<keyof Events, string>>;
  /** Why the server refused the URL, if it did. */
  refusal: string;
  /** Why the server has ended the stream, if the viewer's identity has expired or been revoked. */
  denial: string;
  lost: boolean;
}

interface Listener {
  event(name: string, value: { error?: string }): void;
  lost(): void;
  refused(reason: string): void;
  denied(reason: string): void;
}

/**
 * Follows a stream until the returned function is called. EventSource's own recovery is not enough: it gives up
 * at a proxy's 502, and never notices a connection that died in silence.
 */
function follow(url: string, names: readonly string[], listener: Listener): () => void {
  const ended = new AbortController();
  let source: EventSource | undefined;
  let timer = 0;
  let pauseMs = 250;

  const after = (ms: number, action: () => void): void => {
    clearTimeout(timer);
    timer = setTimeout(action, ms);
  };
  const retry = (): void => {
    source?.close();
    listener.lost();
    pauseMs = Math.min(2 * pauseMs, longestPauseMs);
    after(pauseMs * (0.5 + Math.random() / 2), connect);
  };
  const failed = async (): Promise<void> => {
    const refused = source?.readyState === EventSource.CLOSED;
    source?.close();
    const reason = refused ? await refusalOf(url) : "";
    if (ended.signal.aborted) return;
    if (!reason) return retry();
    clearTimeout(timer);
    listener.refused(reason);
  };
  function connect(): void {
    source?.close();
    clearTimeout(timer);
    // A browser has six connections to a host, which tabs in the background must not use up.
    if (document.hidden) return;
    source = new EventSource(url);
    source.onerror = failed;
    after(silenceMs, retry);
    source.addEventListener("denied", (message: MessageEvent<string>) => {
      stop();
      listener.denied(JSON.parse(message.data).error);
    });
    for (const name of ["ping", ...names]) {
      source.addEventListener(name, (message: MessageEvent<string>) => {
        pauseMs = 250;
        after(silenceMs, retry);
        if (name !== "ping") listener.event(name, JSON.parse(message.data));
      });
    }
  }
  function stop(): void {
    ended.abort();
    clearTimeout(timer);
    source?.close();
  }

  document.addEventListener("visibilitychange", connect, { signal: ended.signal });
  connect();
  return stop;
}

/** EventSource hides the body of a 400, so this asks again. */
async function refusalOf(url: string): Promise<string> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(longestPauseMs) });
    if (response.status === 400) return (await response.json()).error;
    await response.body?.cancel();
  } catch {
    // The server is unreachable, which is not a refusal.
  }
  return "";
}

/** Follows the named events of a stream from core/web's Hub. */
export function useLive<Events>(url: string, names: readonly (keyof Events & string)[]): Live<Events> {
  const initial = { url, fresh: {}, failures: {}, refusal: "" };
  const [live, setLive] = useState<Live<Events> & { url: string }>({ ...initial, values: {}, denial: "", lost: false });
  const forUrl = (old: typeof live): typeof live => (old.url === url ? old : { ...old, ...initial });
  useEffect(
    () =>
      follow(url, names, {
        event: (name, value) =>
          setLive((stale) => {
            const old = forUrl(stale);
            const failures = { ...old.failures, [name]: value.error };
            if (value.error) return { ...old, failures, lost: false };
            const values = { ...old.values, [name]: value };
            return {
              ...old,
              values,
              fresh: { ...old.fresh, [name]: true },
              failures,
              refusal: "",
              denial: "",
              lost: false,
            };
          }),
        lost: () => setLive((old) => ({ ...old, lost: true })),
        refused: (refusal) => setLive((old) => ({ ...forUrl(old), refusal, lost: false })),
        denied: (denial) => setLive((old) => ({ ...old, denial, lost: true })),
      }),
    [url],
  );
  return forUrl(live);
}
