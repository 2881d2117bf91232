// What the user has asked of a running session is answered again as the session grows.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { BUILD, KERNWIRE, Tab, eventually, launch, query } from "./browser.mjs";
import { importManyKernels } from "./traces.mjs";

const GATES = ["first", "second", "third", "end"];
const steps = "work:10 wait:first work:10040 wait:second work:1 wait:third work:1 wait:end";
const program = [
  `${BUILD}/tests/programs/steps`,
  ...steps.replaceAll(" wait", " sync wait").split(" "),
];
const run = spawn(KERNWIRE, ["run", "--name", "live", "--", ...program], { stdio: "ignore" });
const ended = once(run, "exit");
const allow = (gate) => writeFileSync(gate, "");
const browser = await launch();
after(async () => {
  GATES.forEach(allow);
  await Promise.all([ended, browser.close()]);
});
const tab = await Tab.open(browser);
const { page } = tab;

/** Waits for this many kernels, and returns the start of the last. */
function lastStart(kernels) {
  return eventually(() => {
    const [row] = query("live", "SELECT count(*) AS n, max(start_ns) AS ns FROM kernels");
    assert.equal(row.n, kernels);
    return String(row.ns);
  });
}

const firstRowStarts = (start) =>
  eventually(async () => assert.equal((await tab.table("cuda_gpu_trace"))[0]["Start (ns)"], start));

test("a search counts the matches that come later", async () => {
  const statusBecomes = (text) =>
    eventually(async () => assert.equal(await tab.text(".finder [role=status]"), text));
  await lastStart(10);
  await tab.go("timeline", { session: "live", lanes: "gpus", find: "work" });
  await statusBecomes("10 matches");
  allow("first");
  await statusBecomes("10,050 matches");
});

test("a link that sorts by an unknown column shows the rows in their own order", async () => {
  await tab.go("overview", { session: "live", section: "cuda_gpu_trace", sort: "-gone" });
  const [{ ns }] = query("live", "SELECT min(start_ns) AS ns FROM kernels");
  await firstRowStarts(String(ns));
});

test("a sort of all rows sees the rows that come later, and those that come while it runs", async () => {
  await tab.go("overview", { session: "live", section: "cuda_gpu_trace", sort: "-Start (ns)" });
  await firstRowStarts(await lastStart(10_050));
  allow("second");
  await firstRowStarts(await lastStart(10_051));

  // This answer is held until the session has grown, and the page has noticed.
  let hold;
  const held = new Promise((resolve) => (hold = resolve));
  await page.route("**/SortedRows", async (route) => hold([route, await route.fetch()]), {
    times: 1,
  });
  await page.getByLabel("Filter rows").fill("work");
  const [route, response] = await held;
  allow("third");
  const start = await lastStart(10_052);
  await page.waitForResponse("**/GetSession");
  await page.waitForResponse("**/Report");
  await route.fulfill({ response });
  await firstRowStarts(start);
});

test("a comparison is made again when its base ends", async () => {
  await tab.go("compare", { base: "live", session: importManyKernels("other") });
  assert.match(await tab.text(".verdict"), /base session is running/);
  allow("end");
  await eventually(async () => assert.doesNotMatch(await tab.text(".verdict"), /running/));
});
