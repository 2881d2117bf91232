// The `ranges` section, whose rows come parents first, as a tree that is sorted among siblings.
import { type Fields, numberIn } from "../api/tables";
import { h } from "../dom";
import { recall, remember } from "../visit";
import { icon } from "../widgets/icons";
import { containing } from "../widgets/columns";
import { type Column, sortRows } from "../widgets/table";

const OPEN_LEVELS = 1;
const INDENT = 16;
const TOGGLED = "toggled ranges";

export class RangeTree {
  private children = new Map<Fields | undefined, Fields[]>();
  private readonly toggled = new Set(recall<unknown[]>(TOGGLED));

  constructor(private readonly changed: () => void) {}

  /** The rows to show. A search shows all that match, under their parents. */
  arrange(
    rows: readonly Fields[],
    columns: readonly Column<Fields>[],
    sort: string,
    search: string,
  ): Fields[] {
    this.children = new Map([[undefined, []]]);
    const ancestors: Fields[] = [];
    const matches = new Set(
      search ? rows.filter((row) => containing([{ name: row.name }], search).length) : [],
    );
    const wanted = new Set<Fields>();
    for (const row of rows) {
      ancestors.length = Math.min(ancestors.length, numberIn(row, "depth"));
      this.children.get(ancestors.at(-1))?.push(row);
      this.children.set(row, []);
      ancestors.push(row);
      if (matches.has(row)) for (const ancestor of ancestors) wanted.add(ancestor);
    }
    const below = (parent?: Fields): Fields[] =>
      sortRows(this.children.get(parent) ?? [], columns, sort)
        .filter((row) => !search || wanted.has(row))
        .flatMap((row) => [row, ...(search || this.isOpen(row) ? below(row) : [])]);
    return below();
  }

  /** Gives the column of names its indents and its buttons. */
  decorate(names: Column<Fields>): Column<Fields> {
    const cell = (row: Fields) => {
      const isParent = !!this.children.get(row)?.length;
      const indent = INDENT * numberIn(row, "depth") + (isParent ? 0 : INDENT + 2);
      const onclick = () => {
        if (!this.toggled.delete(row.path)) this.toggled.add(row.path);
        remember(TOGGLED, [...this.toggled]);
        this.changed();
      };
      const isOpen = this.isOpen(row);
      return h(
        "div",
        { class: "branch", style: { "padding-left": `${indent}px` } },
        isParent
          ? h(
              "button",
              { class: "plain", "aria-expanded": String(isOpen), "data-key": row.path, onclick },
              icon(isOpen ? "down" : "right"),
              names.cell(row),
            )
          : h("span", {}, names.cell(row)),
      );
    };
    return { ...names, cell };
  }

  private isOpen(row: Fields): boolean {
    return numberIn(row, "depth") < OPEN_LEVELS !== this.toggled.has(row.path);
  }
}
