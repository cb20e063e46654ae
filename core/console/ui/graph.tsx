import { Link } from "@web/address.tsx";
import { rem } from "@web/chart.tsx";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Component, Finding, Input, Topology } from "./api.ts";
import { arrange, curve, type Layout } from "./layout.ts";
import { absent, useLocale } from "./locale.ts";
import { AtLeast, isPartial, Meter } from "./parts.tsx";

/** Below this share of the page's font size, a graph scrolls instead of shrinking. */
const smallest = 0.72;

interface Fitted {
  plan: Layout;
  compact: boolean;
  scale: number;
}

/** Picks the largest style that fits. Nodes show their metrics if there is room. Sizes are in rems. */
function fit(components: Component[], width: number, height: number): Fitted {
  const attempt = (compact: boolean, spread: number): Fitted => {
    const plan = arrange(components, { compact, spread }, width);
    return { plan, compact, scale: Math.min(compact ? 1 : 1.1, width / plan.width, height / plan.height) };
  };
  const roomy = components.length <= 12 && attempt(false, 4);
  if (roomy && roomy.scale >= 0.85) return roomy;
  const tight = attempt(true, 1.8);
  const loose = tight.plan.nodes.length <= 24 && attempt(true, 5);
  const best = loose && loose.scale >= 0.95 * tight.scale ? loose : tight;
  return { ...best, scale: Math.max(best.scale, smallest) };
}

export const groupingOf = ({ grouping: { kind, fields } }: Input): string =>
  `${kind.replaceAll("_", " ")}${fields ? `(${fields.join(", ")})` : ""}`;

export function Graph({ topology, open }: { topology: Topology; open: string | undefined }): VNode {
  const { t } = useLocale();
  const components = topology.components ?? [];
  const box = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  const [zoom, setZoom] = useState(1);
  const [pointed, setPointed] = useState<string>();
  useLayoutEffect(() => {
    const measure = (): void => setRoom(Math.floor((box.current?.offsetWidth ?? 0) / rem(1)) - 2);
    measure();
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  const shape = JSON.stringify(components.map((c) => [c.id, c.inputs?.map((input) => input.source)]));
  const fitted = useMemo(
    () => (room > 0 ? fit(components, room, (0.62 * innerHeight) / rem(1)) : undefined),
    [shape, room],
  );

  const draw = ({ plan, compact, scale }: Fitted): VNode => {
    const flows = plan.edges.map((edge) => {
      const [from, to] = [components[edge.from], components[edge.to]];
      const inputs = to?.inputs?.filter((input) => input.source === from?.id) ?? [];
      const lit = [from?.id, to?.id].includes(pointed ?? open ?? "");
      return {
        ...edge,
        inputs,
        lit,
        // The receiving tasks count an edge's tuples.
        seen: Boolean(to?.metrics.tasks),
        partial: Boolean(to && isPartial(to)),
        rate: inputs.reduce((sum, i) => sum + i.rate, 0),
      };
    });
    // The nodes are sorted from left to right, so that the Tab key follows the flow.
    const placed = plan.nodes
      .toSorted((a, b) => a.x - b.x || a.y - b.y)
      .flatMap((node) => {
        const c = components[node.index];
        return c ? [{ ...node, c }] : [];
      });
    return (
      <div
        class={compact ? "drawing compact" : "drawing"}
        style={{ fontSize: `${scale * zoom}rem`, width: `${plan.width}em`, height: `${plan.height}em` }}
      >
        <Edges plan={plan} flows={flows} />
        {placed.map(({ c, x, y, width, height }) => (
          <div
            key={c.id}
            class="spot"
            style={{ left: `${x}em`, top: `${y}em`, width: `${width}em`, height: `${height}em` }}
            onPointerEnter={() => setPointed(c.id)}
            onPointerLeave={() => setPointed(undefined)}
          >
            <Node component={c} open={c.id === open} finding={topology.findings?.find((f) => f.component === c.id)} />
          </div>
        ))}
      </div>
    );
  };
  return (
    <section id="graph" class="card" aria-label={t.graph} ref={box}>
      <div class="scroll">{fitted && draw(fitted)}</div>
      {fitted?.compact && (
        <div class="legend row">
          <Meter share={0.7} /> {t.load}
          <span class="queue">
            <Meter share={0.4} calm />
          </span>
          {t.queue}
          <button
            type="button"
            class="quiet push"
            aria-label={t.zoomOut}
            disabled={zoom < 0.3}
            onClick={() => setZoom(zoom / 1.25)}
          >
            −
          </button>
          <button
            type="button"
            class="quiet"
            aria-label={t.zoomIn}
            disabled={zoom > 2}
            onClick={() => setZoom(zoom * 1.25)}
          >
            +
          </button>
        </div>
      )}
    </section>
  );
}

type Flow = Layout["edges"][number] & { inputs: Input[]; lit: boolean; seen: boolean; partial: boolean; rate: number };

function Edges({ plan, flows }: { plan: Layout; flows: Flow[] }): VNode {
  const { rate } = useLocale();
  const most = Math.max(1, ...flows.map((flow) => flow.rate));
  const rateText = (flow: Flow, input: Input): string =>
    flow.seen ? `${flow.partial ? "≥" : ""}${rate(input.rate)}` : absent;
  const classOf = (flow: Flow): string => `${flow.lit ? "lit" : ""} ${flow.rate === 0 ? "idle" : ""}`;
  return (
    <>
      <svg viewBox={`0 0 ${plan.width} ${plan.height}`} aria-hidden="true">
        <marker
          id="arrow"
          viewBox="0 0 2 2"
          refX="0.4"
          refY="1"
          markerWidth="0.62"
          markerHeight="0.62"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0L2 1L0 2z" />
        </marker>
        {flows.map((flow) => (
          <path
            key={`${flow.from} ${flow.to}`}
            class={`edge ${classOf(flow)}`}
            d={curve(flow.points)}
            stroke-width={0.08 + 0.16 * Math.sqrt(flow.rate / most)}
            marker-end="url(#arrow)"
          />
        ))}
      </svg>
      {flows.map((flow) => (
        <div
          key={`${flow.from} ${flow.to}`}
          class={`spot rate ${classOf(flow)}`}
          style={{ left: `${flow.label.x}em`, top: `${flow.label.y}em` }}
          title={flow.inputs
            .map((input) => `${input.stream}: ${groupingOf(input)}, ${rateText(flow, input)}`)
            .join("\n")}
        >
          <span>{flow.seen ? <AtLeast partial={flow.partial}>{rate(flow.rate)}</AtLeast> : absent}</span>
        </div>
      ))}
    </>
  );
}

interface NodeProps {
  component: Component;
  open: boolean;
  finding: Finding | undefined;
}

function Node({ component: { id, spout, parallelism, metrics }, open, finding }: NodeProps): VNode {
  const { t, percent } = useLocale();
  const partial = metrics.tasks < parallelism;
  const shareText = (share: number): string => (metrics.tasks > 0 ? `${partial ? "≥" : ""}${percent(share)}` : absent);
  const gauge = (name: string, label: string, share: number): VNode => (
    <span class={`gauge ${name}`}>
      <span>{label}</span>
      <Meter share={share} calm={name === "queue" || spout} />
      <span>{shareText(share)}</span>
    </span>
  );
  const kind = finding && (t.kinds[finding.kind] ?? finding.kind);
  return (
    <Link
      class={`node ${spout ? "spout" : "bolt"} ${finding ? "faulty" : ""} ${partial ? "unseen" : ""}`}
      current={open}
      title={`${id}\n${t.load} ${shareText(metrics.load)} · ${t.queue} ${shareText(metrics.fill)}${partial ? `\n${t.partialHint}` : ""}`}
      to={{ component: open ? "" : id, task: "", stream: "" }}
    >
      <span class="title">
        <b>{id}</b>
        <small>{partial ? `${metrics.tasks}/${parallelism}` : `×${parallelism}`}</small>
      </span>
      {gauge("load", t.load, metrics.load)}
      {spout ? gauge("queue", t.blocked, metrics.blocked) : gauge("queue", t.queue, metrics.fill)}
      {kind && <em>{kind}</em>}
    </Link>
  );
}
