// The page's tables have the columns, units and rounding that the CLI prints.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { Tab, kernwire, launch } from "./browser.mjs";
import { asPrinted, assertSameRows, printedTables } from "./printed.mjs";

/** The CLI prints these as sentences. */
const NO_TABLES = /^(advice|findings|notes|overview|busy|hang)$/;

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;

const listed = page.waitForResponse("**/ListSections");
const imported = (...files) =>
  kernwire("import", ...files.map((file) => `${process.env.CORPUS}/${file}`));
const ranks = imported("kineto/sampled-nccl-rank0.json.gz", "kineto/sampled-nccl-rank1.json.gz");
await tab.go("overview", { session: ranks });
const { sections } = await (await listed).json();

/** Returns how many of the sections had rows. */
async function compare(session, names) {
  const printed = printedTables("report", session, "--section", names.join(), "--limit", "0");
  let compared = 0;
  for (const { name, title } of sections.filter(({ name }) => names.includes(name))) {
    await tab.go("overview", { session, section: name });
    const text = await tab.text("[role=tabpanel]");
    if (!printed[title]) {
      assert.ok(text.includes(`${title}: none`), name);
      continue;
    }
    const more = page.getByRole("tabpanel").getByRole("button", { name: "Show more" });
    if (await more.count()) await more.click();
    const shown = await tab.table(title, page.getByRole("tabpanel"));
    let { rows, notes } = printed[title];
    // The page opens one level of the tree.
    if (name === "ranges") {
      rows = rows.filter((row) => !row.Range.startsWith("· · "));
      for (const row of rows) row.Range = row.Range.replace("· ", "");
    }
    assertSameRows(shown, rows, name);
    if (name !== "counters") {
      const under = await page.locator("[role=tabpanel] p.table-end").allTextContents();
      assert.deepEqual(
        under,
        notes.filter((note) => !note.startsWith("Start-up")),
      );
    }
    compared++;
  }
  return compared;
}

test("every section of a real job", async () => {
  const names = sections.map(({ name }) => name).filter((name) => !NO_TABLES.test(name));
  assert.ok((await compare(ranks, names)) > 15);
});

test("the sections that need other traces", async () => {
  const resnet = imported("kineto/v100-resnet50-2021-old-cats.json.gz");
  assert.equal(await compare(resnet, ["devices", "occupancy"]), 2);
  assert.equal(await compare(imported("kineto/a100-alexnet-sync.json.gz"), ["transfers"]), 1);
  const counters = imported("kineto/cupti-range-counters.json.gz");
  assert.ok((await compare(counters, ["counters", "counter_values", "roofline"])) >= 2);
  const [first] = printedTables("report", counters).Counters.rows;
  const [shown] = await tab.table("Counters", page.getByLabel("What limits each kernel"));
  assert.deepEqual(asPrinted(shown, first), first);
});

test("values that are half way, or at the edge of a unit", async () => {
  const edges = [1.005, 1.015, 1.125, 1.375, 9.995, 10.25, 10.75, 99.95, 100.5, 101.5, 999.5];
  const values = (step) =>
    [1, 2, 3].flatMap((power) =>
      edges.flatMap((edge) => [-1, 0, 1].map((off) => Math.round(edge * step ** power) + off)),
    );
  const times = [...values(1000), 1, 999, 1000, 599.9e9, 600e9, 3599e9, 3600e9];
  const reals = [0.00001234, 0.0001, 0.03125, 1.0625, 12.125, 100.25, 999.96, 1000.5, 1e19, -2.5];
  const kernels = times.map((ns, index) => ({
    ...{ ph: "X", cat: "kernel", name: `k${index}`, pid: 0, tid: index, ts: 1, dur: ns / 1000 },
    args: { device: 0, stream: index },
  }));
  // Each device has a row of its own.
  const blocks = values(1024).map((bytes, index) => ({
    ...{ ph: "i", name: "[memory]", pid: 1, tid: 1, ts: index + 0.5 },
    args: { "Device Type": 1, "Device Id": index, Addr: index + 1, Bytes: bytes },
  }));
  const counters = {
    ...{ ph: "X", cat: "cuda_profiler_range", name: "k0", pid: 0, tid: 0, ts: 1, dur: 1 },
    args: Object.fromEntries(reals.map((value, index) => [`made__up_${index}.sum`, value])),
  };
  const traceEvents = [...kernels, ...blocks, counters];
  writeFileSync("edges.json", JSON.stringify({ schemaVersion: 1, traceEvents }));
  const names = ["kernels", "memory", "counter_values"];
  assert.equal(await compare(kernwire("import", "edges.json"), names), names.length);
});

test("an empty table says only what is so", async () => {
  await tab.go("overview", { session: ranks, section: "devices" });
  assert.equal(await page.locator(".bar").count(), 2);
  assert.match(await tab.text("[role=tabpanel]"), /No GPU's name or properties were recorded/);
  await tab.go("overview", { session: ranks, from: 0, until: 1 });
  const states = await page.locator(".state p").allTextContents();
  assert.ok(states.length > 1);
  for (const state of states) assert.match(state, /^In this part of the session, no /);
});
