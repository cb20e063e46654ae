import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";

/** Returns a colour of the present theme, by its name in look.css. A canvas cannot read CSS variables. */
export function color(name: string): string {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${name})`;
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

export function rem(count: number): number {
  return count * Number.parseFloat(getComputedStyle(document.documentElement).fontSize);
}

/** Returns an axis in the page's style. */
export function axis(options: uPlot.Axis): uPlot.Axis {
  return {
    stroke: color("muted"),
    font: `${Math.round(rem(0.8))}px ${getComputedStyle(document.body).fontFamily}`,
    grid: { stroke: color("line"), width: 1 },
    ticks: { show: false },
    ...options,
  };
}

export type ChartOptions = Omit<uPlot.Options, "width" | "height">;

interface ChartProps {
  label: string;
  data: uPlot.AlignedData;
  options: () => ChartOptions;
  /** The chart is created again, with new options, when this value changes. */
  look: string;
  children?: ComponentChildren;
}

/** A uPlot chart that fills its box, with any children laid over it. */
export function Chart({ label, data, options, look, children }: ChartProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const newest = useRef(data);
  newest.current = data;

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    // Fonts grow with the screen, so a new size needs new options too.
    const observer = new ResizeObserver(() => {
      plot.current?.destroy();
      const size = { width: element.clientWidth, height: element.clientHeight };
      plot.current = new uPlot({ legend: { show: false }, ...options(), ...size }, newest.current, element);
    });
    observer.observe(element);
    return () => {
      observer.disconnect();
      plot.current?.destroy();
      plot.current = null;
    };
  }, [look]);
  useLayoutEffect(() => plot.current?.setData(data), [data]);

  return (
    <div class="chart">
      <div class="plot" ref={box} role="img" aria-label={label} />
      {children}
    </div>
  );
}
