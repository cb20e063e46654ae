import type { Params } from "@web/address.tsx";

/** What the address asks for, with the defaults filled in. */
export interface View {
  /** The list: "stories", or a ranking of tags. */
  by: string;
  window: string;
  n: string;
  /** Where the window ends; empty for now. */
  at: string;
  search: string;
  topic: string;
  story: string;
  /** The window of a topic's or a story's view. */
  span: string;
}

export const windows = ["5m", "15m", "1h", "6h", "24h", "7d", "all"];

/** A topic's curve reaches further back than the ranking's window, to show what it rose from. */
const spans: Params = { "5m": "1h", "15m": "1h", "1h": "6h", "6h": "24h", "24h": "7d" };

/** The parameters of the tags' views. An address with any of them shows tags, unless it asks for stories. */
const tagParameters = ["by", "window", "n", "at", "search", "topic", "span", "lang", "theme"];

/** The address of the opening view, which keeps only the language and the theme. */
export function homeOf(hasStories: boolean): Params {
  return { by: hasStories ? "stories" : "", window: "", n: "", at: "", search: "", topic: "", story: "", span: "" };
}

/** Whether an address leaves the choice between stories and tags to the feed. */
export function isBare(params: Params): boolean {
  return !params.story && tagParameters.every((name) => !params[name]);
}

/** The ranking of tags that a window opens on. Nothing can rise over the whole history. */
export const tagRanking = (window: string): string => (window === "all" ? "authors" : "rising");

/**
 * opening is the moment for an address that names none, unless it asks for all or for a story, which has a time of
 * its own. "at=now" is always the newest.
 */
export function viewOf(params: Params, opening: string): View {
  const window = params.window || "1h";
  const topic = params.topic ?? "";
  const story = params.story ?? "";
  // A story keeps its list's window, since another window may not find it.
  const span = params.span || (topic && spans[window]) || window;
  const timeless = topic ? span === "all" : story !== "" || window === "all";
  return {
    by: params.by || (story ? "stories" : tagRanking(window)),
    window,
    n: params.n ?? "",
    at: params.at === "now" ? "" : params.at || (timeless ? "" : opening),
    search: params.search?.trim() ?? "",
    topic,
    story,
    span,
  };
}

/** The event that carries a view's answer. A topic that was opened from a story is shown over it. */
export function eventOf({ by, topic, story }: View): "topic" | "story" | "stories" | "ranking" {
  if (topic) return "topic";
  if (story) return "story";
  return by === "stories" ? "stories" : "ranking";
}

/** The API's parameters for a view. A search of tags covers the whole history, so that it finds any topic. */
export function queryOf({ by, window, n, at, search, topic, story, span }: View): Params {
  if (topic) return { topic, window: span, at };
  if (story) return { story, window: span, at };
  if (search && by !== "stories") return { search, by: "posts", window: "all", n };
  return { by, window, n, at, search };
}
