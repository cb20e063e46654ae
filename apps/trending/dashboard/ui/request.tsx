// Requests other than the stream, and what the page says when one fails.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useLocale } from "./locale.ts";

/** This is longer than the server's own timeout for a call. */
const timeoutMs = 40_000;

/** A failed request. Its status is 0 if no answer came, and its message is the server's, if there is one. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message = "",
  ) {
    super(message);
  }
}

/** Throws only a Refusal. */
export async function request<Answer>(url: string, token = "", body?: unknown): Promise<Answer> {
  // A header holds bytes, and the server reads them as UTF-8.
  const bearer = String.fromCharCode(...new TextEncoder().encode(token));
  let response: Response;
  try {
    response = await fetch(url, {
      ...(body !== undefined && { method: "POST", body: JSON.stringify(body) }),
      headers: token ? { Authorization: `Bearer ${bearer}` } : {},
      signal: AbortSignal.timeout(timeoutMs),
    });
    if (response.ok) return await response.json();
  } catch {
    throw new Refusal(0);
  }
  const refusal = await response.json().catch(() => ({}));
  throw new Refusal(response.status, refusal.error);
}

interface Fetched<Answer> {
  answer?: Answer;
  refusal?: Refusal;
}

/** Fetches a URL, and again whenever version changes. The last answer stays until the next one comes. */
export function useRequest<Answer>(url: string, token = "", version?: unknown): Fetched<Answer> & { retry(): void } {
  const [fetched, setFetched] = useState<Fetched<Answer>>({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    let wanted = true;
    request<Answer>(url, token).then(
      (answer) => wanted && setFetched({ answer }),
      (refusal: Refusal) => wanted && setFetched({ refusal }),
    );
    return () => {
      wanted = false;
    };
  }, [url, token, version, attempt]);
  return { ...fetched, retry: () => setAttempt(attempt + 1) };
}

/** A sentence in the page's language, and then the server's own words, which are English. */
export function Problem(props: { text: string; detail?: string; children?: ComponentChildren }): VNode {
  return (
    <p class="notice bad row" role="alert">
      <span>
        {props.text}
        {props.detail && <small lang="en">{props.detail}</small>}
      </span>
      {props.children}
    </p>
  );
}

export function Refused({ refusal: { status, message }, onRetry }: { refusal: Refusal; onRetry?(): void }): VNode {
  const { t } = useLocale();
  if (status === 401) return <Problem text={t.wrongToken} />;
  const passing = status === 0 || status >= 500;
  let text = status === 413 ? t.tooLarge : t.refused;
  if (passing) text = status === 0 ? t.unreachable : t.unanswered;
  return (
    <Problem text={text} detail={message}>
      {passing && onRetry && (
        <button type="button" id="retry" class="push" onClick={onRetry}>
          {t.retry}
        </button>
      )}
    </Problem>
  );
}
