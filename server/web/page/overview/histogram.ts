// How one kernel's durations are spread, on a logarithmic axis.
import { type Fields, tables, textIn } from "../api/tables";
import { h, percentage } from "../dom";
import { count, counted, duration, printable, sqlText } from "../format";
import { href } from "../route";
import { longest } from "../widgets/links";
import { empty, loaded } from "../widgets/states";

const TICKS = 4;

interface Bucket {
  from_ns: number;
  until_ns: number;
  count: number;
}

function chart(buckets: readonly Bucket[]): HTMLElement {
  const scale = (ns: number) => Math.log(Math.max(0.5, ns));
  const [least, most] = [scale(buckets[0]!.from_ns), scale(buckets.at(-1)!.until_ns)];
  // A kernel that always takes the same time is one thin bar, and not a wide spread.
  const width = Math.max(most - least, 0.1);
  const left = (least + most - width) / 2;
  const position = (ns: number) => (scale(ns) - left) / width;
  const tallest = Math.max(...buckets.map((bucket) => bucket.count));
  const bars = buckets.map(({ from_ns, until_ns, count }) => {
    const title = `${duration(from_ns)} to ${duration(until_ns)}: ${counted(count, "call")}`;
    const style = {
      left: percentage(position(from_ns)),
      width: percentage(position(until_ns) - position(from_ns)),
      "--height": percentage(count / tallest),
    };
    return h("span", { role: "listitem", title, "aria-label": title, style });
  });
  const ticks = Array.from({ length: TICKS + 1 }, (_, tick) =>
    h("span", {}, duration(Math.exp(left + (width * tick) / TICKS))),
  );
  return h(
    "div",
    { class: "chart" },
    h("div", { class: "scale" }, h("span", {}, count(tallest)), h("span", {}, "0")),
    h("div", { class: "plot", role: "list", "aria-label": "Calls by duration" }, bars),
    h("div", { class: "ticks" }, ticks),
  );
}

export function kernelDetail(session: string, kernel: Fields, signal: AbortSignal): HTMLElement {
  const name = textIn(kernel, "name");
  const sql = `SELECT start_ns, duration_ns, rank, stream, grid_x, grid_y, grid_z, block_x, registers, shared_bytes\nFROM kernels\nWHERE name = ${sqlText(name)}\nORDER BY duration_ns DESC LIMIT 100`;
  return h(
    "div",
    { class: "stack" },
    h("p", { class: "full-name" }, printable(name)),
    loaded("Reading its durations", signal, async () => {
      const buckets = (await tables("KernelHistogram", { session, name }, signal)).rows<Bucket>(
        "histogram",
      );
      return buckets.length > 0 ? chart(buckets) : empty("None of its calls has a duration");
    }),
    h(
      "p",
      { class: "row links" },
      h("span", { class: "muted grow" }, "Calls by duration, over the whole session"),
      h(
        "a",
        { href: href("timeline", longest(session, name)) },
        "Show the longest on the timeline",
      ),
      h("a", { href: href("sql", { session, sql }) }, "List its calls in SQL"),
    ),
  );
}
