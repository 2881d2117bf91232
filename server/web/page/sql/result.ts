// A query's rows, with every digit.
import { type ResultTable, type Value, MOST_ROWS, tables } from "../api/tables";
import { type Child, h } from "../dom";
import { printable, sqlText } from "../format";
import { Latest } from "../timing";
import { formatValue } from "../widgets/columns";
import { eventOf, timelineLink } from "../widgets/links";
import { empty, load } from "../widgets/states";
import { type Column, Table, rememberedSort } from "../widgets/table";

const LONGEST_CELL = 2000;

/** Numbers that JSON can't hold exactly come as digits. */
function isNumber(value: Value | undefined): boolean {
  return typeof value === "number" || (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value));
}

/** Keeps each digit of a large integer, such as an address or a time since 1970. */
function toNumber(value: Value | undefined): number | bigint {
  return typeof value === "string" && !value.includes(".") ? BigInt(value) : Number(value);
}

function column({ rows }: ResultTable, title: string, index: number): Column<Value[]> {
  const numeric =
    rows.some((row) => row[index] !== null) &&
    rows.every((row) => row[index] === null || isNumber(row[index]));
  const text = (row: Value[]) => printable(String(row[index]).slice(0, LONGEST_CELL));
  return {
    key: String(index),
    title: printable(title),
    style: numeric ? "numeric" : undefined,
    value: (row) => (numeric && row[index] !== null ? toNumber(row[index]) : row[index]),
    cell: (row) => (row[index] === null ? h("span", { class: "muted" }, "NULL") : text(row)),
    hint: (row) => (typeof row[index] === "number" ? formatValue(title, row[index]) : text(row)),
  };
}

/** Rows with a `start_ns` lead to their place, if they are all of one session. */
function placeColumn({ columns }: ResultTable, session: string): Column<Value[]>[] {
  if (!columns.includes("start_ns") || !session) return [];
  const cell = (row: Value[]) => {
    const fields = Object.fromEntries(columns.map((name) => [name, row[columns.indexOf(name)]]));
    const settings = eventOf(session, fields);
    return settings && timelineLink("Show on the timeline", settings);
  };
  return [{ key: "timeline", title: "", style: "tight", cell }];
}

/** Without a session, it is of all sessions. */
export async function query(
  sql: string,
  session: string,
  signal: AbortSignal,
): Promise<ResultTable> {
  const result = await tables(
    "Query",
    session ? { sql, sessions: [session] } : { sql, all: true },
    signal,
  );
  return result.tables[0] ?? result.table("");
}

/** `sort` is a column's number from 0, after a `-` to descend. */
function sortedSql(sql: string, sort: string): string {
  const order = `${Math.abs(Number(sort)) + 1} ${sort.startsWith("-") ? "DESC" : "ASC"}`;
  return `FROM query(${sqlText(sql)}) ORDER BY ${order} NULLS LAST LIMIT ${MOST_ROWS}`;
}

export function resultTable(
  table: ResultTable,
  sql: string,
  session: string,
  signal: AbortSignal,
): Child {
  if (table.rows.length === 0)
    return empty("No rows", `Its columns are ${printable(table.columns.join(", "))}.`);
  const columns = [
    ...placeColumn(table, session),
    ...table.columns.map((title, index) => column(table, title, index)),
  ];
  if (!table.truncated) return new Table({ label: "Result", columns }).show(table.rows);

  // The page has only the first rows, so the collector sorts.
  const status = h("div");
  const sorts = new Latest(signal);
  const sorted = (sort: string) => {
    const signal = sorts.next();
    void load(status, "Sorting all rows", signal, async () => {
      view.show((await query(sortedSql(sql, sort), session, signal)).rows);
      return null;
    });
  };
  const sort = rememberedSort("Result");
  const view = new Table({ label: "Result", columns, sort, presorted: true, sorted });
  if (sort) sorted(sort);
  return [status, view.show(table.rows)];
}
