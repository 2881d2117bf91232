// Tables of more rows than the page is sent, and tables of a session that is still running.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { BUILD, KERNWIRE, Tab, count, eventually, kernwire, launch } from "./browser.mjs";

const STEPS = 12_000;
const [SLOWEST, FASTEST] = [11_500, 11_700];
const traceEvents = Array.from({ length: STEPS }, (_, step) => {
  const [ts, correlation] = [1000 * step, step + 1];
  const dur = step === SLOWEST ? 900 : step === FASTEST ? 50 : 100 + (step % 7);
  const name = step === FASTEST ? "it's_rare" : "usual";
  const host = { ph: "X", pid: 1, tid: 1, ts };
  return [
    { ...host, cat: "user_annotation", name: `ProfilerStep#${step}`, dur },
    { ...host, cat: "user_annotation", name: `request ${step}`, dur: dur / 2 },
    { ...host, cat: "cuda_runtime", name: "cudaLaunchKernel", dur: 2, args: { correlation } },
    { ...host, cat: "kernel", name, pid: 0, tid: 7, dur, args: { correlation, stream: 7 } },
  ];
}).flat();
writeFileSync("long.json", JSON.stringify({ traceEvents }));
const session = kernwire("import", "long.json");

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const first = async (table) => (await tab.table(table))[0];

const callsBecome = (calls) =>
  eventually(async () => {
    const titles = await page
      .locator(".plot > span")
      .evaluateAll((bars) => bars.map((bar) => bar.title));
    const counts = titles.map((title) => count(/: ([\d,]+) call/.exec(title)[1]));
    assert.equal(
      counts.reduce((sum, one) => sum + one, 0),
      calls,
    );
  });

test("a section is sorted and filtered over all of its rows", async () => {
  await tab.go("overview", { session, section: "cuda_gpu_trace" });
  await tab.click("button", "Duration (ns)");
  assert.equal((await first("cuda_gpu_trace"))["Duration (ns)"], "900000");
  await page.getByLabel("Filter rows").fill("IT'S");
  await tab.settle();
  assert.deepEqual(
    (await tab.table("cuda_gpu_trace")).map((row) => row["Duration (ns)"]),
    ["50000"],
  );

  await tab.click("tab", "Steps");
  assert.equal((await first("Steps")).Step, String(SLOWEST));
  await tab.click("button", "GPU time");
  await tab.click("button", "GPU time");
  assert.equal((await first("Steps")).Step, String(FASTEST));
  await page.reload();
  await eventually(async () => assert.equal((await first("Steps")).Step, String(FASTEST)));
  await page.getByLabel("Filter rows").fill("no such step");
  await page.getByText("No row matches").waitFor();
});

test("so is the result of a query", async () => {
  const sql = "SELECT start_ns, duration_ns FROM steps ORDER BY start_ns; -- it's long";
  await tab.go("sql", { session });
  await page.getByLabel("SQL", { exact: true }).fill(sql.replace("duration_ns", "step, host_ns"));
  await tab.click("button", "Run");
  await tab.click("button", "step");
  assert.equal((await first("Result")).step, String(STEPS - 1));
  await page.getByLabel("SQL", { exact: true }).fill(sql.replace("steps", "kernels"));
  await tab.click("button", "Run");
  await tab.click("button", "duration_ns");
  assert.equal((await first("Result")).duration_ns, "900000");
  await tab.click("link", "Sessions");
  await page.goBack();
  await eventually(async () => assert.equal((await first("Result")).duration_ns, "900000"));
});

test("a histogram counts the calls of its report's window, as its row does", async () => {
  await tab.go("overview", { session, from: 0, until: 99.5e6, kernel: "usual" });
  assert.equal((await first("Kernels")).Count, "100");
  await callsBecome(100);
});

test("a report and a comparison show how far their summaries are", async () => {
  writeFileSync("short.json", JSON.stringify({ traceEvents: traceEvents.slice(0, 40) }));
  const short = kernwire("import", "short.json");
  for (const [method, name, settings] of [
    ["Report", "overview", { session: short }],
    ["Diff", "compare", { session: short, base: short }],
  ]) {
    const held = [];
    const asked = new Set();
    await page.route(`**/${method}`, (route) => held.push(route));
    await page.route(`**/${method}Progress`, async (route) => {
      asked.add(route.request().postData());
      assert.deepEqual(await (await route.fetch()).json(), {});
      await route.fulfill({ json: { share: 0.375 } });
    });
    await page.evaluate(
      (hash) => (location.hash = hash),
      `#/${name}?${new URLSearchParams(settings)}`,
    );
    await page.getByText("Summarising 37%").first().waitFor();
    const requests = held.map((route) => route.request().postData());
    for (const request of asked) assert.ok(requests.includes(request), request);
    await Promise.all(held.map((route) => route.continue()));
    await tab.settle();
    assert.doesNotMatch(await tab.text(), /Summarising/);
    await page.unrouteAll({ behavior: "wait" });
  }
});

test("a running session's open histogram keeps up, and its steps have numbers", async () => {
  const step = "push:step work:10 sync pop ";
  const script = `wait:1 ${step.repeat(3)}wait:2 ${step.repeat(2)}wait:3`.split(" ");
  const program = [`${BUILD}/tests/programs/steps`, ...script];
  const run = spawn(KERNWIRE, ["run", "--name", "live", "--", ...program], { stdio: "ignore" });
  const ended = once(run, "exit");
  const allow = (step) => writeFileSync(String(step), "");
  try {
    await eventually(() => kernwire("show", "live"));
    await tab.go("overview", { session: "live" });
    assert.match(await tab.text("[role=tabpanel]"), /So far, no kernel/);
    allow(1);
    await tab.click("button", "work");
    await callsBecome(30);
    allow(2);
    await callsBecome(50);
    await tab.click("tab", "Steps");
    assert.deepEqual(
      (await tab.table("Steps")).map((row) => row.Step),
      ["0", "1", "2", "3", "4"],
    );
  } finally {
    [1, 2, 3].forEach(allow);
    await ended;
  }
});
