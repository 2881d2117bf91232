// Flame graphs, and the stack in an event's details.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { Tab, assertNear, eventually, kernwire, launch, query } from "./browser.mjs";
import { Canvas } from "./canvas.mjs";
import { importManyKernels } from "./traces.mjs";

const { CORPUS } = process.env;
const MARKUP = "<img src=x>";

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;

/** `calls` are the functions that main calls, each with its line and its kernel's microseconds. */
function traceOf(rank, calls) {
  const span = (cat, name, ts, dur, args = {}, tid = 1) => {
    return { ph: "X", cat, name, pid: 1 + rank, tid, ts, dur, args };
  };
  const launchAt = (ts, dur, correlation, tid) => [
    span("cuda_runtime", "cudaLaunchKernel", ts, 5, { correlation }, tid),
    span("kernel", `kernel_${correlation}`, ts + 10, dur, { correlation, device: 0, stream: 7 }),
  ];
  const node = (thread) => ({ "Sequence number": 0, "Fwd thread id": thread });
  const traceEvents = [
    span("python_function", "/job/train.py(1): main", 0, 10_000),
    ...calls.flatMap(([name, line, time], index) => [
      span("python_function", `/job/train.py(${line}): ${name}`, 1000 * index + 1, 50),
      ...launchAt(1000 * index + 5, time, index + 1),
    ]),
    span("cpu_op", "aten::mm", 2, 20, node(0)),
    span("cpu_op", "MmBackward0", 9000, 20, node(1), 2),
    ...launchAt(9005, 100, 99, 2),
  ];
  return JSON.stringify({ distributedInfo: { rank }, traceEvents });
}

function importRanks(name, ...ranks) {
  const files = ranks.map((calls, rank) => {
    writeFileSync(`${name}-${rank}.json`, traceOf(rank, calls));
    return `${name}-${rank}.json`;
  });
  return kernwire("import", ...files, "--name", name);
}

/** Each box's tooltip, share of the width and kind, by its function. */
function boxes() {
  return page.locator(".flame").evaluate((flame) =>
    Object.fromEntries(
      [...flame.children].map((box) => {
        const lines = box.title.split("\n");
        const width = box.getBoundingClientRect().width / flame.getBoundingClientRect().width;
        return [lines[0], { weight: lines.at(-1), width, kind: box.dataset.kind }];
      }),
    ),
  );
}

async function weights() {
  return Object.fromEntries(Object.entries(await boxes()).map(([name, box]) => [name, box.weight]));
}

const box = (name) => page.locator(`.flame button[title^="${name}\\a "]`).first();

const before = importRanks("before", [
  ["attend", 10, 500],
  ["project", 20, 300],
  [MARKUP, 30, 100],
]);

test("a session's graph, its zoom, Back, the keys and the search", async () => {
  await tab.go("overview", { session: before });
  await tab.click("link", "Stacks");
  assert.deepEqual(await weights(), {
    all: "1.00 ms, 100.0%",
    main: "1.00 ms, 100.0%",
    attend: "600 µs, 60.0%",
    backward: "100 µs, 10.0%",
    project: "300 µs, 30.0%",
    [MARKUP]: "100 µs, 10.0%",
  });
  assertNear((await boxes()).project.width, 0.3, 0.002);
  assert.equal(await page.locator(".flame img").count(), 0);

  await box("attend").click();
  assert.deepEqual(Object.keys(await boxes()), ["all", "main", "attend", "backward"]);
  assertNear((await boxes()).backward.width, 1 / 6, 0.002);
  await page.reload();
  await tab.settle();
  assert.equal((await boxes()).attend.width, 1);
  await page.goBack();
  await eventually(async () => assertNear((await boxes()).attend.width, 0.6, 0.002));

  await box("all").focus();
  await tab.press("ArrowDown", "ArrowDown", "ArrowRight");
  assert.equal(await tab.text(".flame-caption"), "300 µs, 30.0%\nproject /job/train.py:20");
  await page.getByRole("searchbox").fill("ATTEND");
  assert.match(await tab.text(), /matching frame have 600 µs, 60.0%/);
  assert.equal(await page.locator(".flame button:not(.dimmed)").count(), 1);
});

test("the difference of two sessions, whose lines have moved", async () => {
  const session = importRanks("after", [
    ["attend", 11, 200],
    ["project", 21, 600],
    ["norm", 40, 1100],
  ]);
  await tab.go("stacks", { session });
  await page.getByLabel("Compare with").selectOption(before);
  await page.getByText("More than the base").waitFor();
  const found = await boxes();
  assert.deepEqual(
    ["attend", "project", "norm", MARKUP, "backward"].map((name) => [
      found[name].weight,
      found[name].kind,
    ]),
    [
      ["from 600 µs to 300 µs, −50.0%", "less"],
      ["from 300 µs to 600 µs, +100.0%", "more"],
      ["1.10 ms, only in the new session", "more"],
      ["100 µs, only in the base", "less"],
      ["100 µs in both", ""],
    ],
  );
  await page.getByLabel("Scale the base to the same total").check();
  assert.equal((await weights()).project, "600 µs in both");
});

test("a selection on the timeline keeps to its time and its ranks", async () => {
  const ranks = [0, 1].map((rank) => [0, 1, 2].map((call) => [`f${call}_of_${rank}`, 1, 400]));
  const session = importRanks("ranks", ...ranks);
  const canvas = new Canvas(tab);
  await canvas.show(session, 0, 3e6, { lanes: "gpus" });
  await canvas.drag(await canvas.point(0.8e6, "Stream 7"), await canvas.point(1.6e6, "Stream 7"));
  await tab.click("link", "Flame graph");
  assert.deepEqual(Object.keys(await boxes()), ["all", "main", "f1_of_0"]);
  assert.match(await tab.text(".notice"), /what began from .* on rank 0\./);
  await tab.click("link", "Show the whole session");
  assert.equal((await weights()).all, "2.60 ms, 100.0%");
});

test("an event's details have its stack, and a backward kernel's the forward one", async () => {
  const lists = async (sql) => {
    await tab.go("sql", { session: before, sql });
    await tab.click("link", "Show on the timeline");
    await new Canvas(tab).selected();
    return page
      .locator(".frames ol")
      .evaluateAll((lists) => lists.map((list) => [list.ariaLabel, list.innerText]));
  };
  const main = "main /job/train.py:1";
  for (const table of ["kernels", "api_calls"]) {
    assert.deepEqual(await lists(`FROM ${table} WHERE correlation = 3`), [
      ["Stack", `${MARKUP} /job/train.py:30\n${main}`],
    ]);
  }
  assert.deepEqual(await lists("FROM kernels WHERE correlation = 99"), [
    ["Stack of its forward operator", `attend /job/train.py:10\n${main}`],
  ]);
});

test("real samples, and real Python stacks on a phone", async () => {
  const sampled = kernwire("import", `${CORPUS}/nsys/2026.1-rtx4060ti.sqlite`);
  await tab.go("stacks", { session: sampled });
  const [{ samples }] = query(sampled, "SELECT count(*) AS samples FROM cpu_samples");
  assert.equal((await weights()).all, `${samples.toLocaleString("en-US")} samples, 100.0%`);
  assert.equal(await page.getByRole("tab", { selected: true }).innerText(), "CPU samples");
  await tab.click("tab", "GPU time");
  assert.match(await tab.text(), /This session has no stacks of GPU work/);

  await page.setViewportSize({ width: 390, height: 700 });
  const session = kernwire("import", `${CORPUS}/kineto/h100-bert-small.json.gz`);
  for (const settings of [{}, { base: before }, { from: 0, until: 3e6 }]) {
    await tab.go("stacks", { session, ...settings });
    assert.ok("nn.Module: BertModel_0" in (await boxes()));
    const wide = await page
      .locator("html, header, nav, main")
      .evaluateAll((parts) => parts.filter((part) => part.scrollWidth > part.clientWidth).length);
    assert.equal(wide, 0);
  }
});

test("an empty graph says which session lacks what", async () => {
  const plain = importManyKernels("plain");
  for (const [settings, text] of [
    [
      { session: plain },
      /This session has no stacks of GPU work\s+Record with kernwire run --stacks/,
    ],
    [{ session: before, weight: "cpu" }, /This session has no CPU samples/],
    [{ session: before, base: plain }, /The base has no stacks of GPU work/],
    [{ session: before, from: 5e6, until: 6e6 }, /This part of the session has no stacks/],
  ]) {
    await tab.go("stacks", settings);
    assert.match(await tab.text(), text);
  }
});
