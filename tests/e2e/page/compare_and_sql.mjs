// Compare against `kernwire diff`, and the SQL page's reference and errors.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { Tab, kernwire, launch, query } from "./browser.mjs";
import { assertSameRows, printedTables } from "./printed.mjs";

const COMMAND = "python3 experiments/language/train_a_transformer.py --batch 64 --loader";

/** Twenty steps that wait `loadUs` for data, after a set-up kernel that is in no step. */
function importRun(loader, loadUs, setUpUs) {
  const events = [];
  const launch = (name, ts, dur) => {
    const args = { correlation: events.length + 1, device: 0, stream: 7 };
    events.push({
      cat: "cuda_runtime",
      name: "cudaLaunchKernel",
      pid: 1,
      tid: 1,
      ts,
      dur: 2,
      args,
    });
    events.push({ cat: "kernel", name, pid: 0, tid: 7, ts: ts + 5, dur, args });
  };
  for (let call = 0; call < 30; call++) launch("set_up", 100 * call, setUpUs);
  for (let step = 0, ts = 5000; step < 20; step++, ts += loadUs + 200) {
    const range = { cat: "user_annotation", pid: 1, tid: 1, ts };
    events.push({ ...range, name: `ProfilerStep#${step}`, dur: loadUs + 200 });
    events.push({ ...range, name: "load", dur: loadUs });
    launch("gemm", ts + loadUs + 10, 100);
  }
  const traceEvents = events.map((event) => ({ ph: "X", ...event }));
  writeFileSync("run.json", JSON.stringify({ traceEvents }));
  return kernwire("import", "run.json", "--name", `${COMMAND} ${loader} --epochs 3 --seed 1234567`);
}
const base = importRun("slow", 100_000, 20);
const fix = importRun("fast", 10, 20);
const other = importRun("odd", 100_000, 40);

const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser);
const { page } = tab;
const editor = page.getByLabel("SQL", { exact: true });

test("a run and its fix can be told apart, and no line denies the verdict", async () => {
  await tab.go("compare", { base, session: fix });
  assert.match(await tab.text(".sides label:first-of-type option:checked"), /--loader slow/);
  assert.match(await tab.text(".sides label:last-of-type option:checked"), /--loader fast/);
  const printed = kernwire("diff", base, fix).split("\n").slice(0, 3).join(" ");
  assert.match(printed, /99\.8% faster/);
  assert.equal((await tab.text(".verdict")).replace(/\s+/g, " "), printed.replace(/\s+/g, " "));
  assert.ok((await tab.table("Ranges")).some((row) => row.Range === "load"));
  await tab.click("tab", "Kernels");
  assert.match(
    await tab.text("[role=tabpanel]"),
    /No kernel changed beyond its noise\s+The changes are under Totals and Ranges/,
  );
});

test("its tables are those of diff, and a change per call says so", async () => {
  for (const session of [fix, other]) {
    const printed = printedTables("diff", base, session, "--limit", "0");
    await tab.go("compare", { base, session, all: 1 });
    for (const table of ["Totals", "Ranges", "Kernels"]) {
      if (table !== "Totals") await tab.click("tab", table);
      assertSameRows(await tab.table(table), printed[table].rows, table);
    }
  }
  assert.deepEqual(
    (await tab.table("Kernels")).map((row) => [row.Kernel, row.Change]),
    [
      ["set_up", "+100.0% per call"],
      ["gemm", "+0.0%"],
    ],
  );
});

test("a search for a column finds every table that has it", async () => {
  await tab.go("sql", { session: base });
  const buttons = page.locator(".reference td button:visible");
  const tables = await buttons.allTextContents();
  const described = tables.map(
    (table) => `SELECT '${table}' AS t, column_name AS c FROM (DESCRIBE ${table})`,
  );
  const sql = `SELECT c, string_agg(t) AS tables FROM (${described.join(" UNION ALL ")}) WHERE c <> 'session' GROUP BY c`;
  const search = page.getByLabel("Find a table or column");
  for (const { c: column, tables } of query(base, sql)) {
    const found = await search.evaluate((box, column) => {
      box.value = column;
      box.dispatchEvent(new Event("input"));
      return [...document.querySelectorAll(".reference td button")]
        .filter((button) => button.checkVisibility())
        .map((button) => button.textContent);
    }, column);
    for (const table of tables.split(",")) assert.ok(found.includes(table), `${table}.${column}`);
  }
  await search.fill("");
});

test("a click on a table can be undone", async () => {
  await editor.fill("");
  await editor.pressSequentially("SELECT 42 AS mine");
  await tab.click("button", "sessions", page.locator(".reference"));
  assert.equal((await tab.table("Result"))[0].session, base);
  await tab.press("Control+z");
  assert.equal(await editor.inputValue(), "SELECT 42 AS mine");
  await tab.press("Control+Enter");
  assert.deepEqual(await tab.table("Result"), [{ mine: "42" }]);
});

test("an error quotes only what the user wrote", async () => {
  for (const [sql, cause] of [
    ["SELECT name::INT FROM kernels", /Could not convert string/],
    ["SELECT 'x'::INT", /Could not convert string/],
    ["SELECT durration FROM kernels", /LINE 1: SELECT durration FROM kernels/],
  ]) {
    await editor.fill(sql);
    await tab.click("button", "Run");
    const shown = await tab.text(".failure");
    assert.match(shown, cause);
    assert.doesNotMatch(shown, /query\(|#1/);
  }
});

test("integers that are too large for a double are sorted by every digit", async () => {
  const values = ["9007199254740993", "-9007199254740992", "9007199254740992", "-9007199254740993"];
  await editor.fill(`SELECT unnest([${values}]) AS n`);
  await tab.click("button", "Run");
  await tab.click("button", "n");
  await tab.click("button", "n");
  assert.deepEqual(
    (await tab.table("Result")).map((row) => row.n),
    [3, 1, 2, 0].map((index) => values[index]),
  );
});
