// The server's answers, as static/openapi.yaml describes them.

export interface Post {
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
}

/** Starts the error about a story that is hidden, or is not in the window. */
export const noSuchStory = "id: there is no such story";

export interface RankedTopic {
  topic: string;
  label: string;
  posts: number;
  authors: number;
  observed?: number;
  expected?: number;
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
  hidden?: boolean;
  step_seconds: number;
  points: { time: string; observed: number; expected?: number }[];
  recent?: Post[];
  related?: Related[];
  repeated?: { text: string; posts: number; authors: number };
}

export interface Timeline {
  from: string;
  to: string;
  step_seconds: number;
  points: { time: string; posts: number }[];
  busiest?: string;
}

export interface Status {
  sources: string[];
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
  faults: string[];
}

export interface Events {
  status: Status;
  timeline: Timeline;
  ranking: Ranking;
  topic: Topic;
  stories: Stories;
  story: StoryOverTime;
}

export interface StoryDecision {
  id: string;
  found: string;
  hidden?: boolean;
  title?: string;
  joined_to?: string;
}

export interface Lists {
  hidden: string[];
  muted: string[];
  blocked: number;
  stories?: StoryDecision[];
}

export interface StoryChange {
  hide?: string[];
  unhide?: string[];
  retitle?: Record<string, string>;
  join?: string[][];
  unjoin?: string[];
  window?: string;
  at?: string;
}

export type Action = "hide" | "unhide" | "mute" | "unmute";
export type Change = Partial<Record<Action, string[]>> & { stories?: StoryChange };

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export async function request<Answer>(url: string, init?: RequestInit): Promise<Answer> {
  const response = await fetch(url, init);
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(response.status, body.error);
}
