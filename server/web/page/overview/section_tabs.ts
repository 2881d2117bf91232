// The overview's tables, one at a time.
import { type Fields, type Result, textIn } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { count } from "../format";
import type { Route } from "../route";
import { Latest } from "../timing";
import { containing, filled } from "../widgets/columns";
import { searchBox, tabs } from "../widgets/controls";
import { timelineLink } from "../widgets/links";
import { empty } from "../widgets/states";
import { type Column, Table } from "../widgets/table";
import { kernelDetail } from "./histogram";
import { RangeTree } from "./range_tree";
import type { Reports } from "./reports";
import { SECTIONS, type Section } from "./sections";

class SectionTable {
  private readonly element = h("div");
  private readonly tree: RangeTree | undefined;
  private table: Table<Fields> | undefined;
  private result: Result | undefined;

  constructor(
    private readonly section: Section,
    private readonly session: string,
    private readonly route: Route,
  ) {
    if (section.name === "ranges") this.tree = new RangeTree(() => this.render());
  }

  render(result = this.result): Child {
    this.result = result;
    const { name, title, columns, absence } = this.section;
    const all = result?.rows(name) ?? [];
    const search = this.route.get("search");
    const rows =
      this.tree?.arrange(all, columns, this.route.get("sort"), search) ?? containing(all, search);
    if (rows.length === 0) {
      fill(this.element, all.length ? empty("No row matches") : empty(`${title}: none`, absence));
      return this.element;
    }
    this.table ??= this.makeTable(all);
    fill(
      this.element,
      this.table.show(rows),
      result?.table(name).truncated &&
        h(
          "p",
          { class: "table-end" },
          `These are the first ${count(all.length)} rows. kernwire report --section ${name} --limit 0 gives all.`,
        ),
    );
    return this.element;
  }

  private makeTable(rows: readonly Fields[]): Table<Fields> {
    const { route, session, tree } = this;
    const { name, title, place } = this.section;
    const columns = filled(this.section.columns, rows).map((column) =>
      tree && column.style === "wide" ? tree.decorate(column) : column,
    );
    const link: Column<Fields> = {
      key: "timeline",
      title: "",
      style: "tight",
      cell: (row) => {
        const settings = place?.(session, row);
        return settings && timelineLink("Show on the timeline", settings);
      },
    };
    return new Table({
      label: title,
      columns: place ? [...columns, link] : columns,
      firstRows: 40,
      linked: !!place,
      sort: route.get("sort"),
      presorted: !!tree,
      sorted: (sort) => {
        route.set({ sort });
        if (tree) this.render();
      },
      details:
        name !== "kernels"
          ? undefined
          : {
              key: (row) => textIn(row, "name"),
              make: (row) => kernelDetail(session, row, route.signal),
              open: route.get("kernel"),
              opened: (kernel) => route.set({ kernel }),
            },
    });
  }
}

/** While what is above it loads, and until the user does anything. */
function keepInView(card: HTMLElement, signal: AbortSignal): void {
  if (signal.aborted || !card.parentElement) return;
  const observer = new ResizeObserver(() => card.scrollIntoView());
  observer.observe(card.parentElement);
  const stop = () => observer.disconnect();
  signal.addEventListener("abort", stop);
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, stop, { signal, once: true, passive: true });
}

export function sectionTabs(reports: Reports, route: Route): HTMLElement {
  const visits = new Latest(route.signal);
  const panel = h("div", { role: "tabpanel", class: "section-panel" });
  let table: SectionTable;
  const search = searchBox("Filter rows", route.get("search"), (text) => {
    route.set({ search: text });
    table.render();
  });
  const show = () => {
    const section = SECTIONS.find(({ name }) => name === route.get("section")) ?? SECTIONS[0]!;
    const shown = (table = new SectionTable(section, reports.session.id, route));
    const part = {
      sections: [section.name],
      activity: "Adding up the table",
      costly: section.costly,
      render: (result: Result) => shown.render(result),
    };
    fill(panel, reports.show(part, visits.next()));
    return section.name;
  };
  const choose = (section: string) => {
    route.set({ section, sort: null, kernel: null, search: (search.value = "") });
    show();
  };
  const card = h(
    "section",
    { class: "card", "aria-label": "Tables" },
    h(
      "div",
      { class: "row" },
      tabs(
        "Tables",
        SECTIONS.map(({ name, title }) => [name, title]),
        show(),
        choose,
      ),
      h("span", { class: "grow" }),
      search,
    ),
    panel,
  );
  if (route.get("section") || route.get("kernel"))
    requestAnimationFrame(() => keepInView(card, route.signal));
  return card;
}
