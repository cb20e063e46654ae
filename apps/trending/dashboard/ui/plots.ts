import { axis, type ChartOptions, color, rem } from "@web/chart.tsx";
import uPlot from "uplot";
import { day, hour, type Locale, minute } from "./locale.ts";

const tickSteps = [
  ...[1, 2, 5, 10, 15, 30].map((n) => n * minute),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 4, 7, 15, 30, 60, 90, 180, 365, 730, 1825, 3650].map((n) => n * day),
];

/** Puts a chart's ticks on round times of the feed's zone. */
export function zoned(locale: Locale): Pick<ChartOptions, "tzDate"> {
  return { tzDate: (time) => uPlot.tzDate(new Date(time * 1000), locale.zone) };
}

/** Whether a label at this time stays clear of the chart's edges, which would cut it. */
function fits(plot: uPlot, time: number): boolean {
  const x = plot.valToPos(time, "x", true) / uPlot.pxRatio;
  return x > rem(1.8) && x < plot.width - rem(1.8);
}

export function timeAxis(locale: Locale): uPlot.Axis {
  const label = (time: number, step: number): string => {
    if (step >= 180 * day) return locale.input(time).slice(0, "2006-01".length);
    return step >= day || locale.clock(time) === "00:00" ? locale.date(time) : locale.clock(time);
  };
  return axis({
    size: rem(1.5),
    gap: rem(0.3),
    space: rem(5.5),
    incrs: tickSteps,
    grid: { show: false },
    border: { show: true, stroke: color("line"), width: 1 },
    values: (plot, times, _axis, _space, step) => times.map((time) => (fits(plot, time) ? label(time, step) : null)),
  });
}

export const fromZero: uPlot.Scale = { range: (_plot, _min, max) => [0, Math.max(1, max) * 1.05] };

/** A curve of counts. Its second series, which is dashed, is for what was expected. */
export function curveOptions(locale: Locale, onPoint: (index: number | null) => void, series = 2): ChartOptions {
  const values = (_plot: uPlot, ticks: number[]): string[] => ticks.map((n) => locale.count(n));
  const incrs = Array.from({ length: 30 }, (_, i) => ([1, 2, 5][i % 3] ?? 1) * 10 ** Math.floor(i / 3));
  return {
    ...zoned(locale),
    padding: [rem(0.6), rem(1), 0, 0],
    cursor: { y: false, drag: { x: false } },
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
    scales: { y: fromZero },
    axes: [timeAxis(locale), axis({ size: rem(3.2), space: rem(2.5), incrs, values })],
    series: [
      {},
      { stroke: color("accent"), fill: color("wash"), width: rem(0.13), points: { show: false } },
      { stroke: color("muted"), width: rem(0.1), dash: [rem(0.3), rem(0.25)], points: { show: false } },
    ].slice(0, 1 + series),
  };
}
