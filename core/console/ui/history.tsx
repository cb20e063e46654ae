import { axis, Chart, type ChartOptions, color, rem } from "@web/chart.tsx";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type uPlot from "uplot";
import type { History } from "./api.ts";
import { absent, useLocale } from "./locale.ts";

interface Plot {
  title: string;
  write(value: number): string;
  lines: [measure: string, label: string][];
  /** The top of a fixed scale. */
  top?: number;
}

/** The colours of a plot's lines, in order. */
const inks = ["accent", "cool", "text"];
const shortest = 60;

interface ChartsProps {
  history: History | undefined;
  scope: "topology" | "spout" | "bolt";
  /** Some tasks do not answer, so no point is recorded now, and the last point is not the present value. */
  partial: boolean;
}

export function Charts({ history, scope, partial }: ChartsProps): VNode {
  const { t, about, duration, percent, bytes } = useLocale();
  const [pointed, setPointed] = useState<number | null>(null);
  if (!history?.times.length) return <p class="card empty plots">{history ? t.noHistory : t.loading}</p>;
  const flow: Plot["lines"] = [
    scope === "bolt" ? ["execute_rate", t.in] : ["emit_rate", scope === "spout" ? t.out : t.input],
    [scope === "bolt" ? "emit_rate" : "", t.out],
    ["fail_rate", t.failing],
  ];
  const line = (measure: string, label = ""): [string, string] => [measure, label];
  const plots: Plot[] = [
    { title: t.throughput, write: about, lines: flow },
    { title: t.latency, write: duration, lines: [line("p99", "p99"), line("p50", "p50")] },
    {
      title: t.load,
      write: percent,
      top: 1,
      lines: [line("load", t.load), scope === "spout" ? line("blocked", t.blocked) : line("fill", t.queue)],
    },
    { title: t.unsettled, write: about, lines: [line("pending", t.pending), line("held", t.held)] },
    { title: t.kafkaLag, write: about, lines: [line("kafka_lag")] },
    { title: t.stateInMemory, write: bytes, lines: [line("state_bytes")] },
    { title: t.watermarkLag, write: duration, lines: [line("watermark_lag")] },
    { title: t.checkpoint, write: duration, lines: [line("checkpoint_age", t.age), line("checkpoint_took", t.took)] },
  ];
  const used = (plot: Plot, i: number): boolean =>
    i === 0 || i === 2 || plot.lines.some(([measure]) => history.values[measure]?.some(Boolean));
  return (
    <div class="plots">
      {plots.filter(used).map((plot) => (
        <Trend
          key={`${scope} ${plot.title}`}
          plot={plot}
          history={history}
          partial={partial}
          pointed={pointed}
          onPoint={setPointed}
        />
      ))}
    </div>
  );
}

interface TrendProps {
  plot: Plot;
  history: History;
  partial: boolean;
  /** The index under the pointer, in any of the charts. */
  pointed: number | null;
  onPoint(index: number | null): void;
}

function Trend({ plot, history, partial, pointed, onPoint }: TrendProps): VNode {
  const { clock, look } = useLocale();
  const { times, values } = history;
  const data = useMemo(
    (): uPlot.AlignedData => [times, ...plot.lines.map(([measure]) => values[measure] ?? times.map(() => null))],
    [history],
  );
  const options = (): ChartOptions => ({
    padding: [rem(0.6), rem(1), 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: "history" } },
    hooks: { setCursor: [(chart) => onPoint(chart.cursor.idx ?? null)] },
    scales: {
      // The range comes from the data, because uPlot pads a single time by days.
      x: {
        range: ({ data: [all] }) => [
          Math.min(all[0] ?? 0, (all[all.length - 1] ?? 0) - shortest),
          all[all.length - 1] ?? 0,
        ],
      },
      y: { range: (_chart, min, max) => [Math.min(0, min), plot.top ?? (max > 0 ? 1.1 * max : 1)] },
    },
    axes: [
      axis({
        size: rem(1.4),
        gap: rem(0.2),
        space: rem(4),
        incrs: [60, 120, 300, 600, 900, 1800],
        grid: { show: false },
        values: (_chart, ticks) => ticks.map((time) => clock(time).slice(0, -":00".length)),
      }),
      axis({
        size: rem(3.9),
        gap: rem(0.3),
        space: rem(1.9),
        values: (_chart, ticks) => ticks.map((tick) => (tick ? plot.write(tick) : "0")),
      }),
    ],
    series: [
      {},
      ...plot.lines.map((_, i) => ({
        stroke: color(inks[i] ?? "text"),
        width: 1.6,
        points: { show: (chart: uPlot) => chart.data[0].length < 2 },
        ...(i === 0 && { fill: color("wash") }),
      })),
    ],
  });
  const at = Math.min(pointed ?? times.length, times.length - 1);
  return (
    <figure class="card">
      <figcaption>
        <b>{plot.title}</b>
        {pointed !== null && <span class="muted push">{clock(times[at] ?? 0)}</span>}
      </figcaption>
      <p class="keys">
        {plot.lines.map(([measure, label], i) => {
          const value = partial && pointed === null ? undefined : values[measure]?.[at];
          return (
            values[measure] && (
              <span key={measure} data-ink={inks[i]}>
                {label} <b>{typeof value === "number" ? plot.write(value) : absent}</b>
              </span>
            )
          );
        })}
      </p>
      <Chart label={plot.title} data={data} options={options} look={look} />
    </figure>
  );
}
