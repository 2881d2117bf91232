// One event: its SQL row, and its launch or the work that it launched.
import { type Place, getEvent } from "../api/timeline";
import { type Child, fill, h } from "../dom";
import { counted, duration, instant, printable } from "../format";
import { formatValue, headingOf } from "../widgets/columns";
import { facts } from "../widgets/controls";
import { empty, load } from "../widgets/states";
import { enclosingRanges } from "./callers";
import { type Pick, type Timeline, pickOf } from "./model";
import { colourOf } from "./paint/palette";
import { lengthText, whereText } from "./tooltip";
import { padded } from "./viewport";

const MOST_LISTED = 20;
/** The heading and the place tell these. */
const TOLD =
  /^(session|name|short_name|mangled_name|start_ns|time_ns|duration_ns|unfinished|process|rank|is_communication|(grid|block)_[xyz])$/;

function fieldList(fields: ReadonlyMap<string, string>, place: Place): HTMLElement {
  const shape = (name: string) =>
    fields.has(`${name}_x`) &&
    [..."xyz"].map((axis) => fields.get(`${name}_${axis}`) ?? "?").join(" × ");
  const value = (name: string, text: string) =>
    /(bytes|occupancy|_ns$)/.test(name) && Number.isFinite(Number(text))
      ? formatValue(name, Number(text))
      : printable(text);
  return facts([
    ["Start", instant(place.start_ns)],
    [
      "Duration",
      place.category !== "mark" &&
        (place.duration_ns >= 0 ? instant(place.duration_ns) : lengthText(place)),
    ],
    [
      "Bandwidth",
      fields.has("bytes") &&
        place.duration_ns > 0 &&
        formatValue("bytes_per_second", (1e9 * Number(fields.get("bytes"))) / place.duration_ns),
    ],
    ["Grid", shape("grid")],
    ["Block", shape("block")],
    ...[...fields]
      .filter(([name]) => !TOLD.test(name))
      .map(([name, text]) => [headingOf(name), value(name, text)] as const),
  ]);
}

function placeButton(timeline: Timeline, place: Place): HTMLElement {
  const onclick = () => timeline.goTo(place);
  return h(
    "button",
    { class: "plain link", title: lengthText(place), onclick },
    printable(place.name.slice(0, 200)),
  );
}

function callers(timeline: Timeline, ranges: readonly Place[]): Child {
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

function relations(timeline: Timeline, place: Place, related: readonly Place[]): Child {
  const [first] = related;
  if (!first) return null;
  const showAll = () => {
    const spans = [place, ...related].map((other) => timeline.spanOf(other));
    timeline.moveTo(
      padded(
        {
          from: Math.min(...spans.map(({ from }) => from)),
          until: Math.max(...spans.map(({ until }) => until)),
        },
        0.15,
      ),
    );
    timeline.reveal(first.track);
  };
  const line = (other: Place) => {
    const delay = other.start_ns - place.start_ns;
    return h(
      "li",
      {},
      placeButton(timeline, other),
      h(
        "span",
        { class: "muted" },
        ` ${lengthText(other)}, began ${duration(Math.abs(delay))} ${delay < 0 ? "earlier" : "later"}`,
      ),
    );
  };
  return h(
    "div",
    {},
    h(
      "div",
      { class: "row" },
      h(
        "h3",
        { class: "grow" },
        first.relation === "launch"
          ? "Launched by"
          : `Launched ${counted(related.length, "operation")}`,
      ),
      h("button", { class: "plain link", onclick: showAll }, "Show together"),
    ),
    h(
      "ul",
      {},
      related.slice(0, MOST_LISTED).map(line),
      related.length > MOST_LISTED && h("li", {}, "…"),
    ),
  );
}

function heading(timeline: Timeline, { place, track }: Pick): Child {
  const colour = place && colourOf({ text: place.name, category: place.category }).fill;
  return [
    colour && h("span", { class: "swatch", style: { background: colour } }),
    h("h2", {}, place ? printable(place.name) : "The longest event here"),
    h(
      "span",
      { class: "muted" },
      [place && lengthText(place), whereText(timeline, track)].filter(Boolean).join(" · "),
    ),
  ];
}

/** Completes the pick with what the collector knows of it. */
export function showDetails(
  timeline: Timeline,
  pick: Pick,
  title: HTMLElement,
  body: HTMLElement,
  signal: AbortSignal,
): void {
  fill(title, heading(timeline, pick));
  void load(body, "Reading the event", signal, async () => {
    const details = await getEvent(timeline.session, pick.track, pick, pick.duration, signal);
    const place = details.places.find(({ relation }) => relation === "self");
    if (!place) return empty("There is no such event in this session");
    Object.assign(pick, pickOf(place), {
      related: details.places.filter((other) => other !== place),
    });
    timeline.changed("selection");
    fill(title, heading(timeline, pick));
    const launch = pick.related.find(({ relation }) => relation === "launch");
    const ranges = await enclosingRanges(timeline, launch ?? place, signal);
    const fields = new Map(details.fields);
    const name = fields.get("name") ?? place.name;
    return h(
      "div",
      { class: "event" },
      h(
        "div",
        { class: "stack" },
        fieldList(fields, place),
        (name !== place.name || name.length > 60) &&
          h("p", { class: "full-name" }, printable(name)),
      ),
      h(
        "div",
        { class: "related" },
        relations(timeline, place, pick.related),
        callers(timeline, ranges),
      ),
    );
  });
}
