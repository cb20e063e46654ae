// Where a graph's nodes and edges go. Sizes are in ems, so that one font size scales it all.
import { Graph, layout } from "@dagrejs/dagre";
import type { Component } from "./api.ts";

interface Point {
  x: number;
  y: number;
}

interface Size {
  width: number;
  height: number;
}

export interface Layout extends Size {
  /** Each node has its centre, and its index among the components. */
  nodes: (Point & Size & { index: number })[];
  /** There is one edge for each pair of components, however many streams join them. */
  edges: { from: number; to: number; points: Point[]; label: Point }[];
}

export interface Style {
  compact: boolean;
  /** The room between two columns of nodes, besides that of the labels. */
  spread: number;
}

/** Dagre rounds some lengths, so it is given tenths of an em. */
const unit = 10;
const [arrow, margin, between] = [0.5, 0.8, 1.2];

const pen = document.createElement("canvas").getContext("2d");

function sizeOf(name: string, compact: boolean): Size {
  if (pen) pen.font = `600 100px ${getComputedStyle(document.body).fontFamily}`;
  const text = Math.min((pen?.measureText(name).width ?? 0) / 100, 13);
  return compact ? { width: Math.max(6, text + 1.8), height: 3 } : { width: Math.max(13, text + 4.6), height: 5.6 };
}

/** Lays out each connected part alone, since dagre would weave them together. The parts are placed in rows of the given width. */
export function arrange(components: Component[], style: Style, room: number): Layout {
  const numbers = new Map(components.map((c, i) => [c.id, i]));
  const sources = components.map((c) => [...new Set(c.inputs?.flatMap((input) => numbers.get(input.source) ?? []))]);
  const sizes = components.map((c) => sizeOf(c.id, style.compact));
  const parts = partsOf(sources).map((part) => tidiest(part, sources, sizes, style));
  const limit = Math.max(room - 2 * margin, ...parts.map((part) => part.width));
  const all: Layout = { width: 0, height: 0, nodes: [], edges: [] };
  let corner = { x: margin, y: margin };
  for (const part of parts) {
    if (corner.x - margin + part.width > limit) corner = { x: margin, y: all.height - margin + between };
    const move = <P extends Point>(p: P): P => ({ ...p, x: p.x + corner.x, y: p.y + corner.y });
    all.nodes.push(...part.nodes.map(move));
    all.edges.push(...part.edges.map((e) => ({ ...e, points: e.points.map(move), label: move(e.label) })));
    all.width = Math.max(all.width, corner.x + part.width + margin);
    all.height = Math.max(all.height, corner.y + part.height + margin);
    corner.x += part.width + 2 * between;
  }
  return all;
}

/** Returns the connected parts of the graph, largest first. */
function partsOf(sources: number[][]): number[][] {
  const neighbours = sources.map((own) => [...own]);
  for (const [to, own] of sources.entries()) for (const from of own) neighbours[from]?.push(to);
  const left = new Set(sources.keys());
  const parts: number[][] = [];
  for (const first of left) {
    const part = new Set([first]);
    for (const i of part) {
      left.delete(i);
      for (const next of neighbours[i] ?? []) part.add(next);
    }
    parts.push([...part]);
  }
  return parts.sort((a, b) => b.length - a.length);
}

/** Dagre's result depends much on the order of its input. This tries a few orders, and keeps the flattest edges. */
function tidiest(part: number[], sources: number[][], sizes: Size[], style: Style): Layout {
  const tries = part.length < 5 || part.length > 80 ? 1 : 6;
  const plans = Array.from({ length: tries }, (_, round) => {
    const rank = (i: number): number => (round === 0 ? 0 : Math.sin((i + 1) * round * 7.7));
    return place(
      part.toSorted((a, b) => rank(a) - rank(b)),
      sources,
      sizes,
      style,
    );
  });
  const climb = (points: Point[]): number =>
    points.reduce((sum, p, i) => sum + Math.abs(p.y - (points[i - 1] ?? p).y), 0);
  const cost = (plan: Layout): number => plan.edges.reduce((sum, edge) => sum + climb(edge.points), 3 * plan.height);
  return plans.reduce((best, plan) => (cost(plan) < cost(best) ? plan : best));
}

function place(part: number[], sources: number[][], sizes: Size[], { compact, spread }: Style): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 0.9 * unit, edgesep: 0.5 * unit, ranksep: spread * unit });
  // Nodes are keyed by number: names are the users' text, and dagre keeps its keys in plain objects.
  for (const i of part)
    graph.setNode(`n${i}`, { width: (sizes[i]?.width ?? 0) * unit, height: (sizes[i]?.height ?? 0) * unit });
  const pairs = part.flatMap((to) => (sources[to] ?? []).map((from) => ({ from, to })));
  const half = compact ? 1.3 : 2;
  for (const { from, to } of pairs)
    graph.setEdge(`n${from}`, `n${to}`, { width: 2 * half * unit, height: 1.1 * unit, labelpos: "c" });
  layout(graph, { useDynamic: false });

  const inEms = ({ x = 0, y = 0 }: Partial<Point>): Point => ({ x: x / unit, y: y / unit });
  const middles = new Map(part.map((i) => [i, inEms(graph.node(`n${i}`))]));
  // A column is as wide as its widest node, so that edges bend only between columns.
  const columns = new Map<number, number>();
  for (const [i, { x }] of middles) columns.set(x, Math.max(columns.get(x) ?? 0, sizes[i]?.width ?? 0));
  const side = (i: number, sign: number, gap: number): Point => {
    const { x = 0, y = 0 } = middles.get(i) ?? {};
    return { x: x + sign * ((columns.get(x) ?? 0) / 2 + gap), y };
  };
  const edges = pairs.map(({ from, to }) => {
    const edge = graph.edge(`n${from}`, `n${to}`);
    const bends = (edge.points as Point[])
      .slice(1, -1)
      .map(inEms)
      .flatMap(({ x, y }) => {
        const reach = (columns.get(x) ?? 0) / 2;
        return reach
          ? [
              { x: x - reach, y },
              { x: x + reach, y },
            ]
          : [{ x, y }];
      });
    return { from, to, points: [side(from, 1, 0), ...bends, side(to, -1, arrow)], label: inEms(edge) };
  });
  const nodes = [...middles].map(([index, at]) => ({
    ...at,
    index,
    width: columns.get(at.x) ?? 0,
    height: sizes[index]?.height ?? 0,
  }));
  const { width = 0, height = 0 } = graph.graph();
  return { width: width / unit, height: height / unit, nodes, edges };
}

/** Returns an SVG path that is level at each point. */
export function curve(points: Point[]): string {
  const steps = points.map((p, i) => {
    const last = points[i - 1];
    if (!last) return `M${p.x},${p.y}`;
    const x = (last.x + p.x) / 2;
    return `C${x},${last.y} ${x},${p.y} ${p.x},${p.y}`;
  });
  return steps.join("");
}
