// While a run changes the list and its overview, the user keeps their click and their place.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import {
  BUILD,
  KERNWIRE,
  Tab,
  assertNear,
  eventually,
  kernwire,
  launch,
  oneTimeLink,
} from "./browser.mjs";
import { importManyKernels } from "./traces.mjs";

const older = Array.from({ length: 8 }, (_, index) => importManyKernels(`older-${index}`));
kernwire("tag", older[4], "model=small");
const GATES = Array.from({ length: 6 }, (_, index) => `gate-${index}`);
const steps = ["work:1", ...GATES.flatMap((gate) => [`wait:${gate}`, "work:1"]), "wait:end"];
const run = ["run", "--name", "live", "--", `${BUILD}/tests/programs/steps`, ...steps];
const ended = once(spawn(KERNWIRE, run, { stdio: "ignore" }), "exit");
const browser = await launch();
after(async () => {
  for (const gate of [...GATES, "end"]) writeFileSync(gate, "");
  await Promise.all([ended, browser.close()]);
});
const tab = await Tab.open(browser, oneTimeLink(), { width: 600, height: 260 });
const { page } = tab;

let kernels = 1;
function launchKernel() {
  writeFileSync(GATES[kernels - 1], "");
  return String(++kernels);
}

async function listed(count) {
  const rows = await tab.table("Sessions");
  assert.equal(rows.find((row) => row.Session.startsWith("live"))?.Kernels, count);
}

async function tabulated(count) {
  assert.equal((await tab.table("Kernels"))[0].Count, count);
}

function place() {
  return page.evaluate(() => ({
    focused: [
      document.activeElement.ariaLabel,
      document.activeElement.closest("tr")?.cells[0].innerText,
    ],
    level: document.activeElement.getBoundingClientRect().top,
    left: [...document.querySelectorAll(".scroller")].at(-1).scrollLeft,
    selected: String(getSelection()),
  }));
}

async function assertStillAt({ level, ...others }) {
  const { level: levelNow, ...now } = await place();
  assertNear(levelNow, level, 1);
  assert.deepEqual(now, others);
}

/** Holds the button down until an answer of `method` has the new kernel. */
async function slowClick(target, method, hasChange) {
  await target.hover();
  await page.mouse.down();
  const count = launchKernel();
  await page.waitForResponse(
    async (reply) => reply.url().endsWith(method) && hasChange(await reply.json(), Number(count)),
  );
  await tab.settle();
  await page.mouse.up();
  return count;
}

test("the list keeps the focus, the selection and the scroll, though a row comes above", async () => {
  await eventually(() => listed("1"));
  await page.getByText(older[4]).selectText();
  await page
    .getByRole("row", { name: /older-4/ })
    .getByLabel("Open the timeline")
    .focus();
  await page.locator("main").evaluate((main) => main.scrollTo(0, 230));
  const before = await place();
  assert.ok(before.left > 0 && before.selected.includes(older[4]));
  kernwire("run", "--name", "newer", "--", `${BUILD}/tests/programs/steps`, "work:1");
  const count = launchKernel();
  await eventually(() => listed(count));
  await page.getByRole("link", { name: "newer" }).waitFor();
  await assertStillAt(before);
});

test("a click in the list counts, though the list changed while the button was down", async () => {
  await slowClick(page.getByRole("link", { name: "live" }), "ListSessions", (reply, count) =>
    reply.sessions.some((session) => session.kernels === count),
  );
  await page.getByRole("heading", { name: "live" }).waitFor();
});

test("a live overview keeps the focus and the scroll", async () => {
  await eventually(() => tabulated(String(kernels)));
  await page.getByRole("tabpanel").getByRole("link").last().focus();
  const before = await place();
  assert.ok(before.left > 0);
  const count = launchKernel();
  await eventually(() => tabulated(count));
  await assertStillAt(before);
});

test("a click in a live overview counts", async () => {
  const row = page.getByRole("tabpanel").getByRole("button", { name: "work" });
  const count = await slowClick(row, "Report", ({ tables }, count) => {
    const table = tables.length === 1 && tables[0];
    return table && table.rows[0][table.columns.indexOf("count")] === count;
  });
  await page.locator("tr.detail").waitFor();
  await eventually(() => tabulated(count));
});

test("a comparison is made again when its run ends", async () => {
  await tab.go("compare", { session: "live", base: "newer" });
  assert.match(await tab.text(), /running/);
  for (const gate of [...GATES, "end"]) writeFileSync(gate, "");
  await eventually(async () => assert.doesNotMatch(await tab.text(), /running/));
  assert.match(await tab.text(".verdict"), /live.* 7 kernels/);
});
