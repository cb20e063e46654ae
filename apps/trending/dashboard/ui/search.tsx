import { Link, navigate, useAddress } from "@web/address.tsx";
import { useTyping } from "@web/typing.ts";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useLocale } from "./locale.ts";

const typingPauseMs = 200;
const moreResults = 50;

/** by goes into the address, so that clearing the search does not switch to the default list. */
export function Search({ by, label }: { by: string; label: string }): VNode {
  const search = useAddress().search ?? "";
  const agreed = useRef("");
  const { input, replace } = useTyping((typed) => {
    if (typed === agreed.current) return;
    const history = agreed.current ? "replace" : "push";
    agreed.current = typed;
    navigate({ by, search: typed, results: "" }, history);
  }, typingPauseMs);
  // Only a change from elsewhere, such as the Back button, is written to the box. After its own changes, it may already hold newer text.
  useLayoutEffect(() => {
    if (search !== agreed.current) replace(search);
    agreed.current = search;
  }, [search]);
  useEffect(() => {
    const focus = (event: KeyboardEvent): void => {
      if (event.key === "/" && !(event.target as Element).matches("dialog *, [type=search], [type=datetime-local]")) {
        event.preventDefault();
        input.current?.focus();
      }
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  return (
    <input ref={input} type="search" maxLength={200} placeholder={label} aria-label={label} aria-keyshortcuts="/" />
  );
}

/** Narrows a list in a dialog. */
export function Filter({ label, onText }: { label: string; onText(text: string): void }): VNode {
  const { input } = useTyping((typed) => onText(typed.trim()));
  return <input ref={input} type="search" class="filter" maxLength={200} placeholder={label} aria-label={label} />;
}

/** Whether a name has the filter's text, in any letter case or width. */
export const contains = (name: string, text: string): boolean => fold(name).includes(fold(text));
export const fold = (text: string): string => text.normalize("NFKC").toLowerCase();

interface MatchesProps {
  shown: number;
  matches: number;
  /** The most that the page can show. */
  most: number;
}

/** Says how many of a search's matches are shown, and offers more. */
export function Matches({ shown, matches, most }: MatchesProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  return (
    <div class="row matches">
      <p id="matches" class="muted" role="status">
        {t.matches(locale.count(shown), locale.count(matches))}
      </p>
      {shown < Math.min(matches, most) && (
        <Link id="more" class="button" to={{ results: String(Math.min(most, shown + moreResults)) }}>
          {t.more}
        </Link>
      )}
    </div>
  );
}
