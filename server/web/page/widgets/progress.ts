// The first report of an old or large session waits while the collector makes its summaries.
import { call } from "../api/http";
import { type Result, tables } from "../api/tables";
import { fill, h } from "../dom";
import { repeat } from "../live";

const ASKED_EVERY_MS = 500;

/** Calls `method`. Meanwhile, the loading state in `place` gets the bar that the CLI shows. */
export async function tablesWithProgress(
  method: "Report" | "Diff",
  request: object,
  signal: AbortSignal,
  place: HTMLElement,
): Promise<Result> {
  const line = h("div", { class: "summarising" });
  const answered = new AbortController();
  place.querySelector(":scope > .loading")?.append(line);
  void repeat(AbortSignal.any([signal, answered.signal]), ASKED_EVERY_MS, async () => {
    if (!line.parentElement) return;
    const { share } = await call<{ share?: number }>(`${method}Progress`, request, signal);
    fill(
      line,
      share !== undefined && [
        h("progress", { value: share, "aria-label": "Summarising" }),
        `Summarising ${Math.floor(100 * share)}%`,
      ],
    );
  });
  return tables(method, request, signal).finally(() => {
    answered.abort();
    line.remove();
  });
}
