// How a frame of a call stack is written.
import { printable } from "../format";

export interface Frame {
  function: string | null;
  file: string | null;
  line: number | null;
  library: string | null;
}

export function lastPart(path: string): string {
  return path.replace(/^.*[/\\]/s, "");
}

export function nameOf(frame: Frame): string {
  return printable(frame.function ?? `[${frame.library ? lastPart(frame.library) : "unknown"}]`);
}

/** Its file and line, or else its library. Empty if neither is known. */
export function placeOf({ file, line, library }: Frame): string {
  return printable(file === null ? (library ?? "") : line === null ? file : `${file}:${line}`);
}
