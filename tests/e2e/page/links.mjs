// A link leads to its own event.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Tab, launch } from "./browser.mjs";
import { Canvas } from "./canvas.mjs";
import { importJob, importRanks, onStream, onThread } from "./timeline_traces.mjs";

const session = importJob();
const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const canvas = new Canvas(tab);

/** Follows the link in the row of a report's table that `pick` chooses. */
async function follow(title, settings, pick) {
  await tab.go("overview", {
    session,
    section: title.toLowerCase().replace(" ", "_"),
    ...settings,
  });
  const index = pick(await tab.table(title));
  assert.ok(index >= 0, "there is no such row");
  await page.getByRole("table", { name: title, exact: true }).getByRole("link").nth(index).click();
  await page.locator(".plot-area").waitFor();
  await tab.settle();
}

const where = (wanted) => (rows) =>
  rows.findIndex((row) => Object.entries(wanted).every(([name, text]) => row[name] === text));
const openRanks = () =>
  page.locator(".label.process[aria-expanded=true] > span:first-of-type").allTextContents();

test("rows of one range's name under different parents lead to their own calls", async () => {
  const under = (parent) => (rows) => where({ Range: parent })(rows) + 1;
  await follow("Ranges", {}, under("forward"));
  assert.deepEqual(await canvas.selected(), ["aten::copy_", 11, 10]);
  await follow("Ranges", {}, under("backward"));
  assert.deepEqual(await canvas.selected(), ["aten::copy_", 3, 510]);
  await page.goBack();
  await page.getByRole("table", { name: "Ranges", exact: true }).waitFor();
});

test("a rank's row leads to that rank's call", async () => {
  await follow("Launches", {}, where({ Rank: "0" }));
  assert.deepEqual(await canvas.selected(), ["cudaLaunchKernel", 0, 100]);
});

test("a row of a partial report leads to an event in its window", async () => {
  await follow("Kernels", { from: 3850e3, until: 4000e3 }, () => 0);
  assert.deepEqual(await canvas.selected(), ["elementwise_kernel", 2, 3920]);
});

test("a row of Idle leads to the rank that was idle", async () => {
  await follow("Idle", { sort: "-max_ns" }, where({ Cause: "host_late" }));
  assert.deepEqual(await openRanks(), ["Rank 7"]);
});

test("a row of SQL leads to its event, or else to its rank", async () => {
  const open = async (sql) => {
    await tab.go("sql", { session, sql });
    await tab.click("link", "Show on the timeline");
  };
  await open("SELECT start_ns, duration_ns FROM kernels WHERE rank = 9 ORDER BY 1 LIMIT 1");
  assert.deepEqual(await canvas.selected(), ["elementwise_kernel", 9, 120]);
  await open(
    "SELECT rank, start_ns, 'mine' AS name FROM kernels WHERE rank = 4 AND correlation = 2",
  );
  assert.deepEqual(await canvas.selected(), ["vectorized_elementwise_kernel", 4, 620]);
  await open("SELECT 10 AS rank, 2600000 AS start_ns");
  assert.deepEqual(await openRanks(), ["Rank 10"]);
  assert.ok(await page.locator(".panel").isHidden());
  assert.equal(await tab.text(".finder [role=status]"), "");
});

test("a partial report's findings keep its window", async () => {
  const window = { from: "0", until: "3350000" };
  await tab.go("overview", { session, section: "advice", ...window });
  const advice = page.getByRole("tabpanel");
  const finding = advice.locator("li", { hasText: "exposed_communication" });
  await tab.click("link", "Show on the timeline", finding);
  assert.equal((await canvas.selected())[2], 3000);
  await page.goBack();
  await tab.click("link", "The Idle table", advice);
  const { from, until, section } = await tab.settings();
  assert.deepEqual({ from, until, section }, { ...window, section: "idle" });
});

test("a row for many ranges with ids leads to the longest of them", async () => {
  const requests = Array.from({ length: 1100 }, (_, id) =>
    onThread("user_annotation", `request ${id}`, 100 * id, id === 700 ? 60 : 30),
  );
  const other = onThread("user_annotation", "request queue", 200_000, 90);
  const events = [...requests, other, onStream("kernel", "work", 0, 1)];
  const served = importRanks("served", events);
  for (const [title, column] of [
    ["Ranges", "Range"],
    ["Range totals", "Name"],
  ]) {
    await follow(title, { session: served }, where({ [column]: "request *" }));
    assert.deepEqual(await canvas.selected(), ["request 700", 0, 70_000]);
  }
  // As Compare's rows do, which have no duration to go by.
  await tab.go("timeline", { session: served, longest: "request *" });
  assert.deepEqual(await canvas.selected(), ["request 700", 0, 70_000]);
});
