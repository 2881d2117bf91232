export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Calls `step` until it returns false or `signal` aborts. A slow step is repeated less often, so
 * that a watcher never keeps the collector busy, and a hidden tab asks for nothing.
 */
export async function repeat(
  signal: AbortSignal,
  milliseconds: number,
  step: () => Promise<boolean>,
): Promise<void> {
  for (let took = 0; ; ) {
    await sleep(Math.max(milliseconds, 3 * took));
    if (signal.aborted) return;
    if (document.hidden) continue;
    const start = performance.now();
    // The shell shows a lost connection, and the next round tries again.
    if (!(await step().catch(() => true))) return;
    took = performance.now() - start;
  }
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
