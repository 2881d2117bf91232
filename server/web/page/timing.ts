export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Gives out signals, each of which aborts when the next is taken or `parent` aborts. */
export class Latest {
  private controller = new AbortController();

  constructor(private readonly parent: AbortSignal) {
    parent.addEventListener("abort", () => this.controller.abort());
  }

  next(): AbortSignal {
    this.controller.abort();
    if (!this.parent.aborted) this.controller = new AbortController();
    return this.controller.signal;
  }
}
