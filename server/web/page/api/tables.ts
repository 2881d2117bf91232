// The calls that answer in tables. Their columns are those of the CLI's JSON.
import { call } from "./http";

/** As many as the HTTP API gives of a table. */
export const MOST_ROWS = 10_000;

export type Value = string | number | boolean | null;
export type Fields = Readonly<Record<string, Value | undefined>>;

export interface ResultTable {
  name: string;
  columns: string[];
  rows: Value[][];
  truncated: boolean;
}

export class Result {
  constructor(readonly tables: readonly ResultTable[]) {}

  has(name: string): boolean {
    return this.tables.some((table) => table.name === name);
  }

  table(name: string): ResultTable {
    return (
      this.tables.find((table) => table.name === name) ?? {
        name,
        columns: [],
        rows: [],
        truncated: false,
      }
    );
  }

  rows<Row = Fields>(name: string): Row[] {
    const { columns, rows } = this.table(name);
    return rows.map(
      (row) => Object.fromEntries(columns.map((column, index) => [column, row[index]])) as Row,
    );
  }
}

export async function tables(
  method: string,
  request: object,
  signal: AbortSignal,
): Promise<Result> {
  return new Result((await call<{ tables: ResultTable[] }>(method, request, signal)).tables);
}

export function numberIn(row: Fields, column: string): number {
  return Number(row[column] ?? 0);
}

export function textIn(row: Fields, column: string): string {
  return String(row[column] ?? "");
}
