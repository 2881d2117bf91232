// Back, Forward and a reload find each page as it was left.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Tab, eventually, launch, oneTimeLink } from "./browser.mjs";
import { importManyKernels } from "./traces.mjs";

const [base, session] = [importManyKernels("before"), importManyKernels("after", 2)];
const browser = await launch();
after(() => browser.close());
const tab = await Tab.open(browser, oneTimeLink(), { width: 700, height: 500 });
const { page } = tab;

/** All that the user sees: the text, and how far each part is scrolled. */
function view() {
  return page.locator("main").evaluate((main) => ({
    text: main.innerText.replace(/ rows in .*/, ""),
    typed: [...main.querySelectorAll("input, textarea")].map((input) => input.value),
    scrolled: [main, ...main.querySelectorAll("*")]
      .filter((element) => element.scrollLeft || element.scrollTop)
      .map((element) => [element.className, element.scrollLeft, element.scrollTop]),
  }));
}

function scroll(locator, left, top) {
  return locator.evaluate((element, to) => element.scrollTo(...to), [left, top]);
}

async function assertKeptEveryWay() {
  const expected = await view();
  assert.notDeepEqual(expected.scrolled, []);
  const other = () => page.getByRole("table", { name: "Sessions" }).waitFor();
  const ways = {
    async "Back and then Forward"() {
      await page.goBack();
      await other();
      await page.goForward();
    },
    async "a link and then Back"() {
      await tab.click("link", "Sessions");
      await page.goBack();
    },
    "a reload": () => page.reload(),
  };
  for (const [name, leaveAndReturn] of Object.entries(ways)) {
    await leaveAndReturn();
    await eventually(async () => assert.deepEqual([name, await view()], [name, expected]));
  }
}

async function open(name, settings) {
  await tab.click("link", "Sessions");
  await page.evaluate(
    (hash) => (location.hash = hash),
    `#/${name}?${new URLSearchParams(settings)}`,
  );
  await page.locator(`main[data-page=${name}]`).waitFor();
  await tab.settle();
}

test("the overview keeps its rows, its sort, its open kernel and its scroll", async () => {
  await open("overview", { session });
  const panel = page.getByRole("tabpanel");
  await tab.click("button", "Show more", panel);
  await tab.click("button", "Kernel", panel);
  await tab.click("button", "kernel_number_90", panel);
  await scroll(panel.locator(".scroller"), 60, 0);
  await assertKeptEveryWay();

  const expected = await view();
  await tab.click("link", "Sessions");
  await page.reload();
  await tab.settle();
  await page.goBack();
  await eventually(async () => assert.deepEqual(await view(), expected));
});

test("the tree of ranges stays open, and a link to its table does not scroll again", async () => {
  await open("overview", { session, section: "ranges" });
  await tab.click("button", "layer_3");
  await scroll(page.locator("main"), 0, 70);
  assert.ok((await tab.table("Ranges")).some((row) => row.Range === "attention"));
  await assertKeptEveryWay();
});

test("a comparison keeps the sort of both tables", async () => {
  await open("compare", { session, base });
  for (const table of await page.getByRole("table").all())
    await table.locator("th button").first().click();
  await scroll(page.locator("main"), 0, 400);
  await assertKeptEveryWay();
});

test("SQL keeps its result, which the next statement does not inherit", async () => {
  await open("sql", { session });
  await page.getByLabel("Find a table or column").fill("kernels");
  const run = async (sql) => {
    await page.getByLabel("SQL", { exact: true }).fill(sql);
    await tab.click("button", "Run");
  };
  await run("SELECT duration_ns FROM kernels ORDER BY 1");
  await tab.click("button", "duration_ns", page.getByRole("table", { name: "Result" }));
  await tab.click("button", "Show more");
  await scroll(page.locator(".output"), 0, 900);
  await scroll(page.locator("main"), 0, 200);
  await assertKeptEveryWay();
  await run("SELECT duration_ns FROM kernels ORDER BY 1 LIMIT 2");
  assert.deepEqual(await tab.table("Result"), [{ duration_ns: "20000" }, { duration_ns: "22000" }]);
});

test("the timeline keeps its summary's tab, sort, height and scroll", async () => {
  await open("timeline", { session });
  await tab.press("v");
  await page.getByRole("tab", { name: /^Ranges/ }).click();
  await tab.click("button", "Name");
  const { x, y } = await page.locator(".handle").boundingBox();
  await page.mouse.move(x + 10, y + 3);
  await page.mouse.down();
  await page.mouse.move(x + 10, y + 50);
  await page.mouse.up();
  await scroll(page.locator(".panel-body"), 0, 1000);
  await assertKeptEveryWay();
});

test("Back gives the focus to the link that was followed, and a new visit starts at the top", async () => {
  await page.setViewportSize({ width: 700, height: 150 });
  await tab.click("link", "Sessions");
  await page.getByRole("link", { name: "before", exact: true }).focus();
  await scroll(page.locator("main"), 0, 40);
  await tab.press("Enter");
  assert.deepEqual((await view()).scrolled, []);
  await page.goBack();
  await page.locator(":focus", { hasText: /^before$/ }).waitFor();
  assert.deepEqual((await view()).scrolled, [["", 0, 40]]);
});
