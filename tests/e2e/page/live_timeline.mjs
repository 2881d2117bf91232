// The timeline of a job that goes on after one of its ranks has been killed.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { BUILD, KERNWIRE, Tab, eventually, launch, query } from "./browser.mjs";
import { Canvas } from "./canvas.mjs";

const JOB = `RANK=0 "$0" push:doomed sleep:200 signal:9; RANK=1 "$0" marked-work-until:stop`;
const run = spawn(
  KERNWIRE,
  ["run", "--name", "live", "--", "sh", "-c", JOB, `${BUILD}/tests/programs/steps`],
  { stdio: "ignore" },
);
const ended = once(run, "exit");
const browser = await launch();
after(async () => {
  writeFileSync("stop", "");
  await Promise.all([ended, browser.close()]);
});
const tab = await Tab.open(browser);
const { page } = tab;
const canvas = new Canvas(tab);

/** Waits until rank 1 has worked until then. */
function workReaches(time) {
  return eventually(() =>
    assert.ok(query("live", "SELECT max(start_ns) AS ns FROM kernels")[0].ns > time),
  );
}

test("a killed rank's open range ends where the rank did", async () => {
  const { start, end } = await eventually(() => {
    const [life] = query(
      "live",
      `SELECT r.start_ns AS start, p.start_ns + p.duration_ns AS "end"
       FROM ranges r JOIN processes p USING (process) WHERE unfinished`,
    );
    assert.ok(life.end);
    return life;
  });
  const until = start + 4 * (end - start);
  await workReaches(until);
  await canvas.show("live", start, until, { lanes: "threads" });
  const inks = await canvas.ink("Ranges", 8);
  assert.ok(inks[0] > 0.5, `${inks}`);
  assert.deepEqual(inks.slice(3), [0, 0, 0, 0, 0]);
});

test("a link that is copied during Follow shows the time that was on the screen", async () => {
  await tab.go("timeline", { session: "live", follow: 100e6 });
  const copied = await eventually(async () => {
    const settings = await tab.settings();
    assert.ok(settings.from);
    return settings;
  });
  // The user's own tab still follows.
  await page.reload();
  await page.getByRole("button", { name: "Follow", pressed: true }).waitFor();
  await workReaches(Number(copied.until) + 200e6);
  await tab.go("timeline", copied);
  await page.getByRole("button", { name: "Follow", pressed: false }).waitFor();
  const { from, until } = await tab.settings();
  assert.deepEqual([from, until], [copied.from, copied.until]);
});
