import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useLocale } from "./locale.ts";

interface PagedProps<Item> {
  items: Item[];
  /** How many are shown at first. Each click doubles that. */
  first: number;
  class: string;
  children(item: Item): VNode;
}

/** The start of a list that may be long, with a button for more. */
export function Paged<Item>({ items, first, class: kind, children }: PagedProps<Item>): VNode {
  const locale = useLocale();
  const [shown, setShown] = useState(first);
  return (
    <>
      <ul class={kind}>{items.slice(0, shown).map(children)}</ul>
      {items.length > shown && (
        <button type="button" class="more" onClick={() => setShown(2 * shown)}>
          {locale.t.moreOf(locale.count(items.length - shown))}
        </button>
      )}
    </>
  );
}
