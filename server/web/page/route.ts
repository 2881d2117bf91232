// The view is the URL's fragment: #/PAGE?session=ID&…
import { beginVisit, recall, remember } from "./visit";

/** The latest view, while the URL lags behind it. */
const UNSAVED = "unsaved view";

export type Settings = Record<string, string | number | null | undefined>;

export class Route {
  readonly page: string;
  private readonly settings: URLSearchParams;
  private address = location.hash;
  private timer: number | undefined;

  /** `signal` aborts when the user leaves this page. */
  constructor(readonly signal: AbortSignal) {
    const view = recall<string>(UNSAVED) ?? location.hash;
    const [, page = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(view) ?? [];
    this.page = page || "sessions";
    this.settings = new URLSearchParams(query);
    signal.addEventListener("abort", () => clearTimeout(this.timer));
    // Before a link is followed, so that Back returns to the very latest view.
    addEventListener("click", () => this.save(), { capture: true, signal });
    if (view !== location.hash) this.save();
  }

  get(name: string): string {
    return this.settings.get(name) ?? "";
  }

  number(name: string): number | null {
    const value = Number(this.get(name));
    return this.get(name) !== "" && Number.isFinite(value) ? value : null;
  }

  /** Changes the URL with no new entry in the history. Browsers limit how often that may be. */
  set(changes: Settings): void {
    for (const [name, value] of Object.entries(changes)) {
      if (isSet(value)) this.settings.set(name, String(value));
      else this.settings.delete(name);
    }
    if (this.signal.aborted) return;
    if (this.timer !== undefined) return remember(UNSAVED, this.href);
    this.save();
    const saved = this.href;
    this.timer = setTimeout(() => {
      this.timer = undefined;
      if (this.href !== saved) this.set({});
    }, 350);
  }

  /** What `change` does to the view gets a new entry in the history, so that Back undoes it. */
  push(change: () => void): void {
    this.save();
    dispatchEvent(new Event("beforepush"));
    // The new entry stays marked with its user, and gets a memory of its own.
    history.pushState({ ...history.state, visit: undefined }, "");
    beginVisit();
    change();
    // At once, since Back between two equal addresses would not be noticed.
    this.save();
  }

  save(): void {
    // A link that was just followed has changed the address, before any event says so.
    if (this.signal.aborted || location.hash !== this.address) return;
    if (this.href !== location.hash) history.replaceState(history.state, "", this.href);
    this.address = location.hash;
    remember(UNSAVED, undefined);
  }

  get href(): string {
    return href(this.page, Object.fromEntries(this.settings));
  }
}

function isSet(value: Settings[string]): boolean {
  return value !== null && value !== undefined && value !== "";
}

export function href(page: string, settings: Settings = {}): string {
  const pairs = Object.entries(settings).filter(([, value]) => isSet(value));
  const query = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]));
  return `#/${page}${pairs.length ? `?${query}` : ""}`;
}
