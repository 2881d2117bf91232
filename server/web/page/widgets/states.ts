// What a part of the page shows while it loads, when it has nothing, and when it fails.
import { ApiError, connection } from "../api/http";
import { type Child, fill, h } from "../dom";
import { sentence } from "../format";

const COUNTED_FROM_SECONDS = 3;

/** Shows how long a slow answer has taken so far, until it leaves the page. */
function stopwatch(): HTMLElement {
  const element = h("span", { class: "stopwatch", "aria-hidden": "true" });
  const start = performance.now();
  const timer = setInterval(() => {
    const seconds = Math.round((performance.now() - start) / 1000);
    if (!element.isConnected) clearInterval(timer);
    else if (seconds >= COUNTED_FROM_SECONDS) element.textContent = ` ${seconds} s`;
  }, 1000);
  return element;
}

export function loading(what: string): HTMLElement {
  return h(
    "div",
    { class: "state loading", role: "status" },
    h("span", { class: "spinner" }),
    `${what}…`,
    stopwatch(),
  );
}

export function empty(title: string, ...advice: Child[]): HTMLElement {
  return h(
    "div",
    { class: "state" },
    h("strong", {}, title),
    advice.length > 0 && h("p", {}, advice),
  );
}

export function messageOf(error: unknown): string {
  return sentence(error instanceof Error ? error.message : String(error));
}

/** If the collector could not be reached, `retry` is also called as soon as it can. */
export function failure(error: unknown, retry?: () => void): HTMLElement {
  const element = h(
    "div",
    { class: "failure", role: "alert" },
    h("p", {}, withCode(messageOf(error))),
    retry && h("button", { onclick: retry }, "Try again"),
  );
  if (retry && error instanceof ApiError && error.code === "unavailable")
    connection.addEventListener("recovered", () => element.isConnected && retry(), { once: true });
  return element;
}

/** Fills `parent` with what `make` gives, or with its error and a way to try again. */
export async function load(
  parent: HTMLElement,
  what: string,
  signal: AbortSignal,
  make: () => Promise<Child>,
): Promise<void> {
  fill(parent, loading(what));
  try {
    const contents = await make();
    if (!signal.aborted) fill(parent, contents);
  } catch (error) {
    if (!signal.aborted)
      fill(
        parent,
        failure(error, () => void load(parent, what, signal, make)),
      );
  }
}

export function loaded(what: string, signal: AbortSignal, make: () => Promise<Child>): HTMLElement {
  const parent = h("div", { class: "loaded" });
  void load(parent, what, signal, make);
  return parent;
}

/** Our messages put commands in backticks. One of several lines quotes SQL, and stays as it is. */
export function withCode(message: string): Child {
  if (message.includes("\n")) return message;
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? code(part) : part));
}

export function code(text: string): HTMLElement {
  return h("code", {}, text);
}
