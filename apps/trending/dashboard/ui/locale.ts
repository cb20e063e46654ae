import type { Language, Theme } from "@web/preferences.ts";
import { type Context, createContext } from "preact";
import { useContext } from "preact/hooks";
import { en, type Words } from "./words/en.ts";
import { zh } from "./words/zh.ts";

export const minute = 60;
export const hour = 60 * minute;
export const day = 24 * hour;

/** Times are Unix seconds in the page, as in uPlot. */
export const seconds = (time: string): number => Date.parse(time) / 1000;
export const iso = (time: number): string => new Date(time * 1000).toISOString().replace(":00.000Z", "Z");

/** Writes numbers and times for one language, in the feed's time zone. */
export class Locale {
  readonly t: Words;
  readonly zone: string;
  /** Changes whenever charts must be drawn again. */
  readonly look: string;
  private readonly formats = new Map<string, Intl.DateTimeFormat>();

  constructor(language: Language, theme: Theme, zone: string) {
    this.t = { en, zh }[language];
    this.zone = knownZone(zone);
    this.look = [language, theme, zone].join();
  }

  count(n: number, estimated = false): string {
    const notation = n >= 100_000 ? "compact" : "standard";
    const digits = n.toLocaleString(this.t.locale, { notation, maximumFractionDigits: n < 10 || n >= 100_000 ? 1 : 0 });
    return estimated ? `≈${digits}` : digits;
  }

  percent(share: number): string {
    return share.toLocaleString(this.t.locale, { style: "percent" });
  }

  clock(time: number): string {
    return this.format({ timeStyle: "short" }).format(time * 1000);
  }

  date(time: number): string {
    return this.format({ month: "short", day: "numeric" }).format(time * 1000);
  }

  moment(time: number): string {
    return `${this.date(time)} ${this.clock(time)}`;
  }

  /** A time as seen from a window's end: it has a date only if that is another day. */
  before(time: number, end: number): string {
    return this.date(time) === this.date(end - 1) ? this.clock(time) : this.moment(time);
  }

  span(from: string, to: string): string {
    const [start, end] = [seconds(from), seconds(to)];
    const date = (time: number): string => this.format({ dateStyle: "medium" }).format(time * 1000);
    const zone = this.format({ timeZoneName: "short" }).formatToParts(end * 1000);
    const endDate = date(start) === date(end - 1) ? "" : `${date(end)} `;
    const zoneName = zone.find((part) => part.type === "timeZoneName")?.value;
    return `${date(start)} ${this.clock(start)} – ${endDate}${this.clock(end)} ${zoneName}`;
  }

  /** The value of a datetime-local input. It uses the Swedish locale, whose dates follow ISO 8601. */
  input(time: number): string {
    const format = this.format({ dateStyle: "short", timeStyle: "short" }, "sv");
    return format.format(time * 1000).replace(" ", "T");
  }

  ago(elapsed: number): string {
    if (elapsed < 5) return this.t.justNow;
    const units = { day, hour, minute, second: 1 };
    const unit = (["day", "hour", "minute"] as const).find((name) => elapsed >= units[name]) ?? "second";
    return new Intl.RelativeTimeFormat(this.t.locale).format(-Math.floor(elapsed / units[unit]), unit);
  }

  /** Formats a window such as 15m. */
  window(window: string): string {
    return window === "all" ? this.t.all : window.replace(/(?<=^\d+)[mhd]$/, (unit) => this.t.units[unit] ?? unit);
  }

  /** Formats a length of time, such as 1 h 25 min. */
  duration(length: number): string {
    const parts = { d: length / day, h: (length % day) / hour, m: (length % hour) / minute };
    const words = Object.entries(parts).flatMap(([unit, n]) => (n >= 1 ? [this.window(Math.floor(n) + unit)] : []));
    return words.join(" ") || this.window("0m");
  }

  private format(options: Intl.DateTimeFormatOptions, locale = this.t.locale): Intl.DateTimeFormat {
    const key = JSON.stringify([options, locale]);
    const format = this.formats.get(key) ?? new Intl.DateTimeFormat(locale, { ...options, timeZone: this.zone });
    this.formats.set(key, format);
    return format;
  }
}

/** A browser may lack a zone that the server has. That is safe, because each time span names its zone. */
function knownZone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return "UTC";
  }
}

export const LocaleContext: Context<Locale> = createContext(new Locale("en", "light", "UTC"));
export const useLocale = (): Locale => useContext(LocaleContext);
