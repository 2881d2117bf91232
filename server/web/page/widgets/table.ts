// A sortable table, which shows more rows when asked and can open one for its detail.
import { type Child, fill, h } from "../dom";
import { count } from "../format";
import { keepingPlace } from "../place";
import { recall, remember } from "../visit";
import { icon } from "./icons";

export interface Column<Row> {
  key: string;
  title: string;
  cell: (row: Row) => Child;
  /** What it is sorted by. Without this it can't be. */
  value?: (row: Row) => unknown;
  hint?: (row: Row) => string;
  /** The one `wide` column takes the spare room. */
  style?: "numeric" | "wide" | "tight";
}

export interface TableOptions<Row> {
  label: string;
  columns: readonly Column<Row>[];
  /** A column's key, after a `-` to descend. Empty for the given order. */
  sort?: string;
  /** The rows are given in the order of `sort`, as a tree's have to be. */
  presorted?: boolean;
  /** Without this, the table itself remembers its sort for the Back button. */
  sorted?: (sort: string) => void;
  firstRows?: number;
  /** A click on a row follows its first link. */
  linked?: boolean;
  details?: {
    key: (row: Row) => string;
    make: (row: Row) => HTMLElement;
    open: string;
    opened: (key: string) => void;
  };
}

const COLLATOR = new Intl.Collator("en", { numeric: true });

function isNumber(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

/** What is missing comes last, either way. */
export function sortRows<Row>(
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  sort: string,
): readonly Row[] {
  const value = columns.find((column) => column.key === sort.replace(/^-/, ""))?.value;
  if (!value) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  return [...rows].sort((first, second) => {
    const [a, b] = [value(first) ?? null, value(second) ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    if (isNumber(a) && isNumber(b)) return sign * (Number(a > b) - Number(a < b));
    return sign * COLLATOR.compare(String(a), String(b));
  });
}

/** For when the table of this label gets other contents. */
export function forgetTable(label: string): void {
  remember(`${label} sort`, undefined);
  remember(`${label} rows`, undefined);
}

export function rememberedSort(label: string): string | undefined {
  return recall<string>(`${label} sort`);
}

export class Table<Row> {
  readonly element = h("div");
  private rows: readonly Row[] = [];
  private sort: string;
  private shown: number;
  private open: string;
  private detail: HTMLElement | undefined;

  constructor(private readonly options: TableOptions<Row>) {
    this.sort = (options.sorted ? undefined : rememberedSort(options.label)) ?? options.sort ?? "";
    this.shown = recall(`${options.label} rows`) ?? options.firstRows ?? 100;
    this.open = options.details?.open ?? "";
  }

  show(rows: readonly Row[]): HTMLElement {
    this.rows = rows;
    this.render();
    return this.element;
  }

  private render(): void {
    const { label, columns, details, presorted } = this.options;
    const rows = presorted ? this.rows : sortRows(this.rows, columns, this.sort);
    if (this.open)
      this.shown = Math.max(
        this.shown,
        rows.findIndex((row) => details?.key(row) === this.open) + 1,
      );
    const more = () => {
      this.shown += 200;
      remember(`${label} rows`, this.shown);
      keepingPlace(this.element, () => this.render());
    };
    fill(
      this.element,
      h(
        "div",
        { class: "scroller" },
        h(
          "table",
          { class: "table", "aria-label": label },
          h(
            "thead",
            {},
            h(
              "tr",
              {},
              columns.map((column) => this.heading(column)),
            ),
          ),
          h(
            "tbody",
            {},
            rows.slice(0, this.shown).map((row) => this.row(row)),
          ),
        ),
      ),
      rows.length > this.shown &&
        h(
          "div",
          { class: "table-end row" },
          h("button", { "data-key": "more", onclick: more }, "Show more"),
          `${count(this.shown)} of ${count(rows.length)}`,
        ),
    );
  }

  private heading({ key, title, value, style }: Column<Row>): HTMLElement {
    if (!value) return h("th", { class: style, scope: "col" }, title);
    const order = this.sort === key ? "ascending" : this.sort === `-${key}` ? "descending" : null;
    const onclick = () => {
      const descend = order ? order === "ascending" : style === "numeric";
      this.sort = descend ? `-${key}` : key;
      remember(`${this.options.label} sort`, this.sort);
      keepingPlace(this.element, () => {
        this.options.sorted?.(this.sort);
        this.render();
      });
    };
    return h(
      "th",
      { class: style, scope: "col", "aria-sort": order },
      h(
        "button",
        { class: "plain", "data-key": `sort ${key}`, onclick },
        title,
        order && icon(order === "ascending" ? "up" : "down"),
      ),
    );
  }

  private row(row: Row): Child {
    const { columns, details, linked } = this.options;
    const key = details?.key(row);
    const isOpen = !!key && key === this.open;
    const cells = columns.map(({ style, cell, hint }) =>
      h(
        "td",
        { class: style, title: hint?.(row) },
        details && style === "wide"
          ? h(
              "button",
              { class: "plain", "data-key": `row ${key}`, "aria-expanded": String(isOpen) },
              icon(isOpen ? "down" : "right"),
              cell(row),
            )
          : cell(row),
      ),
    );
    const onclick = ({ target }: MouseEvent) => {
      if ((target as Element).closest(details ? "a" : "a, button")) return;
      if (details) this.toggle(isOpen ? "" : (key ?? ""));
      else if (linked && getSelection()?.isCollapsed) line.querySelector("a")?.click();
    };
    const line = h(
      "tr",
      { class: isOpen ? "active open" : (details || linked) && "active", onclick },
      cells,
    );
    if (!isOpen) return line;
    this.detail ??= details?.make(row);
    return [line, h("tr", { class: "detail" }, h("td", { colspan: columns.length }, this.detail))];
  }

  private toggle(key: string): void {
    this.open = key;
    this.detail = undefined;
    this.options.details?.opened(key);
    keepingPlace(this.element, () => this.render());
  }
}
