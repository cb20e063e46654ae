// The server's answers, as static/openapi.yaml describes them.

export interface Post {
  id?: string;
  copy?: string;
  time: string;
  author?: string;
  name?: string;
  text: string;
  repost?: boolean;
}

export interface Note {
  code: string;
  text: string;
}

export interface Related {
  topic: string;
  label: string;
  posts: number;
}

export interface Story {
  id: string;
  title: string;
  retitled?: boolean;
  terms: string[];
  posts: number;
  authors: number;
  estimated?: boolean;
  copies: number;
  since: string;
  samples: Post[];
  tags: Related[];
  spark: number[];
}

export interface Stories {
  from: string;
  to: string;
  posts: number;
  matches?: number;
  notes?: Note[];
  stories: Story[];
}

export interface StoryOverTime extends Story {
  from: string;
  to: string;
  notes?: Note[];
  step_seconds: number;
  points: { time: string; posts: number }[];
  recent: Post[];
  flood?: Flood;
}

export interface Flood {
  text?: string;
  posts: number;
  of: number;
  accounts: number;
  authors: { author: string; name?: string; posts: number }[];
  campaign: Selection;
  everyone: string[];
}

/** Starts the error about a story that is hidden, or is not in the window. */
export const noSuchStory = "id: there is no such story";

export interface RankedTopic {
  topic: string;
  label: string;
  posts: number;
  authors: number;
  estimated?: boolean;
  observed?: number;
  expected?: number;
  copies?: number;
  spark?: number[];
  typical?: Post;
  moved?: number;
  new?: boolean;
}

export interface Ranking {
  from: string;
  to: string;
  posts: number;
  by: string;
  matches?: number;
  notes?: Note[];
  topics: RankedTopic[];
  since?: string;
}

export interface Topic {
  topic: string;
  label: string;
  from: string;
  to: string;
  posts: number;
  authors: number;
  estimated?: boolean;
  hidden?: boolean;
  step_seconds: number;
  points: { time: string; observed: number; estimated?: boolean; expected?: number }[];
  recent?: Post[];
  related?: Related[];
  repeated?: { text: string; posts: number; authors: number };
  flood?: Flood;
}

export interface HistoryEntry {
  story?: string;
  topic?: string;
  title: string;
  entered: string;
  stayed_seconds: number;
  peak_rank: number;
  peak_at: string;
  ranks: { time: string; rank: number }[];
  posts: number;
  authors: number;
  estimated?: boolean;
  sample?: Post;
}

export interface History {
  from: string;
  to: string;
  window_seconds: number;
  step_seconds: number;
  lists: number;
  pending?: number;
  notes?: Note[];
  entries: HistoryEntry[];
}

export interface SegmentField {
  field: string;
  values: string[];
  full?: boolean;
}

export interface Segments {
  limit: number;
  fields: SegmentField[];
}

export interface Timeline {
  from: string;
  to: string;
  step_seconds: number;
  points: { time: string; posts: number }[];
  busiest?: string;
  notes?: Note[];
}

export interface Progress {
  done: number;
  total: number;
}

export interface Feed {
  source: string;
  connected: boolean;
  since?: string;
  error?: string;
  gaps?: { from: string; to: string; cause: string }[];
}

export interface Alerts {
  sent: number;
  waiting: number;
  failed: number;
  dropped?: number;
  paused?: string;
  error?: string;
}

export interface Status {
  sources: string[] | null;
  generated: boolean;
  live: boolean;
  replay?: number;
  durable: boolean;
  stories?: boolean;
  zone: string;
  now: string;
  arrived?: string;
  rate: number;
  posts: number;
  skipped: number;
  repeats: number;
  faults: string[];
  filtered?: number;
  ahead?: number;
  edited?: number;
  deleted?: number;
  reading?: Progress;
  feeds?: Feed[];
  alerts?: Alerts;
  segment_fields?: string[];
  segments_full?: string[];
}

export interface Features {
  busiest: boolean;
  history: boolean;
  removal: boolean;
}

export interface Events {
  status: Status;
  features: Features;
  timeline: Timeline;
  ranking: Ranking;
  topic: Topic;
  stories: Stories;
  story: StoryOverTime;
  history: History;
}

export interface StoryDecision {
  id: string;
  found: string;
  hidden?: boolean;
  title?: string;
  joined_to?: string;
}

export interface Removed {
  id: string;
  example?: Post;
}

export interface Lists {
  hidden: string[];
  muted: string[];
  removed?: string[];
  handles?: Record<string, string>;
  removed_posts?: Removed[];
  removed_texts?: Removed[];
  erased?: number;
  blocked: number;
  stories?: StoryDecision[];
  notes?: Note[];
}

export interface StoryChange {
  hide?: string[];
  unhide?: string[];
  retitle?: Record<string, string>;
  join?: string[][];
  unjoin?: string[];
  window?: string;
  at?: string;
  segment?: string;
}

export type Action = "hide" | "unhide" | "mute" | "unmute";

export interface Change extends Partial<Record<Action, string[]>> {
  remove?: Selection;
  restore?: Selection;
  erase?: Selection;
  stories?: StoryChange;
}

export interface Selection {
  authors?: string[];
  posts?: string[];
  texts?: string[];
}

/** Whether a name stands for an author, a post or a text that the server knows only by a hash. */
export const isReference = (name: string): boolean => /^gust:[0-9a-f]+$/.test(name);

export interface AuditAction {
  number: number;
  time: string;
  change: Change;
  handles?: Record<string, string>;
}

export interface Audit {
  actions: AuditAction[];
  more: boolean;
}
