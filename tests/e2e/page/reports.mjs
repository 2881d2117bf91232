// Sessions, the overview, comparing and SQL, on traces from real GPUs. The CLI is the reference.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import {
  Tab,
  assertNear,
  count,
  eventually,
  json,
  kernwire,
  launch,
  nanoseconds,
  query,
} from "./browser.mjs";

const KINETO = `${process.env.CORPUS}/kineto`;
const resnet = kernwire(
  "import",
  `${KINETO}/v100-resnet50-2021-old-cats.json.gz`,
  "--name",
  "resnet",
);
const bert = kernwire("import", `${KINETO}/h100-bert-small.json.gz`, "--name", "bert");
kernwire("tag", resnet, "model=vision");
const report = json(
  "report",
  resnet,
  ...["utilization", "step_summary", "kernels", "advice"].flatMap((name) => ["--section", name]),
  "--limit",
  "0",
);

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const names = async () => (await tab.table("Sessions")).map((row) => row.Id);

test("sessions are searched and filtered, and a reload keeps that", async () => {
  await tab.go("sessions");
  assert.deepEqual(await names(), [bert, resnet]);
  await tab.press("/");
  await page.keyboard.type("BER");
  assert.deepEqual(await names(), [bert]);
  await page.getByLabel("Tag", { exact: true }).selectOption("model=vision");
  assert.match(await tab.text(), /No session matches/);
  await page.getByLabel("Search sessions").fill("");
  await page.getByLabel("State", { exact: true }).selectOption("finished");
  await eventually(async () =>
    assert.deepEqual(await tab.settings(), { tag: "model=vision", state: "finished" }),
  );
  await page.reload();
  assert.deepEqual(await names(), [resnet]);
});

test("files dropped on the page become one session, of several ranks", async () => {
  const files = [0, 1].map((rank) => [
    `rank${rank}.json.gz`,
    readFileSync(`${KINETO}/sampled-nccl-rank${rank}.json.gz`, "base64"),
  ]);
  await page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) {
      dataTransfer.items.add(
        new File([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0))], name),
      );
    }
    document.body.dispatchEvent(
      new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }),
    );
  }, files);
  await page.getByRole("link", { name: "Rank 1 · GPU 1" }).waitFor();
  const [newest] = json("sessions");
  assert.equal((await tab.settings()).session, newest.session);
  await tab.settle();
  assert.equal(count((await tab.facts()).Kernels), newest.kernels);
  await tab.click("tab", "Ranks");
  assert.deepEqual(
    (await tab.table("Ranks")).map((row) => row.Rank),
    ["0", "1"],
  );

  const finding = page.locator(".findings li", { hasText: "exposed_communication" });
  await tab.click("link", "Show on the timeline", finding);
  const [{ ns }] = query(
    newest.session,
    "SELECT max(duration_ns) AS ns FROM kernels WHERE is_communication AND rank = 0",
  );
  assert.equal(nanoseconds((await tab.facts(".panel")).Duration), ns);
});

test("the overview has the report's figures, and sorts them", async () => {
  await tab.go("overview", { session: "resnet" });
  const [gpu] = report.utilization;
  assertNear(
    Number(/Idle\s+([\d.]+)%/.exec(await tab.text(".legend"))[1]),
    (100 * gpu.idle_ns) / gpu.span_ns,
    0.5,
  );
  assertNear(nanoseconds(await tab.text(".steps strong")), report.step_summary[0].median_ns, 0.5e6);
  assert.ok((await tab.text(".findings")).includes(report.advice[0].evidence));
  const rows = await tab.table("Kernels");
  assert.ok(rows.length >= 20);
  rows.forEach((row, index) => {
    const kernel = report.kernels[index];
    assert.deepEqual([row.Kernel, count(row.Count)], [kernel.label, kernel.count]);
    assertNear(nanoseconds(row.Total), kernel.total_ns, kernel.total_ns / 200);
  });
  const counts = report.kernels.map((kernel) => kernel.count);
  await tab.click("button", "Count");
  assert.equal(count((await tab.table("Kernels"))[0].Count), Math.max(...counts));
  await tab.press("Enter");
  assert.equal(count((await tab.table("Kernels"))[0].Count), Math.min(...counts));
});

test("a kernel's histogram counts each call, and its row leads to the longest", async () => {
  const [kernel] = report.kernels;
  await page.getByLabel("Filter rows").fill(kernel.name);
  await tab.click("button", kernel.label);
  const bars = await page
    .locator(".plot > span")
    .evaluateAll((bars) => bars.map((bar) => bar.title));
  assert.ok(bars.length > 3);
  assert.equal(
    bars.reduce((sum, title) => sum + count(/: ([\d,]+) call/.exec(title)[1]), 0),
    kernel.count,
  );
  await tab.click("link", "Show the longest on the timeline");
  await eventually(async () =>
    assert.equal(nanoseconds((await tab.facts(".panel")).Duration), kernel.max_ns),
  );
  await page.goBack();
  await page.locator(".plot > span").first().waitFor();
});

test("a transfer's row leads to its longest", async () => {
  await tab.click("tab", "Transfers");
  const row = (await tab.table("Transfers")).find((row) => row.Direction === "HtoD");
  await page.getByRole("cell", { name: "HtoD" }).first().click();
  await page.locator(".panel .facts").waitFor();
  assert.ok((await tab.text(".panel-title")).includes(`Memcpy HtoD\n${row.Max}`));
  await page.goBack();
});

test("ranges are a tree that opens", async () => {
  await tab.click("tab", "Ranges");
  const before = await tab.table("Ranges");
  assert.equal(before[0].Range, "ProfilerStep");
  await page.locator(".branch [aria-expanded=false]").first().click();
  assert.notDeepEqual(await tab.table("Ranges"), before);
  await page.getByLabel("Filter rows").fill("aten::cudnn_convolution_backward_input");
  const path = (await tab.table("Ranges")).map((row) => row.Range);
  assert.deepEqual(
    [path[0], path.at(-1)],
    ["ProfilerStep", "aten::cudnn_convolution_backward_input"],
  );
});

test("a finding leads to its place", async () => {
  await tab.click("link", "Show on the timeline", page.locator(".findings"));
  const { from, until, mark } = await tab.settings();
  assert.equal(Number(mark), report.advice[0].start_ns);
  assert.ok(Number(from) < Number(mark) && Number(mark) < Number(until));
  assert.ok(until - from < report.utilization[0].span_ns / 2);
});

test("the overview is the default report, at any size, and is read once", async () => {
  const asked = [];
  page.on("request", (request) => {
    if (request.url().endsWith("/Report")) asked.push(request.postDataJSON().sections.join());
  });
  await page.route("**/GetSession", async (route) => {
    const session = await (await route.fetch()).json();
    await route.fulfill({ json: { ...session, kernels: 20e6 } });
  });
  await tab.go("overview", { session: resnet });
  await tab.go("overview", { session: resnet });
  assert.deepEqual(asked.sort(), ["", "kernels"]);
  const rules = (within) => within.locator(".findings li > div > p > code.muted").allTextContents();
  assert.deepEqual(
    await rules(page),
    json("report", resnet).findings.map((finding) => finding.rule),
  );
  await tab.click("link", "All advice");
  await eventually(async () =>
    assert.deepEqual(
      await rules(page.getByRole("tabpanel")),
      report.advice.map((finding) => finding.rule),
    ),
  );
  await page.unrouteAll();
});

test("every section that the CLI knows has a table", async () => {
  await tab.go("overview", { session: resnet });
  const listed = kernwire("report", "--help").split("Sections:\n")[1].split("\n\n")[0];
  const more = page.getByLabel("More tables");
  assert.equal(
    (await page.getByRole("tab").count()) + (await more.locator("option").count()) - 1,
    listed.split("\n").length,
  );
  await more.selectOption("stream_idle");
  const [first] = json("report", resnet, "--section", "stream_idle");
  const [row] = await tab.table("Stream idle");
  assert.deepEqual([row.Cause, count(row.Count)], [first.cause, first.count]);
  assertNear(nanoseconds(row.Total), first.total_ns, first.total_ns / 200);
  await more.selectOption("cuda_gpu_trace");
  assert.equal((await tab.table("cuda_gpu_trace")).length, 40);
});

test("compare agrees with diff", async () => {
  const other = kernwire("import", `${KINETO}/resnet50-earliest-kineto.json.gz`);
  const diff = json("diff", resnet, other, "--limit", "0");
  await tab.go("compare", { session: other });
  assert.match(await tab.text(), /Choose a base/);
  await page.getByLabel("Base", { exact: true }).selectOption(resnet);
  assert.ok((await tab.text(".verdict")).includes(diff.verdict[0].reason));
  assert.deepEqual(
    (await tab.table("Totals")).map((row) => [row.Total, row.Verdict]),
    diff.totals.map((row) => [row.name, row.verdict]),
  );
  const changed = diff.kernels.filter((row) => row.verdict !== "unchanged").slice(0, 20);
  assert.deepEqual(
    (await tab.table("Kernels")).slice(0, 20).map((row) => [row.Kernel, row.Verdict]),
    changed.map((row) => [row.label, row.verdict]),
  );
});

test("SQL gives every digit, names its errors, and has the manual's tables beside it", async () => {
  await tab.go("sql", { session: bert });
  const sql = "SELECT count(*) AS n, 9007199254740993 AS big, NULL AS nothing FROM kernels";
  await page.getByLabel("SQL", { exact: true }).fill(sql);
  await tab.press("Control+Enter");
  assert.deepEqual(await tab.table("Result"), [
    { n: String(query(bert, sql)[0].n), big: "9007199254740993", nothing: "NULL" },
  ]);
  await page.getByLabel("SQL", { exact: true }).fill("SELECT durration_ns FROM kernels");
  await tab.click("button", "Run");
  assert.match(await tab.text(".failure"), /durration_ns/);

  const manual = readFileSync(new URL("../../../docs/sql-tables.md", import.meta.url), "utf8");
  const listed = await page.locator(".reference td button").allTextContents();
  assert.ok(listed.length > 15);
  for (const table of listed) assert.ok(manual.includes(`\`${table}\``), table);
  await page.getByLabel("Find a table or column").fill("sm_count");
  assert.deepEqual(await page.locator(".reference td button:visible").allTextContents(), [
    "devices",
  ]);
  await tab.click("button", "devices");
  assert.match((await tab.table("Result"))[0].name, /H100/);
});
