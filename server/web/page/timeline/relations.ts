// The events that a selected one leads to: its launch or its work, its callers, and its other ranks.
import { type EventDetails, type Peer, type Place, getPeers } from "../api/timeline";
import { type Child, h } from "../dom";
import { count, counted, duration, printable } from "../format";
import { loaded } from "../widgets/states";
import { type Timeline, isSame } from "./model";
import { lengthText, whereText } from "./tooltip";
import { padded } from "./viewport";

const MOST_LISTED = 20;

function placeButton(timeline: Timeline, place: Place, text = place.name): HTMLElement {
  const onclick = () => timeline.jumpTo(place);
  return h(
    "button",
    { class: "plain link", title: lengthText(place), onclick },
    printable(text.slice(0, 200)),
  );
}

function timing(own: Place, other: Place): string {
  const delay = other.start_ns - own.start_ns;
  return ` ${lengthText(other)}, began ${duration(Math.abs(delay))} ${delay < 0 ? "earlier" : "later"}`;
}

export function callers(timeline: Timeline, ranges: readonly Place[]): Child {
  return (
    ranges.length > 0 &&
    h(
      "div",
      {},
      h("h3", {}, "Inside"),
      h(
        "p",
        { class: "muted callers" },
        ranges.map((range, index) => [index > 0 && " › ", placeButton(timeline, range)]),
      ),
    )
  );
}

export function launchOrWork(
  timeline: Timeline,
  place: Place,
  related: readonly Place[],
  work: EventDetails["work"],
): Child {
  const [first] = related;
  if (!first) return null;
  const showAll = () => {
    const spans = [place, ...related].map((other) => timeline.spanOf(other));
    if (work) spans.push({ from: work.from_ns, until: work.until_ns });
    const from = Math.min(...spans.map((span) => span.from));
    const until = Math.max(...spans.map((span) => span.until));
    timeline.moveTo(padded({ from, until }, 0.15));
    timeline.reveal(first.track);
  };
  const line = (other: Place) =>
    h("li", {}, placeButton(timeline, other), h("span", { class: "muted" }, timing(place, other)));
  const unlisted = (work?.count ?? 0) - MOST_LISTED;
  return h(
    "div",
    {},
    h(
      "div",
      { class: "row" },
      h(
        "h3",
        { class: "grow" },
        work ? `Launched ${counted(work.count, "operation")}` : "Launched by",
      ),
      h("button", { class: "plain link", onclick: showAll }, "Show together"),
    ),
    h(
      "ul",
      {},
      related.slice(0, MOST_LISTED).map(line),
      unlisted > 0 && h("li", { class: "muted" }, `and ${count(unlisted)} more`),
    ),
  );
}

/** The same collective on the other ranks, if the session has other GPUs. */
export function otherRanks(timeline: Timeline, own: Place, signal: AbortSignal): Child {
  const gpus = timeline.outline.tracks
    .filter(({ kind }) => kind === "stream")
    .map(({ process, device }) => `${process} ${device}`);
  if (own.category !== "communication" || new Set(gpus).size < 2) return null;
  const line = ({ rank, waited_ns, ...peer }: Peer) => {
    const place = { ...own, ...peer };
    if (isSame(place, own)) return null;
    const title = rank === null ? whereText(timeline, peer.track) : `Rank ${rank}`;
    const wait = waited_ns > 0 ? `, waited ${duration(waited_ns)}` : "";
    return h(
      "li",
      {},
      placeButton(timeline, place, title),
      h("span", { class: "muted" }, timing(own, place), wait),
    );
  };
  return h(
    "div",
    { class: "peers" },
    h("h3", {}, "On the other ranks"),
    loaded("Matching the ranks' collectives", signal, async () => {
      const peers = await getPeers(timeline.session, own, signal);
      return peers.length > 0
        ? h("ul", {}, peers.map(line))
        : h(
            "p",
            { class: "muted" },
            "Unknown. No other rank's kernel is certain to belong to this collective.",
          );
    }),
  );
}
