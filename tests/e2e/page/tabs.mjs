// Two tabs of one browser on a shared collector, and one user after another.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Tab, eventually, json, kernwire, launch, oneTimeLink, pick } from "./browser.mjs";

process.env.KERNWIRE_TOKEN = process.env.ADMIN_TOKEN;
const { origin } = new URL(oneTimeLink());
const browser = await launch();
after(() => browser.close());
const [eve, bob] = ["eve", "bob"].map((user) =>
  kernwire("token", "create", "--role", "write", "--user", user),
);

const privately = (tab) => tab.page.getByLabel("Import privately");
const kept = (tab) => tab.page.evaluate(() => ({ ...localStorage, ...sessionStorage }));

async function shows(tab, user) {
  await tab.page.locator("header .user", { hasText: user }).waitFor();
  await tab.settle();
}

async function signIn(tab, token, user) {
  await tab.page.getByLabel("Link or token").fill(token);
  await tab.page.keyboard.press("Enter");
  await shows(tab, user);
}

async function twoTabsOfEve() {
  const first = await Tab.open(browser, `${origin}/`);
  await signIn(first, eve, "eve");
  return [first, await first.another(`${origin}/`)];
}

async function imported(tab, name) {
  const id = await pick(tab, name);
  const { owner, private: isPrivate } = json("sessions").find((row) => row.session === id);
  return [owner, isPrivate];
}

function linkOf(token) {
  process.env.KERNWIRE_TOKEN = token;
  const link = oneTimeLink();
  process.env.KERNWIRE_TOKEN = process.env.ADMIN_TOKEN;
  return link;
}

test("each tab imports as its own box says", async () => {
  const [first, second] = await twoTabsOfEve();
  await privately(first).check();
  assert.deepEqual(await imported(second, "open.json"), ["eve", false]);
  await second.go("sessions");
  await second.page.reload();
  assert.ok(await privately(second).isChecked(), "a new tab forgot the last choice");
  await privately(second).uncheck();
  assert.ok(await privately(first).isChecked());
  assert.deepEqual(await imported(first, "secret.json"), ["eve", true]);
  await first.go("sessions");
  await first.page.reload();
  assert.ok(await privately(first).isChecked(), "a reload took the other tab's choice");
  await first.page.context().close();
});

test("a sign-out leaves nothing of the user in any tab", async () => {
  const [first, second] = await twoTabsOfEve();
  await privately(first).check();
  await first.click("button", "Light or dark theme");
  await second.go("sql", { session: "secret.json", sql: "SELECT 'classified'" });
  await second.click("link", "Overview");
  await second.click("button", "Keyboard and mouse");
  assert.match(await second.page.title(), /secret\.json/);
  await second.page.evaluate(() => (window.isEves = true));
  const token = Object.entries(await kept(first)).find(([key]) => key.includes("token"))[1];

  await first.page.getByRole("button", { name: "Sign out" }).click();
  for (const tab of [first, second]) {
    await tab.page.locator(".sign-in").waitFor();
    assert.doesNotMatch(await tab.page.content(), /secret|classified|<dialog/);
    assert.equal(tab.page.url(), `${origin}/#/sessions`);
    assert.deepEqual(await kept(tab), {});
  }
  assert.equal(await second.page.evaluate(() => window.isEves), undefined);
  await eventually(async () => {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const reply = await fetch(`${origin}/api/v1/WhoAmI`, { method: "POST", headers, body: "{}" });
    assert.equal(reply.status, 401);
  });

  await signIn(first, bob, "bob");
  await shows(second, "bob");
  await second.page.goBack();
  await second.settle();
  assert.equal(second.page.url(), `${origin}/#/sessions`);
  assert.doesNotMatch(await second.page.content(), /secret|classified/);
  assert.equal(await second.page.evaluate(() => document.documentElement.dataset.theme), "light");
  assert.ok(!(await privately(second).isChecked()));
  assert.deepEqual(await imported(second, "bobs.json"), ["bob", false]);
  await first.page.context().close();
});

test("another user's link ends the other tabs, and the same user's does not", async () => {
  const [first, second] = await twoTabsOfEve();
  await privately(first).check();
  await second.go("overview", { session: "secret.json" });
  await second.page.evaluate(() => (window.isEves = true));
  await first.another(linkOf(eve));
  await second.click("link", "Timeline");
  assert.equal(await second.page.evaluate(() => window.isEves), true);

  await first.page.goto(linkOf(bob));
  for (const tab of [first, second]) {
    await shows(tab, "bob");
    assert.doesNotMatch(await tab.page.content(), /secret/);
    assert.ok(!(await privately(tab).isChecked()));
  }
  await first.page.context().close();
});

test("a tab that has not heard of the next user still acts as the one that it shows", async () => {
  const [first, deaf] = await twoTabsOfEve();
  await deaf.page.addInitScript(() =>
    addEventListener("storage", (event) => event.stopImmediatePropagation()),
  );
  await deaf.page.reload();
  await shows(deaf, "eve");
  await first.page.close();
  await shows(await deaf.another(linkOf(bob)), "bob");
  assert.deepEqual(await imported(deaf, "late.json"), ["eve", false]);
  await shows(deaf, "eve");
});

test("the next user can't go back to a jump on the timeline", async () => {
  const tab = await Tab.open(browser, linkOf(eve));
  await pick(tab, "jump.json");
  await tab.click("link", "Timeline");
  await tab.press("/");
  await tab.page.keyboard.type("jump");
  await tab.press("Enter");
  await tab.page.locator(".panel .facts").waitFor();
  await tab.click("link", "Sessions");
  await tab.page.getByRole("button", { name: "Sign out" }).click();
  await signIn(tab, bob, "bob");
  await tab.page.goBack();
  await tab.settle();
  assert.equal(tab.page.url(), `${origin}/#/sessions`);
  await tab.page.context().close();
});
