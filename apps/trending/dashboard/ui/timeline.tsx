import { navigate, withParams } from "@web/address.tsx";
import { Chart, type ChartOptions, color } from "@web/chart.tsx";
import { Icon } from "@web/controls.tsx";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Status, Timeline } from "./api.ts";
import { hour, iso, type Locale, minute, seconds, useLocale } from "./locale.ts";
import { fromZero, timeAxis, zoned } from "./plots.ts";
import { request } from "./request.tsx";
import { eventOf, type View } from "./view.ts";

/** The window with the most posts. */
export interface Busiest {
  end: string | undefined;
  /** Empty for a clock hour. */
  length: string;
}

interface TimelineProps {
  busiest: Busiest;
  timeline: Timeline;
  status: Status;
  view: View;
  /** The window of the answer on the screen. */
  shown: { from: string; to: string } | undefined;
}

/** The whole history, with the shown window marked on it, and the ways to move that window. */
export function TimelineBar({ busiest, timeline, status, view, shown }: TimelineProps): VNode {
  const locale = useLocale();
  const { t } = locale;
  const now = seconds(status.now);
  const [from, to] = shown ? [seconds(shown.from), seconds(shown.to)] : [now, now];
  const length = Math.max(minute, to - from);
  const go = (time: number): void => moveTo(time >= now ? "now" : iso(time));
  const moveTo = (at: string): void => {
    if (view.topic || view.story) navigate({ until: at });
    // A search of tags has a fixed window, so moving leaves it.
    else navigate(eventOf(view) === "ranking" ? { at, search: "", results: "" } : { at });
  };
  // In a long history a bar is wider than the window, and its last minutes may be empty.
  const bestEnd = async (end: number): Promise<number> => {
    const step = timeline.step_seconds;
    if (step <= Math.max(length, busiest.length ? 0 : hour)) return end;
    const query = { window: `${step / minute}m`, at: iso(end), segment: view.segment, busiest: busiest.length };
    const bar = await request<Timeline>(withParams("api/timeline", query)).catch(() => undefined);
    return bar?.busiest ? seconds(bar.busiest) : end;
  };
  return (
    <footer>
      <div class="row">
        <h2 class="muted">{t.timeline}</h2>
        <div class="row push moments">
          <button
            type="button"
            aria-label={t.earlier}
            disabled={from <= seconds(timeline.from)}
            onClick={() => go(to - length)}
          >
            <Icon name="left" />
          </button>
          <MomentInput time={to} onChange={moveTo} />
          <button type="button" aria-label={t.later} disabled={to >= now} onClick={() => go(to + length)}>
            <Icon name="right" />
          </button>
          <button type="button" id="busiest" disabled={!busiest.end} onClick={() => moveTo(busiest.end ?? "")}>
            {t.busiest(locale.window(busiest.length))}
          </button>
          <button type="button" id="now" disabled={!view.at} onClick={() => moveTo("now")}>
            {status.live ? t.now : t.end}
          </button>
        </div>
      </div>
      <Scrubber timeline={timeline} from={from} to={to} bestEnd={bestEnd} onChoose={go} />
    </footer>
  );
}

/** Keeps its own value while it has the focus, or live updates would undo the typing. */
function MomentInput({ time, onChange }: { time: number; onChange(at: string): void }): VNode {
  const locale = useLocale();
  const input = useRef<HTMLInputElement>(null);
  const show = (): void => {
    if (input.current && input.current !== document.activeElement) input.current.value = locale.input(time);
  };
  useEffect(show, [time, locale]);
  return (
    <input
      ref={input}
      type="datetime-local"
      min="1970-01-02T00:00"
      max="9999-01-01T00:00"
      required
      aria-label={locale.t.moment}
      onBlur={show}
      onChange={({ currentTarget }) => currentTarget.validity.valid && onChange(currentTarget.value)}
    />
  );
}

function options(locale: Locale): ChartOptions {
  const paths = uPlot.paths.bars?.({ align: 1, size: [0.8, Number.POSITIVE_INFINITY, 1] });
  return {
    ...zoned(locale),
    padding: [2, 0, 0, 0],
    cursor: { show: false },
    scales: { x: { range: (_plot, min, max) => [min, max] }, y: fromZero },
    axes: [timeAxis(locale), { show: false }],
    series: [{}, { paths, width: 0, fill: color("faint"), points: { show: false } }],
  };
}

interface ScrubberProps {
  timeline: Timeline;
  from: number;
  to: number;
  /** Finds where the window should end, within the bar that ends at a time. */
  bestEnd(end: number): Promise<number>;
  onChoose(end: number): void;
}

/** An invisible slider over the bars handles the pointer, touch and the keyboard. It picks a bar's end. */
function Scrubber({ timeline, from, to, bestEnd, onChoose }: ScrubberProps): VNode {
  const locale = useLocale();
  const { points, step_seconds: step } = timeline;
  const start = seconds(points[0]?.time ?? timeline.from);
  const total = points.length * step;
  const data = useMemo<uPlot.AlignedData>(() => {
    // Any post at all leaves a mark, so that a quiet period differs from an empty one.
    const least = Math.max(...points.map((point) => point.posts)) / 25;
    return [
      [...points.map((point) => seconds(point.time)), start + total],
      [...points.map((point) => point.posts && Math.max(least, point.posts)), null],
    ];
  }, [timeline]);
  const [dragged, setDragged] = useState<number | null>(null);
  const choices = useRef(0);
  useEffect(() => setDragged(null), [to]);

  const choose = async (end: number): Promise<void> => {
    const choice = ++choices.current;
    const best = await bestEnd(end);
    if (choice !== choices.current) return;
    if (best === to) setDragged(null);
    onChoose(best);
  };
  const end = dragged ?? to;
  const percent = (time: number): number => 100 * Math.min(1, Math.max(0, (time - start) / total));
  const endOf = (slider: HTMLInputElement): number => start + (slider.valueAsNumber + 1) * step;
  return (
    <Chart label={locale.t.timeline} data={data} options={() => options(locale)} look={locale.look}>
      <input
        type="range"
        max={points.length - 1}
        value={Math.ceil((end - start) / step) - 1}
        aria-label={locale.t.moment}
        aria-valuetext={locale.moment(end)}
        onInput={(event) => setDragged(endOf(event.currentTarget))}
        onChange={(event) => choose(endOf(event.currentTarget))}
      />
      <div
        class="shown"
        style={{ right: `${100 - percent(end)}%`, width: `${percent(end) - percent(end - to + from)}%` }}
      >
        {dragged !== null && <span class={percent(end) < 50 ? "after" : ""}>{locale.moment(end)}</span>}
      </div>
    </Chart>
  );
}
