import type { Params } from "@web/address.tsx";

/** What the address asks for, with the defaults filled in. */
export interface View {
  /** The list: "stories", or a ranking of tags. */
  by: string;
  window: string;
  /** The length of the list, or of a search's results. */
  n: string;
  /** Where the shown window ends; empty for now. */
  at: string;
  search: string;
  /** FIELD:VALUE, or empty for all posts. */
  segment: string;
  /** The span of the list's history, if that is shown. */
  history: string;
  /** What a history is sorted by. */
  order: string;
  topic: string;
  story: string;
  /** The window of a topic's or a story's view. */
  span: string;
}

export const windows = ["5m", "15m", "1h", "6h", "24h", "7d", "all"];

/** The most rows that the page shows, and that an export has. */
export const longest = { stories: 100, history: 100, tags: 1000, exportedTags: 10_000 };

/** The parameters of the tags' views. An address with any of them shows tags, unless it asks for stories. */
const tagParameters = ["by", "window", "n", "at", "search", "topic", "span", "lang", "theme"];

/** Leaves a topic's or a story's view. Those have a window and an end of their own, so the list keeps its time. */
export const noDetail: Params = { topic: "", story: "", span: "", until: "" };

/** Leaves every view but the plain list. */
export const plainList: Params = { ...noDetail, search: "", results: "", history: "", order: "" };

/** The address of the opening view, which keeps only the segment, the language and the theme. */
export function homeOf(hasStories: boolean): Params {
  return { ...plainList, by: hasStories ? "stories" : "", window: "", n: "", at: "" };
}

/** Whether an address leaves the choice between stories and tags to the feed. */
export function isBare(params: Params): boolean {
  return !params.story && tagParameters.every((name) => !params[name]);
}

/** The ranking of tags that a window shows by default. Nothing can rise over the whole history. */
export const tagRanking = (window: string): string => (window === "all" ? "authors" : "rising");

/**
 * opening is the moment for an address that names none, unless it asks for all, for a history, or for a story, which
 * has a time of its own. "at=now" is always the newest.
 */
export function viewOf(params: Params, opening: string): View {
  const { topic = "", story = "", segment = "", order = "" } = params;
  // The command takes these in any letter case, and prints them as they were typed.
  const word = (name: string): string => params[name]?.toLowerCase() ?? "";
  const window = word("window") || "1h";
  const span = word("span") || window;
  const history = word("history");
  const search = params.search?.trim() ?? "";
  const end = ((topic || story) && params.until) || params.at;
  const timeless = story !== "" || history !== "" || (topic ? span : window) === "all";
  return {
    by: word("by") || (story ? "stories" : tagRanking(window)),
    window,
    n: (search && params.results) || params.n || "",
    at: end === "now" ? "" : end || (timeless ? "" : opening),
    search,
    segment,
    history,
    order,
    topic,
    story,
    span,
  };
}

/** The event that carries a view's answer. A topic that was opened from a story is shown over it. */
export function eventOf({ by, history, topic, story }: View): "topic" | "story" | "history" | "stories" | "ranking" {
  if (topic) return "topic";
  if (story) return "story";
  if (history) return "history";
  return by === "stories" ? "stories" : "ranking";
}

/** The length of the busiest window that a view can go to. It is empty for a clock hour. */
export function busiestOf({ window, topic, story, span, history }: View): string {
  const length = topic || story ? span : history ? "" : window;
  return length !== "1h" && /^(\d+[mhdw])+$/.test(length) ? length : "";
}

/** Shortens a list that is too long. Anything but a number is left for the server to refuse. */
export const atMost = (n: string, most: number): string => (Number(n) > most ? String(most) : n);

/** The API's parameters for a view. A search of tags covers the whole history, so that it finds any topic. */
export function queryOf({ by, window, n, at, search, segment, history, topic, story, span }: View): Params {
  if (topic) return { topic, window: span, at, segment };
  if (story) return { story, window: span, at, segment };
  if (history) return { history, by, window, n: atMost(n, longest.history), at, segment };
  if (by === "stories") return { by, window, n: atMost(n, longest.stories), at, search, segment };
  if (search) return { search, by: "posts", window: "all", n: atMost(n, longest.tags), segment };
  return { by, window, n: atMost(n, longest.tags), at, segment };
}
