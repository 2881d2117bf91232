// Finds the longest GPU work of a kind that has no name of its own to search for.
import { tables } from "../api/tables";
import type { Category, Outline, Place } from "../api/timeline";
import { sqlText } from "../format";

interface Found {
  process: number;
  device: number | null;
  stream: number | string | null;
  start_ns: number;
  duration_ns: number;
  name: string;
}

/** `kind` is `communication,RANK`, or `memcpy,DIRECTION,FROM,TO`. An empty part is unknown. */
function sourceOf(kind: string): [Category, string] {
  const [category, ...values] = kind.split(",");
  const matches = (...columns: string[]) =>
    columns
      .map((column, index) => `coalesce(${column}::VARCHAR, '') = ${sqlText(values[index] ?? "")}`)
      .join(" AND ");
  return category === "memcpy"
    ? [
        category,
        `'Memcpy ' || direction AS name FROM memcpys WHERE ${matches("direction", "source_kind", "destination_kind")}`,
      ]
    : [
        "communication",
        `short_name AS name FROM kernels WHERE is_communication AND ${matches("rank")}`,
      ];
}

export async function longestWork(
  outline: Outline,
  kind: string,
  signal: AbortSignal,
): Promise<Place | undefined> {
  const [category, source] = sourceOf(kind);
  const sql = `SELECT process, device, stream, start_ns, duration_ns, ${source}
    AND start_ns IS NOT NULL AND duration_ns IS NOT NULL ORDER BY duration_ns DESC LIMIT 1`;
  const result = await tables("Query", { sql, sessions: [outline.session.id] }, signal);
  const [work] = result.rows<Found>(result.tables[0]?.name ?? "");
  const track =
    work &&
    outline.tracks.find(
      ({ kind, process, device = null, stream = null }) =>
        kind === "stream" &&
        process === work.process &&
        device === work.device &&
        stream === work.stream,
    );
  return (
    track && {
      relation: "self",
      track: track.id,
      start_ns: work.start_ns,
      duration_ns: work.duration_ns,
      name: work.name ?? "",
      category,
    }
  );
}
