import { type Session, titleOf } from "../api/sessions";
import { date, printable } from "../format";
import type { Option } from "./controls";

const LONGEST_TITLE = 44;
const KEPT_START = 16;
/** What is kept before the first character that differs. */
const LEAD_IN = 12;

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** A long title keeps its start, and the place where it departs from the title most like it. */
function shortTitles(all: readonly string[]): Map<string, string> {
  const titles = [...new Set(all)].sort();
  const cut = (text: string, most: number) =>
    text.length > most ? `${text.slice(0, most - 1)}…` : text;
  return new Map(
    titles.map((title, index) => {
      const neighbours = [titles[index - 1] ?? "", titles[index + 1] ?? ""];
      const resumed = Math.max(...neighbours.map((other) => sharedLength(title, other))) - LEAD_IN;
      if (title.length <= LONGEST_TITLE || resumed <= KEPT_START)
        return [title, cut(title, LONGEST_TITLE)];
      const rest = cut(title.slice(resumed), LONGEST_TITLE - KEPT_START);
      return [title, `${title.slice(0, KEPT_START)}…${rest}`];
    }),
  );
}

export function sessionOptions(sessions: readonly Session[]): Option[] {
  const titles = shortTitles(sessions.map(titleOf));
  return sessions.map((session) => {
    const title = printable(titles.get(titleOf(session))!);
    return [session.id, `${title} · ${session.id} · ${date(Number(session.started_at_ns))}`];
  });
}
