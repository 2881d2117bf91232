// The sentences that the CLI prints under a section's table, in cli/print/.
import { type Fields, numberIn } from "../api/tables";
import { counted, duration } from "../format";

type Notes = (rows: readonly Fields[]) => (string | false)[];

function sumOf(rows: readonly Fields[], column: string): number {
  return rows.reduce((sum, row) => sum + numberIn(row, column), 0);
}

const NOTES: Record<string, Notes> = {
  kernels: (rows) => {
    const overlapped = sumOf(rows, "overlapped_ns");
    return [
      overlapped >= Math.max(1, Math.floor(sumOf(rows, "total_ns") / 1000)) &&
        `These times leave out ${duration(overlapped)} in which a kernel overlapped the one before it on its stream.`,
    ];
  },
  memory: (rows) => [
    rows.some((row) => row.recorded_only) &&
      `${rows.every((row) => row.recorded_only) ? "The peak" : "A peak with no reserved figure"} counts only what was allocated while recording.`,
  ],
  occupancy: (rows) => [
    rows.some((row) => row.better_block_size !== null && numberIn(row, "shared_bytes") > 0) &&
      "The suggested block sizes assume that the kernel's shared memory would not grow.",
  ],
  ranks: (rows) => {
    const [matched, all] = [sumOf(rows, "matched"), sumOf(rows, "collectives")];
    return [
      rows.some((row) => !!row.matched && row.matched_by === "order of kernels") &&
        "Who waited for whom is inferred from the order and times of communication kernels.",
      rows.some((row) => !row.matched) &&
        "Waiting is unknown where no other GPU is known to have run the same collectives.",
      matched > 0 &&
        matched < all &&
        `The waits are those of the ${matched} of ${all} kernels whose peers were found.`,
    ];
  },
  transfers: (rows) => [
    sumOf(rows, "repeats") > 0 &&
      `Copies in CUDA graphs that were reported twice count once. That leaves out ${counted(sumOf(rows, "repeats"), "record")}.`,
  ],
};

export function notesUnder(section: string, rows: readonly Fields[]): string[] {
  return (NOTES[section]?.(rows) ?? []).filter((note) => note !== false);
}
