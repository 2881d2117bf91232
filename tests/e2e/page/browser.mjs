// Drives the page in the machine's Chromium, and the CLI that it is checked against.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../../../", import.meta.url));
const { chromium } = createRequire(`${ROOT}.deps/node/`)("playwright-core");
const PATIENCE_MS = 12_000;

export const BUILD = process.env.KERNWIRE_BUILD_DIR ?? `${ROOT}build`;
export const KERNWIRE = `${BUILD}/bin/kernwire`;

export function kernwire(...args) {
  return execFileSync(KERNWIRE, args, {
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 2 ** 28,
  }).trim();
}

export function json(...args) {
  return JSON.parse(kernwire(...args, "--format", "json"));
}

export function query(session, sql) {
  return json("query", sql, "--session", session);
}

export function oneTimeLink() {
  return /http:\S+#code=\S+/.exec(kernwire("ui", "--no-browser"))[0];
}

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {
    encoding: "utf8",
  }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/** Repeats `check` until it stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; ) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

/** One user's tab. It notes each script error, breach of the content policy and foreign request. */
export class Tab {
  faults = [];

  static async open(browser, link = oneTimeLink(), viewport = { width: 1280, height: 800 }) {
    const context = await browser.newContext({ viewport, locale: "en-US" });
    context.setDefaultTimeout(PATIENCE_MS);
    return Tab.openIn(context, link);
  }

  /** Opens one more tab in the same browser. */
  another(link) {
    return Tab.openIn(this.page.context(), link);
  }

  static async openIn(context, link) {
    const tab = new Tab();
    tab.page = await context.newPage();
    tab.origin = new URL(link).origin;
    tab.page.on("pageerror", (error) => tab.faults.push(error.stack));
    tab.page.on(
      "console",
      (message) => /Policy|Trusted/.test(message.text()) && tab.faults.push(message.text()),
    );
    tab.page.on(
      "request",
      (request) => request.url().startsWith(`${tab.origin}/`) || tab.faults.push(request.url()),
    );
    await tab.page.goto(link);
    await tab.settle();
    return tab;
  }

  /** Waits until nothing is being fetched or drawn. */
  async settle() {
    await this.page.evaluate(async () => {
      const frame = () => new Promise(requestAnimationFrame);
      for (let quiet = 0; quiet < 3; await frame()) {
        quiet = document.querySelector(".loading, [aria-busy=true]") ? 0 : quiet + 1;
      }
    });
    assert.deepEqual(this.faults, []);
  }

  async go(page, settings = {}) {
    await this.page.evaluate(
      (hash) => {
        history.replaceState(null, "", "#");
        location.hash = hash;
        return new Promise((resolve) =>
          addEventListener("hashchange", () => resolve(), { once: true }),
        );
      },
      `#/${page}?${new URLSearchParams(settings)}`,
    );
    await this.settle();
  }

  async click(role, name, within = this.page) {
    await within.getByRole(role, { name, exact: true }).first().click();
    await this.settle();
  }

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  text(selector = "main") {
    return this.page.locator(selector).first().innerText();
  }

  /** The URL's settings. It follows the page with a short delay. */
  async settings() {
    const hash = await this.page.evaluate(() => location.hash);
    return Object.fromEntries(new URLSearchParams(hash.split("?")[1]));
  }

  /** The rows that a table shows, each by its headings. */
  table(name, within = this.page) {
    return within.getByRole("table", { name, exact: true }).evaluate((table) => {
      const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
      return [...table.tBodies[0].rows]
        .filter((row) => row.cells.length === headings.length)
        .map((row) =>
          Object.fromEntries(
            headings.map((heading, index) => [heading, row.cells[index].textContent]),
          ),
        );
    });
  }

  /** The pairs of a list of facts. */
  facts(selector = "main") {
    return this.page
      .locator(`${selector} .facts > div`)
      .evaluateAll((facts) =>
        Object.fromEntries(facts.map((fact) => [...fact.children].map((part) => part.textContent))),
      );
  }
}

/** Imports a trace of this name, and returns its session. */
export async function pick(tab, name) {
  const kernel = {
    ph: "X",
    cat: "kernel",
    name,
    pid: 0,
    tid: 7,
    ts: 1,
    dur: 1,
    args: { stream: 7 },
  };
  await tab.page.locator("input[type=file]").setInputFiles({
    name,
    mimeType: "application/json",
    buffer: Buffer.from(JSON.stringify({ traceEvents: [kernel] })),
  });
  await tab.page.getByRole("heading", { name }).waitFor();
  return (await tab.settings()).session;
}

export function count(text) {
  return Number(text.replaceAll(",", ""));
}

/** Reads a time as the page writes it. */
export function nanoseconds(text) {
  const [, number, unit] = /(-?[\d.\u2009]+) (ns|µs|ms|s)/.exec(text);
  return Math.round(
    Number(number.replaceAll("\u2009", "")) * { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }[unit],
  );
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(
    Math.abs(actual - expected) <= tolerance,
    `${actual} is not within ${tolerance} of ${expected}`,
  );
}
