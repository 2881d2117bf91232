// A selected stretch of time on some lanes. Folding and filtering later don't change which.
import type { Outline, Span } from "../api/timeline";
import type { Row } from "./rows";
import { type LaneFilter, type Node, buildTree, pathOf } from "./tree";

export interface Area extends Span {
  /** From top to bottom. They are all that `filter` shows from the first to the last. */
  tracks: ReadonlySet<string>;
  filter: LaneFilter;
}

function lanesIn(node: Node): Node[] {
  return node.kind === "lane" ? [node] : node.children.flatMap(lanesIn);
}

function areaOf({ from, until }: Span, lanes: readonly Node[], filter: LaneFilter): Area {
  const tracks = new Set(lanes.map(({ id }) => id));
  return { from: Math.floor(from), until: Math.ceil(until), tracks, filter };
}

function drawsLanes({ node, folded }: Row): boolean {
  return folded || node.kind === "lane";
}

export function areaOver(span: Span, rows: readonly Row[], filter: LaneFilter): Area {
  return areaOf(
    span,
    rows.filter(drawsLanes).flatMap(({ node }) => lanesIn(node)),
    filter,
  );
}

/** `ends` are the ids of its first and last lanes. */
export function areaBetween(
  span: Span,
  outline: Outline,
  ends: readonly string[],
  filter: LaneFilter,
): Area {
  const lanes = buildTree(outline, filter).flatMap(lanesIn);
  const isEnd = lanes.map((lane) => pathOf(lane).some(({ id }) => ends.includes(id)));
  return areaOf(span, lanes.slice(isEnd.indexOf(true), isEnd.lastIndexOf(true) + 1), filter);
}

/** The runs of neighbouring rows that draw its lanes. A heading between two of them parts no run. */
export function rowsOf({ tracks }: Area, rows: readonly Row[]): Row[][] {
  const runs: Row[][] = [[]];
  for (const row of rows.filter(drawsLanes)) {
    if (row.node.tracks.some(({ id }) => tracks.has(id))) runs.at(-1)!.push(row);
    else runs.push([]);
  }
  return runs.filter((run) => run.length > 0);
}
