import { h } from "../dom";
import { type Settings, href } from "../route";
import { icon } from "./icons";

export function timelineLink(label: string, settings: Settings): HTMLElement {
  return h(
    "a",
    { href: href("timeline", settings), title: label, "aria-label": label },
    icon("timeline"),
  );
}

/** The timeline's settings that lead to the longest event of this name. */
export function longest(session: string, name: string): Settings {
  return { session, longest: name };
}

/** And those that show a stretch of time, with some room around it, on a rank's lanes. */
export function stretch(
  session: string,
  start: number,
  length: number,
  rank?: number | null,
): Settings {
  const from = Math.floor(start - length / 4);
  return { session, from, until: Math.ceil(start + length * 1.25), mark: start, rank };
}
