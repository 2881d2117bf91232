// Made-up traces that no real one is like, and the page when something is missing or broken.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import {
  Tab,
  assertNear,
  eventually,
  json,
  kernwire,
  launch,
  nanoseconds,
  oneTimeLink,
} from "./browser.mjs";
import { Canvas } from "./canvas.mjs";

const MARKUP = `<img src=x onerror="document.title='run'"><b id=injected>`;
const NAMES = [
  `${MARKUP}</script>`,
  `'; DROP TABLE kernels; -- "&amp;#?%zz\\`,
  "__proto__",
  "ядро 核 🙂",
  "x".repeat(3000),
];
const HOUR_US = 3600e6;

function importTrace(name, traceEvents, more = {}) {
  writeFileSync("trace.json", JSON.stringify({ schemaVersion: 1, ...more, traceEvents }));
  return kernwire("import", "trace.json", "--name", name);
}

function kernel(name, ts, dur, correlation) {
  return {
    ph: "X",
    cat: "kernel",
    name,
    pid: 0,
    tid: 7,
    ts,
    dur,
    args: { device: 0, stream: 7, correlation },
  };
}

function hostileTrace(name, dur) {
  const host = (cat, name, ts, dur, args) => ({
    ph: "X",
    cat,
    name,
    pid: 5,
    tid: 5,
    ts,
    dur,
    args,
  });
  const events = [...NAMES, "left\u202Eright\u001B[2J"].flatMap((name, index) => [
    host("user_annotation", name, 2000 * index, 50),
    host("cuda_runtime", "cudaLaunchKernel", 2000 * index + 10, 5, { correlation: index + 1 }),
    kernel(name, 2000 * index + 100, dur - index, index + 1),
  ]);
  events.push({ ph: "M", name: "thread_name", pid: 5, tid: 5, args: { name: MARKUP } });
  return importTrace(name, events, {
    host_name: MARKUP,
    deviceProperties: [{ id: 0, name: MARKUP }],
  });
}

const browser = await launch();
after(() => browser.close());
const link = oneTimeLink();
const tab = await Tab.open(browser, link);
const { page } = tab;
const canvas = new Canvas(tab);

async function assertShownAsText(selector, text = MARKUP) {
  assert.ok(
    (await page.locator(selector).first().textContent()).includes(text),
    `${selector} lacks the name`,
  );
  assert.equal(await page.locator("#injected, main img, dialog img").count(), 0);
}

test("a link works once, and leaves no code in the address", async () => {
  assert.doesNotMatch(await page.evaluate(() => location.href), /code=/);
  const second = await Tab.open(browser, link);
  assert.match(await second.text(), /Sign in to Kernwire/);
  assert.ok(await second.page.getByRole("alert").isVisible());
  await second.page.close();
});

test("with nothing recorded, each page says what to do", async () => {
  for (const [name, text] of [
    ["sessions", /No sessions yet/],
    ["compare", /two sessions/],
    ["sql", /no session to query/],
    ["nowhere", /no such page/],
  ]) {
    await tab.go(name);
    assert.match(await tab.text(), text);
  }
  for (const name of ["overview", "timeline"]) {
    await tab.go(name, { session: MARKUP });
    await assertShownAsText(".failure", "<img");
  }
});

test("a file that is no profile is refused by name", async () => {
  await tab.go("sessions");
  await page.locator("input[type=file]").setInputFiles({
    name: "notes.txt",
    mimeType: "text/plain",
    buffer: Buffer.from("milk, eggs\n"),
  });
  assert.match(await tab.text("dialog .failure"), /notes\.txt/);
  await tab.press("Escape");
});

test("a dropped folder gives the profiles that are directly in it", async () => {
  const kernel = { ph: "X", cat: "kernel", name: "k", pid: 0, tid: 7, ts: 1, dur: 2 };
  mkdirSync("job/older", { recursive: true });
  for (const name of ["rank0.json", "rank1.json", "older/rank2.json"])
    writeFileSync(`job/${name}`, JSON.stringify({ traceEvents: [kernel] }));
  writeFileSync("job/rank0.json.gz", gzipSync(readFileSync("job/rank0.json")));
  writeFileSync("job/train.log", "loss 0.1\n");
  const data = { items: [], files: [resolve("job")], dragOperationsMask: 1 };
  const devtools = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"])
    await devtools.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  await page.getByText(/Passed over 2 files in job.*rank0\.json\.gz, train\.log/).waitFor();
  await tab.press("Escape");
  await page.getByRole("heading", { name: "job" }).waitFor();
  const [{ session, kernels }] = json("sessions");
  assert.equal(kernels, 2);
  await tab.go("sessions");
  kernwire("rm", session);
});

test("closing the dialog calls an import off", async () => {
  await page.route("**/Import", () => {});
  const sent = page.waitForRequest("**/Import");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "a.json", mimeType: "application/json", buffer: Buffer.from("{}") });
  await sent;
  await Promise.all([page.waitForEvent("requestfailed"), tab.press("Escape")]);
  await page.unroute("**/Import");

  // A large folder takes a while to list.
  const uploads = await page.evaluate(async () => {
    let count = 0;
    XMLHttpRequest.prototype.send = () => ++count;
    const listed = new Promise((resolve) => {
      const file = { isFile: true, isDirectory: true, file: resolve };
      DataTransferItem.prototype.webkitGetAsEntry = () => file;
    });
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([], "folder"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    const endListing = await listed;
    const dialog = document.querySelector("dialog");
    await new Promise((resolve) => (dialog.addEventListener("close", resolve), dialog.close()));
    endListing(new File(["{}"], "a.json"));
    await new Promise(requestAnimationFrame);
    return count;
  });
  assert.equal(uploads, 0);
  await page.reload();
});

test("hostile names stay text on every page", async () => {
  const [base, session] = [hostileTrace("base", 500), hostileTrace(MARKUP, 900)];
  kernwire("tag", session, `note=${MARKUP.replaceAll("=", "")}`);
  await tab.go("sessions");
  await assertShownAsText(".session-name");
  await tab.go("overview", { session });
  await assertShownAsText("h1");
  await assertShownAsText(".gpu");
  assert.doesNotMatch(await page.locator("main").textContent(), /[\u202E\u001B]/);
  await assertShownAsText("table", "left\\u202eright");
  await page.locator("table tbody [aria-expanded]").nth(1).click();
  await tab.click("link", "List its calls in SQL");
  assert.deepEqual(
    (await tab.table("Result")).map((row) => row.duration_ns),
    ["899000"],
  );
  await tab.go("sql", {
    session,
    sql: `SELECT name AS "<b id=injected>" FROM kernels ORDER BY start_ns LIMIT 4`,
  });
  assert.deepEqual((await tab.table("Result")).flatMap(Object.values), NAMES.slice(0, 4));
  await tab.go("compare", { session, base, section: "kernels", all: 1 });
  await assertShownAsText(".verdict");

  for (const name of NAMES) {
    await tab.go("timeline", { session, longest: name });
    await assertShownAsText(".panel", name);
  }
  await assertShownAsText(".labels");
  await canvas.show(session, 0, 2e6);
  await page.mouse.move(...(await canvas.point(0.5e6, "Stream 7")));
  await assertShownAsText(".tooltip:visible", "<img");
  await tab.press("0", "v");
  await assertShownAsText(".panel table", "<img");
  assert.ok(await page.evaluate(() => document.body.scrollWidth <= innerWidth));
});

test("the wheel zooms from an hour to nanoseconds, and memory is a curve", async () => {
  const memory = (ts, Bytes) => ({
    ph: "i",
    name: "[memory]",
    pid: 5,
    tid: 5,
    ts,
    args: { "Device Type": 1, "Device Id": 0, Addr: 4096, Bytes },
  });
  const session = importTrace("hour", [
    kernel("first", 0, 1),
    kernel("brief", HOUR_US / 2, 0.004),
    kernel("last", HOUR_US, 1),
    memory(HOUR_US / 4, 3 * 2 ** 20),
    memory(HOUR_US / 2, -3 * 2 ** 20),
  ]);
  await canvas.show(session, 0, 3600e9);
  assert.match(await tab.text(".length"), /^1 h 0 min/);
  for (const [time, text] of [
    [1200e9, /^3.00 MiB/],
    [2400e9, /^0 B/],
  ]) {
    await page.mouse.move(...(await canvas.point(time, "Device memory")));
    await eventually(async () => assert.match(await tab.text(".tooltip:visible"), text));
  }
  await page.mouse.click(...(await canvas.point(1800e9, "Stream 7")));
  await tab.settle();
  assert.equal(nanoseconds((await tab.facts(".panel")).Duration), 4);
  await tab.press("f");
  assert.equal(await tab.text(".length"), "10 ns");
  assertNear((await canvas.ink("Stream 7"))[0], 0.4, 0.02);
  for (const [turn, length] of [
    [240, /^1 h/],
    [-240, /^10 ns/],
  ]) {
    for (let notch = 0; notch < 40; notch++) await page.mouse.wheel(0, turn);
    await eventually(async () => assert.match(await tab.text(".length"), length));
  }
});

test("the allocator's totals are curves and columns, and a leak is a finding", async () => {
  const GIB = 2 ** 30;
  const events = [0, 1, 2, 3, 4, 5].flatMap((step) => {
    const on = { pid: 5, tid: 5, ts: 1000 * step };
    const args = { "Device Type": 1, "Device Id": 0, Addr: step + 1, Bytes: GIB };
    const totals = { "Total Allocated": (11 + step) * GIB, "Total Reserved": 20 * GIB };
    return [
      kernel("gemm", on.ts, 1000),
      { ...on, ph: "X", cat: "user_annotation", name: `ProfilerStep#${step}`, dur: 1000 },
      { ...on, ph: "i", name: "[memory]", args: { ...args, ...totals } },
    ];
  });
  const session = importTrace("leak", events);
  await canvas.show(session, 0, 6e6);
  for (const [title, text] of [
    ["Held by tensors", /^13.0 GiB/],
    ["Reserved by PyTorch", /^20.0 GiB/],
  ]) {
    await page.mouse.move(...(await canvas.point(2.5e6, title)));
    await eventually(async () => assert.match(await tab.text(".tooltip:visible"), text));
  }
  await tab.go("overview", { session, section: "memory" });
  await eventually(async () => {
    assert.match(await tab.text(".findings"), /^Memory grows[^]*1.00 GiB a step/);
    assert.match(await tab.text(), /16.0 GiB[^]*20.0 GiB[^]*10.0 GiB/);
    assert.doesNotMatch(await tab.text(), /counts only what was allocated while recording/);
  });
});

test("a sampled value ends with its readings, and a migration is a spike", async () => {
  const sample = (name, ts, value) => ({ ph: "C", name, pid: 5, tid: 5, ts, args: { value } });
  const session = importTrace("samples", [
    kernel("first", 0, 1),
    kernel("last", 999, 1),
    ...[0, 500].map((ts) => sample("queue", ts, 7)),
    ...[0, 1000].map((ts) => sample("gpu_utilization_share", ts, 0.25)),
    ...[100, 900].map((ts) => sample("unified_memory_HtoD_bytes", ts, 4096)),
  ]);
  await canvas.show(session, 0, 1e6);
  await page.getByText("Migrations").click();
  await page.getByText("Health").click();
  await tab.settle();
  assertNear(await canvas.level("Utilization"), 0.25, 0.08);
  const isDrawn = async (title) => (await canvas.ink(title, 5)).map((share) => share > 0);
  assert.deepEqual(await isDrawn("queue"), [true, true, true, false, false]);
  assert.deepEqual(await isDrawn("HtoD"), [true, false, false, false, true]);
  for (const [title, time, text] of [
    ["queue", 0.4e6, /^7/],
    ["queue", 0.7e6, /^$/],
    ["HtoD", 0.9e6, /^4.00 KiB/],
    ["HtoD", 0.5e6, /^$/],
  ]) {
    await page.mouse.move(...(await canvas.point(time, title)));
    await tab.settle();
    assert.match((await page.locator(".tooltip:visible").allTextContents()).join(), text);
  }
});

test("a summary that was cut says so", async () => {
  const kernels = Array.from({ length: 10_001 }, (_, index) => kernel(`k${index}`, 2 * index, 1));
  await tab.go("timeline", { session: importTrace("many names", kernels) });
  await tab.press("v");
  assert.match(await tab.text(".panel .caveat"), /Only the 10,000 names/);
});

test("a nonsensical view in the URL is put right", async () => {
  await tab.go("timeline", {
    session: "hour",
    from: "1e30",
    until: "NaN",
    top: "?",
    lanes: "all",
    toggled: "..",
    at: 0.5,
    track: "none",
  });
  assert.match(await tab.text(".length"), /^1 h/);
});

test("the timeline warns of records that are missing", async () => {
  const events = [kernel("kept", 0, 1), kernel("lost", 5, 1)];
  writeFileSync("cut.json", JSON.stringify({ traceEvents: events }).slice(0, -20));
  await tab.go("timeline", { session: kernwire("import", "cut.json") });
  assert.match(await tab.text("footer .warning a"), /cut\.json/);
});

test("the theme follows the system until it is chosen, on the canvas too", async () => {
  const brightness = () =>
    page
      .locator("canvas.lanes")
      .evaluate(
        (canvas) => canvas.getContext("2d").getImageData(5, canvas.height - 5, 1, 1).data[1],
      );
  assert.ok((await brightness()) > 200);
  await page.emulateMedia({ colorScheme: "dark" });
  await eventually(async () => assert.ok((await brightness()) < 60));
  await tab.click("button", "Light or dark theme");
  await page.reload();
  await page.locator("[aria-busy=false]").waitFor();
  assert.ok((await brightness()) > 200);
});

test("a collector that has gone is named", async () => {
  await tab.go("timeline", { session: "hour" });
  kernwire("shutdown");
  await tab.press("w", "w");
  assert.match(await tab.text(".banner:visible"), /can't be reached/);
  assert.match(await tab.text(".problem"), /kernwire ui[^]*Try again/);
});
