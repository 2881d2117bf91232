// The timeline, on traces from real GPUs. SQL is the reference.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  Tab,
  assertNear,
  count,
  eventually,
  kernwire,
  launch,
  nanoseconds,
  oneTimeLink,
  query,
} from "./browser.mjs";
import { Canvas } from "./canvas.mjs";

const KINETO = `${process.env.CORPUS}/kineto`;
const resnet = kernwire("import", `${KINETO}/v100-resnet50-2021-old-cats.json.gz`);
const ranks = kernwire(
  "import",
  `${KINETO}/sampled-nccl-rank0.json.gz`,
  `${KINETO}/sampled-nccl-rank1.json.gz`,
);
const work = query(
  resnet,
  "SELECT start_ns, end_ns, short_name, kind, stream, correlation FROM gpu_work ORDER BY start_ns",
);
const [longest] = query(
  resnet,
  `
  SELECT k.start_ns, k.duration_ns, k.name, k.short_name, k.registers, a.name AS call, a.start_ns AS call_ns,
         (SELECT arg_max(r.name, r.depth) FROM ranges r
          WHERE r.thread = a.thread AND a.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns) AS operator
  FROM kernels k JOIN api_calls a USING (process, correlation) ORDER BY k.duration_ns DESC LIMIT 1`,
);
const STREAM = `Stream ${work[0].stream}`;

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const canvas = new Canvas(tab);
const selectedStart = async () => nanoseconds((await tab.facts(".panel")).Start);

test("each rank has its GPU, streams and threads, and folds", async () => {
  await tab.go("timeline", { session: ranks });
  assert.deepEqual(await canvas.labels("process"), ["Rank 0", "Rank 1"]);
  assert.deepEqual(await canvas.labels("gpu"), ["GPU 0", "GPU 1"]);
  const streams = query(ranks, "SELECT DISTINCT rank, stream FROM gpu_work ORDER BY ALL");
  const shown = async () =>
    (await canvas.labels("lane")).filter((title) => title.startsWith("Stream"));
  assert.deepEqual(
    await shown(),
    streams.map(({ stream }) => `Stream ${stream}`),
  );
  await page.locator(".label.thread").first().click();
  await tab.settle();
  assert.ok((await canvas.labels("lane")).includes("Ranges"));
  await page.locator(".label.process").first().click();
  await tab.settle();
  assert.equal((await shown()).length, streams.filter(({ rank }) => rank === 1).length);
});

test("at every zoom, a stream has as much ink as it was busy", async () => {
  const PARTS = 12;
  for (const [from, until] of [
    [0, 1060e6],
    [60e6, 200e6],
    [100e6, 130e6],
    [112e6, 115e6],
  ]) {
    await canvas.show(resnet, from, until);
    const part = (until - from) / PARTS;
    (await canvas.ink(STREAM, PARTS)).forEach((ink, index) => {
      const [start, end] = [from + index * part, from + (index + 1) * part];
      const busy = work.reduce(
        (sum, row) => sum + Math.max(0, Math.min(end, row.end_ns) - Math.max(start, row.start_ns)),
        0,
      );
      assertNear(ink, busy / part, 0.06);
    });
  }
});

test("the wheel, WASD and drags move the view", async () => {
  await canvas.show(resnet, 200e6, 400e6);
  await page.mouse.move(...(await canvas.point(250e6, STREAM)));
  await page.mouse.wheel(0, -200);
  const zoomed = await canvas.moved();
  assert.ok(zoomed.length < 150e6);
  assertNear(zoomed.from + zoomed.length / 4, 250e6, 0.5e6);

  const after = async (key) => {
    const before = { from: canvas.from, length: canvas.until - canvas.from };
    await canvas.show(resnet, canvas.from, canvas.until);
    await tab.press(key);
    const view = await canvas.moved();
    return [
      Math.sign(view.from - before.from),
      Math.sign(Math.round((view.length - before.length) / 10)),
    ];
  };
  assert.deepEqual(
    [await after("w"), await after("s"), await after("a"), await after("d")],
    [
      [1, -1],
      [-1, 1],
      [-1, 0],
      [1, 0],
    ],
  );

  await canvas.show(resnet, 200e6, 400e6);
  const ruler = (await page.locator(".ruler").boundingBox()).y + 10;
  await canvas.drag(
    [(await canvas.point(250e6, STREAM))[0], ruler],
    [(await canvas.point(300e6, STREAM))[0], ruler],
  );
  const dragged = await canvas.moved();
  assertNear(dragged.from, 250e6, 0.5e6);
  assertNear(dragged.until, 300e6, 0.5e6);

  await page.keyboard.down("Shift");
  await canvas.drag(await canvas.point(290e6, STREAM), await canvas.point(260e6, STREAM));
  await page.keyboard.up("Shift");
  await eventually(async () =>
    assertNear(Number((await tab.settings()).from), dragged.from + 30e6, 0.5e6),
  );
});

test("a click shows a kernel, its launch and its operator, and a link shows a colleague the same", async () => {
  const { start_ns, duration_ns, call_ns } = longest;
  await canvas.show(resnet, call_ns - 2 * duration_ns, start_ns + 2 * duration_ns);
  await page.mouse.move(...(await canvas.point(start_ns + duration_ns / 2, STREAM)));
  assert.ok((await tab.text(".tooltip:visible")).includes(longest.short_name));
  await page.mouse.down();
  await page.mouse.up();
  await page.mouse.move(0, 0);
  await tab.settle();
  const facts = await tab.facts(".panel");
  assert.deepEqual(
    [nanoseconds(facts.Start), nanoseconds(facts.Duration), Number(facts.Registers)],
    [start_ns, duration_ns, longest.registers],
  );
  assert.ok((await tab.text(".panel")).includes(longest.name));
  assert.match(await tab.text(".related"), new RegExp(`Launched by[^]*${longest.call}`));
  assert.equal(await page.locator(".callers button").last().textContent(), longest.operator);
  const [x, y] = await canvas.point(start_ns, STREAM);
  assert.deepEqual(await canvas.isMarked([x - 9, y], [x - 9, y - 30]), [true, false]);

  await eventually(async () => assert.equal((await tab.settings()).at, String(start_ns)));
  const colleague = await Tab.open(browser, await page.evaluate(() => location.href));
  await colleague.page.getByLabel("Link or token").fill(oneTimeLink());
  await colleague.page.keyboard.press("Enter");
  await colleague.page.locator(".callers").waitFor();
  await colleague.settle();
  assert.equal(await colleague.text(".panel"), await tab.text(".panel"));
  assert.ok(
    (await new Canvas(colleague).picture()) === (await canvas.picture()),
    "the pictures differ",
  );
  await colleague.page.close();
});

test("the keyboard goes from event to event, and to the launch", async () => {
  const next = work.find((row) => row.start_ns > longest.start_ns);
  await tab.press("f", "ArrowRight");
  assert.equal(await selectedStart(), next.start_ns);
  await tab.press("ArrowLeft");
  assert.equal(await selectedStart(), longest.start_ns);
  await tab.press("l");
  assert.equal(await selectedStart(), longest.call_ns);
  assert.match(await tab.text(".related"), /Launched 1 operation/);
  await tab.press("ArrowUp");
  assert.match(await tab.text(".panel-title"), /› Ranges/);
  await tab.press("Escape");
  assert.ok(await page.locator(".panel").isHidden());
});

test("a drag sums up what began in it, and leads to its report", async () => {
  await canvas.show(resnet, 50e6, 250e6);
  await canvas.drag(await canvas.point(90e6, STREAM), await canvas.point(150e6, STREAM));
  const { start, end } = await eventually(async () => {
    const settings = await tab.settings();
    assertNear(Number(settings.start), 90e6, 0.5e6);
    return settings;
  });
  const within = work.filter((row) => row.start_ns >= start && row.start_ns < end);
  const rows = await tab.table("Summary");
  assert.equal(
    rows.reduce((sum, row) => sum + count(row.Count), 0),
    within.length,
  );
  const total = within.reduce((sum, row) => sum + row.end_ns - row.start_ns, 0);
  assertNear(
    rows.reduce((sum, row) => sum + nanoseconds(row.Total), 0),
    total,
    total / 200,
  );
  const [all] = await canvas.ink(STREAM);
  await page.locator(".panel tbody button").first().click();
  await tab.settle();
  const name = await page.getByLabel("Find by name").inputValue();
  assert.ok(name && rows[0].Name.startsWith(name));
  assert.ok((await canvas.ink(STREAM))[0] < all / 2, "the other names are not dimmed");
  await tab.click("link", "Report on this time");
  assert.equal(
    count((await tab.facts()).Kernels),
    within.filter((row) => row.kind === "compute").length,
  );
});

test("search steps through the matches, and around the end", async () => {
  const matches = work
    .filter((row) => row.short_name?.includes("max_pool_backward"))
    .map((row) => row.start_ns);
  await tab.go("timeline", { session: resnet });
  const [all] = await canvas.ink(STREAM);
  await tab.press("/");
  await page.keyboard.type("MAX_POOL_BACKWARD");
  await tab.settle();
  assert.ok((await canvas.ink(STREAM))[0] < all / 10, "what does not match is not dimmed");
  for (const [key, start] of [
    ["Enter", matches[0]],
    ["Enter", matches[1]],
    ["Shift+Enter", matches[0]],
    ["Shift+Enter", matches.at(-1)],
  ]) {
    await tab.press(key);
    assert.equal(await selectedStart(), start);
  }
  await page.keyboard.type("?");
  await tab.press("Enter");
  assert.match(await tab.text(".finder"), /No match/);
});
