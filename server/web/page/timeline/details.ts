// One event: its SQL row, and the events that it leads to.
import { type Place, getEvent } from "../api/timeline";
import { type Child, fill, h } from "../dom";
import { instant, printable } from "../format";
import { formatValue, headingOf } from "../widgets/columns";
import { facts } from "../widgets/controls";
import { empty, load } from "../widgets/states";
import { enclosingRanges } from "./callers";
import { type Pick, type Timeline, pickOf } from "./model";
import { colourOf } from "./paint/palette";
import { callers, launchOrWork, otherRanks } from "./relations";
import { stackOfEvent } from "./stacks";
import { lengthText, whereText } from "./tooltip";

/** These are shown in another form. */
const TOLD = /^((short_|mangled_)?name|start_ns|duration_ns|(grid|block)_[xyz])$/;
const FLAGS = /^(unfinished|is_communication)$/;
/** What a collective did comes before how its kernel was launched. */
const LEADING = /^(operation|bytes|data_type|group_.*|sequence)$/;

function fieldList(fields: ReadonlyMap<string, string>, place: Place): HTMLElement {
  const shape = (name: string) =>
    fields.has(`${name}_x`) &&
    [..."xyz"].map((axis) => fields.get(`${name}_${axis}`) ?? "?").join(" × ");
  const value = (name: string, text: string) =>
    FLAGS.test(name)
      ? formatValue(name, text === "true")
      : /(bytes|occupancy|_ns$)/.test(name) && Number.isFinite(Number(text))
        ? formatValue(name, Number(text))
        : printable(text);
  const listed = (areLeading: boolean) =>
    [...fields]
      .filter(([name]) => !TOLD.test(name) && LEADING.test(name) === areLeading)
      .map(([name, text]) => [headingOf(name), value(name, text)] as const);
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
        // A collective's kernel spends much of its time waiting for the other ranks.
        place.category !== "communication" &&
        place.duration_ns > 0 &&
        formatValue("bytes_per_second", (1e9 * Number(fields.get("bytes"))) / place.duration_ns),
    ],
    ...listed(true),
    ["Grid", shape("grid")],
    ["Block", shape("block")],
    ...listed(false),
  ]);
}

function heading(timeline: Timeline, { place, track, origin }: Pick): Child {
  const colour = place && colourOf({ text: place.name, category: place.category }).fill;
  return [
    colour && h("span", { class: "swatch", style: { background: colour } }),
    h("h2", {}, place ? printable(place.name) : "The longest event here"),
    h(
      "span",
      { class: "muted" },
      [place && lengthText(place), whereText(timeline, track)].filter(Boolean).join(" · "),
    ),
    origin &&
      h(
        "button",
        { class: "quiet", onclick: () => history.back() },
        `Back to ${printable(origin.name.slice(0, 40))}`,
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
    if (launch) timeline.launched = { work: place, launch };
    const ranges = await enclosingRanges(timeline, launch ?? place, signal);
    const fields = new Map(details.fields);
    // The heading has the short name, if that fits.
    const names = new Set(["name", "mangled_name"].flatMap((column) => fields.get(column) ?? []));
    if (place.name.length <= 60) names.delete(place.name);
    return h(
      "div",
      { class: "event" },
      h(
        "div",
        { class: "stack" },
        fieldList(fields, place),
        [...names].map((name) => h("p", { class: "full-name" }, printable(name))),
        stackOfEvent(details.frames),
      ),
      h(
        "div",
        { class: "related" },
        otherRanks(timeline, place, signal),
        launchOrWork(timeline, place, pick.related, details.work),
        callers(timeline, ranges),
      ),
    );
  });
}
