// Any section, as a table.
import type { Section } from "../api/sections";
import { type Fields, type Result, textIn } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { count, sentence } from "../format";
import { redraw } from "../live";
import { keepingPlace } from "../place";
import type { Route } from "../route";
import { Latest, sleep } from "../timing";
import { containing } from "../widgets/columns";
import { code, empty, failure, loading, withCode } from "../widgets/states";
import { type Column, Table } from "../widgets/table";
import { KernelDetail } from "./histogram";
import { RangeTree } from "./range_tree";
import type { Reports } from "./reports";
import { columnsOf, linkColumns } from "./section_columns";
import { notesUnder } from "./section_notes";

/** So that a word that is being typed makes one query. */
const TYPING_PAUSE_MS = 200;

/** Where a table keeps its sort, its search and its open row. */
export type View = Pick<Route, "get" | "set" | "signal">;

/** A section's header says why a whole session that has ended may have no rows. */
export function emptySection({ title, empty: reason }: Section, reports: Reports): HTMLElement {
  const scope = reports.isPartial
    ? "in this part of the session, "
    : reports.session.state === "running"
      ? "so far, "
      : "";
  return empty(`${title}: none`, withCode(`${sentence(scope + reason)}.`));
}

export class SectionTable {
  private readonly element = h("div");
  private readonly status = h("div");
  private readonly tree: RangeTree | undefined;
  private readonly requests: Latest;
  private table: Table<Fields> | undefined;
  private detail: KernelDetail | undefined;
  /** The section in its own order, and the rows on show. They differ only if it was cut. */
  private result: Result | undefined;
  private shown: Result | undefined;
  /** The sort and search that the collector is working on. */
  private asked = "";

  constructor(
    private readonly section: Section,
    private readonly reports: Reports,
    private readonly view: View,
  ) {
    if (section.name === "ranges")
      this.tree = new RangeTree(() => keepingPlace(this.element, () => this.draw()));
    this.requests = new Latest(view.signal);
  }

  /** Call it again for a new result, sort or search. */
  render(result?: Result): Child {
    this.result = result ?? this.result;
    if (!this.result) return this.element;
    const { columns, truncated } = this.result.table(this.section.name);
    const wanted = this.view.get("sort");
    // An old link may name a column that the section no longer has.
    const sort = columns.includes(wanted.replace(/^-/, "")) ? wanted : "";
    const search = this.tree ? "" : this.view.get("search").trim();
    if (truncated && (sort || search)) {
      void this.askCollector(sort, search, !result || !this.shown);
    } else {
      this.requests.next();
      this.asked = "";
      fill(this.status);
      this.draw(this.result);
    }
    return this.element;
  }

  /** Only the collector has all rows of a section that was cut. */
  private async askCollector(sort: string, search: string, isNews: boolean): Promise<void> {
    const asked = JSON.stringify([sort, search]);
    if (asked === this.asked) return;
    this.asked = asked;
    const resultBefore = this.result;
    const signal = this.requests.next();
    if (isNews) fill(this.status, loading("Going through all rows"));
    if (!this.status.parentElement) this.element.prepend(this.status);
    try {
      if (search) await sleep(TYPING_PAUSE_MS);
      const result = await this.reports.sortedRows(this.section.name, sort, search, signal);
      await redraw(() => {
        if (signal.aborted) return;
        fill(this.status);
        this.draw(result);
      });
      if (signal.aborted) return;
    } catch (error) {
      if (signal.aborted) return;
      fill(
        this.status,
        failure(error, () => this.render()),
      );
    }
    this.asked = "";
    // The session has grown while the collector was sorting.
    if (this.result !== resultBefore) this.render(this.result);
  }

  private draw(result = this.shown): void {
    this.shown = result;
    if (!result || !this.result) return;
    const { section, view } = this;
    const { name } = section;
    const [all, first] = [result.rows(name), this.result.rows(name)];
    if (first.length === 0) return fill(this.element, emptySection(section, this.reports));
    const columns = columnsOf(section, result.table(name).columns, first);
    const search = view.get("search");
    const rows =
      this.tree?.arrange(all, columns, view.get("sort"), search) ?? containing(all, search);
    this.table ??= this.makeTable(columns);
    const notes = [
      ...notesUnder(name, first),
      result.table(name).truncated && [
        `The page holds only ${count(all.length)} of the rows. `,
        this.tree ? "The filter sees only these. " : "A sort or a filter goes through all. ",
        code(`kernwire report --section ${name} --limit 0`),
        " lists all.",
      ],
    ];
    fill(
      this.element,
      this.status,
      rows.length > 0 ? this.table.show(rows) : empty("No row matches"),
      notes.map((note) => note && h("p", { class: "table-end" }, note)),
    );
    this.detail?.follow(rows);
  }

  private makeTable(columns: readonly Column<Fields>[]): Table<Fields> {
    const { view, reports, tree, section } = this;
    const links = linkColumns(reports.session.id, section);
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
        this.render();
      },
      details:
        section.name !== "kernels"
          ? undefined
          : {
              key: (row) => textIn(row, "name"),
              make: (row) => (this.detail = new KernelDetail(reports, row, view.signal)).element,
              open: view.get("kernel"),
              opened: (kernel) => {
                this.detail = undefined;
                view.set({ kernel });
              },
            },
    });
  }
}
