import type { Language, Theme } from "@web/preferences.ts";
import { type Context, createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Words, words } from "./words.ts";

export const absent = "–";

/** Writes numbers and times for one language, in the browser's time zone. */
export class Locale {
  readonly t: Words;
  /** Changes whenever charts must be drawn again. */
  readonly look: string;
  private readonly whole: Intl.NumberFormat;
  private readonly short: Intl.NumberFormat;
  private readonly compact: Intl.NumberFormat;
  private readonly day: Intl.DateTimeFormat;
  private readonly time: Intl.DateTimeFormat;

  constructor(language: Language, theme: Theme) {
    this.t = words[language];
    this.look = [language, theme].join();
    const { locale } = this.t;
    this.whole = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 });
    this.short = new Intl.NumberFormat(locale, { maximumSignificantDigits: 2 });
    this.compact = new Intl.NumberFormat(locale, { notation: "compact", maximumSignificantDigits: 3 });
    this.day = new Intl.DateTimeFormat(locale, { dateStyle: "medium" });
    this.time = new Intl.DateTimeFormat(locale, { timeStyle: "medium" });
  }

  /** Writes a whole number with all of its digits. */
  count = (n: number): string => this.whole.format(n);

  about = (n: number): string => (n < 10 ? this.short : n < 10_000 ? this.whole : this.compact).format(n);

  rate = (n: number): string => this.t.perSecond(this.about(n));

  percent = (share: number): string => `${Math.round(100 * share)}%`;

  bytes = (n: number): string => {
    const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
    return `${this.about(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
  };

  duration = (seconds: number | undefined): string => {
    if (seconds === undefined) return absent;
    if (seconds < 0) return `−${this.duration(-seconds)}`;
    const { s, min, h, d } = this.t.units;
    const units: [from: number, size: number, name: string][] = [
      [2 * 86400, 86400, d],
      [2 * 3600, 3600, h],
      [120, 60, min],
      [1, 1, s],
      [1e-3, 1e-3, "ms"],
      [1e-6, 1e-6, "µs"],
      [1e-9, 1e-9, "ns"],
    ];
    const [, size, name] = units.find(([from]) => seconds >= from) ?? [0, 1, s];
    return `${this.about(seconds / size)} ${name}`;
  };

  clock = (seconds: number): string => this.time.format(seconds * 1000);

  /** Writes a time, with its date only if that is not today. */
  moment = (iso: string): string => {
    const time = new Date(iso);
    if (Number.isNaN(time.getTime())) return iso;
    const day = this.day.format(time);
    return `${day === this.day.format() ? "" : `${day} `}${this.time.format(time)}`;
  };
}

export const LocaleContext: Context<Locale> = createContext(new Locale("en", "light"));
export const useLocale = (): Locale => useContext(LocaleContext);
