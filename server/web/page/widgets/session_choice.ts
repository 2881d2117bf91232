import { type Session, titleOf } from "../api/sessions";
import { date, printable } from "../format";
import type { Option } from "./controls";

const LONGEST_TITLE = 40;

export function sessionOptions(sessions: readonly Session[]): Option[] {
  return sessions.map((session) => {
    const title = printable(titleOf(session).slice(0, LONGEST_TITLE));
    return [session.id, `${title} · ${session.id} · ${date(Number(session.started_at_ns))}`];
  });
}
