// Asks for a report's sections, each with its own loading and error state, and again while it runs.
import type { Session } from "../api/sessions";
import { type Result, tables } from "../api/tables";
import { type Outline, getOutline } from "../api/timeline";
import { type Child, fill, h } from "../dom";
import { type Route, href } from "../route";
import { repeat } from "../timing";
import { empty, load } from "../widgets/states";

// As in the CLI's default report.
const LARGE_SESSION_KERNELS = 1_000_000;

/** About what a part that is offered in its place holds. */
const PART_KERNELS = 100_000;
const MOST_KEPT = 24;

/** Reports of sessions that have ended, so that a return from the timeline waits for nothing. */
const kept = new Map<string, Result>();

export interface Part {
  sections: string[];
  /** What it is doing, such as "Reading the kernels". */
  activity: string;
  /** On a large session, it waits to be asked for. A number is the most kernels for which it doesn't. */
  costly?: boolean | number;
  render: (result: Result) => Child;
}

/** What the user has opened stays open. */
function refill(element: HTMLElement, contents: Child): void {
  const isOpen = !!element.querySelector("details[open]");
  if (contents !== element.firstChild) fill(element, contents);
  for (const details of element.querySelectorAll("details")) details.open = isOpen;
}

export class Reports {
  constructor(
    public session: Session,
    private readonly route: Route,
  ) {}

  private get filter(): object {
    const [from, until] = [this.route.number("from"), this.route.number("until")];
    return from === null || until === null
      ? {}
      : { from_ns: Math.floor(from), until_ns: Math.ceil(until) };
  }

  get isLarge(): boolean {
    return !("from_ns" in this.filter) && this.session.kernels > LARGE_SESSION_KERNELS;
  }

  show(part: Part, signal = this.route.signal): HTMLElement {
    const element = h("div", { class: "loaded" });
    if (this.isTooCostly(part) && !kept.has(this.keyOf(part))) this.offer(element, part, signal);
    else void this.follow(element, part, signal);
    return element;
  }

  private offer(element: HTMLElement, part: Part, signal: AbortSignal): void {
    const choose = () => void load(element, "Choosing a part", signal, () => this.goToPart(signal));
    const start = () => void this.follow(element, part, signal);
    fill(
      element,
      empty(
        "This takes long on a session of this size",
        h(
          "span",
          { class: "row choices" },
          h("button", { onclick: choose }, "Report on a part"),
          h("button", { onclick: start }, "Analyse all of it"),
        ),
      ),
    );
  }

  private isTooCostly({ costly }: Part): boolean {
    return this.isLarge && (costly === true || this.session.kernels > (costly || Infinity));
  }

  /** In the middle of the records, past any warm-up. */
  private async goToPart(signal: AbortSignal): Promise<null> {
    const { id, kernels } = this.session;
    let outline: Outline;
    do outline = await getOutline(id, signal);
    while (outline.indexing);
    const from = Math.round((outline.from_ns + outline.until_ns) / 2);
    const until = from + Math.ceil(((outline.until_ns - outline.from_ns) * PART_KERNELS) / kernels);
    location.hash = href("overview", {
      session: id,
      from,
      until,
      section: this.route.get("section"),
    });
    return null;
  }

  /** It changes when a late source adds records, or retention takes some. */
  private keyOf(part: Part): string {
    return JSON.stringify([this.session, part.sections, this.filter]);
  }

  private async read(part: Part, signal: AbortSignal): Promise<Result> {
    const { id, state } = this.session;
    const key = this.keyOf(part);
    const request = { session: id, sections: part.sections, filter: this.filter };
    const result = kept.get(key) ?? (await tables("Report", request, signal));
    kept.delete(key);
    if (state !== "running") kept.set(key, result);
    if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]!);
    return result;
  }

  private async follow(element: HTMLElement, part: Part, signal: AbortSignal): Promise<void> {
    const wasAskedFor = this.isTooCostly(part);
    let wasRunning = false;
    let shown = "";
    const read = () => {
      wasRunning = this.session.state === "running";
      return this.read(part, signal);
    };
    await load(element, part.activity, signal, async () => part.render(await read()));
    if (!wasRunning || wasAskedFor) return;
    await repeat(signal, 2000, async () => {
      if (this.isTooCostly(part)) {
        // Old figures must not stand among live ones.
        this.offer(element, part, signal);
        return false;
      }
      const result = await read();
      const text = JSON.stringify(result);
      if (text !== shown) refill(element, part.render(result));
      shown = text;
      return wasRunning;
    });
  }
}
