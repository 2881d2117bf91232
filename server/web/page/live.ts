// Keeps pages true while they are open. Nothing here ever gives up: a session that was interrupted
// may go on, one that has ended may get a late rank, and a lost connection may come back.
import { ApiError } from "./api/http";
import { type Session, getSession } from "./api/sessions";
import { keepingStill } from "./place";
import type { Route } from "./route";
import { sleep } from "./timing";

export const WATCH_MS = 2000;

/** Sends `session` and `failures`, when `latestSession` or `firstFailure` may have changed. */
export const news = new EventTarget();

let latest: Session | undefined;
/** Of each repeated step whose last round failed. */
const failures = new Map<object, unknown>();

/** The session that was shown last, as it is now. */
export function latestSession(): Session | undefined {
  return latest;
}

export function showSession(session: Session): void {
  latest = session;
  news.dispatchEvent(new Event("session"));
}

/** Why the page may be out of date. */
export function firstFailure(): unknown {
  return failures.values().next().value;
}

function setFailure(step: object, error?: unknown): void {
  if (error === undefined) failures.delete(step);
  else failures.set(step, error);
  news.dispatchEvent(new Event("failures"));
}

/**
 * Calls `step` until `signal` aborts. While it fails, the shell's banner says why. A slow step is
 * repeated less often, so that a page never keeps the collector busy. A hidden tab asks for nothing.
 */
export async function repeat(
  signal: AbortSignal,
  milliseconds: number,
  step: () => Promise<void>,
): Promise<void> {
  signal.addEventListener("abort", () => setFailure(step));
  // One slow round may only have waited for the network, so it takes two to slow the pace.
  for (let took = [0, 0]; ; ) {
    await sleep(Math.max(milliseconds, 3 * Math.min(...took)));
    if (signal.aborted) return;
    if (document.hidden) continue;
    const start = performance.now();
    const error = await step().catch((error: unknown) => error);
    if (signal.aborted) return;
    setFailure(step, error);
    const wasCut = error instanceof ApiError && error.code === "unavailable";
    took = [took[1]!, wasCut ? 0 : performance.now() - start];
  }
}

/** Keeps `latestSession` true while the page is about it. */
export function watchSession(route: Route): void {
  void repeat(route.signal, WATCH_MS, async () => {
    const known = latest;
    if (known?.id !== route.get("session")) return;
    try {
      showSession(await getSession(known.id, route.signal));
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "not_found")) throw error;
      showSession({ ...known, state: "removed" });
    }
  });
}

function versionOf({ state, stored_bytes, kernels, trouble, name, tags }: Session): string {
  return JSON.stringify([state, stored_bytes, kernels, trouble, name, Object.entries(tags).sort()]);
}

/**
 * Calls `update` while the session runs, and whenever it differs from what `update` last showed.
 * `shown` is the session as it was before the caller first read from it.
 */
export function keepUp(
  shown: Session,
  signal: AbortSignal,
  milliseconds: number,
  update: (session: Session) => Promise<void>,
): void {
  void repeat(signal, milliseconds, async () => {
    const now = latest;
    if (now?.id !== shown.id || now.state === "removed") return;
    if (now.state !== "running" && versionOf(now) === versionOf(shown)) return;
    await update(now);
    shown = now;
  });
}

/** Resolves when the session runs again or differs from this. */
export async function changeOf(session: Session, signal: AbortSignal): Promise<void> {
  const done = new AbortController();
  await new Promise<void>((resolve) =>
    keepUp(session, AbortSignal.any([signal, done.signal]), WATCH_MS, async () => resolve()),
  );
  done.abort();
}

/** Makes a change that the user did not ask for, without costing them a click or their place. */
export async function redraw(change: () => void): Promise<void> {
  const main = document.querySelector("main")!;
  // A click is lost if its element is replaced between the press and the release.
  while (main.matches(":active")) await sleep(100);
  keepingStill(main, change);
}
