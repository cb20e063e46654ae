// A page's view lives in its query string, so every view has a URL and the page works under any path.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

/** Parameters by name. An empty one is an absent one. */
export type Params = Record<string, string>;

export function withParams(path: string, params: Params): string {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value !== "")));
  return query ? `${path}?${query}` : path;
}

function current(): Params {
  return Object.fromEntries(new URLSearchParams(location.search));
}

function addressWith(changes: Params): string {
  return withParams("./", { ...current(), ...changes });
}

/** Changes some parameters. Small steps, such as keystrokes, should replace the entry in the history. */
export function navigate(changes: Params, history: "push" | "replace" = "push"): void {
  window.history[`${history}State`](null, "", addressWith(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

export function useAddress(): Params {
  const [params, setParams] = useState(current);
  useEffect(() => {
    const update = (): void => setParams(current());
    addEventListener("popstate", update);
    return () => removeEventListener("popstate", update);
  }, []);
  return params;
}

interface LinkProps {
  to: Params;
  id?: string;
  /** Marks the link to the view that is shown now. */
  current?: boolean;
  class?: string;
  title?: string;
  children: ComponentChildren;
}

/** A real link to another view, followed without a reload. */
export function Link({ to, current, ...rest }: LinkProps): VNode {
  const follow = (event: MouseEvent): void => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey && !event.altKey) {
      event.preventDefault();
      navigate(to);
    }
  };
  return <a href={addressWith(to)} aria-current={current || undefined} onClick={follow} {...rest} />;
}
