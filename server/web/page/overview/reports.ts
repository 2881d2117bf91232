// Asks for a report's sections, each with its own loading and error state, and again while it runs.
import type { Session } from "../api/sessions";
import { type Result, tables } from "../api/tables";
import { type Child, fill, h } from "../dom";
import type { Route } from "../route";
import { repeat } from "../timing";
import { empty, load } from "../widgets/states";

// As in the CLI's default report.
const LARGE_SESSION_KERNELS = 1_000_000;

export interface Part {
  sections: string[];
  /** What it is doing, such as "Reading the kernels". */
  activity: string;
  /** On a large session, it waits to be asked for. */
  costly?: boolean;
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

  show(part: Part, signal = this.route.signal): HTMLElement {
    const element = h("div", { class: "loaded" });
    const start = () => void this.follow(element, part, signal);
    const isWhole = !("from_ns" in this.filter);
    if (part.costly && isWhole && this.session.kernels > LARGE_SESSION_KERNELS) {
      fill(
        element,
        empty(
          "This takes long on a session of this size",
          "It is quicker for a part: select one on the timeline, and open its report. ",
          h("button", { onclick: start }, "Analyse all of it"),
        ),
      );
    } else {
      start();
    }
    return element;
  }

  private async follow(element: HTMLElement, part: Part, signal: AbortSignal): Promise<void> {
    let wasRunning = false;
    let shown = "";
    const read = () => {
      wasRunning = this.session.state === "running";
      const request = { session: this.session.id, sections: part.sections, filter: this.filter };
      return tables("Report", request, signal);
    };
    await load(element, part.activity, signal, async () => part.render(await read()));
    if (!wasRunning) return;
    await repeat(signal, 2000, async () => {
      if (part.costly && this.session.kernels > LARGE_SESSION_KERNELS) return false;
      const result = await read();
      const text = JSON.stringify(result);
      if (text !== shown) refill(element, part.render(result));
      shown = text;
      return wasRunning;
    });
  }
}
