// An event's details. Its row in SQL is the reference.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { BUILD, Tab, assertNear, kernwire, launch, nanoseconds, query } from "./browser.mjs";
import { Canvas } from "./canvas.mjs";
import { RANKS, importJob } from "./timeline_traces.mjs";

const KINETO = `${process.env.CORPUS}/kineto`;
const SIZES = { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const canvas = new Canvas(tab);

function assertShown(column, value, facts, text) {
  const heading = Object.keys(facts).find(
    (heading) => heading.toLowerCase() === column.replace(/_ns$/, "").replaceAll("_", " "),
  );
  const [, shape, axis] = /^(grid|block)_([xyz])$/.exec(column) ?? [];
  if (/^((short_|mangled_)?name)$/.test(column)) return assert.ok(text.includes(value), column);
  if (shape) {
    const sizes = facts[shape === "grid" ? "Grid" : "Block"].split(" × ");
    return assert.equal(sizes["xyz".indexOf(axis)], String(value));
  }
  const shown = column === "time_ns" ? facts.Start : facts[heading];
  assert.ok(shown, `${column} is not shown`);
  const number = parseFloat(shown.replaceAll(",", ""));
  if (column.endsWith("_ns")) assert.equal(nanoseconds(shown), value);
  else if (column.includes("bytes"))
    assertNear(number * SIZES[shown.split(" ")[1]], value, value / 20);
  else if (column.includes("occupancy")) assertNear(number / 100, value, 0.006);
  else assert.equal(shown, typeof value === "boolean" ? (value ? "yes" : "no") : String(value));
}

/** Returns the table's longest row, which it leaves selected. */
async function assertAllShown(session, table) {
  const start = table === "marks" ? "time_ns" : "start_ns";
  const order = table === "marks" ? start : `duration_ns DESC, ${start}`;
  const sql = `FROM ${table} WHERE ${start} IS NOT NULL ORDER BY ${order} LIMIT 1`;
  const [row] = query(session, sql);
  await tab.go("sql", { session, sql: `SELECT * RENAME (${start} AS start_ns) ${sql}` });
  await tab.click("link", "Show on the timeline");
  await canvas.selected();
  const [facts, text] = [await tab.facts(".panel"), await page.locator(".panel").textContent()];
  for (const [column, value] of Object.entries(row)) {
    if (column !== "session" && value !== null && value !== "")
      assertShown(column, value, facts, text);
  }
  return row;
}

test("details have each column with a value, of a run that has finished", async () => {
  const steps = "init sleep:300 push:step marks:1 work:2 pop".split(" ");
  kernwire(
    "run",
    "--name",
    "done",
    "--",
    "env",
    "RANK=3",
    `${BUILD}/tests/programs/steps`,
    ...steps,
  );
  const kernel = await assertAllShown("done", "kernels");
  assert.ok(kernel.occupancy > 0 && kernel.rank === 3);
  for (const table of ["syncs", "api_calls", "ranges", "marks"])
    await assertAllShown("done", table);
});

test("and of a real trace", async () => {
  const session = kernwire("import", `${KINETO}/a100-nccl-metadata.json.gz`);
  for (const table of ["kernels", "memcpys", "memsets"]) await assertAllShown(session, table);
  const collective = await assertAllShown(session, "collectives");
  assert.ok(collective.bytes > 0 && collective.group_size === 2 && collective.group_name);
});

test("a collective leads to the same one on each other rank, and back", async () => {
  const session = importJob();
  await tab.go("sql", { session, sql: "FROM collectives WHERE rank = 4 AND sequence = 2" });
  await tab.click("link", "Show on the timeline");
  const name = "ncclDevKernel_AllReduce_Sum_f32";
  assert.deepEqual(await canvas.selected(), [name, 4, 3440]);
  assert.equal(await page.locator(".peers li").count(), RANKS - 1);
  assert.match(await tab.text(".peers li"), /^Rank 0 400.* began 40.* earlier, waited 110/);
  await tab.click("button", "Rank 9", page.locator(".peers"));
  assert.deepEqual(await canvas.selected(), [name, 9, 3490]);
  await tab.click("button", "Rank 4", page.locator(".peers"));
  assert.deepEqual(await canvas.selected(), [name, 4, 3440]);
});
