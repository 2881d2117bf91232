// The part of a session that a flame graph is of: a stretch of time, and some ranks.
import { type Child, h } from "../dom";
import { instant } from "../format";
import { type Route, href } from "../route";

export interface Part {
  from_ns?: number;
  until_ns?: number;
  ranks?: { first: number; last: number }[];
}

/** A comparison is of whole sessions, since their times don't correspond. */
export function partIn(route: Route): Part {
  if (route.get("base")) return {};
  const [from, until] = [route.number("from"), route.number("until")];
  const ranks = route.get("ranks").match(/\d+/g)?.map(Number);
  return {
    ...(from !== null &&
      until !== null && { from_ns: Math.floor(from), until_ns: Math.ceil(until) }),
    ...(ranks && { ranks: ranks.map((rank) => ({ first: rank, last: rank })) }),
  };
}

export function isWhole(part: Part): boolean {
  return Object.keys(part).length === 0;
}

export function partNotice(session: string, part: Part, route: Route): Child {
  if (isWhole(part)) return null;
  const { from_ns: from, until_ns: until, ranks } = part;
  const time = (ns: number) => instant(ns, (until! - from!) / 100, until);
  const numbers = ranks?.map(({ first }) => first).join(", ");
  const when = from === undefined ? "" : ` from ${time(from)} to ${time(until!)}`;
  const where = ranks ? ` on rank${ranks.length > 1 ? "s" : ""} ${numbers}` : ", on every lane";
  return h(
    "p",
    { class: "notice row links" },
    h("span", { class: "grow" }, `This graph is of what began${when}${where}.`),
    h("a", { href: href("timeline", { session, from, until }) }, "Show on the timeline"),
    h(
      "a",
      { href: href("stacks", { session, weight: route.get("weight") }) },
      "Show the whole session",
    ),
  );
}
