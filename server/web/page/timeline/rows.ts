// The tree of tracks, as rows from top to bottom.
import { type Track, isCurve } from "../api/timeline";
import { isFlag } from "./health";
import { type Node, previewOf } from "./tree";

const LANE_HEIGHT = 19;
const GROUP_HEIGHT = 24;
const FOLDED_HEIGHT = 28;
const PREVIEW_TRACKS = 3;
/** About a screen. Groups are folded at first where that keeps several processes on it. */
const SCREEN_ROWS = 32;

/** Where one track is drawn. */
export interface Band {
  track: Track;
  y: number;
  height: number;
}

export interface Row {
  node: Node;
  level: number;
  y: number;
  height: number;
  folded: boolean;
  /** It carries on the ranges of the row above, one level deeper. */
  continues: boolean;
  bands: Band[];
}

function laneHeight(track: Track): number {
  if (isFlag(track)) return LANE_HEIGHT;
  return isCurve(track) ? 44 : track.kind === "stream" ? 24 : LANE_HEIGHT;
}

/** A group of curves shows its first. */
function foldedTracks({ kind, tracks }: Node): Track[] {
  return kind === "extras" && tracks.every(isCurve)
    ? tracks.slice(0, 1)
    : previewOf(tracks, PREVIEW_TRACKS);
}

function bandsOf(tracks: readonly Track[], y: number, height: number): Band[] {
  const each = Math.min(LANE_HEIGHT, Math.floor((height - 4) / tracks.length));
  const top = y + Math.round((height - each * tracks.length) / 2);
  return tracks.map((track, index) => ({ track, y: top + index * each, height: each - 1 }));
}

export class Rows {
  readonly all: Row[] = [];
  height = 0;
  private readonly byId = new Map<string, Row>();
  private readonly lanes = new Map<string, Node>();
  private readonly foldsThreads: boolean;
  private readonly foldsProcesses: boolean;

  /** `toggled` has the groups that are not as they are at first. */
  constructor(
    roots: readonly Node[],
    private readonly toggled: ReadonlySet<string>,
  ) {
    const tracks = roots.flatMap((root) => root.tracks);
    const processes = new Set(tracks.map((track) => track.process)).size;
    const streams = tracks.filter((track) => track.kind === "stream").length;
    const headings = 3 * processes;
    this.foldsThreads = processes > 1 && streams > 0 && headings + tracks.length > SCREEN_ROWS;
    this.foldsProcesses = processes > 2 && headings + streams > SCREEN_ROWS;
    for (const root of roots) this.add(root, 0, true);
  }

  isFolded(node: Node): boolean {
    return this.startsFolded(node) !== this.toggled.has(node.id);
  }

  withId(id: string): Row | undefined {
    return this.byId.get(id);
  }

  laneOf(track: string): Node | undefined {
    return this.lanes.get(track);
  }

  /** The track's own row, or the folded one that hides it. */
  showing(track: string): Row | undefined {
    let node = this.lanes.get(track);
    while (node && !this.byId.has(node.id)) node = node.parent;
    return node && this.byId.get(node.id);
  }

  /** The nearest row, if `y` is outside them all. */
  at(y: number): Row | undefined {
    return this.all[this.indexAt(y)];
  }

  within(top: number, bottom: number): Row[] {
    return this.all.slice(this.indexAt(top), this.indexAt(bottom) + 1);
  }

  private startsFolded({ kind, tracks, process }: Node): boolean {
    if (kind === "process") return this.foldsProcesses;
    if (kind !== "thread") return kind === "extras";
    const isHelper = tracks.every(({ kind, thread }) => kind === "api" && thread !== process.pid);
    return this.foldsThreads || isHelper;
  }

  private indexAt(y: number): number {
    let [low, high] = [0, this.all.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.all[middle]!.y <= y) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  private add(node: Node, level: number, isShown: boolean): void {
    if (node.kind === "lane") this.lanes.set(node.id, node);
    const folded = this.isFolded(node);
    if (isShown) {
      const row = this.makeRow(node, level, folded);
      this.all.push(row);
      this.byId.set(node.id, row);
      this.height += row.height;
    }
    for (const child of node.children) this.add(child, level + 1, isShown && !folded);
  }

  private makeRow(node: Node, level: number, folded: boolean): Row {
    const y = this.height;
    if (node.kind !== "lane") {
      const height = folded ? FOLDED_HEIGHT : GROUP_HEIGHT;
      const bands = folded ? bandsOf(foldedTracks(node), y, height) : [];
      return { node, level, y, height, folded, continues: false, bands };
    }
    const track = node.tracks[0]!;
    const height = laneHeight(track);
    const above = this.all.at(-1)?.node;
    const continues =
      track.kind === "range" &&
      above?.kind === "lane" &&
      above.title === node.title &&
      above.note === node.note;
    const inset = track.kind === "stream" ? 2 : 1;
    const band = { track, y: y + inset, height: height - 2 * inset + 1 };
    return { node, level, y, height, folded, continues, bands: [band] };
  }
}
