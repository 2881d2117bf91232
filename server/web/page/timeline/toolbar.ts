import type { Category } from "../api/timeline";
import { h } from "../dom";
import { counted, duration } from "../format";
import type { Route } from "../route";
import { choice, iconButton } from "../widgets/controls";
import { summariseView } from "./keys";
import type { Timeline } from "./model";
import { densityColour } from "./paint/palette";
import type { Finder } from "./search";
import type { LaneFilter } from "./tree";
import { lengthOf } from "./viewport";

/** How much of a running session is followed, unless the view is zoomed in. */
export const FOLLOWED_NS = 10e9;

const LEGEND: [Category, string][] = [
  ["kernel", "Compute"],
  ["communication", "Communication"],
  ["memcpy", "Copies"],
  ["sync", "Syncs"],
];

function copyButton(route: Route): HTMLElement | false {
  const button = iconButton("link", "Copy a link to this view", async () => {
    route.save();
    await navigator.clipboard.writeText(location.href);
    button.append("Copied");
    setTimeout(() => button.lastChild?.remove(), 1500);
  });
  // Plain HTTP from another host has no clipboard, and the address bar has the same link.
  return isSecureContext && button;
}

export function toolbar(timeline: Timeline, finder: Finder, route: Route): HTMLElement {
  const length = h("span", { class: "length muted", title: "The length of the view" });
  const omitted = h("span", { class: "badge", "data-word": "warning" });
  const lanes = choice(
    "Lanes",
    [
      ["", "All lanes"],
      ["gpus", "GPUs only"],
      ["threads", "Threads only"],
    ],
    timeline.filter,
    (filter) => {
      timeline.filter = filter as LaneFilter;
      timeline.layOut();
    },
  );
  const follow = h(
    "button",
    {
      title: "Keep the newest records in view",
      onclick: () => {
        if (timeline.following !== null) timeline.moveTo(timeline.view);
        else timeline.follow(timeline.isWhole ? FOLLOWED_NS : lengthOf(timeline.view));
      },
    },
    "Follow",
  );
  timeline.on(["rows", "view"], () => {
    const { view, isRunning, following, filter, outline } = timeline;
    length.textContent = duration(lengthOf(view));
    follow.hidden = !isRunning;
    follow.ariaPressed = String(following !== null);
    if (lanes.value !== filter) lanes.value = filter;
    omitted.hidden = !outline.omitted_tracks;
    omitted.textContent = `${counted(outline.omitted_tracks, "lane")} not shown`;
  });
  return h(
    "div",
    { class: "toolbar" },
    finder.element,
    h(
      "span",
      { class: "key muted" },
      LEGEND.map(([category, text]) =>
        h(
          "span",
          {},
          h("span", { class: "swatch", style: { background: densityColour(category) } }),
          text,
        ),
      ),
    ),
    omitted,
    follow,
    lanes,
    h(
      "button",
      { class: "quiet", title: "Add up what is in view", onclick: () => summariseView(timeline) },
      "Summarise",
    ),
    iconButton("minus", "Zoom out", () => timeline.moveTo(timeline.view.zoomed(2))),
    length,
    iconButton("plus", "Zoom in", () => timeline.moveTo(timeline.view.zoomed(0.5))),
    iconButton("fit", "Show the whole session", () => timeline.moveTo(timeline.whole)),
    copyButton(route),
  );
}
