// The drawing of a history: one time axis, and under it a lane for each entry.
import { Chart, type ChartOptions } from "@web/chart.tsx";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type uPlot from "uplot";
import type { HistoryEntry } from "./api.ts";
import { seconds, useLocale } from "./locale.ts";
import { timeAxis, zoned } from "./plots.ts";

export interface Scale {
  from: number;
  to: number;
  /** The time between two lists. */
  step: number;
  /** The length of a list. */
  depth: number;
  ticks: number[];
}

/** Chooses round times for its labels, and reports them so that the lanes can draw lines there. */
export function Axis({ scale: { from, to }, onTicks }: { scale: Scale; onTicks(ticks: number[]): void }): VNode {
  const locale = useLocale();
  const data = useMemo<uPlot.AlignedData>(() => [[from, to], []], [from, to]);
  const filter = (_plot: uPlot, ticks: number[]): number[] => {
    onTicks(ticks);
    return ticks;
  };
  const options = (): ChartOptions => ({
    ...zoned(locale),
    padding: [0, 0, 0, 0],
    cursor: { show: false },
    scales: { x: { range: (_plot, min, max) => [min, max] } },
    axes: [{ ...timeAxis(locale), border: { show: false }, filter }, { show: false }],
    series: [{}, {}],
  });
  return <Chart label={locale.t.span} data={data} options={options} look={locale.look} />;
}

/** Has a bar for each list that had the entry, which ends where the list does. A higher rank is a taller bar. */
export function Lane({ entry, scale }: { entry: HistoryEntry; scale: Scale }): VNode {
  const { from, to, step, depth, ticks } = scale;
  const x = (time: number): number => (time - from) / step;
  const bars = (ranks: HistoryEntry["ranks"]): string =>
    ranks.map(({ time, rank }) => `M${x(seconds(time))} 1V${(0.85 * (rank - 1)) / depth}h-1V1z`).join("");
  return (
    <svg class="lane" viewBox={`0 0 ${x(to)} 1`} preserveAspectRatio="none" aria-hidden="true">
      <path class="grid" d={ticks.map((time) => `M${x(time)} 0V1`).join("")} />
      <path class="ranks" d={bars(entry.ranks)} />
      <path class="top" d={bars([{ time: entry.peak_at, rank: entry.peak_rank }])} />
    </svg>
  );
}
