// A shared collector's pages on a phone and on a laptop, and what they offer to a reader.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { BUILD, Tab, kernwire, launch, oneTimeLink } from "./browser.mjs";
import { importManyKernels } from "./traces.mjs";

const LONG = "a_rather_long_name_with_no_place_to_break_".repeat(2);
process.env.KERNWIRE_TOKEN = process.env.ADMIN_TOKEN;
const [reader, writer] = ["read", "write"].map((role) =>
  kernwire("token", "create", "--role", role, "--user", `${role}.${LONG.slice(0, 40)}`),
);
const browser = await launch();
after(() => browser.close());

function openAs(token, viewport) {
  process.env.KERNWIRE_TOKEN = token;
  return Tab.open(browser, oneTimeLink(), viewport);
}

async function dragFilesOver({ page }) {
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["{}"], "trace.json"));
    dispatchEvent(new DragEvent("dragover", { dataTransfer }));
  });
  return page.locator(".drop").innerText();
}

test("only those who may add a session are invited to", async () => {
  for (const token of [reader, writer]) {
    const tab = await openAs(token);
    const invites = (text) => /kernwire run|drop |import/i.test(text);
    for (const name of ["sessions", "overview", "timeline", "compare", "sql"]) {
      await tab.go(name);
      const text = await tab.text();
      if (token === reader) assert.ok(!invites(text), text);
      else assert.ok(invites(text), text);
    }
    assert.equal(invites(await dragFilesOver(tab)), token === writer);
    await tab.page.context().close();
  }
});

let tab, base, session;

test("long tags, names and owners leave every column of the list on a laptop's screen", async () => {
  tab = await openAs(writer);
  [base, session] = [importManyKernels(`${LONG}1`), importManyKernels(`${LONG}2`, 2)];
  kernwire("tag", session, `commit=${"0123456789".repeat(4)}`, `path=${LONG}`, "model=small");
  const failing = [`${BUILD}/tests/programs/steps`, "work:3", "exit:137"];
  assert.throws(() => kernwire("run", "--private", "--name", "failing", "--", ...failing));
  await tab.go("sessions");
  assert.equal((await tab.table("Sessions")).length, 3);
  const scroller = tab.page.locator(".scroller");
  assert.equal(await scroller.evaluate((one) => one.scrollWidth - one.clientWidth), 0);
  await tab.click("button", "model=small");
  assert.deepEqual(
    (await tab.table("Sessions")).map((row) => row.Id),
    [session],
  );
});

test("a reader's overview opens on the newest session", async () => {
  const readers = await openAs(reader);
  await readers.click("link", "Overview");
  assert.equal((await readers.settings()).session, session);
  await readers.page.context().close();
});

/** Only a table, a row of tabs or a text box may scroll sideways, within its own frame. */
async function assertFits(what) {
  const wide = await tab.page.evaluate(() =>
    [...document.querySelectorAll("html, body, header, main, dialog, .card, .toolbar, .panel")]
      .filter((one) => !one.matches(".output") && one.scrollWidth > one.clientWidth)
      .map((one) => `${one.localName}.${one.className}: ${one.scrollWidth}`),
  );
  assert.deepEqual([what, wide], [what, []]);
}

test("no page scrolls sideways on a phone", async () => {
  await tab.page.setViewportSize({ width: 390, height: 800 });
  const views = [
    ["sessions", {}],
    ["overview", { session, kernel: "kernel_number_299" }],
    ["overview", { session, section: "advice", from: 0, until: 200e6 }],
    ["overview", { session: "failing" }],
    ["overview", { session: LONG }],
    ["compare", { session, base }],
    ["sql", { session, sql: "SELECT * FROM kernels" }],
    ["timeline", { session }],
  ];
  for (const [index, [name, settings]] of views.entries()) {
    await tab.go(name, settings);
    await assertFits(`${name} ${index}`);
  }
  await tab.press("v");
  await assertFits("a summary");
  await tab.press("Escape", "/");
  await tab.page.keyboard.type("kernel_number_299");
  await tab.press("Enter");
  await tab.page.locator(".panel .facts").waitFor();
  await assertFits("an event");
  await tab.click("button", "Keyboard and mouse");
  await assertFits("the keys");
  await tab.press("Escape");
  await tab.page.getByRole("button", { name: "Sign out" }).click();
  await tab.page.locator(".sign-in").waitFor();
  await assertFits("signing in");
});
