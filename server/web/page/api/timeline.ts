// The timeline's calls. Times are nanoseconds from the session's start.
import type { Frame } from "../stacks/frames";
import { call } from "./http";
import type { Session } from "./sessions";
import { type Fields, type Result, tables, textIn } from "./tables";

export type Category =
  | "kernel"
  | "communication"
  | "memcpy"
  | "memset"
  | "sync"
  | "api"
  | "range"
  | "mark";

/** Durations that are none. */
export const UNKNOWN = -1;
export const NEVER_ENDED = -2;
export const MOST_VIEWED_TRACKS = 256;
export const MOST_SUMMED_TRACKS = 1024;

export interface Span {
  from: number;
  until: number;
}

export interface Track {
  id: string;
  kind: "stream" | "sync" | "range" | "api" | "mark" | "memory" | "sample";
  process: number;
  device?: number;
  stream?: number | string;
  thread?: number | string;
  depth?: number;
  name: string;
  label: string;
  count: number;
  total_ns: number;
  last_end_ns: number;
}

export interface Process {
  process: number;
  host: string;
  pid?: number;
  rank?: number;
  command: string;
}

export interface Outline {
  session: Session;
  from_ns: number;
  until_ns: number;
  processes: Process[];
  devices: { host: string; device: number; name: string }[];
  windows: { process: number; start_ns: number; end_ns?: number }[];
  tracks: Track[];
  omitted_tracks: number;
  indexing?: { done: number; total: number };
}

export interface Name {
  text: string;
  category: Category;
}

export interface Curve {
  before?: number;
  time_ns: number[];
  min: number[];
  max: number[];
  last: number[];
}

export interface TrackView {
  id: string;
  events: { start_ns: number[]; duration_ns: number[]; name: number[] };
  density: { bucket: number[]; count: number[]; total_ns: number[]; name: number[] };
  omitted: number;
  curve?: Curve;
}

export interface View {
  bucket_ns: number;
  from_ns: number;
  until_ns: number;
  names: Name[];
  tracks: TrackView[];
}

/** One event, and where it is. */
export interface Place {
  relation: "self" | "launch" | "work";
  track: string;
  start_ns: number;
  duration_ns: number;
  name: string;
  category: Category;
}

export interface EventFrame extends Frame {
  /** It belongs to the forward operator that caused a call of the backward pass. */
  is_forward: boolean;
}

export interface EventDetails {
  /** Innermost first. */
  frames: EventFrame[];
  fields: [name: string, value: string][];
  places: Place[];
  /** All that a call launched. `places` may have only the first. */
  work?: { count: number; from_ns: number; until_ns: number };
}

/** One rank's kernel in a collective. */
export interface Peer {
  track: string;
  start_ns: number;
  duration_ns: number;
  rank: number | null;
  waited_ns: number;
}

/** Which events match. web.proto says what each part means. */
export interface Wanted {
  text?: string;
  exact?: boolean;
  kinds?: Track["kind"][];
  processes?: number[];
  where?: Record<string, string>;
  window_from_ns?: number;
  window_until_ns?: number;
}

export interface Search extends Wanted {
  order: "next" | "previous" | "longest";
  from_ns?: number;
  from_track?: string;
}

function whole({ from, until }: Span): { from_ns: number; until_ns: number } {
  return { from_ns: Math.floor(from), until_ns: Math.max(Math.floor(from) + 1, Math.ceil(until)) };
}

export function isCurve(track: Track): boolean {
  return track.kind === "memory" || track.kind === "sample";
}

/** Memory stays allocated, but nothing is known of a sampled value after its last reading. */
export function endOfCurve(track: Track, outline: Outline): number {
  return track.kind === "sample" ? track.last_end_ns : outline.until_ns;
}

export function getOutline(session: string, signal: AbortSignal): Promise<Outline> {
  return call("TimelineTracks", { session }, signal);
}

export function getView(
  session: string,
  tracks: string[],
  span: Span,
  width: number,
  signal: AbortSignal,
): Promise<View> {
  const pixels = Math.min(8192, Math.max(1, Math.round(width)));
  return call("TimelineView", { session, tracks, ...whole(span), width: pixels }, signal);
}

/** The longest event that begins in the span, of this duration if it is known. */
export async function getEvent(
  session: string,
  track: string,
  span: Span,
  duration: number,
  signal: AbortSignal,
): Promise<EventDetails> {
  const request = {
    session,
    track,
    ...whole(span),
    duration_ns: duration >= 0 ? duration : undefined,
  };
  const result = await tables("TimelineEvent", request, signal);
  const pair = (row: Fields): [string, string] => [textIn(row, "field"), textIn(row, "value")];
  return {
    fields: result.rows("event").map(pair),
    frames: result.rows<EventFrame>("frames"),
    places: result.rows<Place>("places"),
    work: result.rows<EventDetails["work"]>("work")[0],
  };
}

/** With the kernel itself. None if the session doesn't show which kernels belong together. */
export async function getPeers(
  session: string,
  kernel: Place,
  signal: AbortSignal,
): Promise<Peer[]> {
  const { track, start_ns } = kernel;
  const request = { session, track, from_ns: start_ns, until_ns: start_ns + 1 };
  return (await tables("TimelinePeers", request, signal)).rows<Peer>("peers");
}

export function getSummary(
  session: string,
  tracks: string[],
  span: Span,
  signal: AbortSignal,
): Promise<Result> {
  return tables("TimelineSummary", { session, tracks, ...whole(span) }, signal);
}

/** `labels` are of the matches that have the text only in the rest of their name. */
export async function getMatches(
  session: string,
  wanted: Wanted,
  signal: AbortSignal,
): Promise<{ count: number; labels: string[]; isCut: boolean }> {
  const result = await tables("TimelineMatches", { session, ...wanted }, signal);
  const rows = result.rows<{ label: string | null; count: number }>("matches");
  return {
    count: rows.reduce((sum, row) => sum + row.count, 0),
    labels: rows.flatMap((row) => row.label ?? []),
    isCut: result.table("matches").truncated,
  };
}

export async function find(
  session: string,
  search: Search,
  signal: AbortSignal,
): Promise<Place | undefined> {
  return (await tables("TimelineSearch", { session, ...search }, signal)).rows<Place>("places")[0];
}
