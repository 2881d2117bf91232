// The call stack of a selected event, and the way from a selected area to its flame graph.
import type { EventFrame } from "../api/timeline";
import { type Child, h } from "../dom";
import { href } from "../route";
import { nameOf, placeOf } from "../stacks/frames";
import type { Area } from "./area";
import type { Timeline } from "./model";

function frameList(title: string, frames: readonly EventFrame[]): Child {
  const line = (frame: EventFrame) => {
    const place = placeOf(frame);
    const inPackage = place.replace(/^.*\/(site|dist)-packages\//, "");
    return h("li", { title: place }, nameOf(frame), " ", h("span", { class: "muted" }, inPackage));
  };
  return (
    frames.length > 0 &&
    h(
      "div",
      { class: "frames" },
      h("h3", {}, title, h("span", { class: "muted" }, ", innermost first")),
      h("ol", { "aria-label": title }, frames.map(line)),
    )
  );
}

export function stackOfEvent(frames: readonly EventFrame[]): Child {
  return [
    frameList(
      "Stack",
      frames.filter((frame) => !frame.is_forward),
    ),
    frameList(
      "Stack of its forward operator",
      frames.filter((frame) => frame.is_forward),
    ),
  ];
}

/** It keeps to the ranks of the selected lanes, unless those are all the ranks. */
export function flameGraphLink({ session, outline }: Timeline, area: Area): HTMLElement {
  const selected = new Set(
    outline.tracks.filter(({ id }) => area.tracks.has(id)).map(({ process }) => process),
  );
  const own = outline.processes.filter(({ process }) => selected.has(process));
  const ranks = new Set(own.map(({ rank }) => rank));
  const isSome = !ranks.has(undefined) && outline.processes.some(({ rank }) => !ranks.has(rank));
  const settings = {
    from: area.from,
    until: area.until,
    ranks: isSome ? [...ranks].join(".") : null,
  };
  return h("a", { href: href("stacks", { session, ...settings }) }, "Flame graph");
}
