// How one kernel's durations are spread, on a logarithmic axis.
import { type Fields, tables, textIn } from "../api/tables";
import { type Child, fill, h, percentage } from "../dom";
import { count, counted, duration, printable, sqlText } from "../format";
import { href } from "../route";
import { Latest } from "../timing";
import { longest, reportWindow } from "../widgets/links";
import { empty, load } from "../widgets/states";
import type { Reports } from "./reports";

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

export class KernelDetail {
  readonly element: HTMLElement;
  private readonly plot = h("div", { class: "loaded" });
  private readonly readings: Latest;

  constructor(
    private readonly reports: Reports,
    private kernel: Fields,
    signal: AbortSignal,
  ) {
    const session = reports.session.id;
    const name = textIn(kernel, "name");
    const { from, until } = reportWindow();
    const during =
      from && until ? ` AND start_ns >= ${Number(from)} AND start_ns < ${Number(until)}` : "";
    const sql = `SELECT start_ns, duration_ns, rank, stream, grid_x, grid_y, grid_z, block_x, registers, shared_bytes\nFROM kernels\nWHERE name = ${sqlText(name)}${during}\nORDER BY duration_ns DESC LIMIT 100`;
    this.element = h(
      "div",
      { class: "stack" },
      h("p", { class: "full-name" }, printable(name)),
      this.plot,
      h(
        "p",
        { class: "row links" },
        h("span", { class: "muted grow" }, "Calls by duration"),
        h(
          "a",
          { href: href("timeline", longest(session, "kernel", { name })) },
          "Show the longest on the timeline",
        ),
        h("a", { href: href("sql", { session, sql }) }, "List its calls in SQL"),
      ),
    );
    this.readings = new Latest(signal);
    this.load();
  }

  /** Reads the durations again if the kernel's row among these has changed. */
  follow(rows: readonly Fields[]): void {
    const { name, count, total_ns } = this.kernel;
    const kernel = rows.find((row) => row.name === name);
    if (!kernel || (kernel.count === count && kernel.total_ns === total_ns)) return;
    this.kernel = kernel;
    const signal = this.readings.next();
    // The old chart stays until the new one is here.
    this.read(signal).then(
      (chart) => fill(this.plot, chart),
      () => signal.aborted || this.load(),
    );
  }

  private load(): void {
    const signal = this.readings.next();
    void load(this.plot, "Reading its durations", signal, () => this.read(signal));
  }

  private async read(signal: AbortSignal): Promise<Child> {
    const { session, filter } = this.reports;
    const request = { session: session.id, name: this.kernel.name, ...filter };
    const buckets = (await tables("KernelHistogram", request, signal)).rows<Bucket>("histogram");
    return buckets.length > 0 ? chart(buckets) : empty("None of its calls has a duration");
  }
}
