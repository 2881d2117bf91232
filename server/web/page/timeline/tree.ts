// Groups the tracks: host, process, then GPU or thread.
import { type Outline, type Process, type Track, isCurve } from "../api/timeline";
import { counted, duration, printable, sentence } from "../format";
import { amountOf } from "./amounts";
import { healthOrder, healthTitle } from "./health";

const LAST = Number.MAX_SAFE_INTEGER;
const ALLOCATOR_TITLES = new Map([
  ["allocator_allocated_bytes", "Held by tensors"],
  ["allocator_reserved_bytes", "Reserved by PyTorch"],
]);

export type LaneFilter = "" | "gpus" | "threads";

export interface Node {
  id: string;
  kind: "host" | "process" | "gpu" | "extras" | "thread" | "lane";
  title: string;
  note: string;
  parent?: Node;
  children: Node[];
  /** Its own, or all below it. */
  tracks: Track[];
  process: Process;
}

export function isOnThread(track: Track): boolean {
  return track.kind === "range" || track.kind === "api" || track.kind === "mark";
}

function isPython(track: Track): boolean {
  return track.kind === "range" && track.name === "python";
}

function laneTitle(track: Track): [title: string, note: string] {
  const stream = `Stream ${track.stream ?? "?"}`;
  switch (track.kind) {
    case "stream":
      return [stream, track.label || `${duration(track.total_ns)} of work`];
    case "sync":
      return [track.stream === undefined ? "On the context" : `On ${stream.toLowerCase()}`, ""];
    case "range":
      return track.depth === undefined ? ["Start/end ranges", track.name] : ["Ranges", track.name];
    case "api":
      return ["API calls", ""];
    case "mark":
      return ["Marks", ""];
    case "memory":
      return [sentence(`${track.name} memory`.trim()), "change since the start"];
    case "sample":
      return [
        ALLOCATOR_TITLES.get(track.name) ??
          healthTitle(track.name) ??
          amountOf(track)?.title ??
          track.name,
        "",
      ];
  }
}

function processTitle(
  { rank, pid, process, command }: Process,
  host: string,
): [title: string, note: string] {
  const title = rank === undefined ? `Process ${pid ?? process}` : `Rank ${rank}`;
  return [
    title,
    [rank !== undefined && pid !== undefined && `pid ${pid}`, host, command]
      .filter(Boolean)
      .join(" · "),
  ];
}

/** By rank. In a process, GPUs come first, then the main thread, then those that have ranges. */
function inOrder(tracks: readonly Track[], processOf: (track: Track) => Process): Track[] {
  const threadOf = ({ process, thread }: Track) => `${process} ${thread}`;
  const withRanges = new Set(tracks.filter(({ kind }) => kind === "range").map(threadOf));
  const keyOf = (track: Track) => {
    const { rank = LAST, pid } = processOf(track);
    const place = isOnThread(track)
      ? [
          1,
          Number(track.thread !== pid),
          Number(!withRanges.has(threadOf(track))),
          Number(track.thread ?? 0),
          Number(!isPython(track)),
        ]
      : [
          0,
          track.device ?? LAST,
          isCurve(track) ? 2 + healthOrder(track.name) : Number(track.kind === "sync"),
        ];
    return [rank, track.process, ...place];
  };
  return tracks
    .map((track) => ({ track, key: keyOf(track) }))
    .sort((a, b) => a.key.map((part, index) => part - b.key[index]!).find(Boolean) ?? 0)
    .map(({ track }) => track);
}

/** PyTorch calls a thread `thread 12 (python)`. */
function threadName({ label, thread }: Track): string {
  const prefix = `thread ${thread} (`;
  return label.startsWith(prefix) && label.endsWith(")") ? label.slice(prefix.length, -1) : label;
}

export function pathOf(node: Node | undefined): Node[] {
  return node ? [...pathOf(node.parent), node] : [];
}

/** Returns the roots. */
export function buildTree(outline: Outline, filter: LaneFilter): Node[] {
  const processes = new Map(outline.processes.map((process) => [process.process, process]));
  const devices = new Map(
    outline.devices.map(({ host, device, name }) => [`${device} ${host}`, name]),
  );
  const processOf = ({ process }: Track): Process =>
    processes.get(process) ?? { process, host: "", command: "" };
  const hosts = new Map<string, Set<number>>();
  for (const track of outline.tracks) {
    const { host } = processOf(track);
    hosts.set(host, (hosts.get(host) ?? new Set<number>()).add(track.process));
  }
  const tracks = outline.tracks.filter(
    (track) => !filter || isOnThread(track) === (filter === "threads"),
  );

  const roots: Node[] = [];
  const nodes = new Map<string, Node>();
  for (const track of inOrder(tracks, processOf)) {
    const process = processOf(track);
    let parent: Node | undefined;
    const enter = (id: string, kind: Node["kind"], [title, note]: [string, string]) => {
      let node = nodes.get(id);
      if (!node) {
        node = {
          id,
          kind,
          title: printable(title),
          note: printable(note),
          parent,
          children: [],
          tracks: [],
          process,
        };
        nodes.set(id, node);
        (parent?.children ?? roots).push(node);
      }
      node.tracks.push(track);
      parent = node;
    };
    const neighbours = hosts.get(process.host)!;
    const id = `p${track.process}`;
    if (hosts.size > 1) {
      const [first] = neighbours;
      enter(`h${first}`, "host", [
        process.host || "Unknown host",
        counted(neighbours.size, "process", "processes"),
      ]);
    }
    enter(id, "process", processTitle(process, hosts.size > 1 ? "" : process.host));
    if (isOnThread(track)) {
      enter(`${id}t${track.thread}`, "thread", [
        `Thread ${track.thread ?? "?"}`,
        threadName(track),
      ]);
    } else if (track.device !== undefined) {
      enter(`${id}g${track.device}`, "gpu", [
        `GPU ${track.device}`,
        devices.get(`${track.device} ${process.host}`) ?? "",
      ]);
    }
    if (track.kind === "sync") enter(`${id}s${track.device}`, "extras", ["Syncs", ""]);
    if (track.kind === "sample" && healthTitle(track.name))
      enter(`${id}h${track.device}`, "extras", ["Health", ""]);
    const group = amountOf(track)?.group;
    if (group) enter(`${id}${group}${track.device}`, "extras", [group, ""]);
    if (isPython(track)) enter(`${id}y${track.thread}`, "extras", ["Python frames", ""]);
    enter(track.id, "lane", laneTitle(track));
  }
  return roots;
}

/** The few tracks that stand for a folded group: its busiest streams, or else its outermost ranges. */
export function previewOf(tracks: readonly Track[], most: number): Track[] {
  const streams = tracks.filter((track) => track.kind === "stream");
  const others = tracks.filter((track) => !isCurve(track) && (track.depth ?? 0) < 2);
  const candidates =
    [streams, others.filter((track) => !isPython(track)), others].find((some) => some.length > 0) ??
    [];
  const busiest = new Set([...candidates].sort((a, b) => b.total_ns - a.total_ns).slice(0, most));
  return candidates.filter((track) => busiest.has(track));
}
