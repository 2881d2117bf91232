// Counters, the roofline, occupancy and GPU health. The counters are made up, each to be a clear case.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { BUILD, Tab, assertNear, json, kernwire, launch } from "./browser.mjs";

const OF_PEAK = ".avg.pct_of_peak_sustained_elapsed";
const HOSTILE = "<img src=x onerror=alert(1)>";
// A name, its percentages of memory and compute, its operations and its bytes, all in a millisecond.
const KERNELS = [
  ["on_the_slope", 100, 5, { flop_count_sp: 3e9 }, 3e9],
  ["on_the_roof", 2, 100, { flop_count_sp: 6e10 }, 6e7],
  ["tensor_gemm", 20, 70, { flop_count_tensor: 6e11 }, 6e8],
  ["stencil", 40, 10, { flop_count_dp: 4e8 }, 1.2e9],
  [HOSTILE, 5, 5, { flop_count_sp: 6e8 }, 1.5e8],
  ["copy", 90, 1, { flop_count_sp: 0 }, 2.7e9],
];
const traceEvents = KERNELS.map(([name, memory, compute, flops, bytes], index) => ({
  ...{ ph: "X", cat: "cuda_profiler_range", name, pid: 0, tid: 0, ts: 1000 + index, dur: 1 },
  args: {
    "gpu__time_duration.sum": 1e6 - index,
    [`dram__throughput${OF_PEAK}`]: memory,
    [`sm__throughput${OF_PEAK}`]: compute,
    "dram__bytes.sum": bytes,
    ...flops,
    ...{ peak_flops_sp: 60e12, peak_flops_dp: 30e12, peak_flops_tensor: 900e12 },
    peak_dram_bytes_per_second: 3e12,
  },
}));
writeFileSync("made-up.json", JSON.stringify({ schemaVersion: 1, traceEvents }));
const measured = kernwire("import", "made-up.json");
kernwire(
  "run",
  "--",
  `${BUILD}/tests/programs/steps`,
  "spin:600",
  "work:20",
  "sleep:1000",
  "work:1",
);
const traced = json("sessions")[0].session;

kernwire("run", "--counters", "overview", "--", `${BUILD}/tests/programs/steps`, "work:5");
const counted = json("sessions")[0].session;

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;

test("each kernel has the CLI's verdict, and the first is explained", async () => {
  await tab.go("overview", { session: measured });
  const verdicts = json("report", measured, "--section", "counters");
  assert.deepEqual(
    (await tab.table("Counters")).map((row) => [row.Kernel, row["Limited by"].toLowerCase()]),
    verdicts.map((row) => [row.label, row.limited_by]),
  );
  assert.ok((await tab.text(".explanation")).includes(verdicts[0].evidence));
  await page.getByText("Its counters").click();
  const values = await tab.table("Counter values");
  assert.equal(values.find((row) => row.Metric === "dram__bytes.sum").Mean, "3,000,000,000");
  assert.equal(await page.locator("main img").count(), 0);
});

test("a kernel at a peak is drawn on that roof, and leads to its row", async () => {
  const point = (name) => page.locator(`.roofline .point[aria-label^="${name}:"]`);
  const place = async (name) =>
    (await point(name).getAttribute("transform")).match(/[\d.]+/g).map(Number);
  const line = async (selector) =>
    (await page.locator(`.roofline .roof${selector}`).getAttribute("d"))
      .match(/[\d.]+/g)
      .map(Number);
  assertNear((await place("on_the_roof"))[1], (await line("[data-precision=single]"))[1], 0.1);
  const [left, bottom, right, top] = await line(":not([data-precision])");
  const [x, y] = await place("on_the_slope");
  assertNear(y, bottom + ((top - bottom) * (x - left)) / (right - left), 0.1);
  assert.equal(await page.locator(".roofline .point").count(), KERNELS.length - 1);
  await point("stencil").focus();
  await tab.press("Enter");
  assert.match(await tab.text(".explanation"), /^Memory \(DRAM\) ran at 40%/);
});

test("an ordinary run has occupancy, and no card of counters", async () => {
  await tab.go("overview", { session: traced, section: "occupancy" });
  const work = (await tab.table("Occupancy")).find((row) => row.Kernel === "work");
  assert.deepEqual([work.Limiter, work.Block], ["block size", "32"]);
  assert.doesNotMatch(await tab.text(), /What limits each kernel/);
});

test("the timeline folds a GPU's health under it", async () => {
  await tab.go("timeline", { session: traced });
  assert.doesNotMatch(await tab.text(), /Temperature/);
  await page.getByText("Health", { exact: true }).click();
  await tab.settle();
  assert.match(await tab.text(), /Utilization[^]*Memory in use[^]*Temperature/);
});

test("a counter run is not passed off as a timeline", async () => {
  await tab.go("overview", { session: counted });
  assert.match(await tab.text(), /What limits each kernel/);
  assert.doesNotMatch(await tab.text(), /Where the GPU time went/);
  await tab.go("timeline", { session: counted });
  assert.match(await tab.text(".caveat:visible"), /no true timeline/);
});
