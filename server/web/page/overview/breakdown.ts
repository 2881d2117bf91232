// A bar of where each GPU's time went.
import { type Fields, numberIn, textIn } from "../api/tables";
import { type Child, h } from "../dom";
import { counted, duration, percent, printable } from "../format";
import { href } from "../route";
import { lanesOf } from "../widgets/links";

const MOST_BARS = 8;

// Time that is in several counts under the first.
const PARTS: [name: string, colour: string, time: (gpu: Fields) => number][] = [
  ["Compute", "compute", (gpu) => numberIn(gpu, "compute_ns")],
  [
    "Communication",
    "communication",
    (gpu) => numberIn(gpu, "communication_ns") - numberIn(gpu, "overlap_ns"),
  ],
  ["Copies", "copy", (gpu) => numberIn(gpu, "copies_ns")],
  ["Idle", "idle", (gpu) => numberIn(gpu, "idle_ns")],
];

function shareText(share: number): string {
  return percent(share, share > 0 && share < 0.01 ? 1 : 0);
}

function sharesOf(
  gpus: readonly Fields[],
): { name: string; colour: string; time: number; share: number }[] {
  const times = PARTS.map(([, , time]) => gpus.reduce((sum, gpu) => sum + time(gpu), 0));
  const total = Math.max(
    1,
    times.reduce((sum, time) => sum + time),
  );
  return PARTS.map(([name, colour], index) => ({
    name,
    colour,
    time: times[index]!,
    share: times[index]! / total,
  }));
}

function bar(gpus: readonly Fields[]): HTMLElement {
  const parts = sharesOf(gpus).filter(({ time }) => time > 0);
  const texts = parts.map(
    ({ name, time, share }) => `${name}: ${duration(time)}, ${shareText(share)}`,
  );
  return h(
    "div",
    { class: "bar", role: "img", "aria-label": texts.join("; ") },
    parts.map(({ colour, share }, index) =>
      h(
        "span",
        { class: colour, title: texts[index], style: { "flex-grow": 1000 * share } },
        share >= 0.07 && shareText(share),
      ),
    ),
  );
}

function gpuLine(session: string, gpu: Fields, withHost: boolean): Child {
  const title = [gpu.rank !== null && `Rank ${gpu.rank}`, `GPU ${gpu.device ?? "?"}`]
    .filter(Boolean)
    .join(" · ");
  const note = printable([withHost && gpu.host, gpu.name].filter(Boolean).join(" · "));
  const excluded = numberIn(gpu, "excluded_ns");
  return [
    h(
      "div",
      { class: "gpu", title: note },
      h("a", { href: href("timeline", lanesOf(session, gpu)) }, title),
      " ",
      h("span", { class: "muted" }, note),
    ),
    bar([gpu]),
    h(
      "span",
      { class: "muted", title: "From its first work to its last" },
      duration(numberIn(gpu, "span_ns")),
      excluded > 0 && `, less ${duration(excluded)} paused or filtered out`,
    ),
  ];
}

/** Of the slowest process, as in the CLI's report. */
function stepTime(processes: readonly Fields[]): Child {
  const [slowest] = [...processes].sort(
    (a, b) => numberIn(b, "median_ns") - numberIn(a, "median_ns"),
  );
  if (!slowest || numberIn(slowest, "count") < 2) return null;
  const time = (column: string) => duration(numberIn(slowest, column));
  const title = `'${printable(textIn(slowest, "name"))}' took from ${time("min_ns")} to ${time("max_ns")}`;
  const steps = counted(numberIn(slowest, "count"), "step");
  return h(
    "div",
    { class: "steps", title },
    h(
      "div",
      { class: "muted" },
      `Median of ${steps}`,
      processes.length > 1 && ", in the slowest process",
    ),
    h("strong", {}, time("median_ns")),
  );
}

export function breakdown(
  session: string,
  gpus: readonly Fields[],
  steps: readonly Fields[],
): Child {
  const withHost = gpus.some((gpu) => gpu.host !== gpus[0]?.host);
  const lines = (some: readonly Fields[]) =>
    h(
      "div",
      { class: "bars" },
      some.map((gpu) => gpuLine(session, gpu, withHost)),
    );
  const legend = h(
    "div",
    { class: "legend" },
    sharesOf(gpus).map(({ name, colour, share }) =>
      h(
        "div",
        {},
        h("div", { class: "muted" }, h("span", { class: `swatch ${colour}` }), name),
        h("strong", {}, shareText(share)),
      ),
    ),
    stepTime(steps),
  );
  if (gpus.length <= MOST_BARS) return [legend, lines(gpus)];
  const idleShare = (gpu: Fields) => sharesOf([gpu]).at(-1)!.share;
  const mostIdle = [...gpus].sort((a, b) => idleShare(b) - idleShare(a)).slice(0, MOST_BARS);
  return [
    legend,
    h("h3", {}, "The most idle"),
    lines(mostIdle),
    h("details", {}, h("summary", {}, `All ${gpus.length} GPUs`), lines(gpus)),
  ];
}
