// Any section, as a table.
import type { Section } from "../api/sections";
import { type Fields, type Result, textIn } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { count, sentence } from "../format";
import type { Route } from "../route";
import { containing, filled } from "../widgets/columns";
import { empty, withCode } from "../widgets/states";
import { type Column, Table } from "../widgets/table";
import { kernelDetail } from "./histogram";
import { RangeTree } from "./range_tree";
import { columnsOf, linkColumns } from "./section_columns";

/** Where a table keeps its sort, its search and its open row. */
export type View = Pick<Route, "get" | "set" | "signal">;

export function emptySection(section: Section): HTMLElement {
  return empty(`${section.title}: none`, withCode(`${sentence(section.empty)}.`));
}

export class SectionTable {
  private readonly element = h("div");
  private readonly tree: RangeTree | undefined;
  private table: Table<Fields> | undefined;
  private result: Result | undefined;

  constructor(
    private readonly section: Section,
    private readonly session: string,
    private readonly view: View,
  ) {
    if (section.name === "ranges") this.tree = new RangeTree(() => this.render());
  }

  render(result = this.result): Child {
    this.result = result;
    if (!result) return this.element;
    const { name } = this.section;
    const all = result.rows(name);
    const columns = columnsOf(this.section, result.table(name).columns);
    const search = this.view.get("search");
    const rows =
      this.tree?.arrange(all, columns, this.view.get("sort"), search) ?? containing(all, search);
    if (rows.length === 0) {
      fill(this.element, all.length ? empty("No row matches") : emptySection(this.section));
      return this.element;
    }
    this.table ??= this.makeTable(filled(columns, all));
    fill(
      this.element,
      this.table.show(rows),
      result.table(name).truncated &&
        h(
          "p",
          { class: "table-end" },
          `These are only ${count(all.length)} rows. kernwire report --section ${name} --limit 0 gives all.`,
        ),
    );
    return this.element;
  }

  private makeTable(columns: readonly Column<Fields>[]): Table<Fields> {
    const { view, session, tree, section } = this;
    const links = linkColumns(session, section);
    return new Table({
      label: section.title,
      columns: [
        ...columns.map((column) =>
          tree && column.style === "wide" ? tree.decorate(column) : column,
        ),
        ...links,
      ],
      firstRows: 40,
      linked: links.length > 0,
      sort: view.get("sort"),
      presorted: !!tree,
      sorted: (sort) => {
        view.set({ sort });
        if (tree) this.render();
      },
      details:
        section.name !== "kernels"
          ? undefined
          : {
              key: (row) => textIn(row, "name"),
              make: (row) => kernelDetail(session, row, view.signal),
              open: view.get("kernel"),
              opened: (kernel) => view.set({ kernel }),
            },
    });
  }
}
