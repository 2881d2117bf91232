// Asks for a report's sections, each with its own loading and error state, and again while it runs.
import type { Section } from "../api/sections";
import type { Session } from "../api/sessions";
import { MOST_ROWS, type Result, tables } from "../api/tables";
import { type Child, fill, h } from "../dom";
import { keepUp, redraw } from "../live";
import type { Route } from "../route";
import { tablesWithProgress } from "../widgets/progress";
import { load } from "../widgets/states";

const MOST_KEPT = 24;

/** Reports of sessions that have ended, so that a return from the timeline waits for nothing. */
const kept = new Map<string, Result>();

export interface Part {
  /** None for the default report. */
  sections: string[];
  /** What it is doing, such as "Reading the kernels". */
  activity: string;
  render: (result: Result) => Child;
}

export class Reports {
  constructor(
    public session: Session,
    readonly sections: readonly Section[],
    private readonly route: Route,
  ) {}

  section(name: string): Section | undefined {
    return this.sections.find((section) => section.name === name);
  }

  get isPartial(): boolean {
    return "from_ns" in this.filter;
  }

  get filter(): object {
    const [from, until] = [this.route.number("from"), this.route.number("until")];
    return from === null || until === null
      ? {}
      : { from_ns: Math.floor(from), until_ns: Math.ceil(until) };
  }

  show(part: Part, signal = this.route.signal): HTMLElement {
    const element = h("div", { class: "loaded" });
    void this.follow(element, part, signal);
    return element;
  }

  /** `sort` is a column's name, after a `-` to descend. */
  sortedRows(section: string, sort: string, search: string, signal: AbortSignal): Promise<Result> {
    const order = { column: sort.replace(/^-/, ""), descending: sort.startsWith("-") };
    const request = { session: this.session.id, section, filter: this.filter, search, ...order };
    return tables("SortedRows", request, signal);
  }

  /** It changes when a late source adds records, or retention takes some. */
  private keyOf(part: Part): string {
    return JSON.stringify([this.session, part.sections, this.filter]);
  }

  private async read(part: Part, signal: AbortSignal, place: HTMLElement): Promise<Result> {
    const { id, state } = this.session;
    const key = this.keyOf(part);
    // With a limit, the collector gives the worst rows, and not the first.
    const rows = part.sections.length > 0 ? { limit: MOST_ROWS } : { for_people: true };
    const request = { session: id, sections: part.sections, filter: this.filter, ...rows };
    const result = kept.get(key) ?? (await tablesWithProgress("Report", request, signal, place));
    kept.delete(key);
    if (state !== "running") kept.set(key, result);
    if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]!);
    return result;
  }

  /** A section that was cut may have grown though the rows that were sent are the same. */
  private versionOf(part: Part, result: Result): string {
    const isCut = part.sections.length > 0 && result.tables.some(({ truncated }) => truncated);
    return JSON.stringify([result, isCut && this.session]);
  }

  private async follow(element: HTMLElement, part: Part, signal: AbortSignal): Promise<void> {
    const { session } = this;
    let shown = "";
    await load(element, part.activity, signal, async () => {
      const result = await this.read(part, signal, element);
      shown = this.versionOf(part, result);
      return part.render(result);
    });
    keepUp(session, signal, 2000, async (now) => {
      this.session = now;
      const result = await this.read(part, signal, element);
      const version = this.versionOf(part, result);
      if (version !== shown) await redraw(() => fill(element, part.render(result)));
      shown = version;
    });
  }
}
