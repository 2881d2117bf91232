// What limits each kernel whose counters were measured.
import { type Fields, type Result, textIn } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { printable } from "../format";
import type { Route } from "../route";
import { card } from "../widgets/controls";
import { code, empty } from "../widgets/states";
import { type Column, Table } from "../widgets/table";
import type { Reports } from "./reports";
import { type Point, roofline } from "./roofline";
import { columnsOf } from "./section_columns";

function explanation(
  kernel: Fields,
  values: readonly Fields[],
  columns: readonly Column<Fields>[],
): HTMLElement {
  const { name, evidence, fix, collect } = kernel;
  const own = values.filter((row) => row.name === name);
  return h(
    "div",
    { class: "explanation" },
    name !== kernel.label && h("p", { class: "full-name" }, printable(String(name))),
    h("p", {}, printable(String(evidence))),
    !!fix && h("p", {}, h("strong", {}, "Fix: "), String(fix)),
    !!collect && h("p", {}, "To tell more: ", code(`kernwire run --counters ${collect}`)),
    own.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, "Its counters"),
        new Table({ label: "Counter values", columns }).show(own),
      ),
  );
}

function contents(result: Result, reports: Reports, route: Route): Child {
  const kernels = result.rows("counters");
  if (kernels.length === 0) return empty("No launch was measured in this time");
  const values = result.rows("counter_values");
  const columns = (name: string) =>
    columnsOf(reports.section(name)!, result.table(name).columns, result.rows(name));
  const valueColumns = columns("counter_values").filter(({ key }) => key !== "label");
  const list = h("div");
  const show = () =>
    fill(
      list,
      new Table({
        label: "Counters",
        columns: columns("counters"),
        firstRows: 12,
        details: {
          key: (row) => textIn(row, "name"),
          make: (row) => explanation(row, values, valueColumns),
          open: route.get("measured") || textIn(kernels[0]!, "name"),
          opened: (measured) => route.set({ measured }),
        },
      }).show(kernels),
    );
  show();
  const plot = roofline(result.rows<Point>("roofline"), (measured) => {
    route.set({ measured });
    show();
    list.querySelector<HTMLElement>("tr.open button")?.focus();
  });
  return h(
    "div",
    { class: "stack" },
    list,
    plot ??
      h("p", { class: "muted" }, "For a roofline plot: ", code("kernwire run --counters roofline")),
  );
}

/** Fills `place` the first time that the session has counters. */
export function showCounters(
  place: HTMLElement,
  overview: Fields | undefined,
  reports: Reports,
  route: Route,
): void {
  if (!overview?.has_counters || place.firstChild) return;
  const part = {
    sections: ["counters", "counter_values", "roofline"],
    activity: "Reading the counters",
    render: (result: Result) => contents(result, reports, route),
  };
  fill(place, card("What limits each kernel", reports.show(part)));
}
