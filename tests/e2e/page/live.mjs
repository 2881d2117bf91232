// A program that is still running. Each test lets it take its next steps.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { BUILD, KERNWIRE, Tab, count, eventually, kernwire, launch } from "./browser.mjs";
import { Canvas } from "./canvas.mjs";

const STEPS =
  "wait:1 push:warm-up work:30 pop wait:2 other:20 wait:3 spin:50 sync wait:4 work:5".split(" ");
const allow = (step) => writeFileSync(String(step), "");

const browser = await launch();
const tab = await Tab.open(browser);
const { page } = tab;
const canvas = new Canvas(tab);
const run = spawn(
  KERNWIRE,
  ["run", "--name", "live", "--", `${BUILD}/tests/programs/steps`, ...STEPS],
  { stdio: "ignore" },
);
const ended = once(run, "exit");
after(async () => {
  [1, 2, 3, 4].forEach(allow);
  await Promise.all([ended, browser.close()]);
});

function summaryBecomes(expected) {
  return eventually(async () => {
    await tab.press("v");
    const rows = await tab.table("Summary");
    assert.deepEqual(Object.fromEntries(rows.map((row) => [row.Name, count(row.Count)])), expected);
  });
}

test("a new run appears in the list, and its timeline fills as it goes", async () => {
  await page
    .getByRole("row", { name: /live.*running/ })
    .getByRole("link", { name: "Open the timeline" })
    .click();
  await page.getByText("Waiting for the program's first records").waitFor();
  allow(1);
  await page.getByRole("button", { name: "Follow", pressed: true }).waitFor();
  await eventually(async () =>
    assert.match((await canvas.labels("lane")).join(), /Stream.*Ranges/),
  );
  await tab.press("0");
  await summaryBecomes({ work: 30 });
  allow(2);
  await summaryBecomes({ work: 30, other: 20 });
});

test("following keeps the newest work in view, until the view is moved", async () => {
  await tab.go("timeline", { session: "live", follow: 40e6 });
  const stream = (await canvas.labels("lane")).find((title) => title.startsWith("Stream"));
  assert.ok((await canvas.ink(stream))[0] < 0.5);
  allow(3);
  await eventually(async () => assert.ok((await canvas.ink(stream))[0] > 0.6));
  await tab.press("a");
  await page.getByRole("button", { name: "Follow", pressed: false }).waitFor();
});

test("the overview keeps up, to the end", async () => {
  await tab.click("link", "Overview");
  assert.equal((await tab.facts()).Kernels, "51");
  allow(4);
  await page.locator("header .badge", { hasText: "finished" }).waitFor();
  await eventually(async () => {
    const [facts, kernels] = [await tab.facts(), await tab.table("Kernels")];
    assert.deepEqual(
      [facts.Kernels, facts["Exit status"], kernels.find((row) => row.Kernel === "work").Count],
      ["56", "0", "35"],
    );
  });
});

test("a hung job's overview begins with the rank that is missing", async () => {
  const ranks = ["sh", "-c", 'RANK=0 "$@" & RANK=1 "$@"; wait', "sh"];
  const job = spawn(
    KERNWIRE,
    ["run", "--name", "hung", "--", ...ranks, `${BUILD}/tests/programs/faults`, "hang"],
    { stdio: "ignore" },
  );
  const cancelled = once(job, "exit");
  await eventually(() => assert.ok(existsSync("stuck0") && existsSync("stuck1")));
  kernwire("cancel", "hung");
  await cancelled;
  await tab.go("overview", { session: "hung" });
  assert.match(await tab.text(".notes p"), /never finished. Waiting in it: 0. Never reached it: 1/);
});
